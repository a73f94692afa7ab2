/** Several pictures at once: searching with them, tagging, downloading and deleting. */

import { collectChosen } from "../collections/create.js";
import { imagesWith } from "../core/api.js";
import { oneAtATime } from "../core/clicks.js";
import { h } from "../core/dom.js";
import { notify, reported } from "../core/notices.js";
import { counted } from "../core/words.js";
import { icon, iconButton } from "../parts/icons.js";
import { setActions } from "../parts/set_actions.js";
import { isReadOnly } from "../parts/sign_in.js";
import { MOST_EXAMPLES, searchLink } from "../search/query.js";
import { firstItems, idsOf, MOST_IDS } from "./bulk.js";
import { askToTrash } from "./deleting.js";
import { following } from "./following.js";
import { askForTags } from "./tagging.js";
import { whileWorking } from "./working.js";

export const tellOfTheLimit = () => notify(`At most ${counted(MOST_IDS, "picture")} can be selected at once.`);

/** The box that selects an image. `toggle` is told whether to extend the selection to it. */
export const selectBox = (image, checked, toggle) =>
  h("input", {
    type: "checkbox",
    class: "select",
    value: image.id,
    checked,
    "aria-label": `Select ${image.name}`,
    onclick: (event) => (event.detail > 1 ? event.preventDefault() : toggle(event.shiftKey)),
  });

/**
 * The selection among the images that `listing` asks for, and its bar. A picture that leaves the listing leaves the selection.
 * `everything()` gives what “Select all” takes. `onCleared` is called when the bar has gone, and with it perhaps the focus.
 */
export function selection({ root, grid, listing, everything = async () => (await firstItems("/images", listing)).items, onCleared }, signal) {
  const chosen = new Map();
  let anchor;
  let clearings = 0;

  function draw() {
    for (const box of root.querySelectorAll("input.select")) box.checked = chosen.has(Number(box.value));
    root.classList.toggle("selecting", chosen.size > 0);
    bar.hidden = !chosen.size;
    count.textContent = `${chosen.size.toLocaleString("en")} selected`;
    search.hidden = !chosen.size || chosen.size > MOST_EXAMPLES;
    if (!search.hidden) search.href = searchLink([...chosen.keys()]);
  }

  function clear() {
    clearings += 1;
    chosen.clear();
    draw();
    onCleared();
  }

  /** Adds or removes the images that `find` resolves with, unless the selection is cleared meanwhile. */
  async function apply(find, adding) {
    const started = clearings;
    const images = await whileWorking("Selecting…", find);
    if (started !== clearings) return;
    for (const image of images) {
      if (!adding) chosen.delete(image.id);
      else if (chosen.size < MOST_IDS) chosen.set(image.id, image);
    }
    if (chosen.size === MOST_IDS && grid.list().total > MOST_IDS) tellOfTheLimit();
    draw();
  }

  /** With `extend`, everything from the last toggled picture to this one follows it. */
  const toggle = reported(async (index, extend = false) => {
    const list = grid.list();
    const image = await list.at(index);
    if (!image) return;
    const start = extend && chosen.size && anchor ? (list.find(anchor.id) ?? anchor).index : index;
    anchor = { id: image.id, index };
    await apply(async () => {
      const images = [];
      for (let n = Math.min(start, index); n <= Math.max(start, index) && images.length < MOST_IDS; n += 1) images.push(await list.at(n));
      return images.filter(Boolean);
    }, !chosen.has(image.id));
  });

  const all = oneAtATime()(reported(() => apply(everything, true)));

  const asking = (question) => async () => {
    if (!isReadOnly() && chosen.size && (await question([...chosen.values()]))) clear();
  };
  // The results of a search come without their tags.
  const withTags = async (images) => (images.every((image) => image.tags) ? images : imagesWith(idsOf(images)));
  const tag = oneAtATime()(reported(asking(async (images) => askForTags(await withTags(images)))));
  const remove = asking(askToTrash);

  following(async () => {
    const ids = [...chosen.keys()];
    const left = new Map((await imagesWith(ids, listing)).map((image) => [image.id, image]));
    for (const id of ids) {
      if (!left.has(id)) chosen.delete(id);
      else if (chosen.has(id)) chosen.set(id, left.get(id));
    }
    draw();
  }, signal);

  const count = h("b", { role: "status" });
  const labelled = (name, label) => [icon(name), h("span", { class: "wide" }, label)];
  const search = h("a", { class: "button" }, labelled("search", "Search with these"));
  const bar = h(
    "div",
    { class: "selection", role: "group", "aria-label": "Selection", hidden: true },
    iconButton("close", "Clear the selection", clear),
    count,
    search,
    collectChosen(() => [...chosen.keys()]),
    setActions(() => ({ ids: [...chosen.keys()] }), { tag }),
    !isReadOnly() && h("button", { onclick: remove }, labelled("trash", "Delete")),
  );

  return { bar, toggle, all, clear, tag, remove, has: (id) => chosen.has(id), isEmpty: () => !chosen.size };
}
