/** Several pictures at once: searching with them, tagging and deleting. */

import { post } from "../core/api.js";
import { field, h, show } from "../core/dom.js";
import { notify, reported } from "../core/notices.js";
import { redraw } from "../core/router.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { icon, iconButton } from "../parts/icons.js";
import { isReadOnly } from "../parts/sign_in.js";
import { MOST_EXAMPLES, searchLink } from "../search/query.js";
import { askToTrash } from "./deleting.js";

const MOST_SELECTED = 10_000;

function askForTags(images) {
  const present = [...new Set(images.flatMap((image) => image.tags))].sort();
  const removable = (tag) => h("label", { class: "choice" }, h("input", { type: "checkbox", name: "remove", value: tag }), tag);
  return ask({
    title: `Tag ${counted(images.length, "picture")}`,
    content: [
      field("Tags to add, separated by commas", h("input", { name: "add", autocomplete: "off" })),
      present.length > 0 && h("fieldset", {}, h("legend", {}, "Tags to remove"), present.map(removable)),
    ],
    confirm: "Save tags",
    act: (form) =>
      post("/images/tag", {
        ids: images.map((image) => image.id),
        add: form.get("add").split(",").map((tag) => tag.trim()).filter(Boolean),
        remove: form.getAll("remove"),
      }),
  });
}

export function selection(list, root) {
  const chosen = new Map();
  const bar = h("div", { class: "selection", role: "group", "aria-label": "Selection", hidden: true });
  let anchor = 0;

  const then = (question, message) => async () => {
    if (isReadOnly() || !chosen.size || !(await question())) return;
    if (message) notify(message);
    redraw();
  };
  const tag = then(() => askForTags([...chosen.values()]), "The tags are saved.");
  const remove = then(() => askToTrash([...chosen.values()]));

  function draw() {
    for (const box of root.querySelectorAll("input.select")) box.checked = chosen.has(Number(box.value));
    root.classList.toggle("selecting", chosen.size > 0);
    bar.hidden = !chosen.size;
    show(
      bar,
      iconButton("close", "Clear the selection", clear),
      h("b", { role: "status" }, `${chosen.size.toLocaleString("en")} selected`),
      chosen.size <= MOST_EXAMPLES && h("a", { class: "button", href: searchLink([...chosen.keys()]) }, icon("search"), h("span", { class: "wide" }, "Search with these")),
      !isReadOnly() && h("button", { onclick: tag }, icon("tag"), h("span", { class: "wide" }, "Tag")),
      !isReadOnly() && h("button", { onclick: remove }, icon("trash"), h("span", { class: "wide" }, "Delete")),
    );
  }

  function clear() {
    chosen.clear();
    draw();
  }

  /** With `extend`, everything from the last toggled picture to this one follows it. */
  const toggle = reported(async (index, extend = false) => {
    const [from, to] = extend && chosen.size ? [Math.min(anchor, index), Math.max(anchor, index)] : [index, index];
    const adding = !chosen.has((await list.at(index)).id);
    for (let n = from; n <= to && (!adding || chosen.size < MOST_SELECTED); n += 1) {
      const image = await list.at(n);
      if (adding) chosen.set(image.id, image);
      else chosen.delete(image.id);
    }
    if (chosen.size === MOST_SELECTED) notify(`At most ${counted(MOST_SELECTED, "picture")} can be selected at once.`);
    anchor = index;
    draw();
  });

  return { bar, toggle, clear, tag, remove, has: (id) => chosen.has(id), isEmpty: () => !chosen.size };
}
