// The page inside another site: the snippet that puts it there, its theme, and its height.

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

/** `shown()` gives the query parameters for what the page shows now. */
export function connectEmbedPanel(languages, shown) {
  const choices = {
    theme: { "": t("embed.visitors"), light: t("embed.light"), dark: t("embed.dark") },
    lang: { "": t("embed.visitors"), ...languages },
    mode: { "": t("embed.explore"), quiz: t("quiz.title") },
  };
  const update = () => {
    const chosen = Object.keys(choices).map((name) => [name, $(`embed-${name}`).value]);
    const settings = new URLSearchParams([["layout", "compact"], ...Object.entries(shown()), ...chosen].filter(([, value]) => value));
    if (settings.has("mode")) settings.delete("example");
    const src = `${location.origin}${location.pathname}?${settings}`;
    const frame = make("iframe", { src, title: t("page.title"), width: "100%", height: 900, allow: "microphone", style: { border: 0 }, dataset: { uaf: "" } });
    $("embed-code").value = `${frame.outerHTML}\n<script>${GROW}</script>`;
    setText("embed-copied", "");
  };
  for (const [name, options] of Object.entries(choices)) {
    $(`embed-${name}`).replaceChildren(...Object.entries(options).map(([value, title]) => make("option", { value }, title)));
    $(`embed-${name}`).onchange = update;
  }
  $("embed-copy").onclick = async () => {
    $("embed-code").select();
    const copied = await navigator.clipboard?.writeText($("embed-code").value).then(() => true, () => false);
    setText("embed-copied", t(copied ? "embed.copied" : "embed.copy_yourself"));
  };
  return update;
}
