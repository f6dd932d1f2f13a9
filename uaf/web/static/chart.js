// The plotly figure, with its zoom and the marks that lie over it. Plotly only draws: the pointer is handled here.

import { address } from "./api.js";
import { $, make } from "./dom.js";
import { Lanes } from "./lanes.js";
import { callMarks, emptyRow, envelope, ticks, voteMarks, weightMarks } from "./marks.js";
import { clock, t } from "./words.js";

const LEAST_MARK_PX = 3;
const VOTE_PX = 6;
const TAP_PX = 6;
const REACH_PX = 14;
const TICK_PX = 64;
const CLOSEST_S = 0.25;
const SHARPENED_S = 120;
const WAVE_COLOUR = "#7D8CA3";

export class Chart {
  range = [0, 1];
  #view;
  #drawn;
  #sharp; // a closer picture of the sound in view
  #marks = {};
  #lanes = new Lanes();

  /** `onTap(time, reach, isMeant)` is told how many seconds count as near, and which labels. `sharpen(start, end)` fetches a closer picture. */
  constructor(onTap, sharpen) {
    Object.assign(this, { onTap, sharpen });
    this.#loadPlotly();
    $("plot-retry").onclick = () => this.#loadPlotly();
    $("zoom-in").onclick = () => this.#zoomBy(this.#width > 60 ? 1 / 4 : 1 / 2);
    $("zoom-out").onclick = () => this.#zoomBy(this.#width >= 60 ? 4 : 2);
    $("zoom-reset").onclick = () => this.setRange(0, this.#view.duration);
    $("overlay").onpointerdown = (event) => event.button || this.#press(event);
    new ResizeObserver(() => this.#redraw()).observe($("plot"));
  }

  #loadPlotly() {
    const settle = () => {
      $("plot-failed").hidden = Boolean(window.Plotly);
      $("figure").hidden = !window.Plotly;
      this.#redraw();
    };
    document.head.append(make("script", { src: address("plotly"), onload: settle, onerror: settle }));
  }

  get #width() {
    return this.range[1] - this.range[0];
  }

  /** Starts on another recording, in full view, with lanes for so many `kinds` of call. */
  open(view, kinds) {
    [this.#view, this.#drawn, this.#sharp, this.#marks] = [view, null, null, {}];
    const { l, r, t: top, b } = view.layout.margin;
    $("overlay").style.inset = `${top}px ${r}px ${b}px ${l}px`;
    $("figure").classList.toggle("low", !view.layout.yaxis3);
    this.#lanes.open(kinds);
    this.setRange(0, view.duration);
  }

  /** `drawn` holds the sound, calls, votes, labels, lanes, chunks and streams, and with noise the `clean` chunks. */
  draw(drawn, description) {
    this.#drawn = drawn;
    this.#lanes.assign(drawn.lanes, drawn.labels);
    $("figure").setAttribute("aria-label", description);
    this.#redraw();
  }

  /** Puts the overlay's element `id` over a span of time, or hides it. */
  mark(id, span) {
    this.#marks[id] = span;
    $(id).hidden = !span;
    if (!span) return;
    const [left, right] = span.map((time) => (100 * (time - this.range[0])) / this.#width);
    Object.assign($(id).style, { left: `${left}%`, width: `${right - left}%` });
  }

  setRange(from, to) {
    const { duration } = this.#view;
    const width = Math.min(Math.max(to - from, CLOSEST_S), duration);
    from = Math.min(Math.max(from, 0), duration - width);
    this.range = [from, from + width];
    const zoomed = width < 0.999 * duration;
    $("zoom-out").disabled = $("zoom-reset").disabled = !zoomed;
    for (const { id } of $("overlay").children) this.mark(id, this.#marks[id]);
    this.#redraw();
    clearTimeout(this.sharpening);
    if (zoomed && width <= SHARPENED_S) this.sharpening = setTimeout(() => this.#sharpen(), 200);
  }

  /** Moves the view, if it must, so that it holds a span, or starts with it. */
  follow(start, end = start) {
    if (start >= this.range[0] && (end <= this.range[1] + 1e-3 || start === this.range[0])) return;
    const from = start - Math.max(this.#width - (end - start), 0) / (end > start ? 2 : 10);
    this.setRange(from, from + this.#width);
  }

  #zoomBy(factor) {
    const [start, end] = this.#marks["call-mark"] ?? this.#marks.playhead ?? [-1, -1];
    const inView = start >= this.range[0] && start <= this.range[1];
    const centre = inView ? (start + end) / 2 : this.range[0] + this.#width / 2;
    this.setRange(centre - (factor * this.#width) / 2, centre + (factor * this.#width) / 2);
  }

  async #sharpen() {
    const { range } = this;
    const sharp = await this.sharpen(...range).catch(() => null); // the coarse picture will do
    if (range !== this.range || !sharp) return;
    this.#sharp = { ...sharp, range };
    this.#redraw();
  }

  /** A tap picks. A drag zooms to what it covers, or with a finger moves the view. */
  #press(down) {
    const overlay = $("overlay");
    const { left, width: pixels } = overlay.getBoundingClientRect();
    const [from, width] = [this.range[0], this.#width];
    const timeAt = ({ clientX }) => from + Math.min(Math.max((clientX - left) / pixels, 0), 1) * width;
    const covered = (event) => [timeAt(down), timeAt(event)].sort((one, other) => one - other);
    let dragged = false;
    overlay.setPointerCapture(down.pointerId);
    overlay.onpointermove = (event) => {
      dragged ||= Math.abs(event.clientX - down.clientX) > TAP_PX;
      const moved = from + timeAt(down) - timeAt(event);
      if (dragged && down.pointerType === "mouse") this.mark("selection", covered(event));
      else if (dragged) this.setRange(moved, moved + width);
    };
    overlay.onpointerup = overlay.onpointercancel = (event) => {
      overlay.onpointermove = overlay.onpointerup = overlay.onpointercancel = null;
      this.mark("selection", null);
      if (event.type === "pointercancel") return;
      const lane = this.#lanes.at(event.clientY);
      if (!dragged) this.onTap(timeAt(event), (REACH_PX * width) / pixels, (label) => lane === undefined || this.#lanes.of(label) === lane);
      else if (down.pointerType === "mouse") this.setRange(...covered(event));
    };
  }

  #redraw() {
    const plot = $("plot");
    if (!window.Plotly || !this.#drawn || !plot.clientWidth) return;
    const { range } = this;
    const { duration } = this.#view;
    const layout = this.#lanes.fit(this.#view.layout, plot.clientHeight);
    const { calls, votes, labels, chunks, clean, streams } = this.#drawn;
    const sound = this.#sharp?.range === range && !clean ? this.#sharp : this.#drawn.sound;
    const pixels = plot.clientWidth - layout.margin.l - layout.margin.r;
    const least = (LEAST_MARK_PX * this.#width) / pixels;
    const { times, digits } = ticks(range, pixels / TICK_PX);
    const traces = [
      envelope(sound, WAVE_COLOUR),
      ...["y", "y2", "y3"].filter((row) => row !== "y3" || layout.yaxis3).map(emptyRow),
      ...callMarks(calls, labels, this.#lanes, range, least),
      voteMarks(votes, labels, range, pixels / VOTE_PX),
      ...(layout.yaxis3 ? weightMarks(chunks, clean, streams, range, least) : []),
    ];
    const placed = {
      width: plot.clientWidth,
      height: plot.clientHeight,
      xaxis: { ...layout.xaxis, range: [...range], tickvals: times, ticktext: times.map((time) => clock(time, digits, duration)) },
      images: [{ ...layout.images[0], source: sound.picture, x: sound.start, sizex: sound.end - sound.start }],
      annotations: layout.annotations.map((title) => ({ ...title, text: `<b>${t(`plot.${title.name}`)}</b>` })),
    };
    window.Plotly.react(plot, traces, { ...layout, ...placed }, { staticPlot: true });
  }
}
