/** Mirrored, turned, cropped and framed versions. They were made on purpose, so none is proposed for deletion. */

import { actionButton, writeButton } from "../core/actions.js";
import { call, get, idsOf, post } from "../core/api.js";
import { h, update } from "../core/dom.js";
import { offerUndo } from "../core/notices.js";
import { counted, inList } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { pagedList } from "../parts/paged_list.js";
import { isReadOnly } from "../parts/sign_in.js";
import { enlargeButton } from "../parts/viewer.js";
import { indexingProgress, turnOnOriginals } from "../search/original.js";
import { askToTrash } from "./deleting.js";

const PAGE = 30;
const OFFER = "The index of originals finds mirrored, turned, cropped and framed versions, and the original of any picture that you search with.";

function row({ original, edit, changes }) {
  const both = [original, edit];
  const ids = idsOf(both);
  async function dismiss() {
    await post("/duplicates/dismiss", { ids });
    offerUndo("Both stay, and will not be listed together again.", () => post("/duplicates/undismiss", { ids }));
  }
  const actions = h("div", { class: "row" }, actionButton("Keep both", dismiss), actionButton("Delete the edit…", () => askToTrash([edit])));
  const words = h("p", {}, h("b", {}, edit.name), " is ", h("b", {}, original.name), `, ${inList(changes)}.`);
  return h("li", { class: "card" }, both.map((image) => enlargeButton(image, () => both)), h("div", { class: "stack" }, words, !isReadOnly() && actions));
}

const turnOff = () =>
  ask({
    title: "Turn off finding originals?",
    content: h("p", {}, "The index of originals is deleted, and this list with it. No picture is touched, and it can be built again."),
    confirm: "Turn off",
    act: () => call("PUT", "/originals", { enabled: false }),
  });

/** Resolves with a section that follows the library. */
export async function editedVersions(signal) {
  const state = h("div", { class: "row", "aria-live": "polite" });
  async function onLoad({ total }) {
    const { status, enabled } = await get("/originals");
    const found = total ? `${counted(total, "pair")} of a picture and a version of it. Nothing here is proposed for deletion.` : "No mirrored, turned, cropped or framed versions were found.";
    const words = status === "building" ? indexingProgress() : h("p", { class: "quiet" }, enabled ? found : OFFER);
    update(state, words, enabled ? writeButton("Turn off", turnOff) : writeButton("Find edited versions", turnOnOriginals));
    return status === "building";
  }
  const { list, more, refresh } = pagedList({ route: "/duplicates/edited", page: PAGE, attributes: { class: "pairs" }, row, label: "More edited versions", onLoad }, signal);
  await refresh();
  return h("section", { class: "edited stack" }, h("h2", {}, "Edited versions"), state, list, h("div", { class: "row centre" }, more));
}
