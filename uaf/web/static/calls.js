// The list of calls, each [start, end, label, confidence, sure]. Only the rows in sight exist, so it may be long.

import { $, chips, make, setText, swatch } from "./dom.js";
import { chance, clock, say, t } from "./words.js";

const ROW_PX = 36;
const ROWS = 6;
const ALL = -1;

export class CallList {
  shown = [];
  #labels;
  #duration;
  #filter = ALL;
  #chosen; // a span, since noise can change the calls

  constructor(onChoose, onFilter) {
    Object.assign(this, { onChoose, onFilter });
    $("call-list").onscroll = () => this.#drawRows();
    $("call-list").onkeydown = $("figure").onkeydown = (event) => {
      const far = this.shown.length;
      const steps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, PageDown: 20, PageUp: -20, End: far, Home: -far, Enter: 0, " ": 0 };
      if (!(event.key in steps)) return;
      event.preventDefault();
      this.#step(steps[event.key]);
    };
    $("previous").onclick = () => this.#step(-1);
    $("next").onclick = () => this.#step(1);
  }

  get #index() {
    const [start, end] = this.#chosen ?? [];
    return this.shown.findIndex((call) => call[0] < end && call[1] > start);
  }

  get chosen() {
    return this.shown[this.#index];
  }

  reset() {
    [this.#filter, this.#chosen, $("call-list").scrollTop] = [ALL, null, 0];
  }

  /** With an endless `duration` the list grows, and stays at its end unless it was scrolled away. */
  show(calls, labels, duration) {
    const list = $("call-list");
    const follows = duration === Infinity && list.scrollTop + list.clientHeight > list.scrollHeight - ROW_PX;
    if (labels !== this.#labels) this.reset();
    [this.#labels, this.#duration] = [labels, duration];
    const counts = new Map(this.#filter === ALL ? [] : [[this.#filter, 0]]);
    for (const call of calls) counts.set(call[2], (counts.get(call[2]) ?? 0) + 1);
    const kinds = [...counts].sort(([one, ones], [other, others]) => others - ones || one - other);
    const chip = ([value, count]) => ({ value, colour: labels[value].colour, title: t("kind", { label: labels[value].name, count }) });
    chips("filter", [{ value: ALL, title: t("calls.all") }, ...kinds.map(chip)], this.#filter, (label) => {
      [this.#filter, $("call-list").scrollTop] = [label, 0];
      this.onFilter();
    });
    this.shown = this.#filter === ALL ? calls : calls.filter((call) => call[2] === this.#filter);
    setText("calls-title", t("calls.count", { count: calls.length }));
    $("filter").hidden = counts.size < 2 && this.#filter === ALL;
    list.hidden = !this.shown.length;
    $("previous").hidden = $("next").hidden = this.shown.length < 2;
    list.style.maxHeight = `${(ROWS + 0.5) * ROW_PX}px`;
    $("call-rows").style.height = `${this.shown.length * ROW_PX}px`;
    if (follows) list.scrollTop = list.scrollHeight;
    this.#drawRows();
  }

  /** Chooses the call nearest to a time, if there is one within `reach` seconds. */
  chooseNear(time, reach) {
    const distances = this.shown.map(([start, end]) => Math.max(start - time, time - end, 0));
    const nearest = distances.reduce((best, each, index) => (each < distances[best] ? index : best), 0);
    if (distances[nearest] <= reach) this.#choose(this.shown[nearest]);
    return distances[nearest] <= reach;
  }

  /** From here, Next and Previous go to the calls on either side. */
  moveTo(time) {
    this.#chosen = [time, time];
    this.#drawRows();
  }

  describe([start, end, label, confidence, sure]) {
    const [from, to] = [start, end].map((time) => clock(time, 1, this.#duration));
    const values = { from, to, label: this.#labels[label].name, share: confidence };
    return t(sure ? "calls.sure" : "calls.unsure", { ...values, place: this.#index + 1, count: this.shown.length });
  }

  #step(steps) {
    let index = this.#index;
    if (index < 0) {
      const before = this.shown.filter(([start]) => start < (this.#chosen?.[0] ?? 0)).length;
      index = steps > 0 ? before - 1 : before;
    }
    if (this.shown.length) this.#choose(this.shown[Math.min(Math.max(index + steps, 0), this.shown.length - 1)]);
  }

  #choose(call) {
    const middle = (call[0] + call[1]) / 2;
    this.#chosen = [middle, middle];
    const list = $("call-list");
    const top = this.#index * ROW_PX;
    list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW_PX - list.clientHeight), top);
    this.#drawRows();
    this.onChoose(call);
  }

  #drawRows() {
    const [first, chosen] = [Math.max(Math.floor($("call-list").scrollTop / ROW_PX) - ROWS, 0), this.#index];
    const row = (call, offset) => {
      const [index, [start, , label, confidence, sure]] = [first + offset, call];
      const { name, colour } = this.#labels[label];
      const cells = [clock(start, 1, this.#duration), sure ? say(name) : t("calls.perhaps", { label: name }), chance(confidence)];
      const [time, title, share] = cells.map((cell) => make("span", {}, cell));
      const aria = { role: "option", ariaSelected: index === chosen, ariaPosInSet: index + 1, ariaSetSize: this.shown.length };
      const style = { top: `${index * ROW_PX}px`, height: `${ROW_PX}px` };
      return make("div", { ...aria, id: `call-${index}`, style, onclick: () => this.#choose(call) }, time, swatch(colour, sure ? "" : "pale"), title, share);
    };
    $("call-rows").replaceChildren(...this.shown.slice(first, first + 3 * ROWS).map(row));
    $("call-list").setAttribute("aria-activedescendant", $(`call-${chosen}`)?.id ?? "");
  }
}
