/** One group of copies: choosing the keeper, merging or dismissing, and undoing either. */

import { report } from "../core/actions.js";
import { byId, idsOf, imagesWith, isReadOnly, post, stillThere } from "../core/api.js";
import { h, icon, show, update } from "../core/dom.js";
import { counted, day, fileSize, inList, moment } from "../core/words.js";
import { catalogueFacts, enlargeButton, factList } from "../parts/viewer.js";
import { restoreImages } from "./trash.js";

const namesOf = (images) => inList(images.map((image) => `“${image.name}”`));
const copiesOf = (images) => (images.length === 1 ? namesOf(images) : counted(images.length, "copy", "copies"));
const bestOf = (images) => images.find((image) => !image.missing) ?? images[0];

const NONE_LEFT = { text: "No copies are left to merge.", trashed: [] };
const SETTLED_ELSEWHERE = { text: "These are no longer offered as copies.", trashed: [] };

const facts = (image) =>
  factList([
    ["Size", `${image.width} × ${image.height}, ${fileSize(image.byte_size)}`],
    image.taken_at ? ["Taken", moment(image.taken_at)] : ["Added", day(image.added_at)],
    ["Other file", image.partner?.name],
    ["Folder", image.folder],
    ["Tags", image.tags.join(", ")],
    ...catalogueFacts(image),
  ]);

/**
 * The card keeps its place and its pictures once it is settled, so nothing slides under the pointer.
 * `onSettled(1)` tells that it was settled, and `onSettled(-1)` that this was undone.
 */
export function copiesCard(images, onSettled) {
  const name = `keeper-${idsOf(images).join("-")}`;
  const spared = new Set();
  const gone = new Set();
  let keeper = bestOf(images);
  /** Null while the group is open. Then `{ text, trashed, undo }`. */
  let outcome = null;
  /** What the card says while a request of its own is under way. */
  let doing = null;
  let actedAt = 0;

  const present = () => images.filter((image) => !gone.has(image));
  const going = () => present().filter((image) => image !== keeper && !spared.has(image));

  const isAllOf = (ids) => ids.length === present().length && present().every((image) => ids.includes(image.id));

  function settle(next) {
    outcome = next;
    onSettled(next ? 1 : -1);
  }

  /** Takes the pictures that `existing` lacks out of the choice, and brings the others up to date. */
  function keepOnly(existing) {
    gone.clear();
    for (const image of images) {
      if (existing.has(image.id)) Object.assign(image, existing.get(image.id));
      else gone.add(image);
    }
    if (gone.has(keeper)) keeper = bestOf(present()) ?? keeper;
  }

  /** Says why a step has failed. The usual cause is a picture that was deleted elsewhere. */
  async function explain(error) {
    const before = present();
    if (!outcome && error.status === 404) keepOnly(byId(await imagesWith(idsOf(before))));
    const lost = before.filter((image) => gone.has(image));
    if (!lost.length) throw error;
    if (present().length < 2) settle(NONE_LEFT);
    throw new Error(`${namesOf(lost)} ${lost.length === 1 ? "was" : "were"} deleted elsewhere, so nothing was changed.`);
  }

  /**
   * Takes over what was done elsewhere. `existing` maps ids to the library's images, and `offered` holds the ids of
   * groups: of all of them if `isComplete`. Both were asked for at the time `askedAt`.
   */
  function takeOver({ askedAt, existing, offered, isComplete }) {
    if (doing || askedAt < actedAt) return;
    const shares = (ids) => images.filter((image) => ids.includes(image.id)).length;
    if (outcome?.undo) {
      const isRestored = outcome.trashed.length > 0 && outcome.trashed.every((image) => existing.has(image.id));
      if (!isRestored && !offered.some(isAllOf)) return;
    }
    keepOnly(existing);
    const isWithdrawn = (isComplete || outcome === SETTLED_ELSEWHERE) && !offered.some((ids) => shares(ids) > 1);
    outcome = present().length < 2 ? NONE_LEFT : isWithdrawn ? SETTLED_ELSEWHERE : null;
    draw();
  }

  /** The page tells of an outage in one place, and takes that back when it is over. */
  function tellOf(error) {
    if (error.isOutage) report(error);
    else problem.textContent = error.message;
  }

  const step = (text, action) => async () => {
    if (doing) return;
    problem.textContent = "";
    // The sentence takes the focus, not a button: a second Enter must do nothing.
    if (element.contains(document.activeElement)) sentence.focus({ preventScroll: true });
    doing = text;
    draw();
    await action().catch(explain).catch(tellOf);
    [doing, actedAt] = [null, performance.now()];
    draw();
  };
  const merge = step("Merging…", async () => {
    const [kept, trashed] = [keeper, going()];
    const left = present().filter((image) => image !== kept && !trashed.includes(image));
    const ids = idsOf(trashed);
    await post("/duplicates/merge", { keep: kept.id, remove: ids, leave: idsOf(left) });
    async function undo() {
      await restoreImages(ids);
      const back = await stillThere(ids);
      if (!back.length) throw new Error("What went to the trash was deleted for good, so this cannot be undone.");
      if (left.length) await post("/duplicates/undismiss", { ids: idsOf([kept, ...left]) });
      for (const image of trashed) if (!back.includes(image.id)) gone.add(image);
    }
    settle({ text: `Kept “${kept.name}”, and moved ${copiesOf(trashed)} to the trash.${left.length ? ` Left ${copiesOf(left)} alone.` : ""}`, trashed, undo });
  });
  const dismiss = step("Saving…", async () => {
    const ids = idsOf(present());
    await post("/duplicates/dismiss", { ids });
    settle({ text: "All stay, and will not be offered together again.", trashed: [], undo: () => post("/duplicates/undismiss", { ids }) });
  });
  const undo = step("Undoing…", async () => {
    await outcome.undo();
    settle(null);
  });

  function copy(image) {
    const choice = (control, label) => h("label", { class: "choice" }, control, label, h("span", { class: "unseen" }, ` ${image.name}`));
    const picture = enlargeButton(image, () => present().filter((other) => !outcome?.trashed.includes(other)));
    const keep = h("input", { type: "radio", name, onchange: () => (keeper = image) });
    const spare = h("input", { type: "checkbox", onchange: () => (spare.checked ? spared.add(image) : spared.delete(image)) });
    const fate = h("span", { class: "fate" });
    const details = h("div");
    const item = h("li", {}, picture, !isReadOnly() && [fate, choice(keep, "Keep"), images.length > 2 && choice(spare, "Leave as it is")], details);
    function drawCopy() {
      show(details, h("b", {}, image.name), image.missing && h("p", { class: "problem" }, "Its file is missing"), facts(image));
      const isGone = gone.has(image);
      const goes = isGone || (outcome?.trashed ?? going()).includes(image);
      fate.textContent = isGone ? "Deleted elsewhere" : !goes ? "Stays" : outcome ? "In the trash" : "To the trash";
      fate.classList.toggle("goes", goes);
      picture.disabled = isGone || (goes && Boolean(outcome));
      Object.assign(keep, { checked: image === keeper, disabled: isGone || Boolean(outcome || doing) });
      Object.assign(spare, { checked: image !== keeper && spared.has(image), disabled: keep.disabled || image === keeper });
    }
    return { item, drawCopy };
  }

  function plan() {
    if (!going().length) return "Nothing is chosen to merge. Leave all, and they will not be offered together again.";
    const alone = going().map((image) => image.partner).filter((partner) => partner && !idsOf(images).includes(partner.id));
    const warning = keeper.missing && going().some((image) => !image.missing) ? " The file of the one that stays is missing." : "";
    return `“${keeper.name}” stays, and takes over the tags, marks and fields of ${copiesOf(going())}.${warning}${alone.length ? ` The other file of that shot stays too: ${namesOf(alone)}.` : ""}`;
  }

  function draw() {
    for (const { drawCopy } of copies) drawCopy();
    update(sentence, doing ?? outcome?.text ?? plan());
    element.classList.toggle("settled", Boolean(outcome));
    undoButton.hidden = !outcome?.undo;
    undoButton.disabled = Boolean(doing);
    mergeButton.disabled = Boolean(outcome || doing) || !going().length;
    dismissButton.textContent = going().length || !spared.size ? "Not duplicates" : "Leave all as they are";
    dismissButton.disabled = Boolean(outcome || doing);
  }

  const copies = images.map(copy);
  const sentence = h("p", { role: "status", tabindex: -1 });
  const problem = h("p", { class: "problem", role: "alert" });
  const undoButton = h("button", { onclick: undo }, icon("undo"), "Undo");
  const mergeButton = h("button", { class: "primary", onclick: merge }, "Merge");
  const dismissButton = h("button", { onclick: dismiss });
  function onchange() {
    problem.textContent = "";
    draw();
  }
  const element = h("li", { class: "card", onchange });
  element.style.setProperty("--copies", images.length);
  show(
    element,
    h("ul", { class: "copies" }, copies.map(({ item }) => item)),
    !isReadOnly() && h("div", {}, h("div", { class: "outcome" }, sentence, undoButton), h("div", { class: "row" }, mergeButton, dismissButton), problem),
  );
  draw();
  return { element, takeOver, isAllOf, isOpen: () => !outcome };
}
