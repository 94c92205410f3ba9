// The form for one rule. It adapts to the kind, and the server checks it as it is typed.

/** @import {Kind, Rule} from "../types.js" */

import { latestOnly, post } from "../api.js";
import { el, fill } from "../dom.js";
import { codeInput, field, messageOf, openDialog, segments } from "../widgets.js";

const PATH_HELP = "From the project's root, or from ~ or /. A * is one segment, ** any depth.";

/** @type {Record<Kind, {title: string, subject: string, example: string, trial: string, help: string}>} */
export const KINDS = {
  shell: {
    title: "Shell",
    subject: "Command",
    example: "cargo test *",
    trial: "git push origin main",
    help: "Matches one command, word by word. A * alone stands for any arguments.",
  },
  read: { title: "Read", subject: "Path", example: "docs/**", trial: ".env", help: PATH_HELP },
  write: { title: "Write", subject: "Path", example: "src/**/*.rs", trial: "Cargo.lock", help: PATH_HELP },
  fetch: {
    title: "Fetch",
    subject: "Host or URL",
    example: "*.example.com",
    trial: "https://docs.rs/serde",
    help: "A host, *.host for all beneath it, or the start of a URL with *.",
  },
  tool: {
    title: "Tool",
    subject: "Tool name",
    example: "github/create_*",
    trial: "github/create_issue",
    help: "A tool's name. An MCP tool is server/tool.",
  },
};

export const KIND_NAMES = /** @type {Kind[]} */ (Object.keys(KINDS));

/**
 * @param {Rule | undefined} original What the form doesn't show of it is kept.
 * @param {(rule: Rule) => Promise<void>} save
 */
export function openRuleForm(original, save) {
  /** @type {Rule} */
  const rule = { effect: "allow", kind: "shell", pattern: "", ...original };
  const pattern = codeInput({
    value: rule.pattern,
    required: true,
    autofocus: true,
    "aria-describedby": "pattern-help",
  });
  const reason = el("input", {
    type: "text",
    value: rule.reason,
    placeholder: "The agent is told this when it is stopped",
  });
  const subject = el("span");
  const help = el("p", { id: "pattern-help", "aria-live": "polite" });

  const validate = latestOnly(async (signal) => {
    const { error } = rule.pattern ? await post("/policy/validation", rule, signal) : { error: null };
    pattern.ariaInvalid = `${Boolean(error)}`;
    help.className = error ? "problem" : "note";
    fill(help, error ? messageOf(error) : KINDS[rule.kind].help);
  }, 120);

  function adapt() {
    fill(subject, KINDS[rule.kind].subject);
    pattern.placeholder = KINDS[rule.kind].example;
    help.className = "note";
    fill(help, KINDS[rule.kind].help);
    return validate();
  }
  void adapt();

  pattern.addEventListener("input", () => {
    rule.pattern = pattern.value.trim();
    return validate();
  });
  reason.addEventListener("input", () => (rule.reason = reason.value.trim() || undefined));
  const effects = segments(
    "Effect",
    [
      ["allow", "Allow"],
      ["ask", "Ask"],
      ["deny", "Deny"],
    ],
    rule.effect,
    (effect) => {
      rule.effect = effect;
      return validate();
    },
  );
  const kinds = segments(
    "Kind",
    KIND_NAMES.map((kind) => [kind, KINDS[kind].title]),
    rule.kind,
    (kind) => {
      rule.kind = kind;
      return adapt();
    },
  );

  const content = [
    el("div", { class: "field" }, el("span", {}, "Effect"), effects),
    el("div", { class: "field" }, el("span", {}, "Kind"), kinds),
    el("div", { class: "field" }, el("label", { class: "field" }, subject, pattern), help),
    field("Reason (optional)", reason),
  ];
  openDialog(original ? "Edit rule" : "Add a rule", content, { label: "Save", submit: () => save(rule) });
}
