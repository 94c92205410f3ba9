// The requests that wait for an answer, oldest first.

/** @import {Page, Request, Review} from "../types.js" */

import { ApiError, get } from "../api.js";
import { el, fill } from "../dom.js";
import { answerInWords, number } from "../format.js";
import { emptyState, heading } from "../widgets.js";
import { requestCard } from "./request.js";

/** After the list has moved, a tap or key that was meant for another request must not land. */
const SETTLING_MS = 400;

/**
 * @param {URLSearchParams} parameters With `request`, that one is shown first.
 * @returns {Page}
 */
export function inboxPage(parameters) {
  let linked = parameters.get("request");
  /** @type {Map<string, ReturnType<typeof requestCard>>} */
  const cards = new Map();
  const notice = el("div");
  const list = el("div", { class: "requests" });
  const rest = el("div");
  const node = el("section", {}, heading("Inbox", "Calls that wait for your answer."), notice, list, rest);
  let settling = 0;

  function settle() {
    list.classList.add("settling");
    clearTimeout(settling);
    settling = setTimeout(() => list.classList.remove("settling"), SETTLING_MS);
  }

  /** @param {string} id */
  function dismiss(id) {
    const card = cards.get(id);
    if (!card) return;
    const hadFocus = card.hasFocus();
    const neighbour = card.node.nextElementSibling ?? card.node.previousElementSibling ?? node.closest("main");
    card.remove();
    cards.delete(id);
    if (id === linked) linked = null;
    if (hadFocus && neighbour instanceof HTMLElement) neighbour.focus();
    settle();
  }

  /** Returns the linked request if it still waits, and else says what became of it. */
  async function linkedReview() {
    if (!linked) return undefined;
    /** @type {Review | undefined} */
    const review = await get(`/requests/${encodeURIComponent(linked)}`).catch((error) => {
      if (!(error instanceof ApiError && [400, 404].includes(error.status))) throw error;
    });
    if (review?.request.status === "pending") return review;
    if (!cards.has(linked))
      fill(notice, el("p", { class: "banner" }, `Request ${linked}: ${outcome(review?.request)}.`));
    linked = null;
    return undefined;
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (!node.isConnected) return document.removeEventListener("keydown", onKey);
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
    const all = [...cards.values()];
    const index = all.findIndex((card) => card.hasFocus());
    if (event.key === "j") all[index + 1]?.node.focus();
    else if (event.key === "k") all[Math.max(index - 1, 0)]?.node.focus();
    else if (!event.repeat && !list.classList.contains("settling") && all[index]?.press(event.key))
      event.preventDefault();
  }
  document.addEventListener("keydown", onKey);

  return {
    node,
    async refresh({ oldest, pending }) {
      const first = await linkedReview();
      const ids = new Set([...(first ? [first.request.id] : []), ...oldest.map(({ id }) => id)]);
      for (const id of cards.keys()) if (!ids.has(id)) dismiss(id);
      /** @type {Review[]} */
      const reviews = await Promise.all([...ids].filter((id) => !cards.has(id)).map((id) => get(`/requests/${id}`)));
      for (const review of reviews.filter(({ request }) => request.status === "pending")) {
        const { id } = review.request;
        const card = requestCard(review, () => dismiss(id));
        cards.set(id, card);
        list.append(card.node);
        if (id === linked) card.node.focus();
      }
      for (const waiting of oldest) cards.get(waiting.id)?.showVotes(waiting);
      fill(
        rest,
        cards.size === 0
          ? emptyState("check", "Nothing is waiting", "A call that needs your approval appears here at once.")
          : footer(pending - cards.size),
      );
    },
  };
}

/** @param {number} unshown */
function footer(unshown) {
  return [
    unshown > 0 && el("p", { class: "banner" }, `${number(unshown)} more will appear as you answer these.`),
    el(
      "p",
      { class: "keys" },
      el("kbd", {}, "j"),
      el("kbd", {}, "k"),
      " select a request. The letters on its buttons answer it.",
    ),
  ];
}

/** @param {Request | undefined} request */
function outcome(request) {
  if (!request) return "it is no longer known";
  if (request.decision) return `${answerInWords(request.decision).toLowerCase()} by ${request.decision.approver.name}`;
  return request.status === "unanswered" ? "it timed out" : "its caller withdrew it";
}
