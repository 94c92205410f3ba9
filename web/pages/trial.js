// A box that judges whatever is typed into it, and explains the verdict. Nothing is run.

/** @import {Kind, Verdict} from "../types.js" */

import { ApiError, latestOnly, post } from "../api.js";
import { el, fill } from "../dom.js";
import { codeInput, explanation, messageOf } from "../widgets.js";
import { KIND_NAMES, KINDS } from "./rule-form.js";

const OUTCOMES = {
  allow: "This would run.",
  ask: "This would ask, unless a grant covers it.",
  deny: "This would be denied.",
};

/** @param {() => string} project The folder to judge in, if any. */
export function trialBox(project) {
  const kinds = el(
    "select",
    { "aria-label": "Kind to try" },
    KIND_NAMES.map((kind) => el("option", { value: kind }, KINDS[kind].title)),
  );
  const input = codeInput({ "aria-label": "Try a command" });
  const result = el("div", { class: "stack", "aria-live": "polite" });

  const refresh = latestOnly(async (signal) => {
    const kind = /** @type {Kind} */ (kinds.value);
    input.placeholder = `Try it: ${KINDS[kind].trial}`;
    try {
      /** @type {Verdict | ""} */
      const verdict =
        input.value.trim() &&
        (await post("/policy/check", { kind, input: input.value, project: project() || undefined }, signal));
      fill(result, verdict && [el("strong", {}, OUTCOMES[verdict.verdict]), explanation(verdict.actions)]);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fill(result, el("p", { class: "problem" }, messageOf(error)));
    }
  }, 120);
  for (const control of [kinds, input]) control.addEventListener("input", refresh);
  void refresh();

  return {
    node: el("div", { class: "card stack trial" }, el("div", { class: "toolbar" }, kinds, input), result),
    refresh,
  };
}
