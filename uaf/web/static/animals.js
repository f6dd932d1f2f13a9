// The animals on offer, each with its models (the most accurate first) and its examples.

import { $, button, chips, make, setText } from "./dom.js";
import { say, t } from "./words.js";

const ICONS = ["pig", "cat", "bird"];
const EXAMPLES_IN_SIGHT = 4;

export function groupByAnimal(models) {
  const ids = [...new Set(models.map(({ animal }) => animal.id))];
  return ids.map((id) => makeAnimal(models.filter(({ animal }) => animal.id === id)));
}

export function makeAnimal(models) {
  models.sort((one, other) => other.accuracy - one.accuracy);
  const examples = new Map();
  for (const model of models) {
    if (models.some((other) => other !== model && other.title.text === model.title.text)) model.twin = true;
    for (const { truth, ...example } of model.examples) {
      if (!examples.has(example.id)) examples.set(example.id, { ...example, truths: [] });
      if (truth) examples.get(example.id).truths.push({ model, truth: model.labels.find(({ label }) => label === truth) });
    }
  }
  for (const model of models.filter(({ twin }) => twin)) model.title = { code: "model.named", title: model.title, key: model.key };
  const takes = Object.keys(models[0].takes).map((kind) => [kind, models.some((model) => model.takes[kind])]);
  return { ...models[0].animal, models, examples: [...examples.values()], takes: Object.fromEntries(takes) };
}

/** By its id; else by its file's name without the suffix, or by its place from 1. */
export function findExample({ examples }, wanted) {
  const stem = (id) => id.split("/").at(-1).replace(/\.[^.]*$/, "");
  return examples.find(({ id }) => id === wanted) ?? examples.find(({ id }) => stem(id) === wanted) ?? examples[wanted - 1];
}

/** Two choices never share a title. */
export function titleOf(animal, animals) {
  const shared = animals.some((other) => other !== animal && say(other.title) === say(animal.title));
  return shared ? t("model.named", { title: animal.title, key: animal.id }) : say(animal.title);
}

export function showAnimals(animals, chosen, onChoose) {
  const options = animals.map((each, value) => ({ value, title: titleOf(each, animals), icon: ICONS.find((icon) => icon === each.kind) }));
  chips("animals", options, animals.indexOf(chosen), (index) => onChoose(animals[index]));
}

export function showAnimal({ models, examples, takes }, onExample) {
  setText("summary", models.map(({ summary }) => say(summary)).join("\n"));
  for (const kind of ["audio", "photo", "place"]) $(`${kind}-box`).hidden = !takes[kind];
  $("date-box").hidden = !models.some(({ seasonal }) => seasonal);
  $("about").replaceChildren(...models.flatMap(about));
  const buttons = examples.map((example, index) => {
    const made = button(say(example.title), () => onExample(example), `${example.files.audio ? "plays" : ""} ${index ? "" : "first"}`);
    return Object.assign(made, { value: example.id, hidden: index >= EXAMPLES_IN_SIGHT && examples.length > EXAMPLES_IN_SIGHT + 1 });
  });
  const folded = buttons.filter(({ hidden }) => hidden);
  $("examples").replaceChildren(...buttons);
  $("example-box").hidden = !examples.length;
  $("more-examples").hidden = !folded.length;
  setText("more-examples", t("ask.more", { count: folded.length }));
  $("more-examples").onclick = () => {
    for (const each of folded) each.hidden = false;
    $("more-examples").hidden = true;
    folded[0].focus();
  };
}

function about({ title, summary, name, record, labels, labelCount, limits, credits }) {
  const knows = labels.length < labelCount ? t("model.knows_many", { count: labelCount }) : t("model.knows", { labels: labels.map((label) => label.name) });
  const list = (items, properties) => make("ul", properties, ...items.map((item) => make("li", {}, say(item))));
  return [
    make("h3", {}, say(title)),
    make("p", {}, say(summary), " ", knows, " ", say(record)),
    list(limits),
    make("p", { className: "quiet" }, t("model.credits", { name })),
    list(credits, { className: "quiet", lang: "en" }),
  ];
}
