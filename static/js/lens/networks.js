/** The offers to add a network to a lens, for objects, for an aspect or for words, and how far that is. */

import { actionButton, writeButton } from "../core/actions.js";
import { call, isReadOnly, lensPath } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { emptyState, h, show, update } from "../core/dom.js";
import { here, libraryLink, link, redraw } from "../core/router.js";
import { libraryFacts, refreshFacts } from "../core/sync.js";
import { inList } from "../core/words.js";
import { amountOf, networkBacklog, progressOf, taskOf } from "../parts/progress.js";
import { currentLens, knownLenses, refreshLenses } from "./current.js";

const WITH_PROGRESS = ["library", "search", "compare", "teach", "lens", "map"];
const OFFER = "Find pictures by what they show, too.";
const OBJECTS_COST = "It downloads a model once, and reads every picture again in the background. Your pictures stay on the server, and your marks are kept.";
const SEE_ABOVE = "The line at the top of the page tells what went wrong.";
const AT_REST = {
  offered: `${OFFER} ${OBJECTS_COST}`,
  declined: `${OFFER} ${OBJECTS_COST}`,
  on: "The default lens recognises objects.",
  other_network: "The default lens recognises objects with a larger model.",
  unavailable: "Recognising objects needs ONNX Runtime, which the server lacks.",
};
const BUTTONS = {
  accept: ["Recognise objects (88 MB)", { objects: true }, "primary"],
  decline: ["No thanks", { objects: false }],
  pause: ["Pause", { paused: true }],
  resume: ["Resume", { paused: false }, "primary"],
  retry: ["Try again", { paused: false }, "primary"],
  undo: ["Do without objects", { objects: false }],
};
// What a lens needs for each aspect, and whether that takes the network.
const SEEN_BY = { colour: ["palette"], pattern: ["dinov2-pattern", true], shape: ["outline"], subject: ["dinov2-subject", true] };
const WORDS_DESCRIPTOR = "siglip";
const readsWords = (descriptor) => [WORDS_DESCRIPTOR, "siglip2"].includes(descriptor);
const WORDS_COST =
  "Adding that downloads a model of about 800 MB once, and reads every picture again, which can take hours in a large library. " +
  "Your marks are kept, and searching by picture goes on meanwhile. Afterwards the lens also compares pictures by what they show.";

function atWork(task) {
  const count = amountOf(task);
  const isForWords = knownLenses().some((lens) => lens.descriptors.some(readsWords) && !lens.searches_words);
  const [doing, done] = isForWords ? ["Preparing for words", "the model for words has read"] : ["Recognising objects", "objects are recognised in"];
  const sentence = { waiting: `So far, ${done} ${count}. The rest follow once the folder is read.`, paused: `Paused: ${done} ${count}.` }[task.stage];
  const next = { paused: "resume", failed: "retry" }[task.stage] ?? "pause";
  return [progressOf(task, doing, sentence), libraryFacts().objects === "on" && !isForWords ? [next, "undo"] : [next]];
}

function buttonFor(name) {
  const [label, fields, kind] = BUTTONS[name];
  return actionButton(label, () => call("PATCH", "/library", fields).then(refreshFacts), { class: kind });
}

/** Shows some content and the buttons with these names. A focus on those that go passes to the new ones. */
function drawInto(root, content, names = []) {
  const hadFocus = root.contains(document.activeElement);
  update(root, content, !isReadOnly() && names.length > 0 && h("div", { class: "row" }, names.map(buttonFor))).hidden = !content;
  if (hadFocus && !root.contains(document.activeElement)) (root.querySelector("button") ?? document.getElementById("view")).focus({ preventScroll: true });
}

/** The line under the header: the offer above the library, and the progress wherever results depend on it. Nothing else shows that progress or its error. */
export function drawObjectsBanner() {
  const [root, { view }, { objects, images, demo }] = [document.getElementById("objects"), here(), libraryFacts()];
  const isOffered = objects === "offered" && images > 0 && !demo && !isReadOnly();
  if (networkBacklog() && WITH_PROGRESS.includes(view)) drawInto(root, ...atWork(networkBacklog()));
  else if (isOffered && view === "library") drawInto(root, h("p", {}, OFFER), ["accept", "decline"]);
  else drawInto(root);
}

/** The offer in the Learning view, where it can always be turned on and off. */
export function objectsControls(signal) {
  const root = h("div", { class: "stack objects" });
  const atRest = ({ objects }) => [h("p", {}, AT_REST[objects]), { offered: ["accept"], declined: ["accept"], on: ["undo"] }[objects]];
  keepDrawn("tick", () => drawInto(root, ...(networkBacklog() ? [h("p", {}, "The line at the top of the page tells how far this is.")] : atRest(libraryFacts()))), signal);
  return root;
}

/** Why a lens lacks these aspects, and the button or link that mends it. */
function wayToAspects(lens, names) {
  const lacking = names.filter((name) => !(name in lens.aspects));
  const wanted = lacking.map((name) => SEEN_BY[name][0]);
  const needsNetwork = lacking.some((name) => SEEN_BY[name][1]);
  const { objects } = libraryFacts();
  const put = (body) => () => call("PUT", lensPath(lens.name), body).then(refreshLenses);
  if (!lacking.length) {
    if (lens.status === "ready" && lens.error) return [SEE_ABOVE, !networkBacklog() && writeButton("Try again", put({}))];
    return [lens.paused ? "It can once recognising objects is resumed." : "It is reading the pictures, and the results will then change by themselves."];
  }
  if (needsNetwork && objects === "unavailable") return [AT_REST.unavailable];
  if (isReadOnly()) return ["Someone who may change this library can add that."];
  if (needsNetwork && lens.name === "default" && ["offered", "declined"].includes(objects)) return [`It can once it recognises objects. ${OBJECTS_COST}`, buttonFor("accept")];
  const cost = needsNetwork && objects !== "on" ? "downloads a model of 88 MB once, and reads" : "may read";
  return [`Adding that ${cost} every picture again in the background. Your marks are kept.`, writeButton("Add it to this lens", put({ descriptors: [...lens.descriptors, ...wanted] }), { class: "primary" })];
}

/** A line on how the current lens gets the aspects that it lacks or still prepares. `meanwhile` says what the results go by until then. */
export function offerAspects(names, meanwhile, signal) {
  const line = h("div", { class: "note-line", role: "status", tabindex: -1 });
  function draw() {
    const lens = currentLens();
    const [how, action] = wayToAspects(lens, names);
    const other = knownLenses().find((one) => one !== lens && one.status === "ready" && names.every((name) => name in one.aspects));
    const useOther = other && h("a", { class: "button", href: link("search", { ...here().all, lens: other.name, list: null, refined: null }) }, `Search with “${other.name}”`);
    update(line, h("p", {}, h("b", {}, `This lens cannot search by ${inList(names)} yet.`), ` ${how} ${meanwhile}`), action, useOther);
  }
  keepDrawn(["lenses", "tick"], draw, signal);
  return line;
}

function changeButton(label, withWords = true) {
  async function changeLens() {
    const { name, descriptors } = currentLens();
    const others = descriptors.filter((descriptor) => !readsWords(descriptor));
    const wanted = descriptors.some(readsWords) ? descriptors : [...descriptors, WORDS_DESCRIPTOR];
    await call("PUT", lensPath(name), { descriptors: withWords ? wanted : others });
    await refreshLenses();
  }
  return writeButton(label, changeLens, { class: withWords && "primary" });
}

function offerFor(lens) {
  const cannot = `The lens “${lens.name}” cannot search by words yet`;
  if (!lens.descriptors.some(readsWords)) {
    const text = isReadOnly() ? "Someone who may change this library can add that." : WORDS_COST;
    return emptyState(cannot, text, changeButton("Add words to this lens"));
  }
  if (lens.status !== "ready") {
    const text = "The results appear here when it is done. You can leave this page meanwhile.";
    return emptyState(`Preparing “${lens.name}” for words`, text);
  }
  if (lens.error) {
    const giveUp = !lens.descriptors.every(readsWords) && changeButton("Do without words", false);
    return emptyState("Adding words failed", `${SEE_ABOVE} Your pictures and marks are kept.`, !networkBacklog() && changeButton("Try again"), giveUp);
  }
  if (lens.pinned) {
    const versions = h("a", { class: "button", href: link("lens", { lens: lens.name }) }, "See its versions");
    return emptyState(cannot, "It is rolled back to a version from before it knew words.", versions);
  }
  return emptyState("Nothing to search yet", "Add some pictures first.", libraryLink());
}

/** Draws the view anew as soon as the lens can search by words. `asked` is the query as a phrase. */
export function offerWords(root, asked, signal) {
  const [state, progress, others] = [h("div", { tabindex: -1, "aria-live": "polite" }), h("div", { class: "stack" }), h("div", { class: "row centre" })];
  const useOther = ({ name }) => h("a", { class: "button", href: link(here().view, { ...here().all, lens: name }) }, `Search with “${name}”`);
  function draw() {
    const lens = currentLens();
    if (lens.searches_words) return redraw();
    const isPreparing = lens.descriptors.some(readsWords) && lens.status !== "ready" && !networkBacklog();
    update(state, offerFor(lens));
    update(progress, isPreparing && progressOf(taskOf("build", (one) => one.lens === lens.name) ?? {}, "Reading the pictures"));
    update(others, knownLenses().filter((other) => other.searches_words).slice(0, 3).map(useOther));
  }
  keepDrawn(["lenses", "tick"], draw, signal);
  show(root, h("h1", {}, `Search for ${asked}`), h("div", { class: "stack offer" }, state, progress, others));
}
