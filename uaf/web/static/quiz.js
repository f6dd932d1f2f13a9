// Guess first: hear an example whose answer is known, guess, then see the truth beside the model's guess.

import { pair } from "./answer.js";
import { reason } from "./api.js";
import { $, button, setText, toggle } from "./dom.js";
import { play, stop } from "./player.js";
import { capital, say, t } from "./words.js";

const OPTIONS = 4;
const shuffled = (items) => items.map((item) => [Math.random(), item]).sort(([one], [other]) => one - other).map(([, item]) => item);

/** The recordings with a known answer that no model trained on, each with the first model that knows that answer. */
export function questionsFor({ examples }) {
  const fair = examples.filter(({ files, truths }) => truths.length && !files.photo && !files.audio.trained);
  return fair.map((example) => ({ example, ...example.truths[0] }));
}

export class Quiz {
  #questions = [];
  #round;
  #score;
  #guess;

  /** `onAsk()` hides the last answer. `onGuess(example)` has it analysed, and the page then calls `judge`. */
  constructor(onAsk, onGuess) {
    Object.assign(this, { onAsk, onGuess });
    $("quiz-play").onclick = () => ($("quiz-play").ariaPressed === "true" ? stop() : this.#play());
    $("quiz-next").onclick = () => {
      if (this.#round + 1 < this.#questions.length) this.#ask(this.#round + 1);
      else this.start(this.#questions);
      $("quiz-play").focus();
      this.#play();
    };
  }

  start(questions) {
    [this.#questions, this.#score] = [shuffled(questions), { you: 0, model: 0 }];
    this.#ask(0);
  }

  #ask(round) {
    [this.#round, this.#guess] = [round, null];
    const question = this.#questions[round];
    this.onAsk();
    for (const id of ["quiz-round", "quiz-score", "quiz-options", "quiz-verdict", "quiz-guesses", "quiz-note"]) $(id).replaceChildren();
    $("quiz-next").hidden = true;
    $("quiz-play").hidden = !question;
    setText("quiz-question", t(question ? "quiz.question" : "quiz.none"));
    if (!question) return;
    toggle("quiz-play", false, "play.stop", "quiz.play");
    setText("quiz-round", t("quiz.round", { place: round + 1, count: this.#questions.length }));
    setText("quiz-score", t("quiz.score", this.#score));
    const { model, truth } = question;
    const offered = [truth, ...shuffled(model.labels.filter((label) => label !== truth)).slice(0, OPTIONS - 1)];
    const option = (label) => button(capital(say(label.name)), () => this.#answer(label));
    $("quiz-options").replaceChildren(...model.labels.filter((label) => offered.includes(label)).map(option));
  }

  #play() {
    const { model, example } = this.#questions[this.#round];
    const onTime = (time) => toggle("quiz-play", time !== null, "play.stop", "quiz.play");
    play({ model: model.key, input: example.files.audio, onTime }).catch((error) => setText("quiz-note", reason(error)));
  }

  #answer(guess) {
    this.#guess = guess;
    for (const option of $("quiz-options").children) option.disabled = true;
    this.onGuess(this.#questions[this.#round].example);
  }

  /** A guess is scored once, when the model's answer has come. */
  judge(answers) {
    if (!this.#guess) return;
    const [guess, { model, truth }] = [this.#guess, this.#questions[this.#round]];
    const { frame, labels } = answers.find((each) => each.model === model).view;
    const guessed = labels.find(({ label }) => label === frame.label);
    const isRight = guessed?.label === truth.label;
    this.#guess = null;
    this.#score.you += guess === truth;
    this.#score.model += isRight;
    const said = !guessed ? t("unheard.kicker") : frame.status === "ok" ? say(guessed.name) : t("calls.perhaps", { label: guessed.name });
    const marked = (who, text, right) => Object.assign(pair(t(who), `${right ? "✓" : "✗"} ${text}`), { className: right ? "right" : "wrong" });
    $("quiz-guesses").replaceChildren(pair(t("quiz.truth"), say(truth.name)), marked("quiz.you", say(guess.name), guess === truth), marked("quiz.model", said, isRight));
    $("quiz-options").replaceChildren();
    const last = this.#round + 1 === this.#questions.length;
    setText("quiz-question", "");
    setText("quiz-verdict", t(guess === truth ? "quiz.right" : "quiz.wrong"));
    setText("quiz-score", t("quiz.score", this.#score));
    const notes = [model.labelCount > OPTIONS && t("quiz.harder", { count: model.labelCount }), last && t("quiz.end", { ...this.#score, count: this.#round + 1 })];
    setText("quiz-note", notes.filter(Boolean).join(" "));
    setText("quiz-next", t(last ? "quiz.again" : "quiz.next"));
    $("quiz-next").hidden = false;
    $("quiz-next").focus();
  }
}
