// Elements are built from text only, so nothing that a visitor or a model names can become markup.

import { say, t } from "./words.js";

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const { style, dataset, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  Object.assign(element.style, style);
  Object.assign(element.dataset, dataset);
  element.append(...children);
  return element;
}

export const button = (title, onclick, className = "") => make("button", { type: "button", onclick, className }, title);
export const swatch = (background, className = "") => make("span", { className: `swatch ${className}`, style: { background } });

export function setText(id, message) {
  const text = say(message);
  if ($(id).textContent !== text) $(id).textContent = text;
}

export function fillInWords() {
  for (const each of $("uaf").querySelectorAll("[data-text]")) each.textContent = t(each.dataset.text);
  for (const each of $("uaf").querySelectorAll("[data-label]")) each.setAttribute("aria-label", t(each.dataset.label));
}

/** Radio buttons. Those that stay the same are kept, and so is the focus on them. */
export function chips(id, options, chosen, onChoose) {
  const chip = ({ value, title, colour, icon }) => {
    const radio = make("input", { type: "radio", name: id, value, className: "unseen" });
    return make("label", { dataset: icon && { icon } }, radio, colour ? swatch(colour) : "", title);
  };
  replaceIfChanged(id, options, chip);
  $(id).querySelectorAll("input").forEach((radio, index) => {
    radio.checked = options[index].value === chosen;
    radio.onchange = () => onChoose(options[index].value);
  });
}

/** A `select`, which shows its first option unless another is `chosen`. */
export function menu(id, options, chosen, onChoose) {
  replaceIfChanged(id, options, ({ title }) => make("option", {}, title));
  $(id).selectedIndex = Math.max(options.findIndex(({ value }) => value === chosen), 0);
  $(id).onchange = () => onChoose(options[$(id).selectedIndex].value);
}

export function replaceIfChanged(id, items, build) {
  const signature = JSON.stringify(items);
  if ($(id).signature !== signature) $(id).replaceChildren(...items.map(build));
  $(id).signature = signature;
}

export function toggle(id, on, whenOn, whenOff) {
  $(id).setAttribute("aria-pressed", on);
  setText(id, t(on ? whenOn : whenOff));
}

export function save(content, name) {
  const href = URL.createObjectURL(new Blob([content]));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
