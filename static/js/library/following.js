/** Keeps a part of a view in step with the server. */

import { onChange } from "../core/changes.js";
import { report } from "../core/notices.js";

const RETRY_MS = 2000;

/**
 * Runs `load` whenever `topic` changes, until `signal` fires, and gives a function that runs it on request.
 * Runs never overlap, so an old answer cannot replace a newer one. Requests during a run share the next.
 */
export function following(load, signal, topic = "images") {
  let latest = Promise.resolve();
  let queued = null;
  let timer;

  function start() {
    queued = null;
    if (!signal.aborted) return load();
  }
  const refresh = () => (queued ??= latest = latest.then(start, start));

  function catchUp() {
    clearTimeout(timer);
    refresh().catch((error) => {
      // The page tells of an outage and of a lost session by itself.
      if (error.isOutage) timer = setTimeout(catchUp, RETRY_MS);
      else if (error.status !== 401 && !signal.aborted) report(error);
    });
  }

  onChange(topic, catchUp, signal);
  return refresh;
}
