// Elements are built from text only, so nothing that a visitor or a model names can become markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const { style, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  Object.assign(element.style, style);
  element.append(...children);
  return element;
}

export function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export function chips(id, options, chosen, onChoose) {
  const chip = ({ value, title }) => {
    const radio = { type: "radio", name: id, value, checked: value === chosen, className: "unseen" };
    return make("label", {}, make("input", { ...radio, onchange: () => onChoose(value) }), title);
  };
  $(id).replaceChildren(...options.map(chip));
}

export function toggle(id, on, whenOn, whenOff) {
  $(id).setAttribute("aria-pressed", on);
  $(id).textContent = on ? whenOn : whenOff;
}
