/** The lenses as the server last described them, and the one that the user works with. */

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { lasting } from "../core/memory.js";
import { notify } from "../core/notices.js";
import { here, link } from "../core/router.js";

const BUSY_MS = 700;
const IDLE_MS = 15_000;
const events = new EventTarget();
let lenses = [];
let latestRequest;
let timer;

export const knownLenses = () => lenses;

export const chooseLens = (name) => lasting.write("lens", name);

/** The address comes first, so that a bookmark opens under its own lens. */
export function currentLens() {
  const wanted = [here().parameters.get("lens"), lasting.read("lens"), "default"];
  return wanted.map((name) => lenses.find((lens) => lens.name === name)).find(Boolean);
}

export const onLensChange = (listener, signal) => events.addEventListener("change", listener, { signal });

export async function refreshLenses() {
  const request = (latestRequest = get("/lenses"));
  try {
    await request;
    const { items } = await latestRequest;
    const before = currentLens();
    if (JSON.stringify(items) === JSON.stringify(lenses)) return;
    lenses = items;
    const now = currentLens();
    if (before?.name === now.name && now.metric_version > before.metric_version && before.status !== "ready") announce();
    events.dispatchEvent(new Event("change"));
  } finally {
    clearTimeout(timer);
    // The user asked for nothing here, so a failure waits for the next request of their own to be told.
    const again = () => refreshLenses().catch(() => {});
    timer = setTimeout(again, lenses.some((lens) => lens.status !== "ready") ? BUSY_MS : IDLE_MS);
  }
}

function announce() {
  const { view, all } = here();
  const onAQuery = view === "search" || view === "teach";
  notify("The lens has learned from your marks.", view !== "lens" && h("a", { href: onAQuery ? link("compare", all) : link("lens") }, "See how"));
}
