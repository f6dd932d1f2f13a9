// Asking models about the visitor's inputs. An answer is {model, view, audio, photo, place, notes}.

import { isAnswered } from "./answer.js";
import { call, withFiles } from "./api.js";

export const KINDS = ["audio", "photo"];
const TRUST = { ok: 0, unsure: 1 };
const REFUSED = 2;
const MOST_OFFERED_S = 120; // a longer recording is not tried on other animals unasked

/** Those of `inputs` that a model or an animal takes. */
export const takenBy = ({ takes }, inputs) => Object.fromEntries(Object.entries(takes).map(([kind, taken]) => [kind, (taken && inputs[kind]) || null]));

function ask(models, inputs) {
  const given = models.map((model) => ({ model, ...takenBy(model, inputs) })).filter(({ audio, photo }) => audio || photo);
  return given.map(async (each) => {
    const view = await withFiles([each.audio, each.photo], (audio, photo) => call("analyse", { model: each.model.key, audio, photo, place: each.place }));
    return { ...each, view, notes: each.audio?.notes ?? [] };
  });
}

/** The `named` model's answer if it has one, then the sure ones, each kind in the order given. */
function byTrust(answers, named) {
  const rank = ({ model, view }) => (model.key === named && isAnswered(view.frame) ? -1 : (TRUST[view.frame.status] ?? REFUSED));
  return answers.sort((one, other) => rank(one) - rank(other));
}

export const answersOf = async (models, inputs, named) => byTrust(await Promise.all(ask(models, inputs)), named);

/** If the answer was "another bird": those of `animals` that know more species of its kind. */
export function animalsThatKnowMore(animals, { model, view }) {
  const knowsMore = ({ kind, models: [other] }) => kind === model.animal.kind && other.species && other.labelCount > model.labelCount;
  return view.another ? animals.filter(knowsMore) : [];
}

/** If `view` is a refusal: those of `animals` that have an answer, the surest first. */
export async function animalsThatAnswer(animals, inputs, view) {
  if (isAnswered(view.frame) || view.duration > MOST_OFFERED_S) return [];
  const replies = await Promise.allSettled(ask(animals.map(({ models }) => models[0]), inputs));
  const answers = replies.flatMap(({ value }) => (value && isAnswered(value.view.frame) ? [value] : []));
  return byTrust(answers).map(({ model }) => animals.find(({ models }) => models.includes(model)));
}
