/** The original of an outside picture, shown above the similar ones with the common part outlined. */

import { actionButton, reported } from "../core/actions.js";
import { call, get, isReadOnly, postForm } from "../core/api.js";
import { h, svg, update } from "../core/dom.js";
import { follow, libraryFacts } from "../core/sync.js";
import { inList, percent } from "../core/words.js";
import { progressOf, taskOf } from "../parts/progress.js";
import { openViewer } from "../parts/viewer.js";
import { nameOf, onePerFile } from "../sources/words.js";
import { fileOf, pictureOf } from "./query.js";

const MOST_SHOWN = 3;
// While the index is being built, a search is worth repeating only after so many more pictures.
const LOOK_AGAIN_AFTER = 100;

export const turnOnOriginals = () => call("PUT", "/originals", { enabled: true });

export const indexingProgress = () => progressOf(taskOf("originals") ?? {}, "Indexing originals");

const outlined = (src, alt, corners) =>
  h("span", { class: "outlined" }, h("img", { src, alt }), svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" }, svg("polygon", { points: corners.join(" ") })));

const area = ({ left, top, right, bottom }) => (right - left) * (bottom - top);

function relation({ mirrored, rotation, query_box, image_box }) {
  const isTurned = rotation >= 2 && rotation <= 358;
  const changes = [mirrored && "mirrored", isTurned && "turned", area(image_box) < 0.94 && "cropped", !isTurned && area(query_box) < 0.94 && "with more around it"].filter(Boolean);
  return changes.length ? `Your picture is this one, ${inList(changes)}.` : "Your picture is this one, whole.";
}

const matchCard = (example) => (match) =>
  h(
    "li",
    { class: "card" },
    outlined(pictureOf(example), "Your picture, with the common part outlined", match.query_outline),
    h("button", { onclick: reported(() => openViewer([match], 0)) }, outlined(match.thumbnail, `Enlarge ${nameOf(match)}`, match.image_outline)),
    h("div", {}, h("b", {}, nameOf(match)), h("p", {}, relation(match)), h("p", { class: "quiet" }, `${percent(match.confidence)} of the detail agrees.`)),
  );

/** Fills in later, so that the similar pictures never wait for it. It is empty unless the query is one outside picture. */
export function originalSection(examples, signal) {
  const [example] = examples;
  if (examples.length > 1 || typeof example !== "string") return null;
  const section = h("section", { class: "original", "aria-live": "polite" });
  const line = (text, ...rest) => h("p", { class: "note-line" }, h("span", {}, text), rest);
  const file = fileOf(example);
  const unlessPictureless = (error) => (!file && error.status === 422 ? null : Promise.reject(error));
  let [answer, answeredFor] = [];

  function contentOf({ enabled, status }) {
    if (!enabled) return !isReadOnly() && line("Is it a copy of a picture that you have?", actionButton("Find the original", turnOnOriginals));
    if (answer === null) return line("No picture of this query is kept, so its original cannot be looked for.");
    if (answer.items.length) return [h("h2", {}, "The original"), h("ul", { class: "pairs" }, onePerFile(answer.items).slice(0, MOST_SHOWN).map(matchCard(example)))];
    if (status !== "ready") return h("div", { class: "note-line" }, indexingProgress());
    return line(file ? "No picture of the library is its original." : "No original was found from the small copy that is kept. Search with the file again to be sure.");
  }

  async function load() {
    const index = await get("/originals");
    const state = [libraryFacts().revision, index.status, Math.floor(index.done / LOOK_AGAIN_AFTER)].join();
    if (index.enabled && state !== answeredFor) {
      answer = await postForm("/search/original", file ? { file } : { query_id: example }).catch(unlessPictureless);
      answeredFor = state;
    }
    update(section, contentOf(index));
    return index.status === "building";
  }
  reported(follow("activity", load, signal))();
  return section;
}
