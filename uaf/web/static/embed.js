// The page inside another site: the snippet that puts it there, its theme, and its height.

import { reason } from "./api.js";
import { readCoordinates } from "./coordinates.js";
import { $, make, setText } from "./dom.js";
import { t } from "./words.js";

// A site that strips the script still gets a frame that scrolls.
const GROW = `addEventListener("message", (event) => {
  for (const frame of document.querySelectorAll("iframe[data-uaf]"))
    if (frame.contentWindow === event.source && event.data.uafHeight) frame.height = event.data.uafHeight;
});`;

export function keepTheme(theme) {
  if (theme !== "dark" && theme !== "light") return;
  const apply = () => document.body.classList.toggle("dark", theme === "dark");
  new MutationObserver(apply).observe(document.body, { attributeFilter: ["class"] });
  apply();
}

export function reportHeight() {
  if (parent === window) return;
  const report = () => parent.postMessage({ uafHeight: Math.ceil($("uaf").getBoundingClientRect().height) }, "*");
  new ResizeObserver(report).observe($("uaf"));
}

/** The place typed into the panel, never the visitor's own, since the snippet is published. */
function presetPlace() {
  setText("embed-problem", "");
  try {
    return readCoordinates($("embed-place").value)?.map((degrees) => degrees.toFixed(1)).join();
  } catch (error) {
    setText("embed-problem", reason(error));
  }
}

/** `shown()` gives the query parameters for what the page shows now, and what its animal takes. */
export function connectEmbedPanel(languages, shown) {
  const choices = {
    theme: { "": t("embed.visitors"), light: t("embed.light"), dark: t("embed.dark") },
    lang: { "": t("embed.visitors"), ...languages },
    mode: { "": t("embed.explore"), quiz: t("quiz.title") },
  };
  const update = () => {
    const chosen = Object.keys(choices).map((name) => [name, $(`embed-${name}`).value]);
    const [address, takes] = shown();
    $("embed-place-box").hidden = !takes.place;
    const query = { layout: "compact", ...address, place: takes.place && presetPlace() };
    const settings = new URLSearchParams([...Object.entries(query), ...chosen].filter(([, value]) => value));
    const allow = takes.place ? "microphone; geolocation" : "microphone";
    if (settings.has("mode")) settings.delete("example");
    const src = `${location.origin}${location.pathname}?${settings}`;
    const frame = make("iframe", { src, title: t("page.title"), width: "100%", height: 900, allow, style: { border: 0 }, dataset: { uaf: "" } });
    $("embed-code").value = `${frame.outerHTML}\n<script>${GROW}</script>`;
    setText("embed-copied", "");
  };
  for (const [name, options] of Object.entries(choices)) {
    $(`embed-${name}`).replaceChildren(...Object.entries(options).map(([value, title]) => make("option", { value }, title)));
    $(`embed-${name}`).onchange = update;
  }
  $("embed-place").onchange = update;
  $("embed-copy").onclick = async () => {
    $("embed-code").select();
    const copied = await navigator.clipboard?.writeText($("embed-code").value).then(() => true, () => false);
    setText("embed-copied", t(copied ? "embed.copied" : "embed.copy_yourself"));
  };
  return update;
}
