/** All the collections. */

import { get } from "../core/api.js";
import { emptyState, h, show } from "../core/dom.js";
import { link } from "../core/router.js";
import { actionButton } from "../lens/actions.js";
import { icon } from "../parts/icons.js";
import { isReadOnly } from "../parts/sign_in.js";
import { collectTagOrWords } from "./create.js";
import { estimateOf, sizeOf, stateOf } from "./estimate.js";
import { followCollections } from "./following.js";

function card(collection) {
  const { id, name, thumbnail, status } = collection;
  const href = link("collections", { id, show: collection.estimate.precision === null ? null : "members" });
  return h(
    "li",
    { class: "card" },
    h("div", { class: "picture" }, thumbnail && h("img", { src: thumbnail, alt: "" })),
    h("div", {}, h("h2", {}, h("a", { id: `collection-${id}`, href }, name)), h("p", { class: collection.new ? "has-new" : null }, sizeOf(collection)), estimateOf(collection), status !== "ready" && h("p", { class: "quiet" }, stateOf(collection))),
  );
}

export async function collectionList(root, signal) {
  const list = h("ul", { class: "collection-list" });
  const none = emptyState("No collections yet", "A collection is a set of pictures that fills itself, such as “My dog”. Search with a picture, and choose “Make a collection”.");
  const create = !isReadOnly() && actionButton([icon("plus"), "New collection"], collectTagOrWords, { class: "primary" });
  let drawn;
  async function load() {
    const { items } = await get("/collections");
    if (drawn !== JSON.stringify(items)) {
      const focused = list.contains(document.activeElement) && document.activeElement.id;
      show(list, items.map(card));
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
    }
    drawn = JSON.stringify(items);
    none.hidden = items.length > 0;
    return items;
  }
  await followCollections(load, signal)();
  show(root, h("div", { class: "toolbar" }, h("div", { class: "titles" }, h("h1", {}, "Collections")), create), list, none);
}
