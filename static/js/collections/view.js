/** The list of collections, and one collection: its questions, members and marks, beside its estimate. */

import { actionButton, reported, writeButton } from "../core/actions.js";
import { get, idsOf, isReadOnly } from "../core/api.js";
import { keepDrawn } from "../core/changes.js";
import { emptyState, h, icon, show, titles, update } from "../core/dom.js";
import { keyHint, shortcuts } from "../core/keys.js";
import { link } from "../core/router.js";
import { follow, inTurn } from "../core/sync.js";
import { counted, percent } from "../core/words.js";
import { setActions } from "../parts/set_actions.js";
import { indexLine } from "../regions/index.js";
import { savingState } from "../search/outbox.js";
import { listCaption } from "../search/outdated.js";
import { markingButtons, markingGrid } from "../search/results.js";
import { CollectionSession } from "./session.js";
import { collectionUpkeep, collectTagOrWords } from "./upkeep.js";

const STATES = { sorting: "Sorting the library…", waiting: "Waiting until its lens has seen every picture…" };
const WAITING_FOR_REGIONS = "Waiting for the search inside pictures…";
const LISTS = {
  questions: { label: "Questions", task: "Which of these belong in it? Mark the wrong ones too.", none: "Every picture is marked." },
  members: { label: "Members", task: "Last added first. Mark any that are wrong, and it learns from those too.", none: "Mark a picture that belongs in it." },
  right: { label: "Right", task: "The pictures that you marked right.", none: "No picture is marked right." },
  wrong: { label: "Wrong", task: "The pictures that you marked wrong.", none: "No picture is marked wrong." },
};
const FOR_GUESTS = { members: "Last added first.", right: "The pictures that were marked right.", wrong: "The pictures that were marked wrong." };

const listNames = () => Object.keys(isReadOnly() ? FOR_GUESTS : LISTS);

function keysOf({ list, isInside }) {
  if (isReadOnly()) return "M members, V enlarge";
  return `Y right, N wrong, ${list === "questions" ? "Shift N the rest are wrong, R next questions" : "R questions"}, M members, U undo, V enlarge${isInside ? ", O move the box" : ""}`;
}

const sizeOf = (collection) => `${counted(collection.count, "picture")}${collection.new ? `, ${collection.new.toLocaleString("en")} new` : ""}`;

const stateOf = ({ status, error, inside }) => (inside && status === "waiting" ? WAITING_FOR_REGIONS : null) ?? error ?? STATES[status] ?? "Every mark is counted.";

function estimateOf({ estimate }) {
  const line = (name, meaning) => {
    const range = estimate[`${name}_interval`]?.map(percent);
    const spread = range && range[0] !== range[1] && h("span", { class: "quiet whole" }, `(${range.join(" to ")})`);
    return range && h("p", {}, ...meaning(h("b", {}, percent(estimate[name]))), " ", spread);
  };
  return [
    line("precision", (share) => ["About ", share, " are right"]),
    line("recall", (share) => ["It has about ", share, " of all that belong"]),
    estimate.note && h("p", { class: "quiet" }, estimate.note),
  ];
}

function card(collection) {
  const { id, name, thumbnail, status } = collection;
  const href = link("collections", { id, show: collection.estimate.precision === null ? null : "members" });
  return h(
    "li",
    { class: "card" },
    h("div", { class: "picture" }, thumbnail && h("img", { src: thumbnail, alt: "" })),
    h("div", {}, h("h2", {}, h("a", { id: `collection-${id}`, href }, name)), h("p", { class: collection.new ? "has-new" : null }, sizeOf(collection)), estimateOf(collection), status !== "ready" && h("p", { class: "quiet" }, stateOf(collection))),
  );
}

async function collectionList(root, signal) {
  const list = h("ul", { class: "collection-list" });
  const advice = isReadOnly() ? "Someone who may change this library can make one." : "Search with a picture, and choose “Make a collection”.";
  const none = emptyState("No collections yet", `A collection is a set of pictures that fills itself, such as “My dog”. ${advice}`);
  const create = writeButton([icon("plus"), "New collection"], collectTagOrWords, { class: "primary" });
  async function load() {
    const { items } = await get("/collections");
    update(list, items.map(card));
    none.hidden = items.length > 0;
  }
  await follow("activity", load, signal)();
  show(root, h("div", { class: "toolbar" }, titles("Collections"), create), list, none);
}

function thresholdControl(session) {
  const input = h("input", { type: "range", id: "threshold", min: 0.05, max: 0.95, step: 0.05, disabled: isReadOnly() });
  const words = h("label", { for: "threshold" });
  // While it is dragged or saved, the server's value is the older one.
  let moved = null;
  function draw(threshold) {
    moved = threshold;
    input.value = moved ?? session.facts.threshold;
    words.textContent = `Takes pictures that are at least ${percent(input.valueAsNumber)} likely`;
  }
  async function save() {
    const threshold = input.valueAsNumber;
    await reported(() => session.change({ threshold }))();
    if (moved === threshold) draw(null);
  }
  input.addEventListener("input", () => draw(input.valueAsNumber));
  input.addEventListener("change", inTurn(save));
  keepDrawn("marks", () => draw(moved), session.signal);
  return h("div", { class: "threshold" }, words, input, h("p", { class: "quiet", "aria-hidden": true }, h("span", {}, "Miss none"), h("span", {}, "Only sure ones")));
}

function factsPanel(session) {
  const [figures, state] = [h("div", { class: "figures", tabindex: 0, role: "group", "aria-label": "Estimate" }), h("p", { class: "quiet state" })];
  function draw() {
    show(figures, h("h2", {}, sizeOf(session.facts)), estimateOf(session.facts));
    state.textContent = { sending: "Saving…", failing: "Not saved yet." }[savingState()] ?? stateOf(session.facts);
  }
  keepDrawn("marks", draw, session.signal);
  // A set that is taken before the last marks count would not be the one that the user taught and sees.
  const members = () => session.settle().then(() => ({ filter: { collection: session.id } }));
  const actions = h("div", { class: "row", role: "group", "aria-label": "All members" }, setActions(members));
  return h("section", { class: "card facts", "aria-label": "The collection" }, figures, state, thresholdControl(session), actions, collectionUpkeep(session));
}

async function collectionView(root, id, list, signal) {
  const session = new CollectionSession(id, list, signal);
  await session.start();
  if (signal.aborted) return;
  const isAsking = list === "questions";
  const grid = markingGrid(session, () => session.hits, { class: "marking results", "aria-label": LISTS[list].label }, false);
  const { undo, restWrong } = markingButtons(session, grid);
  async function askAgain() {
    await session.nextQuestions();
    if (!signal.aborted) grid.focus(0);
  }
  const next = actionButton(["Next questions", keyHint("R")], askAgain, { class: "primary" });
  const more = actionButton("More pictures", () => session.release(1));
  const renew = actionButton("Update the list", () => session.release());
  async function acknowledge() {
    await session.change({ seen_image_id: Math.max(...idsOf(session.hits)) });
    grid.focus(0, false);
  }
  const seen = actionButton("Mark the new ones as seen", acknowledge);
  const describe = () => ({ words: isReadOnly() ? FOR_GUESTS[list] : LISTS[list].task, before: !isAsking && session.isHeld && "your latest marks" });
  const nothing = emptyState("Nothing to show", isReadOnly() ? "This list is empty." : LISTS[list].none);
  const title = h("h1");
  const tabs = new Map(listNames().map((name) => [name, h("a", { class: "button", href: link("collections", { id, show: name }), "aria-current": name === list ? "true" : null })]));

  function draw() {
    const { name, count, relevant, irrelevant } = session.facts;
    title.textContent = name;
    const sizes = { members: count, right: relevant, wrong: irrelevant };
    for (const [one, tab] of tabs) update(tab, LISTS[one].label, one in sizes && [" ", h("span", { class: "quiet" }, sizes[one].toLocaleString("en"))]);
    nothing.hidden = session.hits.length > 0 || (isAsking && session.isInside && session.index.status !== "ready");
    more.hidden = session.hits.filter((image) => !image.hasLeft).length >= session.total;
    seen.hidden = isReadOnly() || session.isHeld || !session.hits.some((image) => image.isNew);
  }
  keepDrawn(["marks", "regions"], draw, session.signal);

  const buttons = isAsking ? [restWrong, undo, next] : [more, !isReadOnly() && undo];
  const pictures = h(
    "div",
    { class: "stack" },
    h("div", { class: "row lists", role: "group", "aria-label": "Lists" }, [...tabs.values()]),
    session.isInside && indexLine(session.index, signal),
    listCaption(describe, renew, signal, seen),
    grid.parts,
    nothing,
    h("div", { class: "row centre" }, buttons),
    h("p", { class: "keys" }, `Keys: ${keysOf(session)}.`),
  );
  show(root, h("div", { class: "titles" }, title), h("div", { class: "collection" }, factsPanel(session), pictures));
  grid.focus(0, false);
  shortcuts({ ...grid.keys, m: () => tabs.get("members").click(), r: () => (isAsking ? next : tabs.get("questions"))?.click() }, signal);
}

export function collectionsView(root, parameters, signal) {
  if (!/^\d{1,15}$/.test(parameters.get("id"))) return collectionList(root, signal);
  const list = listNames().includes(parameters.get("show")) ? parameters.get("show") : listNames()[0];
  return collectionView(root, Number(parameters.get("id")), list, signal);
}
