/** Takes files that are chosen, dropped or pasted, sends them in batches, and shows what became of each. */

import { during, notify, report, reported } from "../core/actions.js";
import { byId, call, idsOf, imagesWith, isReadOnly, post } from "../core/api.js";
import { chooseFiles, h, icon, iconButton, show, smallScreen, update, withCode } from "../core/dom.js";
import { link } from "../core/router.js";
import { counted, fileSize, percent } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { progressBar } from "../parts/progress.js";
import { enlargeButton } from "../parts/viewer.js";
import { searchByFile } from "../search/query.js";
import { kindOfFile } from "../sources/formats.js";
import { filesInWords } from "../sources/words.js";

const BATCH_FILES = 24;
const BATCH_BYTES = 32e6;
// The server's limit on a request, less room for the form.
const LARGEST_FILE = 1_999_000_000;
// Proxies and browsers give up on an answer after a minute or more. A failure that comes sooner has another cause.
const PATIENCE_MS = 20_000;
const MOST_TRIES = 20;
const MOST_LISTED = 200;
// What systems and photo tools leave in folders.
const CLUTTER = /(^|\/)(\.[^/]*|@eaDir|Thumbs\.db|desktop\.ini)(\/|$)/i;
const SIDECAR = /\.(xmp|json|aae)$/i;

let run = null;

const withPaths = (files) => files.map((file) => ({ file, path: file.webkitRelativePath || file.name }));
export const pickFiles = async () => addFiles(withPaths(await chooseFiles({ multiple: true })));
export const pickFolder = async () => addFiles(withPaths(await chooseFiles({ webkitdirectory: true })));

addEventListener("beforeunload", (event) => run && event.preventDefault());

/** Takes `{file, path}` entries. More can be added while earlier ones are still being sent. */
async function addFiles(entries) {
  const wanted = entries.filter(({ path }) => !CLUTTER.test(path));
  if (!entries.length) return;
  if (!wanted.length) return notify("Nothing was added: hidden files are left out.");
  await sendAll(wanted, run ?? { total: 0, waiting: [], slow: [], reading: null, created: [], duplicate: [], sidecar: [], unused: [], rejected: [], unsent: [], panel: newPanel() });
}

/** Answers a video or a PDF that was given as a query. */
export async function offerToAdd(file) {
  const [noun, parts] = kindOfFile(file) === "video" ? ["video", "any of its shots, or by a paused frame"] : ["document", "any of its pages, or by a picture on one"];
  const lead = `A search starts from one picture, and “${file.name}” is a ${noun}.`;
  if (isReadOnly()) throw new Error(`${lead} Search with a screenshot of it.`);
  const content = h("p", {}, `${lead} Once it is in the library, you can search by ${parts}. Or search with a screenshot of it.`);
  if (await ask({ title: `Add the ${noun} to the library?`, content, confirm: "Add it", act: () => true })) reported(addFiles)(withPaths([file]));
}

const isSlow = ({ file }) => kindOfFile(file) !== "picture";

const isBusy = ({ waiting, slow }) => waiting.length > 0 || slow.length > 0;

/** Sends the pictures in batches, and then the videos and documents. Pictures that come meanwhile pass those. */
async function sendAll(entries, state) {
  const isSending = state.waiting.length > 0;
  state.total += entries.length;
  state.waiting.push(entries);
  run = state;
  draw(state);
  if (isSending) return;
  while (state.waiting.length) {
    for await (const batch of batchesOf(withoutSlow(groupsOf(sendable(state.waiting[0], state), state), state))) {
      await send(batch, state);
      draw(state);
    }
    if (state.waiting.length === 1) await findMatches(state);
    state.waiting.shift();
  }
  if (!state.reading) await sendSlow(state);
}

/** Yields the groups of pictures, and keeps the others for later. */
async function* withoutSlow(groups, state) {
  for await (const group of groups) {
    if (group.some(isSlow)) state.slow.push(group);
    else yield group;
  }
}

/** Gives each video or document a request of its own, since the answer comes only when it is read. */
async function sendSlow(state) {
  while (state.slow.length) {
    state.reading = { ...state.slow[0].find(isSlow), sent: 0 };
    draw(state);
    await send(state.slow[0], state);
    if (state.slow.length === 1) await findMatches(state);
    state.slow.shift();
  }
  state.reading = null;
  if (!isBusy(state)) run = null;
  draw(state);
}

const refuse = (state, { path }, error) => state[SIDECAR.test(path) ? "unused" : "rejected"].push({ path, error });

function obstacle({ file, path }) {
  if (!file) return "It cannot be read.";
  if (file.size > LARGEST_FILE) return "An upload holds at most 2 GB. Import its folder instead, with `likewise import FOLDER`.";
  return /\.aae$/i.test(path) && "Only sidecars in XMP and from Google Takeout are read.";
}

function sendable(entries, state) {
  for (const entry of entries.filter(obstacle)) refuse(state, entry, obstacle(entry));
  return entries.filter((entry) => !obstacle(entry));
}

/** Keeps the entries for another try. The page tells in one place of a server that does not answer. */
function putAside(entries, error, state) {
  const isUnanswered = error.isOutage && !error.answer;
  if (isUnanswered) report(error);
  for (const entry of entries) state.unsent.push({ ...entry, error: isUnanswered ? null : error.message });
}

/** Yields the entries in groups that must share a request: pictures with their sidecars. */
async function* groupsOf(entries, state) {
  for (const [folder, files] of Map.groupBy(entries, ({ path }) => path.slice(0, path.lastIndexOf("/") + 1))) {
    if (!files.some(({ path }) => SIDECAR.test(path))) {
      yield* files.map((entry) => [entry]);
      continue;
    }
    const filenames = files.map(({ path }) => path.slice(folder.length).toWellFormed());
    const answer = await post("/images/upload-groups", { filenames }).catch((error) => putAside(files, error, state));
    for (const group of answer?.groups ?? []) yield group.map((n) => files[n]);
  }
}

async function* batchesOf(groups) {
  const bytesOf = (entries) => entries.reduce((sum, { file }) => sum + file.size, 0);
  let batch = [];
  for await (const group of groups) {
    if (batch.length && (batch.length + group.length > BATCH_FILES || bytesOf(batch) + bytesOf(group) > BATCH_BYTES)) {
      yield batch;
      batch = [];
    }
    batch = batch.concat(group);
  }
  if (batch.length) yield batch;
}

/** Posts the form again if the wait for a long reading was cut off. The server goes on from where it was. */
async function postPatiently(form, tries, onSent) {
  const began = Date.now();
  return call("POST", "/images", form, { onSent }).catch(async (error) => {
    const isTimeout = !error.answer && error.isOutage && (error.status === 504 || Date.now() - began > PATIENCE_MS);
    if (!isTimeout || tries === 1) throw error;
    const { items } = await postPatiently(form, tries - 1, onSent);
    // The earlier request may have been finished meanwhile.
    return { items: items.map((item) => (item.status === "duplicate" ? { ...item, status: "created" } : item)) };
  });
}

async function send(batch, state) {
  const form = new FormData();
  for (const { file, path } of batch) {
    form.append("files", file, path);
    form.append("modified", file.lastModified / 1000);
  }
  function onSent(share) {
    state.reading.sent = share;
    draw(state);
  }
  const answer = await (batch.some(isSlow) ? postPatiently(form, MOST_TRIES, onSent) : post("/images", form)).catch((error) => (error.answer?.items?.length ? error.answer : putAside(batch, error, state)));
  for (const [n, { status, id, error }] of (answer?.items ?? []).entries()) {
    if (status === "rejected") refuse(state, batch[n], error);
    else state[status].push({ path: batch[n].path, id, kind: kindOfFile(batch[n].file) });
  }
}

/** Gives each repeat that is listed the image that it matches, and each new TIFF its kind. If that fails, the report does without. */
async function findMatches({ duplicate, created }) {
  const wanted = [...duplicate.slice(0, MOST_LISTED), ...created.filter(({ path }) => /\.tiff?$/i.test(path))].filter(({ image }) => !image);
  const images = byId(await imagesWith(idsOf(wanted)).catch(() => []));
  for (const entry of wanted) Object.assign(entry, images.has(entry.id) && { image: images.get(entry.id), kind: images.get(entry.id).kind });
}

function newPanel() {
  document.getElementById("uploads")?.remove();
  const panel = h("section", { id: "uploads", class: "notice", "aria-label": "Adding pictures" }, h("p", { role: "status", tabindex: -1 }), h("div"));
  placePanel(panel);
  panel.scrollIntoView({ block: "nearest" });
  return panel;
}

/** A small screen has no corner to spare, so there the panel lies above the view. */
function placePanel(panel) {
  if (smallScreen.matches) document.getElementById("view").before(panel);
  else document.getElementById("corner").prepend(panel);
}

smallScreen.addEventListener("change", () => document.querySelectorAll("#uploads").forEach(placePanel));

/** Files with the same error share a row, which names it once. */
const byCause = (entries) =>
  [...Map.groupBy(entries, ({ error }) => error)].map(([error, alike]) => h("li", {}, h("b", {}, alike.map(({ path }) => path).join(", ")), error && withCode(` ${error}`)));

function repeatRow({ path, id, image }) {
  const match = image ? [image.folder, image.name].filter(Boolean).join("/") : `image ${id}`;
  return h("li", { class: "repeat" }, image && enlargeButton(image), h("span", {}, h("b", {}, path), ` is the same file as ${match}.`));
}

const sourceLink = ({ path, id }) => h("li", {}, h("a", { href: link("library", { source: id }) }, path));

/** The lines for the video or document that is being sent, or then read. */
function readingNote({ file, path, sent }) {
  const line = (before, after) => h("p", { class: "quiet" }, before, h("b", {}, path), after);
  if (sent < 1) return [line("Sending ", `: ${percent(sent)} of ${fileSize(file.size)}.`), progressBar({ done: sent, total: 1 }, "Sending the file")];
  return [line("Reading ", ". A long one takes some minutes, so keep this page open."), progressBar(null, "Reading the file")];
}

/** `titles` are those for one file and for several. */
function fileList(entries, titles, open, rows = byCause) {
  const more = entries.length > MOST_LISTED && h("li", {}, `and ${counted(entries.length - MOST_LISTED, "more", "more")}`);
  const list = h("ul", { tabindex: 0 }, rows(entries.slice(0, MOST_LISTED)), more);
  return entries.length > 0 && h("details", { open }, h("summary", {}, counted(entries.length, titles[0], titles.at(-1))), list);
}

function draw(state) {
  const { total, reading, created, duplicate, sidecar, unused, rejected, unsent, panel } = state;
  const [status, body] = panel.children;
  if (isBusy(state)) {
    const done = [created, duplicate, sidecar, unused, rejected, unsent].reduce((sum, { length }) => sum + length, 0);
    update(status, `Adding files: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}`);
    return show(body, total > 1 || !reading ? progressBar({ done, total }, "Files sent") : null, reading && readingNote(reading));
  }
  // They go into the same report, which so keeps what became of the others.
  function sendAgain() {
    // The button is about to go.
    status.focus();
    state.total -= unsent.length;
    sendAll(unsent.splice(0), state);
  }
  status.textContent = `Added ${filesInWords(created)}.`;
  show(
    body,
    fileList(created.filter(({ kind }) => kind !== "picture"), ["file to open", "files to open"], created.length === 1, (listed) => listed.map(sourceLink)),
    fileList(duplicate, ["already in the library"], true, (listed) => listed.map(repeatRow)),
    fileList(sidecar, ["sidecar used", "sidecars used"], false),
    fileList(unused, ["sidecar not used", "sidecars not used"], true),
    fileList(rejected, ["refused"], true),
    fileList(unsent, ["not sent"], true),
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
