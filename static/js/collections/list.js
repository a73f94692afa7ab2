/** All the collections, and how large and how right each is. */

import { writeButton } from "../core/actions.js";
import { get } from "../core/api.js";
import { emptyState, h, show, titles, update } from "../core/dom.js";
import { link } from "../core/router.js";
import { follow } from "../core/sync.js";
import { counted, percent } from "../core/words.js";
import { icon } from "../parts/icons.js";
import { collectTagOrWords } from "./create.js";

const STATES = { sorting: "Sorting the library…", waiting: "Waiting until its lens has seen every picture…" };

export const sizeOf = (collection) => `${counted(collection.count, "picture")}${collection.new ? `, ${collection.new.toLocaleString("en")} new` : ""}`;

export const stateOf = ({ status, error }) => error ?? STATES[status] ?? "Up to date.";

export function estimateOf({ estimate }) {
  const line = (name, meaning) => {
    const range = estimate[`${name}_interval`]?.map(percent);
    const spread = range && range[0] !== range[1] && h("span", { class: "quiet whole" }, `(${range.join(" to ")})`);
    return range && h("p", {}, ...meaning(h("b", {}, percent(estimate[name]))), " ", spread);
  };
  return [
    line("precision", (share) => ["About ", share, " are right"]),
    line("recall", (share) => ["It has about ", share, " of all that belong"]),
    estimate.note && h("p", { class: "quiet" }, estimate.note),
  ];
}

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
  const create = writeButton([icon("plus"), "New collection"], collectTagOrWords, { class: "primary" });
  async function load() {
    const { items } = await get("/collections");
    update(list, items.map(card));
    none.hidden = items.length > 0;
  }
  await follow("activity", load, signal)();
  show(root, h("div", { class: "toolbar" }, titles("Collections"), create), list, none);
}
