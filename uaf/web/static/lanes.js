// Where calls can overlap, each of the commonest species has a lane in the plot, and the others share one.

import { $, make, replaceIfChanged } from "./dom.js";
import { say, t } from "./words.js";

const LANE_PX = 28;
const [ROOM_IN_ROW, FEWEST, MOST] = [2, 3, 8];
const ROWS = ["yaxis", "yaxis2", "yaxis3", "yaxis4"];

export class Lanes {
  #named = []; // the labels that have a lane of their own, from the top

  /** The figure grows for so many `kinds`, and then keeps its height. With none there are no lanes. */
  open(kinds) {
    this.room = kinds && Math.min(Math.max(kinds, FEWEST), MOST);
    this.extra = kinds && (this.room - ROOM_IN_ROW) * LANE_PX;
    $("figure").style.setProperty("--extra", `${this.extra}px`);
    this.assign([]);
  }

  /** `order` holds the labels, those that most deserve a lane first. */
  assign(order, labels) {
    this.count = Math.min(order.length, this.room);
    this.#named = order.slice(0, order.length > this.count ? Math.max(this.count - 1, 0) : this.count);
    const names = Array.from({ length: this.count }, (_, lane) => (lane in this.#named ? say(labels.get(this.#named[lane]).name) : t("species.others")));
    replaceIfChanged("lanes", names, (name) => make("span", {}, name));
  }

  /** A label's lane, from the top. */
  of(label) {
    const lane = this.#named.indexOf(label);
    return lane < 0 ? this.#named.length : lane;
  }

  /** The lane at a height in the page, or nothing. */
  at(clientY) {
    const { top, height } = $("lanes").getBoundingClientRect();
    const lane = Math.floor((this.count * (clientY - top)) / height);
    return lane >= 0 && lane < this.count ? lane : undefined;
  }

  /** `layout` with the extra height given to its row of calls, in a figure that is `pixels` high. */
  fit(layout, pixels) {
    if (!this.room) return layout;
    const { l, r, t: top, b } = layout.margin;
    const inner = pixels - top - b;
    const moved = (y) => (y * (inner - this.extra) + (y > layout.yaxis2.domain[0] ? this.extra : 0)) / inner;
    const rows = ROWS.filter((row) => layout[row]).map((row) => [row, { ...layout[row], domain: layout[row].domain.map(moved), ...(row === "yaxis2" && { visible: false }) }]);
    const [low, high] = layout.yaxis2.domain.map(moved);
    $("lanes").style.inset = `${top + (1 - high) * inner}px ${r}px ${b + low * inner}px ${l}px`;
    return { ...layout, ...Object.fromEntries(rows), annotations: layout.annotations.map((title) => ({ ...title, y: moved(title.y) })) };
  }
}
