// Talks to the server, as this browser.

const TOKEN = "holdpoint.token";

/** The server's refusal, or with status 0 its silence. */
export class ApiError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Storage belongs to one origin. A cookie would also go to every other port of the host. */
export function storedToken() {
  return localStorage.getItem(TOKEN);
}

/** @param {string} secret */
export function storeToken(secret) {
  localStorage.setItem(TOKEN, secret);
}

/**
 * Returns the response if it is a success.
 * @param {string} path
 * @param {{method?: string, body?: object, token?: string | null, signal?: AbortSignal}} options
 * @returns {Promise<Response>}
 */
export async function send(path, options = {}) {
  const { method = "GET", body, token = storedToken(), signal } = options;
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(path, { method, headers, signal, ...(body && { body: JSON.stringify(body) }) }).catch(
    (error) => {
      throw signal?.aborted ? error : new ApiError(0, "holdpoint can't be reached.");
    },
  );
  if (response.ok) return response;
  // Another tab has just paired this browser anew.
  if (response.status === 401 && !options.token && token !== storedToken()) return send(path, options);
  const failure = await response.json().catch(() => ({ message: `The server answered ${response.status}.` }));
  throw new ApiError(response.status, failure.message);
}

let underWay = 0;

/**
 * Returns the reply, and shows meanwhile that the page is working.
 * @param {Parameters<typeof send>} request
 * @returns {Promise<any>}
 */
async function exchange(...request) {
  const count = (/** @type {number} */ change) => {
    underWay += change;
    document.getElementById("working")?.toggleAttribute("hidden", underWay === 0);
  };
  count(1);
  try {
    return await (await send(...request)).json();
  } finally {
    count(-1);
  }
}

/**
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} query Empty values are left out.
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function get(path, query = {}, signal) {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value || value === 0 ? [[name, `${value}`]] : []));
  return exchange(pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path, { signal });
}

/**
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function post(path, body, signal) {
  return exchange(path, { method: "POST", body, signal });
}

/**
 * @param {string} collection
 * @param {string} id
 */
export async function remove(collection, id) {
  await exchange(`${collection}/${encodeURIComponent(id)}`, { method: "DELETE" });
}

/**
 * Wraps work of which only the latest run matters, such as a search: each run aborts the last.
 * @param {(signal: AbortSignal) => Promise<void>} work
 * @param {number} delay Milliseconds to wait for a further run, as while someone types.
 */
export function latestOnly(work, delay = 0) {
  let current = new AbortController();
  return async () => {
    current.abort();
    const { signal } = (current = new AbortController());
    await new Promise((resolve) => setTimeout(resolve, delay));
    try {
      if (!signal.aborted) await work(signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  };
}
