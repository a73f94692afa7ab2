/** The files of the watched folder that could not be added, each with the reason. */

import { onChange } from "../core/changes.js";
import { h, show } from "../core/dom.js";
import { libraryFacts } from "../core/heartbeat.js";
import { reported } from "../core/notices.js";
import { counted } from "../core/words.js";
import { firstItems } from "./bulk.js";
import { following } from "./following.js";
import { whileWorking } from "./working.js";

const PAGE = 100;

/** A list that is fetched only while it is open, and hidden while nothing is refused. */
export function refusedFiles(signal) {
  let wanted = PAGE;
  let drawn;

  async function load() {
    if (!element.open) return;
    const { items, total } = await firstItems("/library/refused", {}, wanted);
    more.hidden = items.length >= total;
    if (drawn === JSON.stringify(items)) return;
    drawn = JSON.stringify(items);
    show(list, items.map(({ path, error }) => h("li", {}, h("b", {}, path), " ", error)));
  }
  const refresh = following(load, signal, "library");
  const look = reported(() => whileWorking("Listing the refused files…", refresh));

  async function showMore() {
    wanted = list.children.length + PAGE;
    await look();
    if (more.hidden) list.focus();
  }

  function draw() {
    const { refused } = libraryFacts();
    element.hidden = !refused;
    if (refused) summary.textContent = `${counted(refused, "file was", "files were")} refused`;
  }

  const summary = h("summary");
  const list = h("ul", { tabindex: 0, "aria-label": "Refused files" });
  const more = h("button", { hidden: true, onclick: showMore }, "More files");
  const element = h("details", { class: "refused", ontoggle: look }, summary, list, more);
  onChange("library", draw, signal);
  draw();
  return element;
}
