/** Keyboard shortcuts, and arrow keys within a grid. */

import { h } from "./dom.js";

/** Whether the element takes the keys itself. */
export const isTyping = (element) => Boolean(element.closest?.("input:not([type=checkbox], [type=range], [type=color]), select, textarea"));

/** Hears the keys that are meant for the view, wherever its focus is, until `signal` fires. Fields and dialogs take their own. */
export function onViewKey(listener, signal) {
  const isTaken = ({ target, key }) => isTyping(target) || (target.type === "range" && /^(Arrow|Page|Home|End)/.test(key));
  addEventListener("keydown", (event) => event.altKey || isTaken(event) || document.querySelector("dialog[open]") || listener(event), { signal });
}

/** `actions` maps names such as "y", "shift+n" and "ctrl+z" to functions, until `signal` fires. */
export function shortcuts(actions, signal) {
  const listener = (event) => {
    const held = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.shiftKey ? "shift+" : ""}`;
    const action = actions[held + event.key?.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  };
  onViewKey(listener, signal);
}

export const keyHint = (key) => h("kbd", { "aria-hidden": true }, key);

/** Calls `focus` with the index to which a key leads in a grid, if it is a key that moves. */
export function stepInGrid(event, index, columns, count, focus) {
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -count, End: count };
  if (!(event.key in steps) || event.altKey || event.metaKey) return;
  event.preventDefault();
  focus(Math.max(0, Math.min(count - 1, index + steps[event.key])));
}

/** Tab visits only one tile of a grid; the arrow keys reach the others. */
export function setTabbable(tile, tabbable) {
  for (const control of tile.querySelectorAll("a, button, input")) control.tabIndex = tabbable ? 0 : -1;
}
