/** Mirrored, turned, cropped and framed versions. They were made on purpose, so none is proposed for deletion. */

import { call, get, post } from "../core/api.js";
import { oneAtATime } from "../core/clicks.js";
import { h, show } from "../core/dom.js";
import { offerUndo, reported } from "../core/notices.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { isReadOnly } from "../parts/sign_in.js";
import { openViewer } from "../parts/viewer.js";
import { indexingText, turnOnOriginals } from "../search/original.js";
import { firstItems } from "./bulk.js";
import { askToTrash } from "./deleting.js";
import { following } from "./following.js";
import { whileWorking } from "./working.js";

const PAGE = 30;
const ASK_AGAIN_MS = 1000;

function entry({ original, edit, changes }) {
  const both = [original, edit];
  const ids = both.map((image) => image.id);
  const picture = (image, place) =>
    h("button", { class: "picture", onclick: () => openViewer((n) => both[n], 2, place) }, h("img", { src: image.thumbnail, alt: `Enlarge ${image.name}`, loading: "lazy" }));
  const dismiss = reported(async () => {
    await post("/duplicates/dismiss", { ids });
    offerUndo("Both stay, and will not be listed together again.", () => post("/duplicates/undismiss", { ids }));
  });
  const actions = h("div", { class: "row" }, h("button", { onclick: oneAtATime()(dismiss) }, "Keep both"), h("button", { onclick: reported(() => askToTrash([edit])) }, "Delete the edit…"));
  const words = h("p", {}, h("b", {}, edit.name), " is ", h("b", {}, original.name), `, ${new Intl.ListFormat("en").format(changes)}.`);
  return h("li", { class: "card" }, both.map(picture), h("div", { class: "stack" }, words, !isReadOnly() && actions));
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
  let wanted = PAGE;
  let [drawn, timer] = [];
  async function load() {
    clearTimeout(timer);
    const state = await get("/originals");
    const { items, total } = await firstItems("/duplicates/edited", {}, wanted);
    const found = total ? `${counted(total, "pair")} of a picture and a version of it. Nothing here is proposed for deletion.` : "No mirrored, turned, cropped or framed versions were found.";
    const offer = "The index of originals finds mirrored, turned, cropped and framed versions, and the original of any picture that you search with.";
    const words = { off: offer, building: indexingText(state), ready: found }[state.status];
    if (text.textContent !== words) text.textContent = words;
    on.hidden = state.enabled || isReadOnly();
    off.hidden = !state.enabled || isReadOnly();
    more.hidden = items.length >= total;
    // Drawing them anew drops the focus, so it takes a change.
    if (drawn !== JSON.stringify(items)) show(list, items.map(entry));
    drawn = JSON.stringify(items);
    if (state.status === "building" && !signal.aborted) timer = setTimeout(reported(refresh), ASK_AGAIN_MS);
  }
  const refresh = following(load, signal);
  async function showMore() {
    const first = list.children.length;
    wanted = first + PAGE;
    await whileWorking("Loading more versions…", refresh);
    list.children[first]?.querySelector("button").focus();
  }
  const text = h("p", { class: "quiet", "aria-live": "polite" });
  const on = h("button", { onclick: reported(turnOnOriginals) }, "Find edited versions");
  const off = h("button", { onclick: reported(turnOff) }, "Turn off");
  const list = h("ul", { class: "pairs" });
  const more = h("button", { onclick: oneAtATime()(reported(showMore)) }, "More edited versions");
  const section = h("section", { class: "edited stack" }, h("h2", {}, "Edited versions"), h("div", { class: "row" }, text, on, off), list, h("div", { class: "row centre" }, more));
  await refresh();
  return section;
}
