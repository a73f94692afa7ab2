/**
 * Tells the views that something on the server has changed, so that they ask for it again.
 * The topics are "images", "marks", "lenses", "collections", "session", "library" for the facts of `libraryFacts`,
 * and "reconnect" for a server that answers again.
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

export const onChange = (topic, listener, signal) => events.addEventListener(topic, listener, { signal });

otherTabs.addEventListener("message", ({ data }) => tell(data));
