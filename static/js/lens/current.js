/** The lenses as the server last described them, and the one that the address names. */

import { notify } from "../core/actions.js";
import { get } from "../core/api.js";
import { tell } from "../core/changes.js";
import { change, here, redraw } from "../core/router.js";
import { follow } from "../core/sync.js";

let lenses = [];

const lensNamed = (name) => lenses.find((lens) => lens.name === name);
const wantedName = () => here().parameters.get("lens") || "default";

export const knownLenses = () => lenses;

export const currentLens = () => lensNamed(wantedName()) ?? lensNamed("default");

/** Tells "lenses" of any difference, and "learned" when the current lens has a new version. */
export const refreshLenses = follow("activity", async () => {
  const { items } = await get("/lenses");
  if (JSON.stringify(items) === JSON.stringify(lenses)) return;
  const before = lensNamed(wantedName());
  lenses = items;
  const now = lensNamed(wantedName());
  if (before && !now) return void redraw();
  tell("lenses");
  if (before && now.metric_version > before.metric_version && !before.pinned && !now.pinned) tell("learned");
});

/** Wraps a view, so that it is only drawn under a lens that exists. */
export const underItsLens = (view) => async (root, parameters, signal) => {
  const name = wantedName();
  if (!lensNamed(name)) await refreshLenses();
  if (signal.aborted) return;
  if (lensNamed(name)) return view(root, parameters, signal);
  notify(`There is no lens named “${name}”, so this is the default lens.`);
  return change({ lens: null, refined: null }, { replace: true });
};
