/** Says so when a list of results was found while pictures waited for a network. */

import { onChange } from "../core/changes.js";
import { h } from "../core/dom.js";
import { libraryFacts } from "../core/heartbeat.js";
import { change } from "../core/router.js";
import { counted } from "../core/words.js";

export function meanwhileNote(session, signal) {
  const words = h("span");
  const again = h("button", { onclick: () => change({ refined: null }) }, "Search them all");
  const note = h("p", { class: "note-line" }, words, again);
  function draw() {
    const { standIn, waiting } = session.shortfall;
    note.hidden = !standIn && !waiting;
    again.hidden = Boolean(libraryFacts().describing);
    if (standIn) words.textContent = "Found by colour, texture and shape alone, as objects were not yet recognised in all pictures.";
    else words.textContent = waiting ? `Found without ${counted(waiting, "picture")} in which objects were not yet recognised.` : "";
  }
  session.addEventListener("change", draw);
  onChange("library", draw, signal);
  draw();
  return note;
}
