/** Files with the same bytes at several paths. They are one picture, so there is nothing to settle. */

import { oneAtATime } from "../core/clicks.js";
import { h, show } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { counted, fileSize } from "../core/words.js";
import { openViewer } from "../parts/viewer.js";
import { firstItems } from "./bulk.js";
import { following } from "./following.js";
import { whileWorking } from "./working.js";

const PAGE = 30;

const entry = ({ image, paths }) =>
  h(
    "li",
    { class: "card" },
    h("button", { class: "picture", onclick: () => openViewer(() => image, 1, 0) }, h("img", { src: image.thumbnail, alt: `Enlarge ${image.name}`, loading: "lazy" })),
    h("div", {}, h("b", {}, `${counted(paths.length, "file")} of ${fileSize(image.byte_size)}`), h("ul", {}, paths.map((path) => h("li", {}, path)))),
  );

/** Resolves with a section that follows the library, and is hidden while there are none. */
export async function identicalFiles(signal) {
  let wanted = PAGE;
  let drawn;
  async function load() {
    const { items, total } = await firstItems("/duplicates/identical", {}, wanted);
    section.hidden = !total;
    more.hidden = items.length >= total;
    text.textContent = `${counted(total, "picture lies", "pictures lie")} at several paths. Each is in the library once. likewise never changes your folders, so remove spare files there yourself.`;
    // Drawing them anew drops the focus, so it takes a change.
    if (drawn !== JSON.stringify(items)) show(list, items.map(entry));
    drawn = JSON.stringify(items);
  }
  const refresh = following(load, signal);
  async function showMore() {
    const first = list.children.length;
    wanted = first + PAGE;
    await whileWorking("Loading more files…", refresh);
    list.children[first]?.querySelector("button").focus();
  }
  const text = h("p", { class: "quiet" });
  const list = h("ul", { class: "places" });
  const more = h("button", { onclick: oneAtATime()(reported(showMore)) }, "More identical files");
  const section = h("section", { class: "identical stack" }, h("h2", {}, "Identical files"), text, list, h("div", { class: "row centre" }, more));
  await refresh();
  return section;
}
