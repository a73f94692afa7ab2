/** A list of what a route gives, which follows the server and grows by a page at a time. */

import { actionButton, during } from "../core/actions.js";
import { firstItems } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { follow } from "../core/sync.js";

/**
 * Gives the `list`, its button `more`, and `refresh`, which loads it. `row` draws an item. `onLoad` gets each listing,
 * and may ask for another at the next tick, as in `follow`. Nothing is loaded unless `isWanted()`.
 */
export function pagedList({ route, parameters, page, topics = "activity", attributes, row, label, onLoad, isWanted = () => true }, signal) {
  const list = h("ul", { tabindex: -1, ...attributes });
  let wanted = page;

  async function load() {
    if (!isWanted()) return;
    const listing = await firstItems(route, parameters, wanted);
    update(list, listing.items.map(row));
    more.hidden = listing.items.length >= listing.total;
    return onLoad?.(listing);
  }
  const refresh = follow(topics, load, signal);

  async function showMore() {
    const first = list.children.length;
    wanted = first + page;
    await during("Loading more…", refresh());
    // The row takes the focus, not a button in it: a second Enter must do nothing.
    list.children[first]?.setAttribute("tabindex", -1);
    list.children[first]?.focus();
  }
  const more = actionButton(label, showMore, { hidden: true });
  return { list, more, refresh };
}
