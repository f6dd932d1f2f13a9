// One result on show: its answers, and for the leading one the plot, the calls, playback and the slider.

import { fill, showActions, showAnswers, showNotes } from "./answer.js";
import { ask, call, reason, withFiles } from "./api.js";
import { CallList } from "./calls.js";
import { Chart } from "./chart.js";
import { $, button, make, save, setText, swatch } from "./dom.js";
import { Labels, present, tally } from "./labels.js";
import { NoiseControls } from "./noise.js";
import { Playback } from "./playback.js";
import { setNoise, stop } from "./player.js";
import { SpeciesList } from "./species.js";
import { capital, percent, say, t } from "./words.js";

const LIVE_LANES = 4;
const keyed = (mark, text) => make("li", {}, mark, text);
const changed = (clean, changes) => (changes ? [...clean.slice(0, changes.before), ...changes.rows, ...clean.slice(clean.length - changes.after)] : clean);

export class ResultPanel {
  #answers; // each {model, view, audio, photo, place, notes}, the leading one first
  #heard; // while listening live: all the calls so far
  #labels;
  #lanes; // the clean result's labels, those that most deserve a lane first
  #chunks = [];

  constructor(setup) {
    this.colours = setup.colours;
    this.species = new SpeciesList((call) => this.calls.choose(call));
    this.chart = new Chart((...tap) => this.#tap(...tap), (start, end) => this.#askFor("picture", start, end));
    this.calls = new CallList((chosen) => this.#choose(chosen), () => this.#draw());
    this.noise = new NoiseControls(setup.maxStretch, () => this.chart.range, () => this.#draw());
    this.playback = new Playback(this.chart, () => this.#source(), (time) => {
      this.calls.moveTo(time);
      this.#drawChosen();
    });
    $("save-call").onclick = () => this.#saveCall().catch((error) => setText("readout", reason(error)));
  }

  get #lead() {
    return this.#answers[0];
  }

  get #name() {
    return say((this.#lead.audio ?? this.#lead.photo).name).replace(/\.[^.]*$/, "");
  }

  clear() {
    this.#answers = this.#heard = this.#labels = null;
    this.species.clear();
    this.noise.close();
    this.calls.reset();
    stop();
    setNoise(0);
    $("why").hidden = true;
  }

  /** With `heard` the result is live: there is nothing to play back or add noise to. */
  show(answers, heard = null) {
    if (!heard) this.clear();
    [this.#answers, this.#heard] = [answers, heard];
    const { model, view, audio, photo, place, notes } = this.#lead;
    const labels = (this.#labels = this.#labels?.model === model ? this.#labels : new Labels(model, this.colours));
    labels.learn(view.labels);
    this.#lanes = [...new Set([...present(view.calls), ...tally(view.calls)].map(({ label }) => label))];
    $("why").hidden = false;
    $("timeline").hidden = $("calls").hidden = !view.layout;
    $("calls").classList.toggle("long", Boolean(heard) || view.duration > 60);
    $("transport").hidden = $("listen").hidden = $("call-buttons").hidden = !audio;
    setText("explained", [answers.length > 1 && t("why.model", { title: model.title }), ...view.explained.map(say)].filter(Boolean).join(" "));
    showNotes([...notes, ...view.notes]);
    showActions();
    const download = ({ form, suffix, text }) => button(t(`download.${form}`), () => save(text, this.#name + suffix));
    $("downloads").replaceChildren(...view.downloads.map(download));
    $("download-details").hidden = !view.downloads.length;
    if (view.layout) this.chart.open(view, model.species ? (heard ? LIVE_LANES : this.#lanes.length) : 0);
    if (audio) this.playback.open(view.duration);
    if (heard || !view.sweepable) return this.#draw();
    this.noise.open(view, async (start, end) => {
      const sweep = await withFiles([audio, photo], (sound, picture) => call("sweep", { model: model.key, audio: sound, photo: picture, place, start, end }));
      labels.learn(sweep.labels);
      return sweep;
    });
  }

  #draw() {
    if (!this.#answers) return;
    const { model, view } = this.#lead;
    const { step } = this.noise;
    const frame = step?.frame ?? view.frame;
    const putFirst = (other) => this.show([other, ...this.#answers.filter((each) => each !== other)]);
    showAnswers(this.#answers, frame, this.#labels, Boolean(step), !this.#heard && putFirst);
    setText("now", [capital(say(frame.answer.headline)), say(frame.answer.confidence)].filter(Boolean).join("\n"));
    setNoise(step?.audible ? 10 ** (-step.snr / 20) : 0);
    this.#drawWeights(frame, Boolean(step));
    $("preview").hidden = !frame.photo;
    if (frame.photo) $("preview").firstElementChild.src = frame.photo;
    if (!view.layout) return;
    const calls = changed(view.calls, frame.calls);
    this.#chunks = changed(view.chunks, frame.chunks);
    const listed = [this.#heard ?? calls, this.#labels, this.#heard ? Infinity : view.duration];
    this.calls.show(...listed);
    if (model.species) this.species.show(...listed, frame.alone.length > 0);
    else this.species.clear();
    const lanes = this.#heard || this.calls.only === null ? [...new Set([...this.#lanes, ...calls.map((each) => each[2])])] : [this.calls.only];
    const sound = step ? { ...view.sound, picture: frame.picture, levels: frame.levels } : view.sound;
    const drawn = { sound, calls: this.#heard ? calls : this.calls.shown, labels: this.#labels, lanes, chunks: this.#chunks, streams: frame.weights };
    const votes = changed(view.votes, frame.votes);
    this.chart.draw({ ...drawn, votes, clean: step && view.chunks }, t("plot.description", { caption: frame.caption }));
    const stretch = step && !step.audible ? null : this.noise.stretch;
    this.chart.mark("stretch-mark", stretch);
    const key = {
      dot: votes.length,
      pale: drawn.calls.some((each) => !each[4]),
      dotted: step && view.layout.yaxis3,
      hatched: stretch,
    };
    $("key").replaceChildren(...Object.keys(key).filter((mark) => key[mark]).map((mark) => keyed(swatch("", mark), t(`key.${mark}`))));
    this.#drawChosen();
  }

  #drawWeights({ caption, weights }, noisy) {
    setText("caption", caption);
    const several = weights.length > 1 ? weights : [];
    const weight = ({ colour, ...values }) => keyed(swatch(colour), t(noisy ? "weight.noisy" : "weight.clean", values));
    const isDotted = noisy && several.length;
    $("weights").replaceChildren(...several.map(weight), ...(isDotted ? [keyed(swatch("", "dotted"), t("key.dotted"))] : []));
    $("balance").replaceChildren(...several.map(fill), isDotted ? make("b", { style: { left: `${100 * weights[0].clean}%` } }) : "");
    $("balance").hidden = !several.length;
  }

  #drawChosen() {
    const { chosen, shown } = this.calls;
    this.chart.mark("call-mark", chosen && !this.#heard ? chosen.slice(0, 2) : null);
    $("save-call").disabled = !chosen;
    if (!chosen) return setText("readout", shown.length && !this.#heard ? t("calls.hint") : "");
    const rows = this.#heard ? [] : this.#chunks.filter(([start, end]) => start < chosen[1] && end > chosen[0]);
    const streams = this.#lead.view.frame.weights;
    const totals = streams.map((_, index) => rows.reduce((total, row) => total + row[2 + index], 0));
    const all = totals.reduce((one, other) => one + other, 0);
    const shares = streams.map(({ name }, index) => `${say(name)} ${percent(totals[index] / all)}`);
    setText("readout", [this.calls.describe(chosen), ...(all && shares.length > 1 ? [t("calls.weights", { shares })] : [])].join(" "));
  }

  #tap(time, reach, isMeant) {
    if (!this.#heard && !this.calls.chooseNear(time, reach, isMeant)) this.playback.seek(time);
  }

  #choose([start, end]) {
    this.#drawChosen();
    if (this.#heard) return;
    this.chart.follow(start, end);
    this.playback.play(start, end);
  }

  #source() {
    const { model, audio, view } = this.#lead;
    const { stretch } = this.noise;
    const [from, to] = stretch ?? [0, Infinity];
    const noisy = view.chunks.map(([start, end]) => [Math.max(start, from), Math.min(end, to)]).filter(([start, end]) => start < end);
    return { model: model.key, input: audio, noisy, stretch };
  }

  async #askFor(what, start, end) {
    const { model, audio } = this.#lead;
    return audio && withFiles([audio], (sound) => ask(what, { model: model.key, start, end }, sound));
  }

  async #saveCall() {
    const [start, end] = this.calls.chosen;
    const name = `${this.#name}.${start.toFixed(2)}-${end.toFixed(2)}s.wav`;
    save(await this.#askFor("call", start, end), name);
  }
}
