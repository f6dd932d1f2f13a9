// What the visitor has chosen (an animal, a mode, a recording, a photo, a place), and what is done when that changes.

import { findExample, groupByAnimal, makeAnimal, showAnimal, showAnimals, titleOf } from "./animals.js";
import { reveal, showActions, showCredits, showMessage, showNotes } from "./answer.js";
import { ask, Failure, mayPass, reason } from "./api.js";
import { Capture } from "./capture.js";
import { animalsThatAnswer, animalsThatKnowMore, answersOf, KINDS, takenBy } from "./consult.js";
import { $, button, make, setText } from "./dom.js";
import { connectEmbedPanel } from "./embed.js";
import { listen } from "./live.js";
import { PlaceControls } from "./place.js";
import { wake } from "./player.js";
import { questionsFor, Quiz } from "./quiz.js";
import { ResultPanel } from "./result.js";
import { say, t } from "./words.js";

export class Page {
  #inputs = { audio: null, photo: null }; // each {name, file}, or an example's {name, reference, ...credits}
  #animal;
  #named; // the model that the address names, whose answer comes first
  #inQuiz = false;
  #turn = 0; // a reply that comes after the visitor has moved on is dropped

  constructor(setup) {
    this.animals = groupByAnimal(setup.models);
    this.panel = new ResultPanel(setup);
    this.capture = new Capture(setup.liveWindow, (...stopped) => this.#microphoneStopped(...stopped));
    this.quiz = new Quiz(() => this.#setInputs({ audio: null, photo: null }), (example) => this.#chooseExample(example));
    this.place = new PlaceControls(() => this.#setInputs({}));
    this.updateEmbed = connectEmbedPanel(setup.languages, () => [this.#address(), this.#animal.takes]);
    $("hub-details").hidden = !setup.visitorModels;
    this.#connect();
  }

  async open(query) {
    const [model, animal, example] = ["model", "animal", "example"].map((name) => query.get(name));
    this.#inQuiz = query.get("mode") === "quiz";
    $("animal-choice").hidden = query.get("layout") === "compact" && Boolean(model || animal);
    const named = this.animals.find(({ id }) => id === animal);
    this.#chooseAnimal(named ?? this.animals[0]);
    if (query.has("place")) this.place.type(query.get("place"));
    if (animal && !named) return this.#fail(new Failure("error.no_animal", { name: animal }));
    if (model) {
      const mine = this.#turn;
      showMessage("working", "fetching", "");
      const failed = (error) => mine === this.#turn && this.#fail(error, () => this.open(query));
      if (!(await this.#loadModel(model).catch(failed))) return;
    }
    if (!example || this.#inQuiz) return;
    const found = findExample(this.#animal, example);
    await (found ? this.#chooseExample(found) : this.#fail(new Failure("library.no_example")));
  }

  #connect() {
    for (const kind of KINDS) {
      const picker = $(`${kind}-file`);
      picker.onchange = () => {
        const [file] = picker.files;
        picker.value = "";
        if (file) this.#chooseFiles({ [kind]: file });
      };
      $(`${kind}-chosen`).lastElementChild.onclick = () => this.#setInputs({ [kind]: null });
    }
    document.ondragover = document.ondragleave = document.ondrop = (event) => {
      event.preventDefault();
      $("uaf").classList.toggle("dragging", event.type === "dragover");
      const kindOf = ({ type, name }) => (type.startsWith("image/") || /\.hei[cf]$/i.test(name) ? "photo" : "audio");
      const files = event.type === "drop" && !this.#inQuiz ? [...event.dataTransfer.files] : [];
      if (files.length) this.#chooseFiles(Object.fromEntries(files.map((file) => [kindOf(file), file])));
    };
    for (const use of ["record", "live"]) $(use).onclick = () => (this.capture.use === use ? this.capture.stop() : this.#startMicrophone(use));
    $("show-again").onclick = () => this.#setInputs({ audio: this.#inputs.audio });
    $("mode").onclick = () => this.#switchMode();
    $("hub-form").onsubmit = async (event) => {
      event.preventDefault();
      setText("hub-status", t("fetching.headline"));
      try {
        const chosen = await this.#loadModel($("hub-id").value);
        setText("hub-status", chosen ? "" : t("hub.ready"));
        if (chosen) $("animals").scrollIntoView({ block: "nearest" });
      } catch (error) {
        setText("hub-status", reason(error));
      }
    };
  }

  /** Returns whether it was chosen too: it is only offered, if the visitor has moved on meanwhile. */
  async #loadModel(name) {
    const mine = this.#turn;
    const found = await ask("model", { model: name });
    const offering = () => this.animals.find(({ models }) => models.some(({ key }) => key === found.key));
    if (!offering()) this.animals.push(makeAnimal([found]));
    const wanted = mine === this.#turn;
    if (wanted) this.#chooseAnimal(offering(), { named: found.key });
    else this.#showChoices();
    return wanted;
  }

  #switchMode() {
    this.#inQuiz = !this.#inQuiz;
    this.capture.close();
    [this.#inputs, this.kept] = [this.kept ?? { audio: null, photo: null }, this.#inputs]; // the quiz has its own
    if (!this.#inQuiz) this.#chooseAnimal(this.#animal);
    else this.#chooseAnimal([this.#animal, ...this.animals].find((animal) => questionsFor(animal).length) ?? this.#animal);
    $("uaf").scrollIntoView();
  }

  #chooseAnimal(animal, { named = null, keepExample = false } = {}) {
    [this.#animal, this.#named] = [animal, named];
    if (!animal.takes.audio) this.capture.stop();
    this.#showChoices();
    showAnimal(animal, (example) => this.#hearExample(example));
    if (this.#inQuiz) return this.quiz.start(questionsFor(animal));
    const foreign = (input) => input?.example && !keepExample && !animal.examples.some(({ id }) => id === input.example);
    this.#setInputs(Object.fromEntries(KINDS.filter((kind) => foreign(this.#inputs[kind])).map((kind) => [kind, null])));
  }

  #showChoices() {
    const playable = this.animals.filter((animal) => questionsFor(animal).length);
    const offered = this.animals.filter((animal) => !this.#inQuiz || playable.includes(animal) || animal === this.#animal);
    showAnimals(offered, this.#animal, (animal) => this.#chooseAnimal(animal));
    $("uaf").classList.toggle("quiz", this.#inQuiz);
    $("mode").hidden = !this.#inQuiz && !playable.length;
    setText("mode", t(this.#inQuiz ? "quiz.leave" : "quiz.enter"));
  }

  get #models() {
    const { models } = this.#animal;
    return [...models.filter(({ key }) => key === this.#named), ...models.filter(({ key }) => key !== this.#named)];
  }

  /** The inputs with the place, which the quiz's recordings have nothing to do with. */
  get #given() {
    return { ...this.#inputs, place: this.#inQuiz ? null : this.place.value };
  }

  #address() {
    const { id, models } = this.#animal;
    const model = this.#named ?? (models.length === 1 ? models[0].key : null);
    return { ...(model ? { model } : { animal: id }), example: this.#example?.id };
  }

  /** The example that the inputs are, with nothing added or taken away. */
  get #example() {
    const inputs = takenBy(this.#animal, this.#inputs);
    const same = (files, kind) => (inputs[kind] ? inputs[kind].reference ?? "own" : null) === (files[kind]?.reference ?? null);
    return this.#animal.examples.find(({ files }) => KINDS.every((kind) => same(files, kind)));
  }

  #chooseFiles(files) {
    const refused = KINDS.find((kind) => files[kind] && !this.#animal.takes[kind]);
    if (files.audio && this.capture.use === "record") return showNotes([{ code: "record.first" }]);
    if (refused) showNotes([{ code: `error.takes_no_${refused}` }]);
    else this.#setInputs(Object.fromEntries(Object.entries(files).map(([kind, file]) => [kind, { name: file.name, file }])));
    reveal();
  }

  /** An example takes the place of the last one, but the visitor's own photo or recording may stay beside it. */
  #chooseExample({ id, files }) {
    const own = (kind) => (this.#inputs[kind]?.example ? null : this.#inputs[kind]);
    const input = (kind) => (files[kind] ? { ...files[kind], name: files[kind].title, example: id } : own(kind));
    return this.#setInputs({ audio: input("audio"), photo: input("photo") });
  }

  async #hearExample(example) {
    if (example.files.audio) wake();
    const analysing = this.#chooseExample(example);
    reveal();
    if (!(await analysing)) return;
    reveal();
    if (example.files.audio) this.panel.playback.play(0);
  }

  /** A new recording ends live listening. Nothing else disturbs the microphone. */
  #setInputs(changes) {
    Object.assign(this.#inputs, changes);
    for (const kind of KINDS) {
      $(`${kind}-chosen`).hidden = !this.#inputs[kind];
      $(`${kind}-chosen`).firstElementChild.textContent = say(this.#inputs[kind]?.name);
    }
    for (const each of $("examples").children) each.ariaCurrent = each.value === this.#example?.id;
    this.updateEmbed();
    if (changes.audio || !this.capture.use) this.capture.close();
    return this.capture.use ? null : this.#analyse();
  }

  #showEmpty() {
    if (this.#inQuiz) return showMessage("empty", "guessing", t("guessing.detail"));
    const [first] = this.#animal.examples;
    const hear = first?.files.audio ? [button(t("empty.hear"), () => this.#hearExample(first), "primary plays")] : [];
    const guess = questionsFor(this.#animal).length && $("mode").offsetParent ? [button(t("quiz.title"), () => this.#switchMode())] : [];
    showMessage("empty", "empty", t(first ? "empty.detail" : "empty.no_examples"), ...hear, ...guess);
  }

  #fail(error, retry) {
    this.panel.clear();
    showMessage("error", "error", reason(error), ...(mayPass(error) ? [button(t("retry"), retry)] : []));
  }

  /** Returns whether its answer is on show. */
  async #analyse() {
    const mine = ++this.#turn;
    const inputs = takenBy(this.#animal, this.#given);
    const { audio, photo } = inputs;
    this.panel.clear();
    $("show-again").hidden = true;
    if (!audio && !photo) return this.#showEmpty();
    const slow = photo && !this.#animal.hasSeen ? ` ${t("looking.first")}` : "";
    showMessage("working", audio ? "listening" : "looking", t("listening.detail", { name: (audio ?? photo).name }) + slow);
    let answers;
    try {
      answers = await answersOf(this.#models, inputs, this.#named);
    } catch (error) {
      return mine === this.#turn && this.#fail(error, () => this.#analyse());
    }
    if (mine !== this.#turn) return false;
    this.#animal.hasSeen ||= Boolean(photo);
    this.panel.show(answers);
    showCredits(inputs, this.#example?.truths ?? []);
    if (this.#inQuiz) this.quiz.judge(answers);
    else if (!$("animal-choice").hidden) this.#offerOthers(answers[0]);
    return true;
  }

  async #offerOthers(answer) {
    const mine = this.#turn;
    const others = this.animals.filter((animal) => animal !== this.#animal);
    const wider = animalsThatKnowMore(others, answer);
    const found = wider.length ? wider : await animalsThatAnswer(others, this.#given, answer.view);
    const why = wider.length ? t("offer.wider", { count: wider[0].models[0].labelCount }) : t("offer.known");
    const offer = (animal) => button(t("offer.switch", { title: titleOf(animal, this.animals) }), () => this.#chooseAnimal(animal, { keepExample: true }), "primary");
    if (mine === this.#turn && found.length) showActions(make("p", {}, why), ...found.map(offer));
  }

  async #startMicrophone(use) {
    let microphone;
    try {
      microphone = await this.capture.start(use);
    } catch (error) {
      this.#turn++;
      this.#fail(error, () => this.#startMicrophone(use));
      $("show-again").hidden = false;
      return reveal();
    }
    if (!microphone) return;
    this.#turn++;
    this.panel.clear();
    showMessage("working", use, use === "record" ? t("record.detail") : "");
    $("show-again").hidden = use === "record";
    reveal();
    if (use === "record") return;
    listen(microphone, this.panel, {
      isOn: () => this.capture.microphone === microphone,
      models: () => this.#models.filter(({ takes }) => takes.audio),
      place: () => this.place.value,
      notes: () => (this.#inputs.photo && this.#animal.takes.photo ? [{ code: "live.no_photo" }] : []),
    });
  }

  async #microphoneStopped(use, microphone, lost) {
    if (use === "record" && microphone.seconds) {
      const file = new File([await microphone.wav()], "recording.wav");
      this.#setInputs({ audio: { name: file.name, file, notes: lost ? [{ code: "microphone.lost_recording" }] : [] } });
    } else if ($("uaf").dataset.state !== "working") showNotes([{ code: lost ? "microphone.lost" : "live.stopped" }]);
    else if (lost || !microphone.seconds) this.#fail(new Failure(lost ? "microphone.lost" : "microphone.mute"), () => this.#startMicrophone(use));
    else this.#analyse();
    if (lost) reveal();
  }
}
