/** Walks through the pictures that the lens expects to learn most from. The address lists those that had their turn. */

import { get, imageUrl, lensPath } from "../core/api.js";
import { emptyState, h, show, titles } from "../core/dom.js";
import { keyHint, shortcuts } from "../core/keys.js";
import { go, libraryLink, link } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { onceDescribed } from "../parts/progress.js";
import { layOut, marking } from "./marking.js";
import { flush } from "./outbox.js";
import { TeachSession } from "./session.js";

const MOST_REMEMBERED = 300;

async function goToSuggestion(root, lens, seen) {
  await flush();
  const [image] = (await get(`${lensPath(lens)}/suggestions`, { k: 1, exclude: seen })).items;
  if (!root.isConnected) return;
  if (image) return go("teach", { image: image.id, lens, seen: seen.join(".") }, { replace: true });
  const state = seen.length
    ? emptyState("You have seen them all", "Every picture has had its turn.", h("a", { class: "button", href: link("teach") }, "Start over"))
    : emptyState("Nothing to teach with", "Add some pictures first.", libraryLink());
  show(root, h("h1", {}, "Teach"), state);
}

export async function teachView(root, parameters, signal) {
  const lens = currentLens().name;
  const seen = parameters.get("seen")?.match(/\d+/g) ?? [];
  if (!parameters.has("image")) return goToSuggestion(root, lens, seen);
  const image = Number(parameters.get("image"));
  const session = new TeachSession(lens, [image], {}, {}, signal);
  await onceDescribed(root, () => session.start(), signal);
  const { controls, extras, results } = await marking(root, session);
  const next = () => go("teach", { lens, seen: [...seen, image].slice(-MOST_REMEMBERED).join(".") });
  const task = h("p", { class: "quiet" }, "Which of these belong with the picture? Mark the wrong ones too.");
  const compare = h("a", { class: "button", href: link("compare", { image }) }, "Before and after", keyHint("B"));
  layOut(root, {
    query: h("ul", { class: "examples" }, h("li", {}, h("img", { src: imageUrl(image), alt: "Picture of the query" }))),
    controls: [controls, h("button", { class: "primary", onclick: next }, "Next picture", keyHint("P"))],
    extras,
    toolbar: [titles("Teach", task), compare],
    results,
  });
  shortcuts({ p: next, b: () => compare.click() }, signal);
}
