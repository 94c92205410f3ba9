// A list that stays quick however long it is: it shows a part, and a box that filters the whole.

import { el, redraw } from "./dom.js";
import { number } from "./format.js";
import { button, codeInput } from "./widgets.js";

const ROWS_AT_ONCE = 100;

/** @typedef {{text: string, row: () => HTMLElement}} Item What the filter reads, and what is shown. */

/**
 * @param {string} name What it lists, in the plural.
 * @param {string} style
 */
export function longList(name, style = "") {
  const label = `Filter the ${name}`;
  const filter = codeInput({ type: "search", placeholder: label, "aria-label": label, "data-key": label });
  const list = el("ul", { class: `card rows ${style}` });
  const more = el("div", { class: "more" });
  const node = el("div", { class: "stack" }, filter, list, more);
  /** @type {Item[]} */
  let items = [];
  let limit = ROWS_AT_ONCE;

  function draw() {
    const wanted = filter.value.toLowerCase();
    const matches = items.filter(({ text }) => text.toLowerCase().includes(wanted));
    const unshown = matches.length - limit;
    filter.hidden = items.length <= ROWS_AT_ONCE && !wanted;
    more.hidden = unshown <= 0;
    redraw(
      list,
      matches.slice(0, limit).map(({ row }) => row()),
    );
    redraw(more, button(`Show more of ${number(unshown)}`, extend, { "data-key": `more ${name}` }));
  }

  function extend() {
    limit *= 2;
    draw();
  }

  filter.addEventListener("input", () => {
    limit = ROWS_AT_ONCE;
    draw();
  });

  /** Returns the list's node, which now holds these. The filter and the length shown stay. */
  return (/** @type {Item[]} */ latest) => {
    items = latest;
    draw();
    return node;
  };
}
