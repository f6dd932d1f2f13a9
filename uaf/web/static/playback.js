// Play, the playhead and seeking, for the recording on show.

import { reason } from "./api.js";
import { $, setText, toggle } from "./dom.js";
import { play, stop } from "./player.js";
import { clock } from "./words.js";

const SEEK_STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 };

export class Playback {
  #playing = false;
  #position = 0;
  #duration;

  /** `source()` gives the model, the input and the noisy spans. */
  constructor(chart, source, onSeek) {
    Object.assign(this, { chart, source, onSeek });
    $("play").onclick = () => (this.#playing ? stop() : this.play(this.#position));
    $("listen").onclick = () => (this.#playing ? stop() : this.play(...(this.source().stretch ?? [0])));
    $("seek").oninput = () => {
      const time = Number($("seek").value);
      this.resume ||= this.#playing;
      stop();
      this.#moveTo(time);
    };
    $("seek").onchange = () => this.seek(this.#position);
    $("seek").onkeydown = (event) => {
      if (!(event.key in SEEK_STEPS)) return;
      event.preventDefault();
      this.seek(this.#position + (SEEK_STEPS[event.key] * (chart.range[1] - chart.range[0])) / 20);
    };
  }

  open(duration) {
    stop();
    this.#duration = $("seek").max = duration;
    this.#moveTo(0);
    this.#onTime(null);
  }

  seek(time) {
    const resume = this.resume || this.#playing;
    this.resume = false;
    stop();
    this.#moveTo(Math.min(Math.max(time, 0), this.#duration));
    this.onSeek(this.#position);
    if (resume) this.play(this.#position);
  }

  play(start, end = this.#duration) {
    if (start > end - 0.05 && end === this.#duration) start = 0;
    play({ ...this.source(), start, end, onTime: (time) => this.#onTime(time) }).catch((error) => setText("readout", reason(error)));
  }

  #onTime(time) {
    const [from, to] = this.chart.range;
    const watched = !this.#playing || (this.#position >= from && this.#position <= to); // or the visitor looks elsewhere
    this.#playing = time !== null;
    for (const id of ["play", "listen"]) toggle(id, this.#playing, "play.stop", "play.play");
    if (this.#playing) this.#moveTo(time, watched);
    else if (this.#position > this.#duration - 0.1) this.#moveTo(0, false);
  }

  #moveTo(time, follow = true) {
    this.#position = $("seek").value = time;
    const [now, all] = [time, this.#duration].map((each) => clock(each, Number(this.#duration < 60), this.#duration));
    setText("position", `${now} / ${all}`);
    if (!this.#playing) $("seek").setAttribute("aria-valuetext", now);
    if (follow) this.chart.follow(time);
    this.chart.mark("playhead", time || this.#playing ? [time, time] : null);
  }
}
