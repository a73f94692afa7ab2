/** Keeps asking the server about the library, to learn of what happens outside this browser. */

import { get } from "./api.js";
import { onChange, tell } from "./changes.js";
import { report } from "./notices.js";

const BUSY_MS = 1000;
const IDLE_MS = 3000;
let facts;
let latestRequest;
let reportedFailure;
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
    const isBusy = facts?.importing || ["downloading", "describing"].includes(facts?.describing?.stage);
    timer = setTimeout(beat, isBusy ? BUSY_MS : IDLE_MS);
  }
}

async function beat() {
  if (document.hidden || !facts) return;
  try {
    await refreshFacts();
    reportedFailure = undefined;
  } catch (error) {
    if (error.message !== reportedFailure) report(error);
    reportedFailure = error.message;
  }
}

onChange("images", beat);
addEventListener("visibilitychange", beat);
