/** What a search by words shows while its lens cannot do one: the offer to add that, and how far it is. */

import { writeButton } from "../core/actions.js";
import { call, lensPath } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { emptyState, h, show, update } from "../core/dom.js";
import { here, libraryLink, link, redraw } from "../core/router.js";
import { networkBacklog, progressOf, taskOf } from "../parts/progress.js";
import { isReadOnly } from "../parts/sign_in.js";
import { currentLens, knownLenses, refreshLenses } from "./current.js";

const DESCRIPTOR = "siglip";
const readsWords = (descriptor) => [DESCRIPTOR, "siglip2"].includes(descriptor);
const COST =
  "Adding that downloads a model of about 800 MB once, and reads every picture again, which can take hours in a large library. " +
  "Your marks are kept, and searching by picture goes on meanwhile. Afterwards the lens also compares pictures by what they show.";

function changeButton(label, withWords = true) {
  async function changeLens() {
    const { name, descriptors } = currentLens();
    const others = descriptors.filter((descriptor) => !readsWords(descriptor));
    const wanted = descriptors.some(readsWords) ? descriptors : [...descriptors, DESCRIPTOR];
    await call("PUT", lensPath(name), { descriptors: withWords ? wanted : others });
    await refreshLenses();
  }
  return writeButton(label, changeLens, { class: withWords && "primary" });
}

function offerFor(lens) {
  const cannot = `The lens “${lens.name}” cannot search by words yet`;
  if (!lens.descriptors.some(readsWords)) {
    const text = isReadOnly() ? "Someone who may change this library can add that." : COST;
    return emptyState(cannot, text, changeButton("Add words to this lens"));
  }
  if (lens.status !== "ready") {
    const text = "The results appear here when it is done. You can leave this page meanwhile.";
    return emptyState(`Preparing “${lens.name}” for words`, text);
  }
  if (lens.error) {
    const giveUp = !lens.descriptors.every(readsWords) && changeButton("Do without words", false);
    return emptyState("Adding words failed", "Your pictures and marks are kept.", changeButton("Try again"), giveUp);
  }
  if (lens.pinned) {
    const versions = h("a", { class: "button", href: link("lens", { lens: lens.name }) }, "See its versions");
    return emptyState(cannot, "It is rolled back to a version from before it knew words.", versions);
  }
  return emptyState("Nothing to search yet", "Add some pictures first.", libraryLink());
}

/** Draws the view anew as soon as the lens can search by words. `asked` is the query as a phrase. */
export function offerWords(root, asked, signal) {
  const [state, progress] = [h("div", { tabindex: -1, "aria-live": "polite" }), h("div", { class: "stack" })];
  const [problem, others] = [h("p", { class: "problem", role: "alert" }), h("div", { class: "row centre" })];
  const useOther = ({ name }) => h("a", { class: "button", href: link(here().view, { ...here().all, lens: name }) }, `Search with “${name}”`);
  function draw() {
    const lens = currentLens();
    if (lens.searches_words) return redraw();
    const [isWanted, isBusy] = [lens.descriptors.some(readsWords), lens.status !== "ready"];
    const task = networkBacklog() ?? taskOf("build", (one) => one.lens === lens.name) ?? {};
    update(state, offerFor(lens));
    update(progress, isWanted && isBusy && progressOf(task, "Reading the pictures"));
    update(problem, isWanted && !isBusy && lens.error);
    update(others, knownLenses().filter((other) => other.searches_words).slice(0, 3).map(useOther));
  }
  keepDrawn(["lenses", "tick"], draw, signal);
  show(root, h("h1", {}, `Search for ${asked}`), h("div", { class: "stack offer" }, state, progress, problem, others));
}
