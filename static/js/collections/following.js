/** Keeps what a view shows of collections in step with the server. */

import { onChange, tell } from "../core/changes.js";
import { following } from "../library/following.js";

const WAITS_MS = { sorting: 600, waiting: 2000, ready: 5000 };

/** Like `following`. `load` resolves with the collections that it read, and runs again sooner while one is not ready. */
export function followCollections(load, signal) {
  let timer;
  const again = () => signal.aborted || document.hidden || tell("collections");
  for (const topic of ["images", "reconnect"]) onChange(topic, again, signal);
  addEventListener("visibilitychange", again, { signal });
  async function loadAndWait() {
    clearTimeout(timer);
    const found = await load();
    timer = setTimeout(again, Math.min(WAITS_MS.ready, ...found.map(({ status }) => WAITS_MS[status])));
  }
  return following(loadAndWait, signal, "collections");
}
