/** The bar above every view: where to go, what to search for, which lens, and how to bring pictures. */

import { h, select, show } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { change, here, link } from "../core/router.js";
import { createLens } from "../lens/create.js";
import { currentLens, knownLenses, onLensChange } from "../lens/current.js";
import { pickFiles, pickFolder } from "../library/uploads.js";
import { searchBox } from "../search/box.js";
import { flush } from "../search/outbox.js";
import { pickQueryPicture } from "../search/query.js";
import { icon, iconButton } from "./icons.js";
import { isReadOnly, signOutButton } from "./sign_in.js";

const PLACES = { library: "Library", collections: "Collections", teach: "Teach", lens: "Learning", map: "Map", duplicates: "Duplicates", trash: "Trash" };
const WITH_SUMMARY = ["library", "search", "compare", "teach"];

function lensControls() {
  const switchTo = (lens) => change({ lens, refined: null });
  const chooser = h("span");
  let drawn;
  const draw = () => {
    const names = knownLenses().map((lens) => lens.name);
    const lens = currentLens();
    if (drawn === JSON.stringify(names)) return void (chooser.firstChild.value = lens.name);
    drawn = JSON.stringify(names);
    const onchange = (event) => switchTo(event.target.value);
    show(chooser, select(names.map((name) => [name, name]), lens.name, { id: "lens-choice", onchange }));
  };
  onLensChange(draw);
  addEventListener("navigated", draw);
  draw();
  const label = h("label", { for: "lens-choice", title: "A lens is one meaning of “similar”" }, "Lens");
  return h("div", { class: "lens-controls" }, label, chooser, !isReadOnly() && iconButton("plus", "New lens", () => createLens(switchTo)));
}

/** What the lens has learned or needs next, in a line of its own: the bar has no room for a sentence. */
function drawSummary() {
  const line = document.getElementById("summary");
  const draw = () => {
    const lens = currentLens();
    line.textContent = lens.summary;
    line.classList.toggle("busy", lens.status !== "ready");
    line.hidden = !WITH_SUMMARY.includes(here().view);
  };
  onLensChange(draw);
  addEventListener("navigated", draw);
}

function addMenu() {
  const entry = (label, pick) => h("button", { popovertarget: "add-menu", onclick: reported(pick) }, label);
  return [
    h("button", { class: "primary", popovertarget: "add-menu" }, icon("upload"), h("span", { class: "wide" }, "Add pictures")),
    h("div", { id: "add-menu", popover: true }, entry("Choose files", pickFiles), entry("Choose a folder", pickFolder)),
  ];
}

export function drawHeader() {
  const links = Object.entries(PLACES).map(([view, name]) => h("a", { "data-view": view }, icon(view), name));
  const brand = h("a", { class: "brand" }, h("img", { src: "static/icon.svg", alt: "" }), h("span", { class: "wide" }, "likewise"));
  addEventListener("navigated", () => {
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
    h("button", { class: "by-picture", title: "Search by picture", onclick: reported(pickQueryPicture) }, icon("picture"), h("span", { class: "wide" }, "Search by picture")),
    lensControls(),
    !isReadOnly() && addMenu(),
    signOutButton(flush),
  );
  drawSummary();
}
