/** Keeps the page in step with the server. One poller asks what has changed, and each view then loads its own data. */

import { report, withdraw } from "./actions.js";
import { get } from "./api.js";
import { nextChange, onChange, tell } from "./changes.js";

const BUSY_MS = 600;
const IDLE_MS = 3000;
// The topics that the next tick tells, whatever the facts say.
const due = new Set();
let facts;
let reportedFailure;
let timer;

/** The last answer of `GET /library`. */
export const libraryFacts = () => facts;

/** Wraps `load` so that its runs never overlap, and no old answer replaces a newer one. Calls during a run share the next. */
export function inTurn(load) {
  let latest = Promise.resolve();
  let queued = null;
  function start() {
    queued = null;
    return load();
  }
  return () => (queued ??= latest = latest.then(start, start));
}

export const refreshFacts = inTurn(async () => {
  clearTimeout(timer);
  // The work that a write causes may not be queued yet.
  const hasWritten = due.has("activity");
  try {
    const before = facts;
    facts = await get("/library");
    reportedFailure = undefined;
    withdraw(poll);
    if (before && before.revision !== facts.revision) due.add("images").add("activity");
    if (before && before.activity !== facts.activity) due.add("activity");
    for (const topic of due.add("tick")) tell(topic);
    due.clear();
  } finally {
    const isBusy = hasWritten || facts?.tasks.some(({ stage }) => !["paused", "failed"].includes(stage));
    timer = setTimeout(poll, isBusy ? BUSY_MS : IDLE_MS);
  }
});

function poll() {
  if (document.hidden || !facts) return;
  refreshFacts().catch((error) => {
    if (error.message !== reportedFailure) report(Object.assign(error, { lasts: true }), poll);
    reportedFailure = error.message;
  });
}

/**
 * Runs `load` whenever a topic changes, until `signal` fires, and gives a function that runs it on request.
 * It also runs at the next tick if it met an outage, or resolved with true to say that more is to come.
 */
export function follow(topics, load, signal) {
  let isUnfinished = false;
  const refresh = inTurn(async () => {
    try {
      isUnfinished = !signal?.aborted && (await load()) === true;
      withdraw(load);
    } catch (error) {
      isUnfinished = error.isOutage;
      throw error;
    }
  });
  function onFailure(error) {
    // The page tells by itself of an outage, of a lost session, and of what was deleted elsewhere.
    if (!error.isOutage && ![401, 404].includes(error.status) && !signal?.aborted) report(error, load);
  }
  onChange(topics, () => refresh().catch(onFailure), signal);
  onChange("tick", () => isUnfinished && refresh().catch(onFailure), signal);
  return refresh;
}

/** Loads again a picture that stayed blank: once at the next tick, and whenever the server is back. */
function reloadIfBlank(picture) {
  if (picture.isConnected && picture.complete && !picture.naturalWidth && picture.src) picture.setAttribute("src", picture.getAttribute("src"));
}

const retried = new WeakSet();

function retryOnce({ target }) {
  if (!(target instanceof HTMLImageElement) || retried.has(target)) return;
  retried.add(target);
  nextChange("tick").then(() => reloadIfBlank(target));
}

addEventListener("error", retryOnce, { capture: true });
onChange("reconnect", () => [...document.images].forEach(reloadIfBlank));
onChange("outage", () => due.add("reconnect"));
onChange("write", () => due.add("activity"));
onChange("write", poll);
addEventListener("visibilitychange", poll);
