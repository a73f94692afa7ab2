/** Pictures that are dropped on the page or pasted into it. */

import { during, reported } from "../core/actions.js";
import { h } from "../core/dom.js";
import { notify } from "../core/notices.js";
import { addFiles } from "../library/uploads.js";
import { searchByFile } from "../search/query.js";
import { icon } from "./icons.js";
import { isReadOnly } from "./sign_in.js";

async function* filesOf(entry) {
  const path = entry.fullPath.replace(/^\//, "");
  if (entry.isFile) {
    yield await new Promise((resolve) => entry.file((file) => resolve({ file, path }), () => resolve({ path })));
    return;
  }
  const reader = entry.createReader();
  const nextBatch = () => new Promise((resolve) => reader.readEntries(resolve, () => resolve(null)));
  // A folder's entries come in batches, until an empty one.
  let batch;
  while ((batch = await nextBatch())?.length) {
    for (const child of batch) yield* filesOf(child);
  }
  // An entry without a file is reported as unreadable, and the other folders are still added.
  if (!batch) yield { path };
}

async function filesAmong(dropped) {
  const found = [];
  for (const [entry, file] of dropped) {
    if (entry) for await (const each of filesOf(entry)) found.push(each);
    else found.push({ file, path: file.name });
  }
  return found;
}

async function addDropped({ items }) {
  // The browser empties the list at the first await.
  const dropped = [...items].filter((item) => item.kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = await during("Looking through what was dropped…", filesAmong(dropped));
  if (found.length) await addFiles(found);
  else notify("Nothing was added: what was dropped holds no files.");
}

export function acceptDropsAndPastes() {
  const zone = (name, text) => h("div", { class: `zone ${name}` }, icon(name), text);
  const searchZone = zone("search", "Search with this picture");
  const overlay = h("div", { id: "drop", hidden: true }, !isReadOnly() && zone("plus", "Add to the library"), searchZone);
  document.body.append(overlay);
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragstart", (event) => event.target.closest?.("a, img") && event.preventDefault());
  addEventListener("dragenter", (event) => (overlay.hidden = !hasFiles(event)));
  overlay.addEventListener("dragleave", (event) => (overlay.hidden = !event.relatedTarget));
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    for (const each of overlay.children) each.classList.toggle("under", each.contains(event.target));
  });
  addEventListener("drop", (event) => {
    overlay.hidden = true;
    if (!hasFiles(event)) return;
    event.preventDefault();
    if (isReadOnly() || searchZone.contains(event.target)) reported(searchByFile)(event.dataTransfer.files[0]);
    else reported(addDropped)(event.dataTransfer);
  });
  addEventListener("paste", (event) => {
    const [file] = event.clipboardData.files;
    if (file) reported(searchByFile)(file);
  });
}
