// Live listening: the last few seconds, analysed again and again, and a list of the calls heard so far.

import { showMessage, showNotes } from "./answer.js";
import { ask, reason } from "./api.js";

const EVERY_MS = 500;
const AFTER_FAILURE_MS = 1500;
const SETTLED_S = 0.5; // a call that ended this long ago will not grow
const LEAVING_S = 1.5; // one that starts this near to the window's start is soon out of it

/** Runs for as long as `isOn()`. `models()`, `place()` and `notes()` may change meanwhile. */
export async function listen(microphone, panel, { isOn, models, place, notes }) {
  const heard = new Map(); // by model, since labels are
  let shown = false;
  while (isOn()) {
    let pause = wait(EVERY_MS);
    if (microphone.seconds > 0.4) {
      const now = microphone.seconds;
      try {
        const analyse = async (model) => {
          const view = await ask("live", { model: model.key }, await microphone.wav(model.rate), model.takes.place && place());
          return { model, notes: notes(), view };
        };
        const answers = await Promise.all(models().map(analyse));
        if (!isOn()) break;
        const [{ model, view }] = answers;
        if (!heard.has(model)) heard.set(model, []);
        if (model === models()[0]) panel.show(answers, extended(heard.get(model), view, now, model.species));
        shown = true;
      } catch (error) {
        if (!isOn()) break;
        if (!shown) showMessage("working", "live", "");
        showNotes([reason(error), { code: "live.retrying" }]);
        pause = wait(AFTER_FAILURE_MS);
      }
    }
    await pause;
  }
}

const wait = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Adds the window's finished calls to `heard`, once each, and returns those with any that are still going on.
 * Where calls can `overlap`, only one of the same label is the same call.
 */
function extended(heard, { calls, duration }, now, overlap) {
  const [offset, going] = [Math.max(now - duration, 0), []];
  for (const [start, end, ...rest] of calls) {
    const call = [start + offset, end + offset, ...rest];
    const last = heard.findLast((each) => !overlap || each[2] === call[2]);
    if (last && call[0] < last[1] - 0.1) last[1] = Math.max(last[1], call[1]);
    else if (end < duration - SETTLED_S || (offset > 0.1 && start < LEAVING_S)) heard.push(call);
    else going.push(call);
  }
  return [...heard, ...going].sort((one, other) => one[0] - other[0]);
}
