// The paired browsers, and the link that pairs another.

/** @import {Page, Pairing, Token} from "../types.js" */

import { get, post, remove } from "../api.js";
import { el, redraw, svg } from "../dom.js";
import { ago, duration, now } from "../format.js";
import { icon } from "../icons.js";
import { badge, button, codeInput, field, heading, openDialog, row } from "../widgets.js";

/** The blank modules that a scanner needs around a QR code. */
const QUIET_ZONE = 4;

/** @returns {Page} */
export function devicesPage() {
  const list = el("ul", { class: "card rows" });
  /** @type {HTMLDialogElement | undefined} */
  let invitation;
  let known = Infinity;
  const invite = async () => (invitation = showLink(await post("/pairings", {})));
  const add = button([icon("plus"), "Pair a device"], invite, { class: "primary" });
  return {
    node: el("section", {}, heading("Devices", "Browsers that can answer requests and change rules.", add), list),
    async refresh({ token }) {
      /** @type {Token[]} */
      const browsers = await get("/browsers");
      if (browsers.length > known) invitation?.close();
      known = browsers.length;
      redraw(
        list,
        browsers.map((browser) => browserRow(browser, browser.name === token)),
      );
    },
  };
}

/**
 * @param {Token} browser
 * @param {boolean} isThisOne
 */
function browserRow({ name, created_at: pairedAt, expires_at: expiresAt }, isThisOne) {
  const unpair = () => {
    const consequence = el("p", {}, `${isThisOne ? "This browser" : name} will need a new link to get back in.`);
    const submit = () => remove("/browsers", name);
    openDialog("Unpair this device?", [consequence], { label: "Unpair", tone: "danger filled", submit });
  };
  return row(
    [el("strong", {}, name), isThisOne && badge("this browser", "allow")],
    [`paired ${ago(pairedAt)}`, `expires in ${duration(expiresAt - now())}`],
    button("Unpair", unpair, { class: "danger", "aria-label": `Unpair ${name}`, "data-key": name }),
  );
}

/** @param {Pairing} pairing */
function showLink({ url, qr }) {
  const link = codeInput({ value: url, readonly: true, onfocus: () => link.select() });
  const isLoopback = /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname);
  return openDialog("Pair a device", [
    el(
      "p",
      { class: "muted" },
      "Scan the code, or open the link. It works once, within five minutes, and whoever uses it can approve calls.",
    ),
    qrCode(qr),
    field("One-time link", link),
    isLoopback &&
      el(
        "p",
        { class: "banner" },
        "This address works only on this computer. For a phone, set url under [server], with TLS or a tunnel.",
      ),
  ]);
}

/** @param {string[]} rows */
function qrCode(rows) {
  const size = rows.length + 2 * QUIET_ZONE;
  const modules = rows.flatMap((modulesOfRow, y) =>
    modulesOfRow.split("").map((module, x) => (module === "1" ? `M${x + QUIET_ZONE} ${y + QUIET_ZONE}h1v1h-1z` : "")),
  );
  const attributes = {
    class: "qr",
    viewBox: `0 0 ${size} ${size}`,
    role: "img",
    "aria-label": "The link as a QR code",
  };
  return svg("svg", attributes, svg("path", { d: modules.join("") }));
}
