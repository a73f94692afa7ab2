/** The lenses as the server last described them, and the one that the address names. */

import { get } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { notify } from "../core/notices.js";
import { change, here, redraw } from "../core/router.js";

const BUSY_MS = 700;
const IDLE_MS = 5000;
const events = new EventTarget();
let lenses = [];
let latestRequest;
let timer;

const lensNamed = (name) => lenses.find((lens) => lens.name === name);
const wantedName = () => here().parameters.get("lens") || "default";

export const knownLenses = () => lenses;

export const currentLens = () => lensNamed(wantedName()) ?? lensNamed("default");

export const onLensChange = (listener, signal) => events.addEventListener("change", listener, { signal });

/** Calls the listener when the current lens has learned a new version. */
export const onLearned = (listener) => events.addEventListener("learned", listener);

export async function refreshLenses() {
  const request = (latestRequest = get("/lenses"));
  try {
    await request;
    const { items } = await latestRequest;
    if (JSON.stringify(items) === JSON.stringify(lenses)) return;
    const before = lensNamed(wantedName());
    lenses = items;
    const now = lensNamed(wantedName());
    if (before && !now) return void redraw();
    events.dispatchEvent(new Event("change"));
    const hasLearned = before && now.metric_version > before.metric_version && !before.pinned && !now.pinned;
    if (hasLearned) events.dispatchEvent(new Event("learned"));
  } finally {
    clearTimeout(timer);
    timer = setTimeout(follow, lenses.some((lens) => lens.status !== "ready") ? BUSY_MS : IDLE_MS);
  }
}

/** The user asked for nothing here, and the heartbeat tells of an outage. */
const follow = () => document.hidden || !lenses.length || refreshLenses().catch(() => {});

for (const topic of ["lenses", "marks", "images", "reconnect"]) onChange(topic, follow);
addEventListener("visibilitychange", follow);

/** Wraps a view, so that it is only drawn under a lens that exists. */
export const underItsLens = (view) => async (root, parameters, signal) => {
  const name = wantedName();
  if (!lensNamed(name)) await refreshLenses();
  if (signal.aborted) return;
  if (lensNamed(name)) return view(root, parameters, signal);
  notify(`There is no lens named “${name}”, so this is the default lens.`);
  return change({ lens: null, refined: null }, { replace: true });
};
