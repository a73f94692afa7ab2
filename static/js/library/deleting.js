/** Moving pictures to the trash, and out of it again or for good. Each question shows what goes. */

import { during } from "../core/actions.js";
import { get, idsOf, imagesWith, LONGEST_PAGE, post, postForAll } from "../core/api.js";
import { h } from "../core/dom.js";
import { notify, offerUndo } from "../core/notices.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";

export const MOST_PREVIEWED = 12;

/** The entries of the trash with these ids. */
export async function trashedAmong(ids) {
  const wanted = new Set(ids);
  const found = [];
  for (let page; wanted.size && page?.next_cursor !== null; ) {
    page = await get("/trash", { limit: LONGEST_PAGE, cursor: page?.next_cursor });
    found.push(...page.items.filter((item) => wanted.delete(item.id)));
  }
  return found;
}

/** `images` are the first of the `total` that go, and `texts` tell what that means. */
function askToDelete({ images, total, texts, ...question }) {
  const shown = images.slice(0, MOST_PREVIEWED);
  const tile = ({ thumbnail, name }) => h("li", { title: name }, h("div", { class: "picture" }, h("img", { src: thumbnail, alt: "" })), h("span", {}, name));
  const sentences = [total > shown.length && `And ${counted(total - shown.length, "more", "more")}.`, ...texts].filter(Boolean);
  const content = [h("ul", { class: "going", tabindex: 0, "aria-label": "What goes" }, shown.map(tile)), sentences.map((text) => h("p", {}, text))];
  return ask({ ...question, content, working: "Deleting…", dangerous: true });
}

/** Moves the images to the trash if the user agrees, and offers to undo that. Resolves with whether they went. */
export async function askToTrash(images) {
  const text = "What you delete stays in the trash for 30 days, and can be restored with its tags, fields and marks. Files in imported folders stay on disk.";
  const warning = "If a missing file returns, as with its drive, its picture comes back: from the trash with its tags and marks, or later as a new one.";
  const [total, texts] = [images.length, [text, images.some((image) => image.missing) && warning]];
  const moved = await askToDelete({ images, total, texts, title: `Delete ${counted(total, "picture")}?`, confirm: "Delete", act: () => postForAll("/trash", idsOf(images), imagesWith) });
  if (moved.length) offerUndo(`Moved ${counted(moved.length, "picture")} to the trash.`, () => restore(moved));
  else if (moved) notify("That was already deleted elsewhere.");
  return Boolean(moved);
}

/** `images` are the first of the `total` that `act` erases. */
export function askToErase(images, total, act) {
  const texts = ["This cannot be undone. Their tags, fields and marks go too, and uploaded files are erased. Files in imported folders stay on disk."];
  return askToDelete({ images, total, texts, title: `Delete ${counted(total, "picture")} for good?`, confirm: "Delete for good", act });
}

export const restoreImages = (ids) => postForAll("/trash/restore", ids, trashedAmong);

/** Brings back those of the ids that are still in the trash, or without ids all of it, and says how many they were. */
export async function restore(ids) {
  const count = ids ? (await during("Restoring…", restoreImages(ids))).length : (await during("Restoring…", post("/trash/restore-all"))).restored;
  const others = count < ids?.length ? ` ${counted(ids.length - count, "was", "were")} no longer in the trash.` : "";
  notify(`Restored ${counted(count, "picture")}.${others}`);
}
