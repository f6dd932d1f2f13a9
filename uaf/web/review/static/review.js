// The review page: one call, or one whole minute, and the keys that answer it.

import { ask, excerptOf, keyOf, request } from "./server.js";
import { isAllowed, play, position, stop } from "./sound.js";
import { make, Strips } from "./strips.js";

const MARK_S = 0.6;
const LEAD_S = 0.2; // a call plays from this long before its start; Play gives all its context
const BUTTONS = { enter: "confirm", " ": "play", n: "reject", s: "skip", u: "undo", m: "mark", f: "finish" };
const SAVED = { not_a_call: "not a call", skipped: "skipped", withdrawn: "mark removed", minute: "minute heard whole" };
const $ = (id) => document.getElementById(id);
const names = new Map();
const nameOf = (label) => names.get(label) ?? label;
// `chosen` is what an answer applies to: the call, or one box of the minute.
const now = { minute: null, chosen: null, excerpt: null, paused: null, busy: false };
let strips;

export async function start() {
  const setup = await ask("setup");
  $("name").textContent = setup.name;
  setup.labels.forEach(addLabel);
  strips = new Strips($("rows"), setup.pitches, { seek: (time) => play(now.excerpt, time), drag: draft, choose });
  $("order").onchange = $("only").onchange = ({ target }) => (target.blur(), step("show", { minute: null }));
  $("confirm").onclick = () => answer(now.chosen.said ?? now.chosen.label);
  $("reject").onclick = () => (now.chosen.kind === "draft" ? choose(null) : step(isMark() ? "withdrawn" : "not_a_call"));
  $("skip").onclick = () => step("skipped");
  $("undo").onclick = () => step("undo");
  $("finish").onclick = () => step("minute");
  $("play").onclick = playOrPause;
  $("mark").onclick = markHere;
  $("export").onclick = () => download().catch(complain);
  $("other").onsubmit = (event) => (event.preventDefault(), answer($("typed").value));
  $("review").onclick = (event) => event.detail && event.target.closest("button, a")?.blur(); // so that Enter confirms
  document.addEventListener("keydown", pressed);
  await step("show");
}

function addLabel({ label, name = label, button = true, found = false }) {
  names.set(label, name);
  $("known").append(make("option", { value: name }));
  if (found) $("only").append(make("option", { value: label }, name));
  const number = $("labels").children.length + 1;
  const key = number < 10 ? [make("kbd", {}, number)] : [];
  if (button) $("labels").append(make("button", { onclick: () => answer(label) }, name, ...key));
}

function pressed(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (key === "escape") return target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, select")) return;
  if ((key === "enter" || key === " ") && target.matches("button, a")) return;
  const digit = /^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1];
  const button = digit ? $("labels").children[digit - 1] : key in BUTTONS && $(BUTTONS[key]);
  if (!button && key !== "l") return;
  event.preventDefault();
  if (key === "l") $("typed").focus();
  else if (!event.repeat && !button.hidden) button.click();
}

const isMark = () => ["draft", "missed"].includes(now.chosen?.kind);
const answer = (label) => step(isMark() ? "missed" : "call", { label });

/** Sends one action, and shows what comes next only once the server has it on disk. */
async function step(action, more) {
  if (now.busy) return;
  now.busy = $("order").disabled = $("only").disabled = true;
  delete $("review").dataset.ready;
  const order = $("order").value;
  const at_random = now.chosen?.at_random ?? order === "random";
  const query = { action, order, only: $("only").value || null, span: now.chosen ?? {}, minute: now.minute, at_random };
  try {
    const view = await ask("step", { ...query, ...more });
    $("error").hidden = true;
    $("typed").value = "";
    $("typed").blur();
    showProgress(view);
    await ("minute" in view ? showMinute(view.minute) : showCall(view.again ?? view.calls[0], view.calls));
  } catch (error) {
    complain(error);
  }
  now.busy = $("order").disabled = $("only").disabled = false;
  refresh();
  $("review").dataset.ready = "";
}

function showProgress({ counts, total, saved, undone, missing, gone }) {
  const { call = 0, not_a_call = 0, skipped = 0, missed = 0, minute = 0 } = counts;
  const extra = [missed && `${missed} missed`, skipped && `${skipped} skipped`, minute && `${minute} whole minute${minute > 1 ? "s" : ""}`];
  $("progress").textContent = [`${call + not_a_call} of ${total} reviewed`, ...extra].filter(Boolean).join(" · ");
  $("missing").hidden = !gone;
  $("missing").textContent = `Recordings that cannot be played are passed over (${gone} so far). ${missing}`;
  if (saved?.label && !names.has(saved.label)) addLabel(saved);
  const said = saved ?? undone;
  const done = said && `${saved ? "Saved" : "Undone"}: ${SAVED[said.kind] ?? nameOf(said.label)}.`;
  $("status").textContent = done || (isAllowed() ? "" : "Press Play or the space bar to start the sound.");
}

async function showCall(call, coming) {
  Object.assign(now, { minute: null, chosen: call ?? null });
  const doubt = call?.status === "unsure" ? ", unsure" : "";
  const unfound = call ? "No call was found. If it is one, label it." : "No calls are left here.";
  const title = call?.label ? `${nameOf(call.label)} (${Math.round(100 * call.confidence)}%${doubt})` : unfound;
  await open(call, title);
  coming.forEach((each) => excerptOf(each));
}

async function showMinute(minute) {
  const same = minute && now.minute && now.excerpt && keyOf(minute) === keyOf(now.minute);
  Object.assign(now, { minute, chosen: null });
  $("order").value = "minutes";
  const title = minute ? "Drag over each missed call, and click any wrong box" : "No minutes are left.";
  if (!same) await open(minute, title, innerWidth < 700 ? 5 : 10);
}

async function open(span, title, rowSeconds) {
  stop();
  Object.assign(now, { excerpt: null, paused: null });
  try {
    now.excerpt = span && (await excerptOf(span, rowSeconds));
    if (span && isAllowed()) play(now.excerpt, span.start - LEAD_S);
  } finally {
    $("title").textContent = title;
    $("where").textContent = span?.where ?? "";
    strips.show(now.excerpt?.rows ?? [], rowSeconds);
  }
}

function refresh() {
  const { minute, chosen, excerpt } = now;
  const whole = $("order").value === "minutes";
  const answerable = Boolean(chosen && excerpt);
  $("review").classList.toggle("minutes", whole);
  $("only-choice").hidden = $("skip").hidden = whole;
  $("mark").hidden = $("finish").hidden = !whole;
  for (const each of [...$("labels").children, $("reject"), $("typed"), $("give")]) each.disabled = !answerable;
  $("confirm").disabled = !answerable || isMark() || !(chosen.said ?? chosen.label);
  $("skip").disabled = !chosen;
  $("play").disabled = $("mark").disabled = !excerpt;
  $("finish").disabled = !excerpt || chosen?.kind === "draft";
  const boxes = minute ? [...minute.boxes, ...(chosen?.kind === "draft" ? [chosen] : [])] : chosen ? [chosen] : [];
  const text = ({ kind, said, label }) => ({ draft: "which label?", not_a_call: "not a call" })[kind] ?? nameOf(said ?? label) ?? "a call?";
  const look = (box) => `${box.kind ?? ""} ${chosen && keyOf(box) === keyOf(chosen) && box.label === chosen.label ? "chosen" : ""}`;
  strips.draw(boxes.map((box) => ({ ...box, text: text(box), look: look(box) })));
}

function choose(box) {
  if (box) play(now.excerpt, box.start - 0.1, box.end + 0.1);
  if (!now.minute || now.busy) return;
  now.chosen = box;
  refresh();
}

function draft(start, end) {
  if (!now.minute || now.busy) return;
  now.chosen = { recording: now.minute.recording, start, end, kind: "draft" };
  $("status").textContent = "Choose its label to save it, or Not a call to drop it.";
  refresh();
}

function markHere() {
  const time = (now.paused = position() ?? now.paused ?? now.minute.start + MARK_S);
  stop();
  draft(Math.max(time - MARK_S, now.minute.start), time);
}

function playOrPause() {
  const time = now.minute && position();
  time ? stop() : play(now.excerpt, now.paused ?? undefined);
  now.paused = time;
}

async function download() {
  const href = URL.createObjectURL(await (await request("export")).blob());
  make("a", { href, download: `${$("name").textContent}-reviewed.zip` }).click();
}

function complain(error) {
  Object.assign($("error"), { textContent: error.message, hidden: false });
  $("status").textContent = "";
}
