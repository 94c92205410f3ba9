// All that has been approved and still holds.

/** @import {Grant, Page, Request} from "../types.js" */

import { get, remove } from "../api.js";
import { el, redraw } from "../dom.js";
import { ago, argumentsOf, countdown, shortPath } from "../format.js";
import { longList } from "../long-list.js";
import { badge, button, emptyState, heading, row, toast } from "../widgets.js";

/** @returns {Page} */
export function grantsPage() {
  const content = el("div", { class: "stack" });
  const lists = {
    unused: longList("unused approvals"),
    session: longList("session grants"),
    always: longList("lasting grants"),
  };
  return {
    node: el(
      "section",
      {},
      heading("Grants", "Approvals that still hold. Revoking one applies from the next call."),
      content,
    ),
    async refresh() {
      /** @type {{grants: Grant[], unused: Request[]}} */
      const { grants, unused } = await get("/grants");
      const lasting = (/** @type {string} */ scope) =>
        grants
          .filter((grant) => grant.scope === scope)
          .reverse()
          .map(grantItem);
      const groups = [
        { title: "Waiting for the agent to retry", list: lists.unused, items: unused.map(unusedItem) },
        { title: "For a session", list: lists.session, items: lasting("session") },
        { title: "Always", list: lists.always, items: lasting("always") },
      ].filter(({ items }) => items.length > 0);
      redraw(
        content,
        groups.flatMap(({ title, list, items }) => [el("h2", {}, title), list(items)]),
        groups.length === 0 &&
          emptyState("grants", "No grants", "What you allow for a session, or always, is listed here."),
      );
    },
  };
}

/**
 * @param {string} id
 * @param {string} subject
 */
function revokeButton(id, subject) {
  const revoke = async () => {
    await remove("/grants", id);
    toast(`Revoked: ${subject}`);
  };
  return button("Revoke", revoke, { class: "danger", "aria-label": `Revoke ${subject}`, "data-key": id });
}

/** @param {Grant} grant */
function grantItem(grant) {
  const subject = `${grant.pattern} ${argumentsOf(grant)}`.trim();
  const holder = grant.scope === "session" ? grant.agent : grant.audience && `only for ${grant.audience}`;
  const draw = () =>
    row(
      [badge(grant.kind, "kind"), el("code", {}, subject)],
      [shortPath(grant.project), holder, `by ${grant.approver}, ${ago(grant.created_at)}`],
      revokeButton(grant.id, subject),
    );
  return { text: `${grant.kind} ${subject} ${shortPath(grant.project)}`, row: draw };
}

/** @param {Request} request */
function unusedItem({ id, verdict, call, project, decision, expires_at: deadline }) {
  const subject = verdict.actions.flatMap((action) => (action.verdict === "ask" ? [action.subject] : [])).join(", ");
  const draw = () =>
    row(
      [badge("not used yet", "ask"), el("code", {}, subject)],
      [shortPath(project), call.agent, decision && `by ${decision.approver.name}`, countdown(deadline)],
      revokeButton(id, subject),
    );
  return { text: `${subject} ${shortPath(project)}`, row: draw };
}
