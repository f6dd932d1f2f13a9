// Draws one frame: the answer, the probabilities, the weights and the plot's text equivalent.

import { $, make, setText } from "./dom.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const fill = ({ share, colour }) => make("span", { className: "fill", style: { width: `${100 * share}%`, background: colour } });
const keyed = (colour, text) => make("li", {}, make("span", { className: "swatch", style: { background: colour } }), text);

export function showMessage(state, kicker, headline, detail) {
  showCard(state, { kicker, headline, detail });
  ["alone", "bars", "notes"].forEach((id) => $(id).replaceChildren());
}

function showCard(state, card) {
  $("uaf").dataset.state = state;
  for (const id of ["kicker", "headline", "detail", "scientific", "confidence", "care"]) setText(id, card[id] ?? "");
}

export function showFrame(frame, noisy) {
  showCard(frame.status, frame.answer);
  setText("caption", frame.caption);
  const said = ({ who, text, scientific }) => make("div", {}, make("dt", {}, who), make("dd", {}, text, make("i", {}, scientific)));
  $("alone").replaceChildren(...frame.alone.map(said));
  const bar = (each) => make("li", {}, make("span", {}, each.name), make("span", {}, each.text), make("span", { className: "track" }, fill(each)));
  $("bars").replaceChildren(...frame.bars.map(bar));
  $("legend").replaceChildren(...frame.legend.map(({ colour, name }) => keyed(colour, name)));
  const compared = noisy && frame.weights.length > 1;
  const weight = ({ colour, name, share, clean }) => keyed(colour, `${name} ${percent(share)}${compared ? ` (clean: ${percent(clean)})` : ""}`);
  $("weights").replaceChildren(...frame.weights.map(weight));
  const cleanMark = compared ? [make("b", { style: { left: percent(frame.weights[0].clean) } })] : [];
  $("balance").replaceChildren(...frame.weights.map(fill), ...cleanMark);
  $("balance").hidden = !frame.weights.length;
}

export function chunkText(frame, spans, index) {
  const [start, end] = spans[index];
  const [label, confidence] = frame.chunks[index] ?? [];
  const vote = label ? `: ${label}, ${percent(confidence)} sure` : label === null ? ": no vote" : "";
  return `${start.toFixed(2)} to ${end.toFixed(2)} s${vote}.`;
}

export function showTable(frame, spans) {
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, String(cell))));
  const chunk = ([label, ...shares], index) => [spans[index].map((time) => time.toFixed(2)).join("–"), label ?? "no vote", ...shares.map(percent)];
  const [head, ...body] = frame.counts ?? [["Time (s)", "Vote", "Confidence", ...frame.weights.map(({ name }) => `Weight: ${name}`)], ...frame.chunks.map(chunk)];
  $("chunks").replaceChildren(make("thead", {}, row("th", head)), make("tbody", {}, ...body.map((cells) => row("td", cells))));
}

export function showDownloads(files, name) {
  for (const link of $("downloads").children) URL.revokeObjectURL(link.href);
  const link = ({ title, suffix, text }) => make("a", { className: "button", href: URL.createObjectURL(new Blob([text])), download: name + suffix }, title);
  $("downloads").replaceChildren(...files.map(link));
  $("download-details").hidden = !files.length;
}
