// The noise slider. It moves through one sweep, which is fetched once and held here.

import { Failure, mayPass, reason } from "./api.js";
import { $, chips, setText } from "./dom.js";
import { clock, readClock, say, t } from "./words.js";

const FIRST_STRETCH_S = 60;

export class NoiseControls {
  stretch = null; // [start, end] of the sweep that is held, or null for the whole recording
  #sweep;
  #on;
  #turn = 0;

  constructor(maxStretch, inView, onChange) {
    Object.assign(this, { maxStretch, onChange });
    $("noise").oninput = () => {
      const top = () => $("noise").getBoundingClientRect().top;
      const before = top();
      this.#changed();
      scrollBy(0, top() - before); // the words above it change their length, and it must stay under the finger
    };
    $("start").onchange = $("end").onchange = $("sweep-retry").onclick = () => this.#fetch();
    $("stretch-view").onclick = () => {
      this.#type(inView());
      this.#fetch();
    };
  }

  get #target() {
    return this.#sweep?.targets.find(({ on }) => on === this.#on);
  }

  /** The noisy frame with its pictures, its SNR and whether it is heard, or nothing while the slider is at clean. */
  get step() {
    const index = $("noise").value - 1;
    const frame = this.#target?.frames[index];
    if (!frame) return null;
    const pictures = Object.fromEntries(Object.entries(frame.shows).map(([name, at]) => [name, this.#sweep.pictures[at]]));
    return { frame: { ...frame, ...pictures }, snr: this.#sweep.steps[index], audible: this.#target.audible };
  }

  close() {
    this.#turn++;
    this.#sweep = this.stretch = null;
    $("noise-controls").hidden = true;
  }

  /** `fetchSweep(start, end)` asks the server. A long recording starts with the minute from its first call. */
  open({ duration, calls }, fetchSweep) {
    Object.assign(this, { duration, fetchSweep });
    const first = Math.floor(calls[0]?.[0] ?? 0);
    const long = duration > this.maxStretch;
    this.#type(long ? [first, Math.min(first + FIRST_STRETCH_S, duration)] : null);
    $("end").placeholder = clock(duration ?? 0, 1);
    [$("noise").value, $("stretch").open, $("stretch").hidden, $("noise-controls").hidden] = [0, long, !duration, false];
    this.#fetch();
  }

  #type(stretch) {
    [$("start").value, $("end").value] = stretch?.map((time) => clock(time, time % 1 ? 1 : 0)) ?? ["", ""];
  }

  #typed() {
    const [from, to] = ["start", "end"].map((id) => readClock($(id).value));
    if (Number.isNaN(from) || Number.isNaN(to)) throw new Failure("stretch.unreadable");
    if (!this.duration) return null;
    const [start, end] = [from ?? 0, Math.min(to ?? Infinity, this.duration)];
    if (start >= this.duration) throw new Failure("stretch.past_end", { end: clock(this.duration, 1, this.duration) });
    if (end <= start) throw new Failure("stretch.backwards");
    if (end - start > this.maxStretch) throw new Failure("stretch.too_long", { limit: clock(this.maxStretch) });
    return start || end < this.duration ? [start, end] : null;
  }

  async #fetch() {
    const mine = ++this.#turn;
    this.#sweep = this.stretch = null;
    $("noise").disabled = $("sweep-retry").hidden = $("target-choice").hidden = true;
    setText("target-note", t("noise.waiting"));
    this.#changed();
    try {
      const stretch = this.#typed();
      const sweep = await this.fetchSweep(...(stretch ?? [null, null]));
      if (mine !== this.#turn) return;
      [this.#sweep, this.stretch] = [sweep, stretch];
    } catch (error) {
      if (mine !== this.#turn) return;
      $("sweep-retry").hidden = !mayPass(error);
      return setText("target-note", reason(error));
    }
    if (!this.#target) this.#on = this.#sweep.targets[0].on;
    chips("targets", this.#sweep.targets.map(({ on, title }) => ({ value: on, title: say(title) })), this.#on, (on) => {
      this.#on = on;
      this.#changed();
    });
    $("target-choice").hidden = this.#sweep.targets.length < 2;
    Object.assign($("noise"), { max: this.#sweep.steps.length, disabled: false });
    this.#changed();
  }

  #changed() {
    const level = this.step ? t("noise.level", { snr: String(this.step.snr).replace("-", "−") }) : t("noise.clean");
    setText("noise-level", level);
    $("noise").setAttribute("aria-valuetext", level);
    if (this.#target) setText("target-note", this.#target.note);
    this.onChange();
  }
}
