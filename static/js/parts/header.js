/** What is above every view: the bar with its places and controls, the lens's summary, and the demo's tour. */

import { reported } from "../core/actions.js";
import { get, isReadOnly } from "../core/api.js";
import { keepDrawn, onChange } from "../core/changes.js";
import { h, icon, labelled, offer, show, update } from "../core/dom.js";
import { change, here, link } from "../core/router.js";
import { currentLens, knownLenses } from "../lens/current.js";
import { createLens } from "../lens/upkeep.js";
import { pickFiles, pickFolder } from "../library/uploads.js";
import { searchBox } from "../search/forms.js";
import { flush } from "../search/outbox.js";
import { examplesIn, searchByFile, searchLink } from "../search/query.js";
import { stateOf } from "./progress.js";
import { signOutButton } from "./sign_in.js";

const PLACES = { library: "Library", collections: "Collections", teach: "Teach", lens: "Learning", map: "Map", duplicates: "Duplicates", trash: "Trash" };
const WITH_SUMMARY = ["library", "search", "compare", "teach"];
const TOUR = [
  { file: "cat-gold-3.jpg", subject: "cat", remark: "You want cats, but most of these only share the colour." },
  { file: "coffee-green-1.jpg", subject: "cup", remark: "The same mistake." },
  { file: "photographer-blue-3.jpg", subject: "photographer", remark: "Two to go." },
  { file: "pagoda-red-2.jpg", subject: "pagoda", remark: "The last one." },
];
const UNMARKED = "astronaut-teal-5.jpg";

function lensControls() {
  const switchTo = (lens) => change({ lens, refined: null });
  const chooser = h("select", { id: "lens-choice", onchange: () => switchTo(chooser.value) });
  keepDrawn(["lenses", "navigated"], () => offer(chooser, knownLenses().map(({ name }) => [name, name]), currentLens().name));
  const label = h("label", { class: "quiet", for: "lens-choice", title: "A lens is one meaning of “similar”" }, "Lens");
  return h("div", { class: "lens-controls" }, label, h("span", {}, chooser), !isReadOnly() && h("button", { "aria-label": "New lens", title: "New lens", onclick: () => createLens(switchTo) }, labelled("plus", "New lens", "lens")));
}

/** What the lens has learned or needs next, in a line of its own: the bar has no room for a sentence. */
function drawSummary() {
  const line = document.getElementById("summary");
  const lens = currentLens();
  // “Before and after” tells of a rollback itself, with the way out.
  // Marks on a thing teach no lens.
  const sentence = WITH_SUMMARY.includes(here().view) && !here().parameters.has("thing") && !(lens.pinned && here().view === "compare") ? stateOf(lens) : null;
  update(line, sentence).hidden = !sentence;
  line.classList.toggle("busy", lens.status !== "ready");
}

function addMenu() {
  const entry = (label, pick) => h("button", { popovertarget: "add-menu", onclick: reported(pick) }, label);
  return [
    h("button", { class: "primary", popovertarget: "add-menu" }, labelled("upload", "Add pictures", "Add")),
    h("div", { id: "add-menu", popover: true }, entry("Choose files", pickFiles), entry("Choose a folder", pickFolder)),
  ];
}

export function drawHeader() {
  const places = Object.entries(PLACES).filter(([view]) => view !== "teach" || !isReadOnly());
  const links = places.map(([view, name]) => h("a", { "data-view": view }, icon(view), name));
  const brand = h("a", { class: "brand" }, h("img", { src: "static/icon.svg", alt: "" }), h("span", { class: "wide" }, "likewise"));
  onChange("navigated", () => {
    brand.href = link("library");
    for (const anchor of links) {
      anchor.href = link(anchor.dataset.view);
      anchor.ariaCurrent = anchor.dataset.view === here().view ? "page" : null;
    }
  });
  show(
    document.getElementById("top"),
    h("button", { class: "skip", onclick: () => document.getElementById("view").focus() }, "Skip to the content"),
    brand,
    h("nav", { "aria-label": "Views" }, links),
    searchBox(),
    h("button", { class: "by-picture", title: "Search by picture", onclick: reported(() => searchByFile()) }, labelled("picture", "Search by picture", "picture")),
    lensControls(),
    !isReadOnly() && addMenu(),
    signOutButton(flush),
  );
  onChange(["lenses", "tick", "navigated"], drawSummary);
}

/** Leads a newcomer through the demo: four searches that go wrong, and then one that was never marked. */
export async function startTour() {
  const { items } = await get("/images", { order: "asc", limit: 300 });
  const ids = [...TOUR.map((step) => step.file), UNMARKED].map((file) => items.find((image) => image.name === file)?.id);
  if (!ids.every(Boolean)) return;
  const banner = document.getElementById("tour");

  /** A sentence, and the words and address of the way on. */
  function advice() {
    const { view, parameters } = here();
    const { metric_version: hasLearned, judgements, status } = currentLens();
    const place = ids.findIndex((id) => examplesIn(parameters).join() === String(id));
    const outcome = ["See what it learned", link("compare", { image: ids.at(-1) })];
    if (view === "search" && TOUR[place]) {
      const next = TOUR[place + 1] ? ["Next search", searchLink([ids[place + 1]])] : outcome;
      return [`${place + 1} of ${TOUR.length}. ${TOUR[place].remark} Press Right under every ${TOUR[place].subject}.`, ...next];
    }
    if (view === "compare" && place === TOUR.length) {
      if (hasLearned) return ["This search had no marks of its own. What you taught carries over to every search.", "Try any picture", link("library")];
      if (status !== "ready") return ["In a moment, this shows a search that you have not marked."];
      return ["It needs more marks: all the right results of four searches.", "Go through them again", searchLink([ids[0]])];
    }
    if (view !== "library") return [];
    if (hasLearned) return ["The lens has learned from your marks. Click any picture to search with it.", ...outcome];
    const start = searchLink([ids[judgements % TOUR.length]]);
    return ["This demo has ten subjects in six tints, and does not know yet which of the two you mean by “similar”.", "Show me a search that goes wrong", start];
  }

  onChange(["lenses", "navigated"], () => {
    const [sentence, action, href] = advice();
    update(banner, h("p", {}, sentence), action && h("a", { class: "button primary", href }, action)).hidden = !sentence;
  });
}
