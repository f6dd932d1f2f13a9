// The answer card: a message or a model's answer, the other models' answers, and an example's credits.

import { $, button, make, setText } from "./dom.js";
import { capital, chance, say, t } from "./words.js";

export const isAnswered = ({ status }) => status === "ok" || status === "unsure";
export const fill = ({ share, colour }) => make("span", { className: "fill", style: { width: `${100 * share}%`, background: colour } });
export const pair = (term, ...description) => make("div", {}, make("dt", {}, term), make("dd", {}, ...description));
export const reveal = () => $("answer").scrollIntoView({ block: $("answer").offsetHeight > innerHeight ? "start" : "nearest" });

/** `kind` names a kicker and a headline in the catalogue. `actions` are buttons. */
export function showMessage(state, kind, detail, ...actions) {
  showCard(state, { kicker: t(`${kind}.kicker`), headline: t(`${kind}.headline`), detail });
  for (const id of ["alone", "bars", "notes", "place-effect", "track-record", "others", "known", "credits", "model-credit"]) $(id).replaceChildren();
  showActions(...actions);
}

export const showActions = (...actions) => $("actions").replaceChildren(...actions);
export const showNotes = (notes) => setText("notes", notes.map(say).join(" "));

function showCard(state, card) {
  $("uaf").dataset.state = state;
  setText("headline", capital(say(card.headline)));
  for (const id of ["kicker", "detail", "also", "scientific", "confidence", "care"]) setText(id, card[id]);
}

/** The leading model's `frame`, then each other's clean answer. `onLead` puts one of those first. */
export function showAnswers([{ model, audio, photo, place }, ...others], frame, labels, noisy, onLead) {
  const care = frame.answer.care ?? others.find(({ view }) => view.frame.answer.care)?.view.frame.answer.care;
  showCard(frame.status, { ...frame.answer, care });
  $("alone").replaceChildren(...frame.alone.map(({ who, text, scientific }) => pair(say(who), say(text), make("i", {}, scientific))));
  const bar = ({ label, share }) => {
    const { name, colour } = labels.get(label);
    const track = make("span", { className: "track" }, fill({ share, colour }));
    return make("li", {}, make("span", {}, say(name)), make("span", {}, chance(share)), track);
  };
  $("bars").replaceChildren(...frame.bars.map(bar));
  setText("place-effect", model.species && place && photo && !audio ? t("place.sound_only") : frame.place.map(say).join(" "));
  setText("model-credit", [model, ...others.map((other) => other.model)].find(({ credit }) => credit)?.credit);
  setText("track-record", isAnswered(frame) ? model.record : "");
  const differing = others.filter(({ view }) => isAnswered(view.frame) || isAnswered(frame));
  $("others").replaceChildren(...differing.map((other) => otherAnswer(other, noisy, onLead)));
}

function otherAnswer(other, noisy, onLead) {
  const { model, view } = other;
  const { headline, detail, also, confidence, kicker } = view.frame.answer;
  const title = noisy ? t("answer.without_noise", { title: model.title }) : say(model.title);
  const head = make("h3", {}, capital(say(headline)), make("span", {}, say(confidence ?? kicker)));
  const answered = isAnswered(view.frame);
  const words = answered ? [make("p", {}, say(detail), " ", say(also)), make("p", { className: "quiet" }, say(model.record))] : [];
  const lead = onLead && answered ? button(t("answer.lead"), () => onLead(other), "link") : "";
  return make("div", { className: "other", dataset: { status: view.frame.status } }, make("p", { className: "quiet" }, title), head, ...words, lead);
}

/** Who made the examples among the inputs, and what is known to be true of them. */
export function showCredits({ audio, photo }, truths) {
  const known = [...new Set(truths.map(({ truth }) => say(truth.name)))];
  setText("known", known.length ? t("example.known", { truth: known.join(", ") }) : "");
  const lines = Object.entries({ audio, photo }).flatMap(([kind, input]) => {
    const credit = [input?.author, input?.licence && say({ text: input.licence })].filter(Boolean).join(", ");
    const source = input?.url ? [" · ", make("a", { href: input.url, target: "_blank", rel: "noreferrer" }, t("example.source"))] : [];
    return [
      input?.trained && make("li", { className: "trained" }, t(`example.trained_${kind}`)),
      credit && make("li", {}, t(`example.credit_${kind}`, { credit }), ...source),
    ];
  });
  $("credits").replaceChildren(...lines.filter(Boolean));
}
