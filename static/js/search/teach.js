/** Walks through the pictures that the lens expects to learn most from. */

import { get, imageUrl, lensPath } from "../core/api.js";
import { emptyState, h, show } from "../core/dom.js";
import { shortcuts } from "../core/keys.js";
import { thisTab } from "../core/memory.js";
import { go, link, redraw } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { keyHint, layOut, marking } from "./marking.js";
import { flush } from "./outbox.js";
import { TeachSession } from "./session.js";

const MOST_REMEMBERED = 300;

async function goToSuggestion(root, lens) {
  await flush();
  const visited = thisTab.read(`taught/${lens}`) ?? [];
  const [image] = (await get(`${lensPath(lens)}/suggestions`, { k: 1, exclude: visited })).items;
  if (!root.isConnected) return;
  if (image) {
    thisTab.write(`taught/${lens}`, [...visited, image.id].slice(-MOST_REMEMBERED));
    return go("teach", { image: image.id, lens }, { replace: true });
  }
  const startOver = () => {
    thisTab.forget(`taught/${lens}`);
    redraw();
  };
  const state = visited.length
    ? emptyState("You have seen them all", "Every picture has had its turn.", h("button", { onclick: startOver }, "Start over"))
    : emptyState("Nothing to teach with", "Add some pictures first.", h("a", { class: "button", href: link("library") }, "Go to the library"));
  show(root, h("h1", {}, "Teach"), state);
}

export async function teachView(root, parameters, signal) {
  const lens = parameters.get("lens") ?? currentLens().name;
  if (!parameters.has("image")) return goToSuggestion(root, lens);
  const image = Number(parameters.get("image"));
  const session = new TeachSession(lens, image);
  await session.start();
  const { controls, extras, results } = marking(session, signal);
  const next = () => go("teach", { lens });
  const task = h("p", { class: "quiet" }, "Which of these belong with the picture? Mark the wrong ones too.");
  layOut(root, {
    query: h("ul", { class: "examples" }, h("li", {}, h("img", { src: imageUrl(image), alt: "Picture of the query" }))),
    controls: [controls, h("button", { class: "primary", onclick: next }, "Next picture", keyHint("P"))],
    extras,
    toolbar: h("div", { class: "titles" }, h("h1", {}, "Teach"), task),
    results,
  });
  shortcuts({ p: next }, signal);
}
