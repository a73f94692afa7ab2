/** Says so while the server is reading its folder. */

import { onChange } from "../core/changes.js";
import { h } from "../core/dom.js";
import { libraryFacts } from "../core/heartbeat.js";
import { counted } from "../core/words.js";

export function importBanner(signal) {
  const words = h("span");
  const progress = h("progress", { "aria-label": "Files read" });
  const banner = h("p", { class: "note-line" }, words, progress);
  function draw() {
    const { importing } = libraryFacts();
    banner.hidden = !importing;
    if (!importing) return;
    words.textContent = `Reading the folder: ${importing.done.toLocaleString("en")} of ${counted(importing.total, "file")}.`;
    Object.assign(progress, { max: importing.total, value: importing.done });
  }
  onChange("library", draw, signal);
  draw();
  return banner;
}
