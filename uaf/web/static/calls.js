// The list of calls, each [start, end, label, confidence, sure]. Only the rows in sight exist, so it may be long.

import { $, chips, make, menu, setText, swatch } from "./dom.js";
import { tally } from "./labels.js";
import { chance, clock, say, t } from "./words.js";

const ROW_PX = 36;
const ROWS = 6;
const ALL = -1;
const MOST_CHIPS = 6;

export class CallList {
  shown = [];
  #labels;
  #duration;
  #filter = ALL;
  #chosen; // a time and a label, since noise can change the calls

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
    if (!this.#chosen) return -1;
    const { time, label } = this.#chosen;
    const covers = (call) => call[0] < time && call[1] > time;
    const same = this.shown.findIndex((call) => call[2] === label && covers(call));
    return same < 0 ? this.shown.findIndex(covers) : same;
  }

  /** The one label that is shown, if there is one. */
  get only() {
    return this.#filter === ALL ? null : this.#filter;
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
    this.#showFilter(tally(calls));
    this.shown = this.#filter === ALL ? calls : calls.filter((call) => call[2] === this.#filter);
    setText("calls-title", t("calls.count", { count: calls.length }));
    list.hidden = !this.shown.length;
    $("previous").hidden = $("next").hidden = this.shown.length < 2;
    list.style.maxHeight = `${(ROWS + 0.5) * ROW_PX}px`;
    $("call-rows").style.height = `${this.shown.length * ROW_PX}px`;
    if (follows) list.scrollTop = list.scrollHeight;
    this.#drawRows();
  }

  /** The commonest labels are chips, and the others are in a menu. */
  #showFilter(kinds) {
    if (this.only !== null && !kinds.some(({ label }) => label === this.only)) kinds.push({ label: this.only, count: 0 });
    const options = kinds.map(({ label: value, count }) => {
      const { name, colour } = this.#labels.get(value);
      return { value, colour, title: t("kind", { label: name, count }) };
    });
    const rare = options.length > MOST_CHIPS + 1 ? options.splice(MOST_CHIPS) : [];
    chips("filter", [{ value: ALL, title: t("calls.all") }, ...options], this.#filter, (label) => this.#setFilter(label));
    menu("filter-menu", [{ value: ALL, title: t("ask.more", { count: rare.length }) }, ...rare], this.#filter, (label) => this.#setFilter(label));
    $("filter").hidden = kinds.length < 2 && this.only === null;
    $("filter-menu").hidden = !rare.length;
  }

  #setFilter(label) {
    [this.#filter, $("call-list").scrollTop] = [label, 0];
    this.onFilter();
  }

  /** Chooses the call nearest to a time, if one that `isMeant` is within `reach` seconds. Of several, the surest. */
  chooseNear(time, reach, isMeant) {
    const distance = ([start, end]) => Math.max(start - time, time - end, 0);
    const near = this.shown.filter((call) => distance(call) <= reach && isMeant(call[2]));
    const [nearest] = near.sort((one, other) => distance(one) - distance(other) || other[3] - one[3]);
    if (nearest) this.choose(nearest);
    return Boolean(nearest);
  }

  /** From here, Next and Previous go to the calls on either side. */
  moveTo(time) {
    this.#chosen = { time };
    this.#drawRows();
  }

  describe([start, end, label, confidence, sure]) {
    const [from, to] = [start, end].map((time) => clock(time, 1, this.#duration));
    const values = { from, to, label: this.#labels.get(label).name, share: confidence };
    return t(sure ? "calls.sure" : "calls.unsure", { ...values, place: this.#index + 1, count: this.shown.length });
  }

  #step(steps) {
    let index = this.#index;
    if (index < 0) {
      const before = this.shown.filter(([start]) => start < (this.#chosen?.time ?? 0)).length;
      index = steps > 0 ? before - 1 : before;
    }
    if (this.shown.length) this.choose(this.shown[Math.min(Math.max(index + steps, 0), this.shown.length - 1)]);
  }

  choose(call) {
    if (this.only !== null && this.only !== call[2]) this.#setFilter(ALL);
    this.#chosen = { time: (call[0] + call[1]) / 2, label: call[2] };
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
      const { name, colour } = this.#labels.get(label);
      const cells = [clock(start, 1, this.#duration), sure ? say(name) : t("calls.perhaps", { label: name }), chance(confidence)];
      const [time, title, share] = cells.map((cell) => make("span", {}, cell));
      const aria = { role: "option", ariaSelected: index === chosen, ariaPosInSet: index + 1, ariaSetSize: this.shown.length };
      const style = { top: `${index * ROW_PX}px`, height: `${ROW_PX}px` };
      return make("div", { ...aria, id: `call-${index}`, style, onclick: () => this.choose(call) }, time, swatch(colour, sure ? "" : "pale"), title, share);
    };
    $("call-rows").replaceChildren(...this.shown.slice(first, first + 3 * ROWS).map(row));
    $("call-list").setAttribute("aria-activedescendant", $(`call-${chosen}`)?.id ?? "");
  }
}
