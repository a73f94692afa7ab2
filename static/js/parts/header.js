/** The bar above every view: where to go, what to search for, which lens, and how to bring pictures. */

import { h, select, show } from "../core/dom.js";
import { reported } from "../core/notices.js";
import { change, here, link } from "../core/router.js";
import { createLens } from "../lens/create.js";
import { chooseLens, currentLens, knownLenses, nextLearning, onLensChange } from "../lens/current.js";
import { pickFiles, pickFolder } from "../library/uploads.js";
import { searchBox } from "../search/box.js";
import { pickQueryPicture } from "../search/query.js";
import { icon, iconButton } from "./icons.js";
import { isReadOnly, signOutButton } from "./sign_in.js";

const PLACES = { library: "Library", teach: "Teach", lens: "Learning", map: "Map", duplicates: "Duplicates", trash: "Trash" };

function lensControls() {
  const switchTo = (name) => {
    chooseLens(name);
    change({ lens: here().parameters.has("lens") ? name : null });
  };
  const chooser = h("span");
  const status = h("a", { class: "lens-status", href: link("lens") });
  let drawn;
  const draw = () => {
    const names = knownLenses().map((lens) => lens.name);
    const lens = currentLens();
    status.textContent = nextLearning(lens).short;
    status.classList.toggle("busy", lens.status !== "ready");
    if (drawn === JSON.stringify(names)) return void (chooser.firstChild.value = lens.name);
    drawn = JSON.stringify(names);
    const onchange = (event) => switchTo(event.target.value);
    show(chooser, select(names.map((name) => [name, name]), lens.name, { id: "lens-choice", onchange }));
  };
  onLensChange(draw);
  addEventListener("navigated", draw);
  draw();
  const label = h("label", { for: "lens-choice", title: "A lens is one meaning of “similar”" }, "Lens");
  return h("div", { class: "lens-controls" }, label, chooser, !isReadOnly() && iconButton("plus", "New lens", () => createLens(switchTo)), status);
}

function addMenu() {
  const entry = (label, pick) => h("button", { popovertarget: "add-menu", onclick: reported(pick) }, label);
  return [
    h("button", { class: "primary", popovertarget: "add-menu" }, icon("upload"), h("span", { class: "wide" }, "Add pictures")),
    h("div", { id: "add-menu", popover: true }, entry("Choose files", pickFiles), entry("Choose a folder", pickFolder)),
  ];
}

export function drawHeader() {
  const links = Object.entries(PLACES).map(([view, name]) => h("a", { href: link(view) }, icon(view), name));
  addEventListener("navigated", () => {
    for (const anchor of links) anchor.ariaCurrent = anchor.hash === link(here().view) ? "page" : null;
  });
  show(
    document.getElementById("top"),
    h("button", { class: "skip", onclick: () => document.getElementById("view").focus() }, "Skip to the content"),
    h("a", { class: "brand", href: link("library") }, h("img", { src: "static/icon.svg", alt: "" }), h("span", { class: "wide" }, "likewise")),
    h("nav", { "aria-label": "Views" }, links),
    searchBox(),
    h("button", { class: "by-picture", title: "Search by picture", onclick: reported(pickQueryPicture) }, icon("picture"), h("span", { class: "wide" }, "Search by picture")),
    lensControls(),
    !isReadOnly() && addMenu(),
    signOutButton(),
  );
}
