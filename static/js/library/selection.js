/** Several pictures at once: searching with them, tagging and deleting. */

import { imagesWith } from "../core/api.js";
import { oneAtATime } from "../core/clicks.js";
import { h } from "../core/dom.js";
import { notify, reported } from "../core/notices.js";
import { counted } from "../core/words.js";
import { icon, iconButton } from "../parts/icons.js";
import { isReadOnly } from "../parts/sign_in.js";
import { MOST_EXAMPLES, searchLink } from "../search/query.js";
import { firstItems, MOST_IDS } from "./bulk.js";
import { askToTrash } from "./deleting.js";
import { following } from "./following.js";
import { askForTags } from "./tagging.js";
import { whileWorking } from "./working.js";

export const tellOfTheLimit = () => notify(`At most ${counted(MOST_IDS, "picture")} can be selected at once.`);

/**
 * The selection among the images that `listing` asks for, and its bar. A picture that leaves the listing leaves the selection.
 * `onCleared` is called when the bar has gone, and with it perhaps the focus.
 */
export function selection({ root, grid, listing, onCleared }, signal) {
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

  const all = oneAtATime()(reported(() => apply(async () => (await firstItems("/images", listing)).items, true)));

  const asking = (question) => async () => {
    if (!isReadOnly() && chosen.size && (await question([...chosen.values()]))) clear();
  };
  const [tag, remove] = [asking(askForTags), asking(askToTrash)];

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
    !isReadOnly() && [h("button", { onclick: tag }, labelled("tag", "Tag")), h("button", { onclick: remove }, labelled("trash", "Delete"))],
  );

  return { bar, toggle, all, clear, tag, remove, has: (id) => chosen.has(id), isEmpty: () => !chosen.size };
}
