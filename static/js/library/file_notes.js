/** What the library says about the files of imported folders: those being read, missing, refused, passed over or repeated. */

import { during, notify, reported, writeButton } from "../core/actions.js";
import { firstItems, isReadOnly, MOST_IDS, post } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { h, update, withCode } from "../core/dom.js";
import { change } from "../core/router.js";
import { libraryFacts } from "../core/sync.js";
import { counted } from "../core/words.js";
import { ask } from "../parts/dialogs.js";
import { pagedList } from "../parts/paged_list.js";
import { progressOf, taskOf } from "../parts/progress.js";
import { countOf } from "../sources/counts.js";
import { askToTrash } from "./trash.js";

const PAGE = 100;
// Each file is read again, so that one request for thousands would outlast a proxy's patience.
const BATCH = 100;

/** Resolves with how many of the files that match the filter are missing. */
export async function countMissing(filter) {
  if (filter.missing === false || !(filter.missing || libraryFacts().missing)) return 0;
  return countOf({ ...filter, missing: true, fold_sources: true });
}

/** The line about the `count` missing pictures that match the filter. */
export function missingNote(filter, count, onRemoved) {
  async function remove() {
    const { items } = await during("Finding the missing pictures…", firstItems("/images", { ...filter, missing: true, fold_sources: true }, MOST_IDS));
    if (!items.length) notify("No picture is missing any more.");
    else if (await askToTrash(items)) onRemoved();
  }
  const words = `${counted(count, "file is", "files are")} missing: removed, damaged, or in a folder that is offline.`;
  const showThem = !filter.missing && h("button", { onclick: () => change({ missing: true }) }, "Show missing");
  return count > 0 && [h("span", {}, words), h("span", { class: "row" }, showThem, writeButton("Remove missing", remove))];
}

/** A folding list of the files at `route`. It is hidden while the library's `fact` is zero. */
function fileList({ route, fact, name, title, lead, row }, signal) {
  const options = { route, page: PAGE, topics: "images", attributes: { tabindex: 0, "aria-label": name }, row, label: "More files" };
  const { list, more, refresh } = pagedList({ ...options, isWanted: () => element.open }, signal);
  const summary = h("summary");
  const ontoggle = reported(() => during(`Listing the ${name.toLowerCase()}…`, refresh()));
  const element = h("details", { class: `file-list ${fact}`, ontoggle }, summary, lead, list, more);
  function draw() {
    element.hidden = !libraryFacts()[fact];
    update(summary, title(libraryFacts()[fact]));
  }
  keepDrawn("tick", draw, signal);
  return element;
}

async function admit(paths) {
  let [added, failed] = [0, 0];
  for (let start = 0; start < paths.length; start += BATCH) {
    const answer = await post("/library/deleted/admit", { paths: paths.slice(start, start + BATCH) });
    added += answer.added;
    failed += answer.failed.length;
  }
  notify(`Added ${counted(added, "picture")} again.${failed ? ` ${counted(failed, "file is", "files are")} gone or cannot be read.` : ""}`);
}

const deletedPaths = async () => (await firstItems("/library/deleted", {}, Infinity)).items.map(({ path }) => path);

async function admitAll() {
  const asked = new Set(await during("Listing the files…", deletedPaths()));
  await ask({
    title: `Admit ${counted(asked.size, "file")} again?`,
    content: h("p", {}, "Pictures that are still in the trash come back with their tags and marks. The others, and copies that you merged, are added as new pictures."),
    confirm: "Admit",
    working: "Reading the files…",
    // An earlier try, or another tab, may have admitted some.
    act: async () => admit((await deletedPaths()).filter((path) => asked.has(path))),
  });
}

function waitingNote(count) {
  const advice = withCode('To add that, run `pip install ".[video]"` or `python3 run.py install video` in the likewise checkout, and then import or start the server again.');
  return count > 0 && h("span", {}, `${counted(count, "video waits", "videos wait")} for video support. `, !isReadOnly() && advice);
}

/** The notes that no filter bears on: `reading` goes above that on missing pictures, and the `rest` below. */
export function fileNotes(signal) {
  const refused = {
    route: "/library/refused",
    fact: "refused",
    name: "Refused files",
    title: (count) => `${counted(count, "file was", "files were")} refused`,
    row: ({ path, error }) => h("li", {}, h("b", {}, path), " ", error),
  };
  const passedOver = {
    route: "/library/deleted",
    fact: "deleted_files",
    name: "Deleted files",
    title: (count) => `${counted(count, "deleted file is", "deleted files are")} passed over`,
    lead: h("p", {}, h("span", {}, "You deleted their pictures. The files are still on disk, and imports leave them out."), writeButton("Admit all", admitAll)),
    row: ({ path }) => h("li", {}, h("b", {}, path), writeButton("Admit", () => during("Reading the file…", admit([path])), { "aria-label": `Admit ${path}` })),
  };
  const [folder, sources, waiting] = Array.from({ length: 3 }, () => h("div", { class: "note-line" }));
  const repeating = h("p", { class: "repeats quiet" });
  function draw() {
    const { repeats, waiting_videos } = libraryFacts();
    update(folder, progressOf(taskOf("watch"), "Reading the folder"));
    update(sources, progressOf(taskOf("sources"), "Reading videos and documents"));
    update(waiting, waitingNote(waiting_videos));
    update(repeating, `${counted(repeats, "file repeats", "files repeat")} another. `, h("a", { href: "#/duplicates" }, "Show identical files")).hidden = !repeats;
  }
  keepDrawn("tick", draw, signal);
  return { reading: [folder, sources, waiting], rest: [fileList(refused, signal), fileList(passedOver, signal), repeating] };
}
