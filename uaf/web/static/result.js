// The "why" panel for one result: the plot, playback, and the slider, which moves through a sweep held here.

import { chunkText, showDownloads, showFrame, showTable } from "./answer.js";
import { ask, call } from "./api.js";
import { Chart } from "./chart.js";
import { $, chips, setText, toggle } from "./dom.js";
import { Player } from "./player.js";

const FIRST_STRETCH_S = 60;

export class ResultPanel {
  #view;
  #inputs;
  #sweep;
  #target;
  #picked = -1;
  #sweeps = 0;

  constructor(setup) {
    this.setup = setup;
    this.chart = new Chart((time) => this.#pickAt(time));
    const fetchWav = (start, end) => ask("sound", { model: this.#inputs.model, start, end }, this.#inputs.audio);
    this.player = new Player(fetchWav, setup.playWindow, (playing) => toggle("play", playing, "Stop", "Play"));
    $("play").onclick = () => ($("play").ariaPressed === "true" ? this.player.stop() : this.#play(0, this.#view.duration));
    $("noise").oninput = $("chunk-details").ontoggle = () => this.#draw();
    $("start").onchange = $("end").onchange = () => this.#fetchSweep();
    $("plot").onkeydown = (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1, Enter: 0, " ": 0 }[event.key];
      if (step === undefined || !this.#view.spans.length) return;
      event.preventDefault();
      this.#pick(Math.min(Math.max(this.#picked + step, 0), this.#view.spans.length - 1));
    };
  }

  clear() {
    this.#sweeps++;
    this.#view = this.#sweep = null;
    this.player.stop();
    $("why").hidden = true;
  }

  /** Without `inputs` the result is live: there is nothing to play back or add noise to. */
  show(view, inputs) {
    [this.#view, this.#inputs, this.#sweep, this.#picked] = [view, inputs, null, -1];
    $("why").hidden = false;
    $("timeline").hidden = $("stretch").hidden = !view.layout;
    $("chunk-details").hidden = !view.spans.length;
    $("play").hidden = !inputs?.audio;
    $("noise-controls").hidden = !inputs || !view.sweepable;
    setText("explained", view.explained);
    setText("notes", view.notes.join(" "));
    setText("readout", inputs && view.spans.length ? "Tap the plot to hear a chunk, or use the arrow keys." : "");
    showDownloads(view.downloads, inputs?.name.replace(/\.[^.]*$/, ""));
    if (view.layout) this.chart.setLayout(view.layout);
    const long = view.duration > this.setup.maxStretch;
    [$("noise").value, $("start").value, $("end").value, $("stretch").open] = [0, long ? 0 : "", long ? FIRST_STRETCH_S : "", long];
    this.#draw();
    if (!$("noise-controls").hidden) this.#fetchSweep();
  }

  get #stretch() {
    const [start, end] = ["start", "end"].map((id) => ($(id).value === "" ? null : Number($(id).value)));
    const isLong = this.#view.duration > this.setup.maxStretch;
    return [start, isLong ? Math.min(end ?? Infinity, this.#view.duration) : end];
  }

  get #frame() {
    const step = Number($("noise").value);
    const noisy = step && this.#sweep?.targets.find(({ on }) => on === this.#target).frames[step - 1];
    return noisy || this.#view.frame;
  }

  async #fetchSweep() {
    const mine = ++this.#sweeps;
    const { model, audio, photo } = this.#inputs;
    this.#sweep = null;
    $("noise").disabled = true;
    this.#draw();
    setText("target-note", "Getting the slider ready…");
    const sweep = await call("sweep", model, audio, photo, ...this.#stretch).catch((error) => error);
    if (mine !== this.#sweeps) return;
    if (sweep instanceof Error) return setText("target-note", sweep.message);
    this.#sweep = sweep;
    if (!sweep.targets.some(({ on }) => on === this.#target)) this.#target = sweep.targets[0].on;
    chips("targets", sweep.targets.map(({ on, title }) => ({ value: on, title })), this.#target, (on) => {
      this.#target = on;
      this.#draw();
    });
    Object.assign($("noise"), { max: sweep.steps.length, disabled: false });
    this.#draw();
  }

  #draw() {
    if (!this.#view) return;
    const frame = this.#frame;
    const target = this.#sweep?.targets.find(({ on }) => on === this.#target);
    const snr = this.#sweep?.steps[$("noise").value - 1];
    const level = snr === undefined ? "clean" : `${snr} dB SNR`.replace("-", "−");
    const picture = (name) => (frame.shows ? this.#sweep.pictures[frame.shows[name]] : frame[name]);
    setText("noise-level", level);
    $("noise").setAttribute("aria-valuetext", level);
    if (target) setText("target-note", target.note);
    this.player.setNoise(snr !== undefined && target.audible ? 10 ** (-snr / 20) : 0);
    showFrame(frame, snr !== undefined);
    $("preview").hidden = !picture("photo");
    if (picture("photo")) $("preview").firstElementChild.src = picture("photo");
    if ($("chunk-details").open) showTable(frame, this.#view.spans);
    if (this.#picked >= 0) setText("readout", chunkText(frame, this.#view.spans, this.#picked));
    if (frame.traces) this.chart.draw(frame.traces, picture("spectrogram"), `The sound, its votes and the fusion weights over time. ${frame.caption}`);
  }

  #pickAt(time) {
    const distances = this.#view.spans.map(([start, end]) => Math.abs((start + end) / 2 - time));
    if (distances.length) this.#pick(distances.reduce((best, each, index) => (each < distances[best] ? index : best), 0));
  }

  #pick(index) {
    this.#picked = index;
    setText("readout", chunkText(this.#frame, this.#view.spans, index));
    if (this.#inputs) this.#play(...this.#view.spans[index]);
  }

  #play(start, end) {
    const [from, to] = this.#stretch;
    const noisy = this.#view.spans.map(([first, last]) => [Math.max(first, from ?? 0), Math.min(last, to ?? Infinity)]);
    this.player.play(start, end, noisy).catch((error) => setText("readout", error.message));
  }
}
