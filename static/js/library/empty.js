/** What an empty library says: how to add pictures, or that its folder is being watched. */

import { onChange } from "../core/changes.js";
import { emptyState, h, show } from "../core/dom.js";
import { libraryFacts } from "../core/heartbeat.js";
import { reported } from "../core/notices.js";
import { isReadOnly } from "../parts/sign_in.js";
import { pickFiles, pickFolder } from "./uploads.js";

function advice(watched) {
  const buttons = !isReadOnly() && [
    h("button", { class: "primary", onclick: reported(pickFiles) }, "Choose files"),
    h("button", { onclick: reported(pickFolder) }, "Choose a folder"),
  ];
  if (watched) {
    const text = [`Pictures that are put in ${watched} appear here by themselves.`, buttons && " You can also drop files anywhere on this page."];
    return emptyState("The folder is being watched", text, buttons);
  }
  if (!buttons) return emptyState("No pictures yet", "Someone who may change this library can add some.");
  const command = h("code", {}, "likewise import FOLDER");
  const text = ["Drop files or whole folders anywhere on this page. To search a large folder where it lies, run ", command, " instead."];
  return emptyState("Add your first pictures", text, buttons);
}

export function emptyLibrary(signal) {
  const element = h("div");
  let drawn;
  function draw() {
    const watched = libraryFacts().watching.map((name) => `“${name}”`).join(" or ");
    if (watched !== drawn) show(element, advice(watched));
    drawn = watched;
  }
  onChange("library", draw, signal);
  draw();
  return element;
}
