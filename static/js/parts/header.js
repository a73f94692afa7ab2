/** The bar above every view: where to go, what to search for, which lens, and how to bring pictures. */

import { reported } from "../core/actions.js";
import { keepDrawn, onChange } from "../core/changes.js";
import { h, offer, show } from "../core/dom.js";
import { change, here, link } from "../core/router.js";
import { createLens } from "../lens/create.js";
import { currentLens, knownLenses } from "../lens/current.js";
import { pickFiles, pickFolder } from "../library/uploads.js";
import { flush } from "../search/outbox.js";
import { pickQueryPicture } from "../search/query.js";
import { searchBox } from "../search/word_forms.js";
import { icon, iconButton, labelled } from "./icons.js";
import { isReadOnly, signOutButton } from "./sign_in.js";

const PLACES = { library: "Library", collections: "Collections", teach: "Teach", lens: "Learning", map: "Map", duplicates: "Duplicates", trash: "Trash" };
const WITH_SUMMARY = ["library", "search", "compare", "teach"];

function lensControls() {
  const switchTo = (lens) => change({ lens, refined: null });
  const chooser = h("select", { id: "lens-choice", onchange: () => switchTo(chooser.value) });
  keepDrawn(["lenses", "navigated"], () => offer(chooser, knownLenses().map(({ name }) => [name, name]), currentLens().name));
  const label = h("label", { class: "quiet", for: "lens-choice", title: "A lens is one meaning of “similar”" }, "Lens");
  return h("div", { class: "lens-controls" }, label, h("span", {}, chooser), !isReadOnly() && iconButton("plus", "New lens", () => createLens(switchTo)));
}

/** What the lens has learned or needs next, in a line of its own: the bar has no room for a sentence. */
function drawSummary() {
  const line = document.getElementById("summary");
  const lens = currentLens();
  line.textContent = lens.summary;
  line.classList.toggle("busy", lens.status !== "ready");
  line.hidden = !WITH_SUMMARY.includes(here().view);
}

function addMenu() {
  const entry = (label, pick) => h("button", { popovertarget: "add-menu", onclick: reported(pick) }, label);
  return [
    h("button", { class: "primary", popovertarget: "add-menu" }, labelled("upload", "Add pictures")),
    h("div", { id: "add-menu", popover: true }, entry("Choose files", pickFiles), entry("Choose a folder", pickFolder)),
  ];
}

export function drawHeader() {
  const links = Object.entries(PLACES).map(([view, name]) => h("a", { "data-view": view }, icon(view), name));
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
    h("button", { class: "by-picture", title: "Search by picture", onclick: reported(pickQueryPicture) }, labelled("picture", "Search by picture")),
    lensControls(),
    !isReadOnly() && addMenu(),
    signOutButton(flush),
  );
  onChange(["lenses", "navigated"], drawSummary);
}
