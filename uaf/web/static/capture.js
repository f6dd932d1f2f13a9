// The microphone's two uses, recording and live listening, with the meter that shows that it is on.

import { $, setText, toggle } from "./dom.js";
import { Microphone } from "./microphone.js";
import { clock } from "./words.js";

const MOST_RECORDED_S = 120;
const METER_DB = 60;

export class Capture {
  use = null; // "record" or "live", while the microphone is on
  microphone = null;
  #turn = 0;

  /** `onStop(use, microphone, lost)` gets what the microphone holds, however it came to stop. */
  constructor(liveWindow, onStop) {
    Object.assign(this, { liveWindow, onStop });
    $("meter-stop").onclick = () => this.stop();
    this.#showButtons();
  }

  /** Returns nothing if the visitor moved on while the browser was asking for the microphone. */
  async start(use) {
    this.close();
    const mine = this.#turn;
    const keep = use === "live" ? this.liveWindow : MOST_RECORDED_S + 1;
    const microphone = await Microphone.open(keep, () => mine === this.#turn && this.stop(true));
    if (mine !== this.#turn) return microphone.close();
    Object.assign(this, { use, microphone, timer: setInterval(() => this.#tick(), 100) });
    this.#showButtons();
    this.#tick();
    return microphone;
  }

  stop(lost = false) {
    const { use, microphone } = this;
    this.close();
    if (microphone) this.onStop(use, microphone, lost);
  }

  close() {
    this.#turn++;
    this.microphone?.close();
    this.use = this.microphone = null;
    clearInterval(this.timer);
    this.#showButtons();
  }

  #tick() {
    const { seconds, level } = this.microphone;
    const limit = this.use === "record" ? ` / ${clock(MOST_RECORDED_S)}` : "";
    setText("meter-time", clock(Math.floor(seconds)) + limit);
    $("meter-level").style.width = `${100 * Math.max(1 + (20 * Math.log10(level)) / METER_DB, 0)}%`;
    if (limit && seconds > MOST_RECORDED_S - 0.5) this.stop();
  }

  /** Whatever would replace a recording waits until it is stopped. */
  #showButtons() {
    toggle("record", this.use === "record", "record.stop", "record.start");
    toggle("live", this.use === "live", "live.stop", "live.start");
    $("meter").hidden = !this.use;
    for (const id of ["live", "audio-file", "mode"]) $(id).disabled = this.use === "record";
    $("example-box").inert = this.use === "record";
  }
}
