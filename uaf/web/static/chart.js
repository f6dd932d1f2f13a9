// The plotly figure. A click or the arrow keys pick a moment in it.

import { address } from "./api.js";
import { $, make } from "./dom.js";

const ZOOMS = matchMedia("(pointer: fine)").matches; // on a phone, a drag must scroll the page

export class Chart {
  #layout;
  #wanted;

  constructor(onPick) {
    this.plot = $("plot");
    this.loaded = new Promise((onload) => document.head.append(make("script", { src: address("uaf/plotly"), onload })));
    let pressedAt;
    this.plot.addEventListener("pointerdown", (event) => (pressedAt = event.clientX), true);
    // Plotly covers the page while the button is down, so the release is heard on the document.
    document.addEventListener("pointerup", (event) => {
      if (Math.abs(event.clientX - pressedAt) < 5 && this.plot.layout) onPick(this.#timeAt(event.clientX));
      pressedAt = undefined;
    }, true);
    new ResizeObserver(() => this.#wanted && this.#redraw()).observe(this.plot);
  }

  setLayout(layout) {
    this.#layout = { ...layout, dragmode: ZOOMS && "zoom" };
  }

  async draw(traces, picture, description) {
    this.#wanted = { traces, picture };
    this.plot.setAttribute("aria-label", description);
    if (!window.Plotly) await this.loaded;
    this.#redraw();
  }

  #redraw() {
    if (!window.Plotly || !this.plot.clientWidth) return;
    const { traces, picture } = this.#wanted;
    const size = { width: this.plot.clientWidth, height: this.plot.clientHeight };
    const images = [{ ...this.#layout.images[0], source: picture }];
    const config = { displayModeBar: false, showTips: false, staticPlot: !ZOOMS };
    window.Plotly.react(this.plot, traces, { ...this.#layout, ...size, images }, config);
  }

  #timeAt(x) {
    const { margin, xaxis } = this.plot.layout;
    const box = this.plot.getBoundingClientRect();
    const share = (x - box.left - margin.l) / (box.width - margin.l - margin.r);
    return xaxis.range[0] + share * (xaxis.range[1] - xaxis.range[0]);
  }
}
