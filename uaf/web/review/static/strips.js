// Spectrogram strips, with a box on each call and a playhead.

import { position } from "./sound.js";

const LEAST_DRAG_PX = 6;
const LANE_SHARE = 0.17;

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
const percent = (share) => `${100 * share}%`;

export class Strips {
  /** `on` has `seek(time)`, `drag(start, end)` and `choose(box)`. */
  constructor(host, pitches, on) {
    Object.assign(this, { host, pitches, on, rows: [] });
    const follow = () => {
      const time = position();
      for (const { start, end, strip, playhead } of this.rows) {
        const away = time === null || time < start || time >= end;
        if (this.rows.length > 1 && playhead.hidden && !away && !host.matches(":active")) strip.scrollIntoView({ block: "nearest" });
        playhead.hidden = away;
        playhead.style.left = percent((time - start) / (end - start));
      }
      requestAnimationFrame(follow);
    };
    follow();
  }

  /** Without `rowSeconds`, one row fills the width. */
  show(rows, rowSeconds) {
    this.rows = rows.map((row) => {
      const playhead = make("div", { className: "playhead", hidden: true });
      const marks = this.pitches.map(([kilohertz, height]) =>
        make("small", { style: `bottom: calc(${percent(height)} - .6em)` }, `${kilohertz} kHz`),
      );
      const picture = make("img", { src: row.picture, alt: "Spectrogram", draggable: false });
      const time = make("small", { className: "time" }, `${clock(row.start)} to ${clock(row.end)}`);
      const strip = make("div", { className: "strip" }, picture, ...marks, time, playhead);
      if (rowSeconds) strip.style.width = percent((row.end - row.start) / rowSeconds);
      this.listen(strip, row);
      return { ...row, strip, playhead };
    });
    this.host.replaceChildren(...this.rows.map(({ strip }) => strip));
  }

  /** Each box has `start`, `end`, `text` and `look`. Boxes that overlap start lower, so that each can be clicked. */
  draw(boxes) {
    const ends = [];
    const stacked = boxes.toSorted((a, b) => a.start - b.start).map((box) => {
      const free = ends.findIndex((end) => end <= box.start);
      const lane = free < 0 ? ends.length : free;
      ends[lane] = box.end;
      return { box, lane };
    });
    const step = Math.min(LANE_SHARE, 1 / ends.length);
    for (const { start, end, strip } of this.rows) {
      strip.querySelectorAll(".box").forEach((each) => each.remove());
      for (const { box, lane } of stacked.filter(({ box }) => box.start < end && box.end > start)) {
        const [left, right] = [Math.max(box.start, start), Math.min(box.end, end)];
        const style = `left: ${percent((left - start) / (end - start))}; width: ${percent((right - left) / (end - start))}`;
        const height = `top: ${percent(lane * step)}; z-index: ${lane}`;
        const properties = { className: `box ${box.look}`, style: `${style}; ${height}`, title: box.text, onclick: () => this.on.choose(box) };
        strip.append(make("button", properties, make("span", {}, box.text)));
      }
    }
  }

  listen(strip, { start, end }) {
    const timeAt = ({ clientX }) => {
      const { left, width } = strip.getBoundingClientRect();
      return start + (end - start) * Math.min(Math.max((clientX - left) / width, 0), 1);
    };
    let down = null;
    let dragged = false;
    strip.onpointerdown = (event) => ([down, dragged] = [event, false]);
    strip.onpointercancel = () => (down = null);
    strip.onpointermove = (event) => {
      if (!down || !event.buttons || Math.abs(event.clientX - down.clientX) < LEAST_DRAG_PX) return;
      dragged = true;
      strip.setPointerCapture(event.pointerId);
      this.on.drag(...[timeAt(down), timeAt(event)].sort((a, b) => a - b));
    };
    strip.onpointerup = (event) => {
      if (down && !dragged && event.target === strip) this.on.seek(timeAt(event));
      down = null;
    };
  }
}
