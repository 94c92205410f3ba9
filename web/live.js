// Follows the server's event stream, and finds it again after any break.

import { ApiError, send } from "./api.js";

const RETRY_MS = 1000;
/** The server says something every 25 s. A longer silence is a dead connection. */
const SILENCE_MS = 60_000;

/**
 * Calls `changed` whenever the server's state may have changed. Returns once this browser's token
 * no longer works.
 * @param {() => void} changed
 * @param {(isConnected: boolean) => void} connected
 */
export async function follow(changed, connected) {
  let connection = new AbortController();
  let isStandingBy = false;

  // A browser allows six connections to a server, so hidden tabs leave the stream to the latest one shown.
  const tabs = new BroadcastChannel("holdpoint.tabs");
  tabs.addEventListener("message", ({ data }) => {
    isStandingBy = data === "shown" && document.hidden;
    if (isStandingBy) connection.abort();
  });
  const takeOver = () => {
    if (document.hidden) return;
    isStandingBy = false;
    tabs.postMessage("shown");
    changed();
  };
  document.addEventListener("visibilitychange", takeOver);
  window.addEventListener("pagehide", () => tabs.postMessage("closed"));
  takeOver();

  for (;;) {
    connection = new AbortController();
    try {
      if (!isStandingBy) {
        await read(connection, () => {
          connected(true);
          changed();
        });
      }
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) return;
      if (!isStandingBy) connected(false);
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/**
 * EventSource can't send a token. The page only needs to know that there was an event.
 * @param {AbortController} connection
 * @param {() => void} heard
 */
async function read(connection, heard) {
  const reader = (await send("/events", { signal: connection.signal })).body?.getReader();
  for (let isOpen = Boolean(reader); isOpen;) {
    const watchdog = setTimeout(() => connection.abort(), SILENCE_MS);
    const chunk = await reader?.read().finally(() => clearTimeout(watchdog));
    isOpen = chunk?.done === false;
    if (isOpen) heard();
  }
}
