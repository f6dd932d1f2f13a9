// Where and when a recording was made. It is asked of the browser only on a tap, and kept only by this open page.

import { reason } from "./api.js";
import { readCoordinates, rounded, writeCoordinates } from "./coordinates.js";
import { $, setText } from "./dom.js";
import { t } from "./words.js";

const PATIENCE_MS = 15_000;

export class PlaceControls {
  #coordinates = null;
  #told = "null";
  #turn = 0;

  constructor(onChange) {
    this.onChange = onChange;
    $("coordinates").placeholder = writeCoordinates([48.1, 11.6]);
    $("coordinates").onchange = () => this.type($("coordinates").value);
    $("date").onchange = () => (this.#coordinates ? this.#tell() : setText("place-status", t("place.needed")));
    $("locate").onclick = () => this.#locate();
    $("place-remove").onclick = () => {
      this.#set(null);
      $("coordinates").focus();
    };
    this.#set(null);
  }

  /** What the server is told. A year that is still being typed is no date yet. */
  get value() {
    if (!this.#coordinates) return null;
    const [latitude, longitude] = this.#coordinates;
    return { latitude, longitude, date: ($("date").validity.valid && $("date").value) || null };
  }

  /** What cannot be read stays in its field to be corrected, and no place is used meanwhile. */
  type(text) {
    try {
      this.#set(readCoordinates(text));
    } catch (error) {
      this.#set(null, text, reason(error));
      $("place-box").open = true;
    }
  }

  #set(coordinates, text = coordinates ? writeCoordinates(coordinates) : "", problem = "") {
    this.#turn++;
    this.#coordinates = coordinates;
    Object.assign($("coordinates"), { value: text, ariaInvalid: Boolean(problem) });
    setText("place-title", coordinates ? t("place.chosen", { place: text }) : t("place.add"));
    setText("place-status", problem);
    $("place-remove").hidden = !text;
    this.#tell();
  }

  #tell() {
    const before = this.#told;
    this.#told = JSON.stringify(this.value);
    if (this.#told !== before) this.onChange();
  }

  #locate() {
    const mine = ++this.#turn;
    const found = ({ coords }) => mine === this.#turn && this.#set(rounded([coords.latitude, coords.longitude]));
    const failed = () => mine === this.#turn && setText("place-status", t("place.refused"));
    setText("place-status", t("place.locating"));
    navigator.geolocation.getCurrentPosition(found, failed, { timeout: PATIENCE_MS });
  }
}
