// The page: choosing a model and inputs, recording, live listening and embedding.

import { showMessage } from "./answer.js";
import { ask, call, upload } from "./api.js";
import { $, chips, make, setText, toggle } from "./dom.js";
import { Microphone } from "./microphone.js";
import { ResultPanel } from "./result.js";

const MOST_RECORDED_S = 120;
const LIVE_EVERY_MS = 500;
const query = new URLSearchParams(location.search);
const inputs = { audio: null, photo: null }; // each {name, file} or {name, example}
let setup, panel, model, microphone;
let turn = 0; // a reply that comes after the visitor has moved on is dropped

export async function start() {
  $("uaf").classList.toggle("compact", query.get("layout") === "compact");
  keepTheme(query.get("theme"));
  await attempt(async () => {
    setup = await ask("setup");
    panel = new ResultPanel(setup);
    connectControls();
    chooseModel(setup.models[0]);
    if (query.get("model")) await loadModel(query.get("model"));
    $("model-choice").hidden = query.get("layout") === "compact" && query.has("model");
    const wanted = query.get("example");
    const example = model.examples.find(({ id }) => id === wanted) ?? model.examples[wanted - 1];
    if (example) await choose(example.kind, { name: example.title, example: example.id }, false);
    else if (wanted) throw new Error("There is no such example.");
  });
  $("uaf").dataset.ready = "";
  for (const kind of ["audio", "photo"]) $(`${kind}-file`).onchange(); // a file chosen while the page was loading
}

function keepTheme(theme) {
  if (theme !== "dark" && theme !== "light") return;
  const apply = () => document.body.classList.toggle("dark", theme === "dark");
  new MutationObserver(apply).observe(document.body, { attributeFilter: ["class"] });
  apply();
}

async function attempt(work) {
  try {
    await work();
  } catch (error) {
    closeMicrophone();
    panel?.clear();
    showMessage("error", "No answer", "That did not work", error.message);
  }
}

function connectControls() {
  setText("privacy", `Your files are deleted from this server within ${setup.keepMinutes} minutes of their last use, and nobody else sees them. A file can be up to ${setup.maxMinutes} minutes long and ${setup.maxMegabytes} MB.`);
  for (const kind of ["audio", "photo"]) {
    const picker = $(`${kind}-file`);
    picker.onchange = () => {
      const [file] = picker.files;
      picker.value = "";
      if (file) choose(kind, { name: file.name, file });
    };
    $(`${kind}-chosen`).lastElementChild.onclick = () => choose(kind, null);
  }
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    event.preventDefault();
    $("uaf").classList.toggle("dragging", event.type === "dragover");
    for (const file of event.type === "drop" ? event.dataTransfer.files : []) {
      choose(file.type.startsWith("image/") || /\.hei[cf]$/i.test(file.name) ? "photo" : "audio", { name: file.name, file });
    }
  };
  $("record").onclick = () => attempt(record);
  $("live").onclick = () => attempt(listenLive);
  $("hub-details").hidden = !setup.visitorModels;
  $("hub-form").onsubmit = (event) => {
    event.preventDefault();
    attempt(() => loadModel($("hub-id").value).then(analyse)).then(showAnswer);
  };
  $("embed-details").ontoggle = showEmbedCode;
  $("embed-copy").onclick = () => {
    $("embed-code").select();
    navigator.clipboard?.writeText($("embed-code").value);
  };
}

async function loadModel(name) {
  showMessage("working", "One moment", "Fetching the model…", "");
  const found = await ask("model", { model: name });
  if (!setup.models.some(({ key }) => key === found.key)) setup.models.push(found);
  chooseModel(found);
  showEmpty();
}

function chooseModel(chosen) {
  model = chosen;
  if (!$("models").querySelector(`[value="${CSS.escape(model.key)}"]:checked`)) {
    chips("models", setup.models.map(({ key, title }) => ({ value: key, title })), model.key, (key) => {
      chooseModel(setup.models.find((each) => each.key === key));
      if (!microphone) attempt(analyse);
    });
  }
  setText("model-summary", model.summary);
  setText("model-record", model.record);
  setText("model-labels", `It knows: ${model.labels.join(", ")}.`);
  setText("model-name", `Model: ${model.name}`);
  for (const list of ["limits", "credits"]) $(`model-${list}`).replaceChildren(...model[list].map((text) => make("li", {}, text)));
  const button = ({ id, title, kind }) => make("button", { type: "button", onclick: () => choose(kind, { name: title, example: id }) }, title);
  $("examples").replaceChildren(...model.examples.map(button));
  for (const [kind, taken] of [["audio", model.hears], ["photo", model.sees]]) {
    $(`${kind}-box`).hidden = !taken;
    const foreign = inputs[kind]?.example && !model.examples.some(({ id }) => id === inputs[kind].example);
    if (!taken || foreign) setInput(kind, null);
  }
  showEmbedCode();
}

function setInput(kind, input) {
  inputs[kind] = input;
  $(`${kind}-chosen`).hidden = !input;
  $(`${kind}-chosen`).firstElementChild.textContent = input?.name ?? "";
}

async function choose(kind, input, scroll = true) {
  closeMicrophone();
  setInput(kind, input);
  const analysing = attempt(analyse);
  if (input && scroll) showAnswer();
  await analysing;
  if (kind === "photo" && !model.sees) setInput(kind, null);
  showEmbedCode();
}

const showAnswer = () => $("answer").scrollIntoView({ block: "nearest" });
const showEmpty = () => showMessage("empty", "The answer", "Waiting for a call", "Choose a recording, or tap an example to see how it works.");

/** An upload is sent again once the server may have deleted it. */
async function reference(input) {
  if (!input || input.example) return input && `example:${input.example}`;
  if (input.file.size > setup.maxMegabytes * 1e6) throw new Error(`${input.name} is larger than the limit of ${setup.maxMegabytes} MB.`);
  if (!(Date.now() - input.usedAt < 50e3 * setup.keepMinutes)) input.path = upload(input.file);
  input.usedAt = Date.now();
  return input.path.catch((error) => {
    input.usedAt = 0;
    throw error;
  });
}

async function analyse() {
  const mine = ++turn;
  const { audio: sound, photo: picture } = inputs;
  panel.clear();
  if (!sound && !picture) return showEmpty();
  const download = picture && !model.hasSeen ? " The first photo takes longer, while the photo encoder is fetched and loaded." : "";
  showMessage("working", "One moment", sound ? "Listening…" : "Looking…", `Working on ${(sound ?? picture).name}.${download}`);
  try {
    const [audio, photo] = await Promise.all([sound, picture].map(reference));
    const view = mine === turn && (await call("analyse", model.key, audio, photo));
    if (mine !== turn) return;
    model.hasSeen ||= Boolean(photo);
    panel.show(view, { model: model.key, audio, photo, name: (sound ?? picture).name });
  } catch (error) {
    if (mine === turn) throw error;
  }
}

function closeMicrophone() {
  microphone?.close();
  microphone = null;
  toggle("record", false, "", "Record");
  toggle("live", false, "", "Listen live");
}

/** Returns null if this press of the button stops the microphone instead. */
async function openMicrophone(button, keepSeconds, stopText) {
  const stopping = $(button).ariaPressed === "true";
  closeMicrophone();
  if (stopping) return null;
  const mine = ++turn;
  const opened = await Microphone.open(keepSeconds);
  if (mine !== turn) return opened.close();
  panel.clear();
  setInput("audio", null);
  toggle(button, true, stopText);
  return (microphone = opened);
}

async function record() {
  const running = microphone;
  const mine = await openMicrophone("record", MOST_RECORDED_S, "Stop recording");
  if (mine) {
    showMessage("working", "Microphone on", "Recording…", "Press Stop recording when the animal has called.");
    setTimeout(() => microphone === mine && attempt(record), 1000 * (MOST_RECORDED_S - 1));
  } else if (running && !microphone) {
    await choose("audio", { name: "recording.wav", file: new File([await running.wav()], "recording.wav") });
  }
}

async function listenLive() {
  const mine = await openMicrophone("live", setup.liveWindow, "Stop listening");
  if (!mine) return $("uaf").dataset.state === "working" && showEmpty();
  showMessage("working", "Microphone on", "Listening live…", "");
  while (microphone === mine) {
    const pause = new Promise((resolve) => setTimeout(resolve, LIVE_EVERY_MS));
    if (mine.seconds > 0.4) {
      const view = await ask("live", { model: model.key }, await mine.wav(model.rate));
      if (microphone === mine) panel.show(view, null);
    }
    await pause;
  }
}

function showEmbedCode() {
  const example = inputs.audio?.example ?? inputs.photo?.example;
  const theme = document.body.classList.contains("dark") ? "dark" : "light";
  const settings = new URLSearchParams({ layout: "compact", model: model.key, theme, ...(example && { example }) });
  const frame = make("iframe", { src: `${location.origin}${location.pathname}?${settings}`, title: "What is that animal saying?", width: "100%", height: 1100, allow: "microphone", style: { border: 0 } });
  $("embed-code").value = frame.outerHTML;
}
