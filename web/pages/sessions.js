// The agents' sessions, with their taint and the kill switch.

/** @import {Page, Session} from "../types.js" */

import { get, post, remove } from "../api.js";
import { el, redraw } from "../dom.js";
import { ago, shortPath } from "../format.js";
import { badge, button, emptyState, heading, openDialog, row, toast } from "../widgets.js";

/** @returns {Page} */
export function sessionsPage() {
  const content = el("div", { class: "stack" });
  /** Rows keep their places while the page is open, so that none moves from under a finger. */
  const places = new Map();
  return {
    node: el("section", {}, heading("Sessions", "While a session is paused, each of its calls is denied."), content),
    async refresh({ paused }) {
      /** @type {Session[]} */
      const sessions = await get("/sessions");
      for (const { id } of sessions) places.set(id, places.get(id) ?? places.size);
      sessions.sort((one, other) => places.get(one.id) - places.get(other.id));
      const everyone = row(
        [el("strong", {}, "All agents")],
        ["Pausing also denies the calls that are waiting."],
        pauseSwitch("all agents", paused),
      );
      redraw(
        content,
        el("ul", { class: "card rows" }, everyone),
        sessions.length > 0
          ? el("ul", { class: "card rows" }, sessions.map(sessionRow))
          : emptyState("sessions", "No sessions yet", "An agent appears here with its first call."),
      );
    },
  };
}

/**
 * @param {string} name
 * @param {boolean} isPaused
 * @param {string} [session]
 */
function pauseSwitch(name, isPaused, session) {
  return button(["Pause", el("span", { class: "track" })], () => post("/pause", { session, paused: !isPaused }), {
    class: "switch",
    role: "switch",
    "aria-checked": `${isPaused}`,
    "aria-label": `Pause ${name}`,
    "data-key": `pause-${session}`,
  });
}

/** @param {Session} session */
function sessionRow({ id, agent, name, project, taint, paused, last_seen: lastSeen }) {
  const label = `${agent} ${id.slice(0, 8)}`;
  const end = () => {
    const submit = async () => {
      await remove("/sessions", id);
      toast(`Ended ${label}.`);
    };
    const consequence = el("p", {}, `The grants of ${label} are dropped, and its waiting calls are withdrawn.`);
    openDialog("End this session?", [consequence], { label: "End session", tone: "danger filled", submit });
  };
  return row(
    [
      el("strong", {}, agent),
      el("code", { class: "muted", title: name }, id.slice(0, 8)),
      taint && badge("tainted", "ask"),
      paused && badge("paused", "deny"),
    ],
    [shortPath(project), `active ${ago(lastSeen)}`, taint && `tainted by ${taint}`],
    pauseSwitch(label, paused, id),
    button("End", end, { "aria-label": `End ${label}`, "data-key": `end-${id}` }),
  );
}
