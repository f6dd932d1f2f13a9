// Starts the page: its setup, language and theme, and what the address asks for.

import { ask, connect } from "./api.js";
import { $, fillInWords, make, setText } from "./dom.js";
import { keepTheme, reportHeight } from "./embed.js";
import { Page } from "./page.js";
import { loadLanguage, t } from "./words.js";

const RETRY_MS = 2000;
const query = new URLSearchParams(location.search);

/** `client` holds the `server`, `upload` and `trigger` that Gradio hands to an HTML component. */
export async function start(client) {
  $("uaf").classList.toggle("compact", query.get("layout") === "compact");
  keepTheme(query.get("theme"));
  reportHeight();
  let setup, language;
  try {
    setup = await ask("setup");
    language = await loadLanguage([query.get("lang"), ...navigator.languages], setup.languages);
  } catch {
    return setTimeout(() => start(client), RETRY_MS);
  }
  connect(client, setup);
  document.documentElement.lang = $("uaf").lang = language;
  document.title = t("page.title");
  fillInWords();
  setText("privacy", t("page.privacy", setup));
  setText("translated", language === "en" ? "" : t("page.translated"));
  const link = ([lang, name]) => {
    const href = `${location.pathname}?${new URLSearchParams({ ...Object.fromEntries(query), lang })}`;
    return make("a", { href, lang, ariaCurrent: lang === language }, name);
  };
  $("languages").replaceChildren(...Object.entries(setup.languages).map(link));
  const page = new Page(setup);
  $("loading").remove();
  await page.open(query);
  $("uaf").dataset.ready = "";
}
