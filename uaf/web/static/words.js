// Words in the visitor's language. A message is {code, ...values} or {text}; any other value is shown as it is.
// A text may bring its own `translations`, by language.

let language, messages, texts, numbers;

/** The first of `wishes` that has a catalogue. English fills its gaps. */
export async function loadLanguage(wishes, offered) {
  const tags = wishes.filter(Boolean).flatMap((wish) => [wish.toLowerCase(), wish.toLowerCase().split(/[-_]/)[0]]);
  language = tags.find((tag) => Object.hasOwn(offered, tag)) ?? "en";
  const read = async (code) => (await fetch(new URL(`locales/${code}.json`, import.meta.url))).json();
  const catalogues = await Promise.all([...new Set(["en", language])].map(read));
  messages = Object.assign({}, ...catalogues.map((each) => each.messages));
  texts = new Map(Object.entries(catalogues.at(-1).texts));
  const digits = (count) => ({ minimumFractionDigits: count, maximumFractionDigits: count });
  const styles = { 0: digits(0), 1: digits(1), 2: digits(2), percent: { style: "percent" } };
  numbers = Object.fromEntries(Object.entries(styles).map(([name, style]) => [name, new Intl.NumberFormat(language, style)]));
  return language;
}

export const percent = (share) => numbers.percent.format(share);
/** Never 100%: no answer is certain. */
export const chance = (share) => (share < 0.005 ? t("tiny") : percent(Math.min(share, 0.99)));
export const capital = (sentence) => sentence.slice(0, 1).toLocaleUpperCase(language) + sentence.slice(1);
const list = (type) => (values) => new Intl.ListFormat(language, { type }).format(values.map(say));

const FORMATS = {
  percent,
  chance,
  tenths: (value) => numbers[1].format(value),
  decimal: (value) => numbers[2].format(value),
  capital: (value) => capital(say(value)),
  and: list("conjunction"),
  or: list("disjunction"),
};

export function say(message) {
  if (typeof message === "number") return numbers[0].format(message);
  if (!message || typeof message === "string") return message ?? "";
  if ("text" in message) return message.translations?.[language] ?? texts.get(message.text) ?? message.text;
  const forms = messages[message.code];
  const template = forms.other ? (forms[new Intl.PluralRules(language).select(message.count)] ?? forms.other) : forms;
  return template.replace(/\{(\w+)(?::(\w+))?\}/g, (_, name, format) => (FORMATS[format] ?? say)(message[name]));
}

export const t = (code, values) => say({ ...values, code });

/** Minutes and seconds, or plain seconds in a recording whose `duration` is under a minute. */
export function clock(time, digits = 0, duration = Infinity) {
  if (duration < 60) return `${numbers[digits].format(time)}\u00a0s`;
  const rounded = Number(time.toFixed(digits));
  return `${Math.floor(rounded / 60)}:${rounded % 60 < 10 ? "0" : ""}${numbers[digits].format(rounded % 60)}`;
}

/** Seconds from "90", "1:30" or "1:30,5": null if nothing was typed, and NaN if it is no time. */
export function readClock(typed) {
  const time = typed.trim().replace(",", ".").replace(/\s*s$/, "");
  if (!time) return null;
  return /^(\d+:){0,2}\d*\.?\d+$/.test(time) ? time.split(":").reduce((total, part) => 60 * total + Number(part), 0) : NaN;
}
