/** Takes files that are chosen, dropped or pasted, sends them in batches, and shows what became of each. */

import { during, notify, reported } from "../core/actions.js";
import { isReadOnly, post } from "../core/api.js";
import { chooseFiles, h, icon, iconButton, show } from "../core/dom.js";
import { counted } from "../core/words.js";
import { progressBar } from "../parts/progress.js";
import { searchByFile } from "../search/query.js";

const BATCH_FILES = 24;
const BATCH_BYTES = 32e6;
const MOST_LISTED = 200;
// What systems and photo tools leave in folders.
const CLUTTER = /(^|\/)(\.[^/]*|@eaDir|Thumbs\.db|desktop\.ini)(\/|$)|\.(xmp|aae)$/i;

let run = null;

const withPaths = (files) => files.map((file) => ({ file, path: file.webkitRelativePath || file.name }));
export const pickFiles = async () => addFiles(withPaths(await chooseFiles({ multiple: true })));
export const pickFolder = async () => addFiles(withPaths(await chooseFiles({ webkitdirectory: true })));

addEventListener("beforeunload", (event) => run && event.preventDefault());

/** Takes `{file, path}` entries. More can be added while earlier ones are still being sent. */
async function addFiles(entries) {
  const wanted = entries.filter(({ path }) => !CLUTTER.test(path));
  if (!entries.length) return;
  if (!wanted.length) return notify("Nothing was added: hidden files and sidecars are left out.");
  if (run) return void (run.waiting = run.waiting.concat(wanted));
  await sendAll({ waiting: wanted, created: [], duplicate: [], rejected: [], unsent: [], panel: newPanel() });
}

async function sendAll(state) {
  run = state;
  while (state.waiting.length) {
    draw(state);
    await send(nextBatch(state.waiting), state);
  }
  run = null;
  draw(state);
}

function nextBatch(waiting) {
  let [count, bytes] = [0, 0];
  while (count < Math.min(waiting.length, BATCH_FILES)) {
    bytes += waiting[count].file?.size ?? 0;
    if (count && bytes > BATCH_BYTES) break;
    count += 1;
  }
  return waiting.splice(0, count);
}

async function send(batch, state) {
  const readable = batch.filter(({ file }) => file);
  state.rejected.push(...batch.filter(({ file }) => !file).map(({ path }) => ({ path, error: "It cannot be read." })));
  if (!readable.length) return;
  const form = new FormData();
  for (const { file, path } of readable) form.append("files", file, path);
  const answer = await post("/images", form).catch((error) => {
    if (error.answer?.items?.length) return error.answer;
    state.unsent.push(...readable.map((entry) => ({ ...entry, error: error.message })));
    return { items: [] };
  });
  for (const [n, { status, error }] of answer.items.entries()) state[status].push({ path: readable[n].path, error });
}

function newPanel() {
  document.getElementById("uploads")?.remove();
  const panel = h("section", { id: "uploads", class: "notice", "aria-label": "Adding pictures" }, h("p", { role: "status", tabindex: -1 }), h("div"));
  document.getElementById("corner").prepend(panel);
  return panel;
}

function fileList(title, entries, open) {
  const items = entries.slice(0, MOST_LISTED).map(({ path, error }) => h("li", {}, h("b", {}, path), error && ` ${error}`));
  if (entries.length > MOST_LISTED) items.push(h("li", {}, `and ${counted(entries.length - MOST_LISTED, "more", "more")}`));
  return entries.length > 0 && h("details", { open }, h("summary", {}, counted(entries.length, title, title)), h("ul", { tabindex: 0 }, items));
}

function draw(state) {
  const { waiting, created, duplicate, rejected, unsent, panel } = state;
  const done = created.length + duplicate.length + rejected.length + unsent.length;
  const total = done + waiting.length;
  const [status, body] = panel.children;
  if (waiting.length) {
    status.textContent = `Adding pictures: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`;
    return show(body, progressBar({ done, total }, "Files sent"));
  }
  // They go into the same report, which so keeps what became of the others.
  function sendAgain() {
    state.waiting = unsent.splice(0);
    // The button is about to go.
    status.focus();
    sendAll(state);
  }
  status.textContent = `Added ${counted(created.length, "picture")}.`;
  show(
    body,
    fileList("already in the library", duplicate, false),
    fileList("refused", rejected, true),
    fileList("not sent", unsent, true),
    unsent.length > 0 && h("button", { onclick: sendAgain }, "Send them again"),
    iconButton("close", "Close this report", () => panel.remove(), { class: "round close" }),
  );
}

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

async function* filesAmong(dropped) {
  for (const [entry, file] of dropped) yield* entry ? filesOf(entry) : withPaths([file]);
}

async function addDropped({ items }) {
  // The browser empties the list at the first await.
  const dropped = [...items].filter((item) => item.kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = await during("Looking through what was dropped…", Array.fromAsync(filesAmong(dropped)));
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
