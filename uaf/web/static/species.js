// The species list on the answer card: who was heard, how surely, and from when until when.

import { $, button, make, setText, swatch } from "./dom.js";
import { present } from "./labels.js";
import { chance, clock, say, t } from "./words.js";

const IN_SIGHT = 5;

export class SpeciesList {
  #unfolded = false;

  /** `onHear(call)` gets a species' surest call. */
  constructor(onHear) {
    this.onHear = onHear;
  }

  clear() {
    this.#unfolded = false;
    $("species").hidden = true;
  }

  /** With an endless `duration` it is live, and there is nothing to play. By sound alone, one species has its figure in the answer above. */
  show(calls, labels, duration, withPhoto) {
    const [all, isLive] = [present(calls), duration === Infinity];
    const shown = this.#unfolded || all.length === IN_SIGHT + 1 ? all : all.slice(0, IN_SIGHT);
    const row = ({ label, count, surest, first, last }) => {
      const { name, scientific, colour } = labels.get(label);
      const when = t("species.when", { calls: t("calls.count", { count }), first: clock(first, 0, duration), last: clock(last, 0, duration) });
      const cells = [swatch(colour), make("b", {}, say(name)), make("span", {}, all.length > 1 || withPhoto ? chance(surest[3]) : ""), make("small", {}, make("i", {}, scientific), make("span", {}, when))];
      const made = isLive ? make("div") : button("", () => this.onHear(surest), "plays");
      made.replaceChildren(...cells);
      return make("li", {}, made);
    };
    $("species").hidden = !all.length;
    setText("species-title", t(isLive ? "species.so_far" : "species.title"));
    $("species-list").replaceChildren(...shown.map(row));
    $("more-species").hidden = shown.length === all.length;
    setText("more-species", t("ask.more", { count: all.length - shown.length }));
    $("more-species").onclick = () => {
      this.#unfolded = true;
      this.show(calls, labels, duration, withPhoto);
      $("species-list").children[IN_SIGHT].firstElementChild.focus();
    };
  }
}
