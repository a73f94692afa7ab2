/** Keeps asking the server about the library, to learn of what happens outside this browser. */

import { get } from "./api.js";
import { onChange, tell } from "./changes.js";

const BUSY_MS = 1000;
const IDLE_MS = 3000;
let facts;
let latestRequest;
let timer;

/** The last answer of `GET /library`. */
export const libraryFacts = () => facts;

export async function refreshFacts() {
  const request = (latestRequest = get("/library"));
  try {
    await request;
    const [before, now] = [facts, await latestRequest];
    facts = now;
    if (JSON.stringify(before) !== JSON.stringify(now)) tell("library");
    if (before && before.revision !== now.revision) tell("images");
  } finally {
    clearTimeout(timer);
    timer = setTimeout(beat, facts?.importing ? BUSY_MS : IDLE_MS);
  }
}

/** A failure needs no handling here: `api.js` has told of it. */
function beat() {
  if (!document.hidden) refreshFacts().catch(() => {});
}

onChange("images", beat);
addEventListener("visibilitychange", beat);
