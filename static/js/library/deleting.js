/** The questions before pictures go to the trash, or leave it for good. Each shows what goes. */

import { post } from "../core/api.js";
import { h } from "../core/dom.js";
import { offerUndo } from "../core/notices.js";
import { here, redraw } from "../core/router.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";

export const MOST_PREVIEWED = 12;

function preview(images, total) {
  const shown = images.slice(0, MOST_PREVIEWED);
  const tile = ({ thumbnail, name }) => h("li", { title: name }, h("div", { class: "picture" }, h("img", { src: thumbnail, alt: "" })), h("span", {}, name));
  return [h("ul", { class: "going" }, shown.map(tile)), total > shown.length && h("p", {}, `And ${counted(total - shown.length, "more", "more")}.`)];
}

/** Moves the images to the trash if the user agrees, and offers to undo that. Resolves with whether they went. */
export async function askToTrash(images) {
  const ids = images.map((image) => image.id);
  const pictures = counted(ids.length, "picture");
  const text = "What you delete stays in the trash for 30 days, and can be restored with its tags, fields and marks. Files in imported folders stay on disk.";
  const done = await ask({
    title: `Delete ${pictures}?`,
    content: [preview(images, ids.length), h("p", {}, text)],
    confirm: "Delete",
    dangerous: true,
    act: () => post("/trash", { ids }),
  });
  const undo = async () => {
    await post("/trash/restore", { ids });
    if (["library", "trash"].includes(here().view)) redraw();
  };
  if (done) offerUndo(`Moved ${pictures} to the trash.`, undo);
  return done;
}

/** `images` are the first of the `total` that `act` erases. Resolves with whether it did. */
export function askToErase(images, total, act) {
  const text = "This cannot be undone. Their tags, fields and marks go too, and uploaded files are erased. Files in imported folders stay on disk.";
  return ask({
    title: `Delete ${counted(total, "picture")} for good?`,
    content: [preview(images, total), h("p", {}, text)],
    confirm: "Delete for good",
    dangerous: true,
    act,
  });
}
