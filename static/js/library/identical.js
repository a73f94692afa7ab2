/** Files with the same bytes at several paths. They are one picture, so there is nothing to settle. */

import { get } from "../core/api.js";
import { oneAtATime } from "../core/clicks.js";
import { h } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { counted, fileSize } from "../core/words.js";
import { openViewer } from "../parts/viewer.js";

const PAGE = 30;

const entry = ({ image, paths }) =>
  h(
    "li",
    { class: "card" },
    h("button", { class: "picture", onclick: () => openViewer(() => image, 1, 0) }, h("img", { src: image.thumbnail, alt: `Enlarge ${image.name}`, loading: "lazy" })),
    h("div", {}, h("b", {}, `${counted(paths.length, "file")} of ${fileSize(image.byte_size)}`), h("ul", {}, paths.map((path) => h("li", {}, path)))),
  );

/** Resolves with a section, which is hidden if there are none. */
export async function identicalFiles() {
  let cursor = null;
  async function load() {
    const page = await get("/duplicates/identical", { limit: PAGE, cursor });
    cursor = page.next_cursor;
    list.append(...page.items.map(entry));
    more.hidden = !cursor;
    return page.total;
  }
  const list = h("ul", { class: "places" });
  const more = h("button", { onclick: oneAtATime()(reported(load)) }, "More identical files");
  const total = await load();
  const text = `${counted(total, "picture lies", "pictures lie")} at several paths. Each is in the library once. likewise never changes your folders, so remove spare files there yourself.`;
  return h("section", { class: "identical stack", hidden: !total }, h("h2", {}, "Identical files"), h("p", { class: "quiet" }, text), list, h("div", { class: "row centre" }, more));
}
