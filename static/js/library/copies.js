/** One group of copies: choosing the keeper, merging or dismissing, and undoing either. */

import { post, stillThere } from "../core/api.js";
import { oneAtATime } from "../core/clicks.js";
import { h, show } from "../core/dom.js";
import { counted, day, fileSize, moment } from "../core/words.js";
import { icon } from "../parts/icons.js";
import { isReadOnly } from "../parts/sign_in.js";
import { catalogueFacts, factList, openViewer } from "../parts/viewer.js";

const idsOf = (images) => images.map((image) => image.id);
const namesOf = (images) => new Intl.ListFormat("en").format(images.map((image) => `“${image.name}”`));
const copiesOf = (images) => (images.length === 1 ? namesOf(images) : counted(images.length, "copy", "copies"));
const bestOf = (images) => images.find((image) => !image.missing) ?? images[0];

const facts = (image) =>
  factList([
    ["Size", `${image.width} × ${image.height}, ${fileSize(image.byte_size)}`],
    image.taken_at ? ["Taken", moment(image.taken_at)] : ["Added", day(image.added_at)],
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

  const present = () => images.filter((image) => !gone.has(image));
  const going = () => present().filter((image) => image !== keeper && !spared.has(image));

  function settle(next) {
    outcome = next;
    onSettled(next ? 1 : -1);
  }

  /** Takes the pictures that were deleted elsewhere out of the choice. Resolves with whether there were any. */
  async function dropDeleted() {
    const left = await stillThere(idsOf(present()));
    const lost = present().filter((image) => !left.includes(image.id));
    if (!lost.length) return false;
    for (const image of lost) gone.add(image);
    if (gone.has(keeper)) keeper = bestOf(present());
    if (left.length < 2) settle({ text: "No copies are left to merge.", trashed: [] });
    problem.textContent = `${namesOf(lost)} ${lost.length === 1 ? "was" : "were"} deleted elsewhere, so nothing was changed.`;
    return true;
  }

  const alone = oneAtATime();
  const step = (action) =>
    alone(async () => {
      problem.textContent = "";
      try {
        await action().catch(async (error) => {
          if (outcome || error.status !== 404 || !(await dropDeleted())) throw error;
        });
      } catch (error) {
        problem.textContent = error.message;
      }
      // The sentence takes the focus, not a button: a second Enter must do nothing.
      if (element.contains(document.activeElement)) sentence.focus({ preventScroll: true });
      draw();
    });
  const merge = step(async () => {
    const [kept, trashed] = [keeper, going()];
    const ids = idsOf(trashed);
    await post("/duplicates/merge", { keep: kept.id, remove: ids });
    keeper = kept;
    settle({ text: `Kept “${kept.name}”, and moved ${copiesOf(trashed)} to the trash.`, trashed, undo: () => post("/trash/restore", { ids }) });
  });
  const dismiss = step(async () => {
    const ids = idsOf(present());
    await post("/duplicates/dismiss", { ids });
    settle({ text: "All stay, and will not be offered together again.", trashed: [], undo: () => post("/duplicates/undismiss", { ids }) });
  });
  const undo = step(async () => {
    await outcome.undo();
    settle(null);
  });

  function copy(image) {
    const enlarge = () => {
      const viewable = present().filter((other) => !outcome?.trashed.includes(other));
      openViewer((n) => viewable[n], viewable.length, viewable.indexOf(image));
    };
    const choice = (control, label) => h("label", { class: "choice" }, control, label, h("span", { class: "unseen" }, ` ${image.name}`));
    const picture = h("button", { class: "picture", onclick: enlarge }, h("img", { src: image.thumbnail, alt: `Enlarge ${image.name}`, loading: "lazy" }));
    const keep = h("input", { type: "radio", name, onchange: () => (keeper = image) });
    const spare = h("input", { type: "checkbox", onchange: () => (spare.checked ? spared.add(image) : spared.delete(image)) });
    const fate = h("span", { class: "fate" });
    const item = h(
      "li",
      {},
      picture,
      !isReadOnly() && [fate, choice(keep, "Keep"), images.length > 2 && choice(spare, "Leave as it is")],
      h("b", {}, image.name),
      image.missing && h("b", { class: "problem" }, "Its file is missing"),
      facts(image),
    );
    function update() {
      const isGone = gone.has(image);
      const goes = isGone || (outcome?.trashed ?? going()).includes(image);
      fate.textContent = isGone ? "Deleted elsewhere" : !goes ? "Stays" : outcome ? "In the trash" : "To the trash";
      fate.classList.toggle("goes", goes);
      picture.disabled = isGone || (goes && Boolean(outcome));
      Object.assign(keep, { checked: image === keeper, disabled: isGone || Boolean(outcome) });
      Object.assign(spare, { checked: image !== keeper && spared.has(image), disabled: keep.disabled || image === keeper });
    }
    return { item, update };
  }

  function plan() {
    if (!going().length) return "All stay.";
    const warning = keeper.missing && going().some((image) => !image.missing) ? " The file of the one that stays is missing." : "";
    return `“${keeper.name}” stays, and takes over the tags, marks and fields of ${copiesOf(going())}.${warning}`;
  }

  function draw() {
    for (const { update } of copies) update();
    sentence.textContent = outcome?.text ?? plan();
    element.classList.toggle("settled", Boolean(outcome));
    undoButton.hidden = !outcome?.undo;
    mergeButton.disabled = Boolean(outcome) || !going().length;
    dismissButton.disabled = Boolean(outcome);
  }

  const copies = images.map(copy);
  const sentence = h("p", { role: "status", tabindex: -1 });
  const problem = h("p", { class: "problem", role: "alert" });
  const undoButton = h("button", { onclick: undo }, icon("undo"), "Undo");
  const mergeButton = h("button", { class: "primary", onclick: merge }, "Merge");
  const dismissButton = h("button", { onclick: dismiss }, "Not duplicates");
  const element = h("li", { class: "card", onchange: draw });
  element.style.setProperty("--copies", images.length);
  show(
    element,
    h("ul", { class: "copies" }, copies.map(({ item }) => item)),
    !isReadOnly() && h("div", {}, h("div", { class: "outcome" }, sentence, undoButton), h("div", { class: "row" }, mergeButton, dismissButton), problem),
  );
  draw();
  return { element, isOpen: () => !outcome };
}
