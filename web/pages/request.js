// One request: who asks, the whole call, why, and the answers that it can get.

/** @import {Answer, Line, Request, Review, Waiting} from "../types.js" */

import { post } from "../api.js";
import { el, fill } from "../dom.js";
import { answerInWords, argumentsOf, countdown, plural, shortPath } from "../format.js";
import { button, explanation, field, openDialog, reasonOf, toast } from "../widgets.js";
import { openAlways } from "./always.js";

/** Lines after these are folded, unless they hold a part that asked. */
const UNFOLDED_LINES = 40;
const LINES_PER_UNFOLDING = 2000;
const MAX_REASONS = 5;

/**
 * @param {Review} review
 * @param {() => void} settled
 */
export function requestCard({ request, who, summary, warning, body }, settled) {
  const { verdict } = request;
  /** @type {HTMLDialogElement | undefined} */
  let dialog;

  /** @param {Answer} answer */
  async function reply(answer) {
    /** @type {Request} */
    const answered = await post(`/requests/${request.id}/answer`, answer);
    if (answered.status === "pending") return toast("Your approval is counted. It needs more.");
    toast(`${answerInWords(answer)}: ${summary}`);
    settled();
  }

  /** @type {[key: string, label: string, style: string, isOffered: boolean, act: () => unknown][]} */
  const answers = [
    ["o", "Allow once", "primary", true, () => reply({ answer: "approve", scope: "once" })],
    [
      "s",
      "For this session",
      "",
      verdict.widest_scope !== "once",
      () => reply({ answer: "approve", scope: "session" }),
    ],
    ["a", "Always…", "", verdict.widest_scope === "always", () => (dialog = openAlways(request, reply))],
    ["d", "Deny…", "danger", true, () => (dialog = openDenial(summary, reply))],
  ];
  const buttons = new Map(
    answers
      .filter(([, , , isOffered]) => isOffered)
      .map(([key, label, style, , act]) => [
        key,
        button([label, el("kbd", { "aria-hidden": "true" }, key)], act, { class: style, "aria-keyshortcuts": key }),
      ]),
  );

  const votes = el("p", { class: "note" });
  const node = el(
    "article",
    { class: "card request", tabindex: -1, "aria-label": `Request ${request.id}` },
    el(
      "header",
      {},
      el("h2", {}, who),
      el("span", { class: "place" }, place(request)),
      el("span", { class: "timing" }, el("code", {}, request.id), countdown(request.expires_at)),
    ),
    [warning, ...(verdict.notices ?? [])].map((text) => text && el("p", { class: "banner warning" }, text)),
    el("div", { class: "call" }, lines(body, UNFOLDED_LINES)),
    reasons(request, body),
    verdict.timeout.allows && el("p", { class: "note" }, "Without an answer, this call runs when its time is up."),
    votes,
    el("div", { class: "answers" }, [...buttons.values()]),
    offer(request),
  );

  return {
    node,
    hasFocus: () => [node, dialog].some((part) => part?.contains(document.activeElement)),
    /** @param {string} key */
    press(key) {
      buttons.get(key)?.click();
      return buttons.has(key);
    },
    /** @param {Waiting} waiting */
    showVotes({ votes: names, votes_missing: missing }) {
      fill(
        votes,
        names.length > 0 && `Approved by ${names.join(", ")}. `,
        missing > 0 && `It needs ${plural(missing, "more approver")}.`,
      );
    },
    remove() {
      dialog?.close();
      node.remove();
    },
  };
}

/** @param {Request} request */
function place({ project, call }) {
  const folder = `${call.cwd}/`.startsWith(`${project}/`) ? call.cwd.slice(project.length + 1) : shortPath(call.cwd);
  return folder ? `${shortPath(project)}, in ${folder}` : shortPath(project);
}

/**
 * Why it asked. A lone action is not named again if it is just what is marked in the call.
 * @param {Request} request
 * @param {Line[]} body
 */
function reasons({ verdict, call }, body) {
  const [first, ...others] = verdict.actions.filter((action) => action.verdict === "ask");
  if (!first) return [];
  const isMarked = (/** @type {Line[number]} */ { text, style }) =>
    style === "asked" && [text, `${call.cwd}/${text}`].includes(first.subject);
  if (others.length === 0 && body.some((line) => line.some(isMarked))) return [reasonOf(first)];
  const folded = others.splice(MAX_REASONS);
  const more = el("details", {}, el("summary", {}, plural(folded.length, "more reason")), explanation(folded));
  return [explanation([first, ...others]), folded.length > 0 && more];
}

/**
 * What a lasting answer would cover, or why there is none.
 * @param {Request} request
 */
function offer({ verdict }) {
  if (verdict.widest_scope === "once") return el("p", { class: "note" }, "This kind of call can only be allowed once.");
  const patterns = verdict.remember.map((saved) => el("code", {}, `${saved.pattern} ${argumentsOf(saved)}`.trim()));
  return el(
    "p",
    { class: "note" },
    verdict.widest_scope === "always" ? "Session and always allow " : "For this session allows ",
    patterns,
  );
}

/**
 * The first `limit` lines and all that asked, with a button for each stretch between them.
 * @param {Line[]} body
 * @param {number} limit
 * @returns {HTMLElement[]}
 */
function lines(body, limit) {
  /** @type {HTMLElement[]} */
  const shown = [];
  /** @type {Line[]} */
  let folded = [];
  const endFold = () => {
    const stretch = folded;
    const unfold = () => fold.replaceWith(fill(el("div"), lines(stretch, LINES_PER_UNFOLDING)));
    const fold = button(`Show ${plural(stretch.length, "more line")}`, unfold, { class: "fold" });
    shown.push(fold);
    folded = [];
  };
  for (const [index, line] of body.entries()) {
    if (index >= limit && !line.some(({ style }) => style === "asked")) {
      folded.push(line);
      continue;
    }
    if (folded.length > 0) endFold();
    const spans = line.map(({ text, style }) => el(style === "asked" ? "mark" : "span", { class: style }, text));
    shown.push(el("div", { class: "line" }, spans));
  }
  if (folded.length > 0) endFold();
  return shown;
}

/**
 * @param {string} summary
 * @param {(answer: Answer) => Promise<void>} reply
 */
function openDenial(summary, reply) {
  const message = el("input", { type: "text", placeholder: "What to do instead", autofocus: true });
  const others = el("input", { type: "checkbox" });
  const content = [
    el("code", { class: "block" }, summary),
    field("Message for the agent (optional)", message),
    el("label", { class: "check" }, others, "Also deny this session's other requests"),
  ];
  const submit = () => reply({ answer: "deny", message: message.value.trim() || undefined, others: others.checked });
  return openDialog("Deny this call", content, { label: "Deny", tone: "danger filled", submit });
}
