// A chart of verdicts over time, and the commonest causes of prompts.

/** @import {Effect, Statistics} from "../types.js" */

import { get, latestOnly } from "../api.js";
import { el, fill, svg } from "../dom.js";
import { date, now, number } from "../format.js";
import { segments } from "../widgets.js";

const HOUR = 3_600_000;
const MAX_CAUSES = 5;
/** @type {[Effect, string][]} */
const SERIES = [
  ["allow", "allowed"],
  ["ask", "asked"],
  ["deny", "denied"],
];
const PERIODS = {
  "24 hours": { bars: 24, hours: 1 },
  "7 days": { bars: 28, hours: 6 },
  "30 days": { bars: 30, hours: 24 },
};

export function statisticsPanel() {
  const names = /** @type {(keyof typeof PERIODS)[]} */ (Object.keys(PERIODS));
  let period = PERIODS["24 hours"];
  const verdicts = el("section", { class: "card", "aria-label": "Verdicts" });
  const causes = el("section", { class: "card" });

  const refresh = latestOnly(async (signal) => {
    const step = period.hours * HOUR;
    const since = (Math.floor(now() / HOUR) + 1) * HOUR - period.bars * step;
    /** @type {Statistics} */
    const statistics = await get("/log/statistics", { since }, signal);
    const bars = Array.from({ length: period.bars }, (_, index) => ({
      hour: since + index * step,
      allow: 0,
      ask: 0,
      deny: 0,
    }));
    for (const counts of statistics.hours) {
      const bar = bars[Math.floor((counts.hour - since) / step)];
      if (bar) for (const [effect] of SERIES) bar[effect] += counts[effect];
    }
    fill(
      verdicts,
      totals(bars),
      chart(bars),
      el("div", { class: "axis" }, el("span", {}, moment(since)), el("span", {}, "now")),
    );
    fill(causes, el("h2", {}, "Commonest causes of prompts"), causeList(statistics.causes.slice(0, MAX_CAUSES)));
  });

  return {
    node: el("div", { class: "statistics" }, verdicts, causes),
    period: segments(
      "Period",
      names.map((name) => [name, name]),
      "24 hours",
      (name) => {
        period = PERIODS[name];
        return refresh();
      },
    ),
    refresh,
  };
}

/** @param {number} time */
function moment(time) {
  return date(time, { month: "short", day: "numeric", hour: "numeric" });
}

/** @param {Statistics["hours"]} bars */
function totals(bars) {
  const total = (/** @type {Effect} */ effect) => number(bars.reduce((sum, bar) => sum + bar[effect], 0));
  return el(
    "div",
    { class: "totals" },
    SERIES.map(([effect, word]) => el("p", { class: effect }, el("strong", {}, total(effect)), ` ${word}`)),
  );
}

/** @param {Statistics["hours"]} bars */
function chart(bars) {
  const tallest = Math.max(1, ...bars.map(({ allow, ask, deny }) => allow + ask + deny));
  const columns = bars.map((bar, index) => {
    const column = { x: index * 10 + 1, width: 8 };
    let top = 100;
    const parts = SERIES.map(([effect]) => {
      // A single denial among thousands of calls stays visible.
      const height = bar[effect] === 0 ? 0 : Math.max(2, (bar[effect] / tallest) * 94);
      top -= height;
      return svg("rect", { ...column, class: effect, y: top, height });
    });
    const counts = SERIES.map(([effect, word]) => `${number(bar[effect])} ${word}`).join(", ");
    return svg(
      "g",
      {},
      svg("title", {}, `${moment(bar.hour)}: ${counts}`),
      svg("rect", { ...column, class: "floor", y: 98, height: 2 }),
      parts,
    );
  });
  const viewBox = `0 0 ${bars.length * 10} 100`;
  return svg(
    "svg",
    { class: "chart", viewBox, preserveAspectRatio: "none", role: "img", "aria-label": "Calls over time" },
    columns,
  );
}

/** @param {Statistics["causes"]} causes */
function causeList(causes) {
  if (causes.length === 0) return el("p", { class: "muted" }, "Nothing has asked in this period.");
  return el(
    "ol",
    { class: "tally" },
    causes.map(({ cause, calls }) =>
      el("li", {}, el("code", {}, cause), el("span", { class: "muted" }, `×${number(calls)}`)),
    ),
  );
}
