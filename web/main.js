// The app's frame: pairing, navigation, and keeping the current page up to date.
//
// The address's fragment holds the page and its parameters, as in `#page=rules` or `#request=k3x9fa`.

/** @import {Overview, Page} from "./types.js" */

import { ApiError, get, post, storedToken } from "./api.js";
import { el, fill, redraw } from "./dom.js";
import { calibrate } from "./format.js";
import { icon } from "./icons.js";
import { follow } from "./live.js";
import { devicesPage } from "./pages/devices.js";
import { grantsPage } from "./pages/grants.js";
import { historyPage } from "./pages/history.js";
import { inboxPage } from "./pages/inbox.js";
import { rulesPage } from "./pages/rules.js";
import { sessionsPage } from "./pages/sessions.js";
import { pair, unpairedPage } from "./pairing.js";
import { button, messageOf, toast } from "./widgets.js";

/** @typedef {{name: import("./icons.js").IconName, title: string, open: (parameters: URLSearchParams) => Page}} Tab */

/** @type {[Tab, ...Tab[]]} */
const TABS = [
  { name: "inbox", title: "Inbox", open: inboxPage },
  { name: "rules", title: "Rules", open: rulesPage },
  { name: "grants", title: "Grants", open: grantsPage },
  { name: "sessions", title: "Sessions", open: sessionsPage },
  { name: "history", title: "History", open: historyPage },
  { name: "devices", title: "Devices", open: devicesPage },
];

const count = el("span", { class: "count", "aria-live": "polite" });
const banners = el("div", { class: "banners" });
const offline = el(
  "p",
  { class: "banner warning", role: "alert", hidden: true },
  "holdpoint can't be reached. Reconnecting…",
);
const content = el("div");
const main = el("main", { tabindex: -1 }, offline, banners, content);
const links = TABS.map(({ name, title }) =>
  el("a", { href: `#page=${name}` }, icon(name), el("span", {}, title), name === "inbox" && count),
);

let tab = TABS[0];
/** @type {Page | undefined} */
let page;
let isRefreshing = false;
let isStale = false;

function parameters() {
  return new URLSearchParams(location.hash.slice(1));
}

function navigate() {
  tab = TABS.find(({ name }) => name === parameters().get("page")) ?? TABS[0];
  links.forEach((link, index) => (link.ariaCurrent = TABS[index] === tab ? "page" : null));
  closeDialogs();
  page = tab.open(parameters());
  fill(content, page.node);
  main.focus({ preventScroll: true });
  window.scrollTo(0, 0);
  void refresh();
}

function closeDialogs() {
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
}

/** Changes that come in during a refresh lead to just one more. */
async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    try {
      /** @type {Overview} */
      const overview = await get("/overview");
      showStatus(overview);
      await page?.refresh(overview);
    } catch (error) {
      // The stream reports a lost server or token, and refreshes once it is back.
      if (!(error instanceof ApiError && [0, 401].includes(error.status))) toast(messageOf(error), "failed");
    }
  }
  isRefreshing = false;
}

/** @param {Overview} overview */
function showStatus(overview) {
  calibrate(overview);
  fill(count, overview.pending > 0 && overview.pending);
  document.title = `${overview.pending > 0 ? `(${overview.pending}) ` : ""}${tab.title} · holdpoint`;
  const resume = button("Resume", () => post("/pause", { paused: false }), { "data-key": "resume" });
  redraw(
    banners,
    overview.paused && el("div", { class: "banner warning" }, "All agents are paused: every call is denied.", resume),
    overview.policy_error &&
      el(
        "p",
        { class: "banner danger" },
        `Every call is denied, because the policy doesn't load: ${overview.policy_error}`,
      ),
  );
}

/** Spends the code in the address, if it has one. Returns whether that failed. */
async function followPairingLink() {
  const rest = parameters();
  const code = rest.get("pair");
  if (!code) return false;
  sessionStorage.setItem("project", rest.get("project") ?? "");
  rest.delete("pair");
  rest.delete("project");
  history.replaceState(null, "", rest.size > 0 ? `#${rest}` : "/");
  return pair(code).then(
    () => false,
    () => true,
  );
}

async function start() {
  const app = document.getElementById("app") ?? document.body;
  window.addEventListener("unhandledrejection", (event) => toast(messageOf(event.reason), "failed"));
  window.addEventListener("hashchange", () => (parameters().has("pair") ? location.reload() : page && navigate()));

  const linkFailed = await followPairingLink();
  if (storedToken()) {
    const brand = el("div", { class: "brand" }, el("img", { src: "/icon.svg", alt: "" }), "holdpoint");
    fill(app, el("nav", { "aria-label": "Pages" }, brand, links), main);
    navigate();
    await follow(refresh, (isConnected) => (offline.hidden = isConnected));
  }
  page = undefined;
  closeDialogs();
  document.title = "holdpoint";
  fill(app, unpairedPage(linkFailed));
  // Another tab has paired this browser.
  window.addEventListener("storage", () => location.reload());
}

await start();
