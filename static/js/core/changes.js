/**
 * Tells the parts of the page what has changed. The topics are:
 *
 * - "tick": the poller has new facts. With them may come "images" if a list of images may have changed, "activity" if
 *   anything on the server may have, and "reconnect" if the server answers again.
 * - "write", "outage" and "session": a request has changed something, found no server, or met another user.
 * - "navigated", "lenses", "learned" and "marks": the address, the lenses, or the list being marked are different.
 * - "regions": the state of the index of regions has been read again.
 */

const events = new EventTarget();
const otherTabs = new BroadcastChannel("likewise");

/** Tells this tab alone. */
export const tell = (topic) => events.dispatchEvent(new Event(topic));

/** Tells every tab. */
export function broadcast(topic) {
  tell(topic);
  otherTabs.postMessage(topic);
}

/** Listens to one topic or to a list of them, until `signal` fires. */
export function onChange(topics, listener, signal) {
  for (const topic of [topics].flat()) events.addEventListener(topic, listener, { signal });
}

/** Calls `draw` at once, and again with every change. */
export function keepDrawn(topics, draw, signal) {
  onChange(topics, draw, signal);
  draw();
}

export const nextChange = (topic) => new Promise((resolve) => events.addEventListener(topic, resolve, { once: true }));

otherTabs.addEventListener("message", ({ data }) => tell(data));
