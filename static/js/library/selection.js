/** Selecting several pictures, and the bar with what can be done with them. */

import { during, notify, oneAtATime, reported } from "../core/actions.js";
import { byId, MOST_IDS } from "../core/api.js";
import { onChange } from "../core/changes.js";
import { h, iconButton, update } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { here, link } from "../core/router.js";
import { follow } from "../core/sync.js";
import { counted } from "../core/words.js";
import { fileIds } from "./partners.js";

// Another order is another address, and so another view. The selection is handed from one to the next.
let handedOver = null;

const unsortedAddress = () => link(here().view, { ...here().all, sort: null, closeness: null, refined: null, list: null });

// The next view may be left before it is drawn, and so before it has taken the selection.
onChange("navigated", () => {
  if (handedOver?.address !== unsortedAddress()) handedOver = null;
});

/** Presents some images as `imageList` presents the library. They may be the first of a larger `total`. */
export function listOf(images, total = images.length) {
  const find = (id) => images.map((image, index) => ({ image, index })).find(({ image }) => image.id === id);
  return { total, at: (index) => images[index], find };
}

/**
 * The selection among the images of `list()`, within `root`.
 *
 * - `everything()` gives what “Select all” takes, and `remaining(ids)` those of the ids that are still in the list.
 * - `buttons(images)` gives the bar's buttons, where `images()` are those selected at the time.
 * - `onCleared` is called when the bar has gone, and with it perhaps the focus, and `onToggled` with each picture's toggle.
 */
export function selection({ root, list, everything, remaining, topics, buttons, onCleared, onToggled }, signal) {
  const [chosen, address] = [byId(handedOver?.images ?? []), unsortedAddress()];
  signal.addEventListener("abort", () => (handedOver = { address, images: images() }));
  const count = h("b", { role: "status" });
  const bar = h("div", { class: "selection", role: "group", "aria-label": "Selection", hidden: true });
  const images = () => [...chosen.values()];
  let anchor;
  let clearings = 0;

  function draw() {
    for (const input of root.querySelectorAll("input.select")) input.checked = chosen.has(Number(input.value));
    root.classList.toggle("selecting", chosen.size > 0);
    const files = fileIds(images()).length;
    update(count, `${chosen.size.toLocaleString("en")} selected${files > chosen.size ? `, ${counted(files, "file")}` : ""}`);
    update(bar, iconButton("close", "Clear the selection", clear), count, buttons(images)).hidden = !chosen.size;
  }

  function clear() {
    clearings += 1;
    chosen.clear();
    draw();
    onCleared();
  }

  /** Adds or removes the images that `finding` resolves with, unless the selection is cleared meanwhile. */
  async function apply(finding, adding) {
    const started = clearings;
    const found = await during("Selecting…", finding);
    if (started !== clearings) return;
    let files = fileIds(images()).length;
    for (const image of found) {
      if (!adding) chosen.delete(image.id);
      else if (!chosen.has(image.id)) {
        files += fileIds([image]).length;
        if (files <= MOST_IDS) chosen.set(image.id, image);
      }
    }
    const limit = counted(MOST_IDS, chosen.size < MOST_IDS ? "file" : "picture");
    if (adding && files >= MOST_IDS && list().total > chosen.size) notify(`At most ${limit} can be selected at once.`);
    draw();
  }

  async function between(listed, first, last) {
    const found = [];
    for (let n = first; n <= last && found.length < MOST_IDS; n += 1) found.push(await listed.at(n));
    return found.filter(Boolean);
  }

  /** With `extend`, everything from the last toggled picture to this one follows it. */
  const toggle = reported(async (index, extend = false) => {
    onToggled?.();
    const listed = list();
    const image = await listed.at(index);
    if (!image) return;
    const start = extend && chosen.size && anchor ? (listed.find(anchor.id) ?? anchor).index : index;
    anchor = { id: image.id, index };
    await apply(between(listed, Math.min(start, index), Math.max(start, index)), !chosen.has(image.id));
  });

  async function dropWhatLeft() {
    const ids = [...chosen.keys()];
    const left = byId(await remaining(ids));
    for (const id of ids) {
      if (!left.has(id)) chosen.delete(id);
      else if (chosen.has(id)) chosen.set(id, left.get(id));
    }
    if (!chosen.size && bar.contains(document.activeElement)) clear();
    else draw();
  }

  /** The box that selects an image, whose place in the list `place()` gives. */
  function box(image, place, name = image.name) {
    const input = h("input", { type: "checkbox", class: "select", value: image.id, "aria-label": `Select ${name}`, onclick: (event) => toggle(place(), event.shiftKey) });
    return Object.assign(input, { checked: chosen.has(image.id) });
  }

  /** While anything is selected, a click on a picture selects too. Tells whether it did. */
  function takesClick(event, index) {
    if (!chosen.size) return false;
    event.preventDefault();
    toggle(index, event.shiftKey);
    return true;
  }

  const all = oneAtATime()(() => apply(everything(), true));
  follow(topics, dropWhatLeft, signal);
  shortcuts({ "ctrl+a": all, escape: clear }, signal);
  draw();
  return { bar, box, takesClick, toggle, all, clear, images };
}
