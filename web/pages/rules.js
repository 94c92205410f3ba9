// The rule editor: one policy file at a time, with its preset and a box to try it out.

/** @import {Listing, Page, Rule, Session} from "../types.js" */

import { ApiError, get, latestOnly, post } from "../api.js";
import { el, fill, redraw } from "../dom.js";
import { argumentsOf, shortPath } from "../format.js";
import { icon } from "../icons.js";
import { longList } from "../long-list.js";
import {
  badge,
  button,
  codeInput,
  emptyState,
  heading,
  messageOf,
  openDialog,
  row,
  segments,
  toast,
} from "../widgets.js";
import { openRuleForm } from "./rule-form.js";
import { trialBox } from "./trial.js";

/** @type {[name: string, title: string, meaning: string][]} */
const PRESETS = [
  ["require-approval", "Require approval", "Asks before reading, writing or running anything."],
  ["read-only", "Read only", "Looks at the project. Asks for every change."],
  ["approve-for-me", "Approve for me", "Looks and edits in the project. Asks for the rest."],
  ["full-access", "Full access", "Runs everything. Guards and denies still hold."],
  ["none", "None", "Only your own rules allow."],
];
/** @type {[string, string][]} */
const SCOPES = [
  ["user", "User"],
  ["project", "Project"],
  ["local", "Project, just me"],
];

/** @returns {Page} */
export function rulesPage() {
  let scope = "user";
  let shown = "";
  const known = el("datalist", { id: "projects" });
  const folder = codeInput({ list: "projects", placeholder: "/path/to/project" });
  const content = el("div", { class: "stack" });
  const list = longList("rules", "rules");
  const trial = trialBox(() => folder.value);

  const load = latestOnly(async (signal) => {
    if (scope !== "user" && !folder.value) return refuse("Enter a project's folder to see its rules.");
    try {
      return show(await get("/policy", file(), signal));
    } catch (error) {
      if (!(error instanceof ApiError && [400, 404].includes(error.status))) throw error;
      return refuse(messageOf(error));
    }
  });
  folder.addEventListener("input", () => Promise.all([load(), trial.refresh()]));

  function file() {
    return { scope, project: scope === "user" ? undefined : folder.value };
  }

  /** @param {string} why */
  function refuse(why) {
    shown = "";
    fill(content, el("p", { class: "banner" }, why));
  }

  /** @param {Listing} listing */
  function show(listing) {
    if (shown === JSON.stringify(listing)) return;
    shown = JSON.stringify(listing);
    const target = file();
    /** An edit is made to the version that was on the screen, however often the page has reloaded since. */
    const save = async (/** @type {object} */ edit) => {
      try {
        await post("/policy/edits", { ...target, version: listing.version, edit });
        toast("Saved. It applies from the next call.");
      } catch (error) {
        const isStale = error instanceof ApiError && error.status === 409;
        throw isStale
          ? new Error("The file was changed elsewhere, so nothing was saved. Look at it again, then repeat your edit.")
          : error;
      } finally {
        await load();
      }
    };
    redraw(
      content,
      listing.error
        ? el("p", { class: "banner danger" }, `Mend this file in an editor: ${listing.error}`)
        : fileView(listing, save, list),
    );
    void trial.refresh();
  }

  const scopes = segments("Scope", SCOPES, scope, (chosen) => {
    scope = chosen;
    return load();
  });
  return {
    node: el(
      "section",
      { class: "stack" },
      heading("Rules", "A deny always wins. Between allow and ask, the more specific rule does."),
      el(
        "div",
        { class: "toolbar" },
        scopes,
        el("label", { class: "folder" }, el("span", {}, "Project folder"), folder),
        known,
      ),
      trial.node,
      content,
    ),
    async refresh() {
      if (!known.firstChild) {
        /** @type {Session[]} */
        const sessions = await get("/sessions");
        const projects = [
          ...new Set([sessionStorage.getItem("project") ?? "", ...sessions.map(({ project }) => project)]),
        ].filter(Boolean);
        fill(
          known,
          projects.map((project) => el("option", { value: shortPath(project) })),
        );
        folder.value ||= shortPath(projects[0] ?? "");
      }
      await load();
    },
  };
}

/**
 * @param {Listing} listing
 * @param {(edit: object) => Promise<void>} save
 * @param {ReturnType<typeof longList>} list
 */
function fileView({ path, preset, mode, trusted, rules }, save, list) {
  const presetButton = (/** @type {typeof PRESETS[number]} */ [name, title, meaning]) => {
    const submit = () => save({ op: "preset", preset: name });
    const confirm = () =>
      openDialog(
        "Give agents full access?",
        [el("p", {}, "Commands, writes and network calls will run without asking.")],
        { label: "Give full access", submit },
      );
    const label = [el("span", {}, title), el("span", { class: "note" }, meaning)];
    return button(label, name === "full-access" ? confirm : submit, {
      "aria-pressed": `${name === preset}`,
      "data-key": name,
    });
  };
  const add = () => openRuleForm(undefined, (rule) => save({ op: "add", rule }));
  return [
    !trusted &&
      el(
        "p",
        { class: "banner warning" },
        "This file is not trusted, so only its asks and denies count. Read it, then run holdpoint trust in the project.",
      ),
    el(
      "div",
      { class: "subheading" },
      el("h2", {}, "Preset"),
      mode === "custom" && [badge("custom", "ask"), el("span", { class: "note" }, "Written rules apply on top of it.")],
    ),
    el("div", { class: "presets", role: "group", "aria-label": "Preset" }, PRESETS.map(presetButton)),
    el(
      "div",
      { class: "subheading" },
      el("h2", {}, "File"),
      el("code", { class: "muted" }, shortPath(path)),
      button([icon("plus"), "Add rule"], add, { class: "primary", "data-key": "add" }),
    ),
    list(rules.map((rule, index) => ({ text: nameOf(rule), row: () => ruleRow(rule, index, save) }))),
    rules.length === 0 && emptyState("rules", "No rules in this file", "The preset decides until you add one."),
  ];
}

/** @param {Rule} rule */
function nameOf({ effect, kind, pattern }) {
  return `${effect} ${kind} ${pattern}`;
}

/**
 * @param {Rule} rule
 * @param {number} index
 * @param {(edit: object) => Promise<void>} save
 */
function ruleRow(rule, index, save) {
  const name = nameOf(rule);
  const edit = () => openRuleForm(rule, (changed) => save({ op: "replace", index, rule: changed }));
  const submit = () => save({ op: "remove", index });
  const remove = () =>
    openDialog("Delete this rule?", [el("code", { class: "block" }, name)], {
      label: "Delete",
      tone: "danger filled",
      submit,
    });
  return row(
    [badge(rule.effect), el("span", { class: "kind" }, rule.kind), el("code", {}, rule.pattern)],
    [
      rule.profile && `for the profile ${rule.profile}`,
      rule.class && `only ${rule.class} tools`,
      rule.args && `with ${argumentsOf(rule)}`,
      rule.except && `except ${rule.except.join(", ")}`,
      rule.reason,
    ],
    button(icon("edit"), edit, {
      class: "quiet",
      "aria-label": `Edit ${name}`,
      title: "Edit",
      "data-key": `edit-${index}`,
    }),
    button(icon("remove"), remove, {
      class: "quiet",
      "aria-label": `Delete ${name}`,
      title: "Delete",
      "data-key": `delete-${index}`,
    }),
  );
}
