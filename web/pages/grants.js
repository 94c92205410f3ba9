// All that has been approved and still holds.

/** @import {Grant, Page, Request} from "../types.js" */

import { get, remove } from "../api.js";
import { el, redraw } from "../dom.js";
import { ago, argumentsOf, countdown, shortPath } from "../format.js";
import { badge, button, emptyState, heading, row, toast } from "../widgets.js";

/** @returns {Page} */
export function grantsPage() {
  const content = el("div", { class: "stack" });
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
          .map(grantRow);
      const groups = Object.entries({
        "Waiting for the agent to retry": unused.map(unusedRow),
        "For a session": lasting("session"),
        Always: lasting("always"),
      }).filter(([, rows]) => rows.length > 0);
      redraw(
        content,
        groups.flatMap(([title, rows]) => [el("h2", {}, title), el("ul", { class: "card rows" }, rows)]),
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
function grantRow(grant) {
  const subject = `${grant.pattern} ${argumentsOf(grant)}`.trim();
  const holder = grant.scope === "session" ? grant.agent : grant.audience && `only for ${grant.audience}`;
  return row(
    [badge(grant.kind, "kind"), el("code", {}, subject)],
    [shortPath(grant.project), holder, `by ${grant.approver}, ${ago(grant.created_at)}`],
    revokeButton(grant.id, subject),
  );
}

/** @param {Request} request */
function unusedRow({ id, verdict, call, project, decision, expires_at: deadline }) {
  const subject = verdict.actions.flatMap((action) => (action.verdict === "ask" ? [action.subject] : [])).join(", ");
  return row(
    [badge("not used yet", "ask"), el("code", {}, subject)],
    [shortPath(project), call.agent, decision && `by ${decision.approver.name}`, countdown(deadline)],
    revokeButton(id, subject),
  );
}
