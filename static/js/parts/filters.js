/** The filters that the library and a search share. They live in the address. */

import { reported } from "../core/actions.js";
import { get } from "../core/api.js";
import { field, h, offer } from "../core/dom.js";
import { change } from "../core/router.js";
import { follow, libraryFacts } from "../core/sync.js";
import { askForRules } from "./filter_dialog.js";
import { inWords, rulesIn, whereOf } from "./filter_rules.js";
import { icon } from "./icons.js";

const NONE = { tag: null, folder: null, missing: null, date_from: null, date_to: null, collection: null, where: null };
const FILES = [["", "Present or missing"], ["true", "Missing"], ["false", "Present"]];

// A date input keeps only a real date.
const validDate = (text) => h("input", { type: "date", value: text }).value || null;

/**
 * The filter in an address, as the API takes it. What no control could show is left out.
 * `where` stays JSON text, which a body, a form and a query string all take.
 */
export function filterIn(parameters) {
  const filter = {
    tag: parameters.get("tag") ? parameters.getAll("tag") : null,
    folder: parameters.get("folder") || null,
    missing: ["true", "false"].includes(parameters.get("missing")) ? parameters.get("missing") === "true" : null,
    date_from: validDate(parameters.get("date_from")),
    date_to: validDate(parameters.get("date_to")),
    collection: /^\d{1,15}$/.test(parameters.get("collection")) ? Number(parameters.get("collection")) : null,
    where: whereOf(rulesIn(parameters.get("where"))),
  };
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== null));
}

export const isFiltered = (parameters) => Object.keys(filterIn(parameters)).length > 0;

export const clearFiltersButton = () => h("button", { onclick: () => change(NONE) }, "Clear filters");

/** A list that is hidden while it has only its first option. `offer` replaces the options. */
function choice(name, label, chosen) {
  const control = h("select", { id: `filter-${name}`, onchange: () => change({ [name]: control.value }) });
  const element = field(label, control);
  return { element, offer: (options) => (element.hidden = offer(control, options, chosen).length < 2) };
}

function labelOptions(any, { items }, chosen) {
  const options = items.map((item) => [item.name, `${item.name} (${item.count.toLocaleString("en")})`]);
  if (chosen && !items.some((item) => item.name === chosen)) options.push([chosen, chosen]);
  return [["", any], ...options];
}

const collectionNames = async () => new Map((await get("/collections")).items.map(({ id, name }) => [String(id), name]));

/** A button for each rule, and for the address's own `collection`, which says it and removes it. */
async function ruleChips({ any, rules }, collection) {
  const own = collection === undefined ? [] : [{ field: "collection", operator: "is", values: [String(collection)] }];
  const collections = [...own, ...rules].some((rule) => rule.field === "collection") ? await collectionNames() : null;
  const chip = (rule, without) => {
    const words = inWords(rule, collections);
    return h("button", { class: "rule-chip", "aria-label": `Remove the filter ${words}`, onclick: () => change(without) }, h("span", {}, words), icon("close"));
  };
  const joined = rules.map((rule, n) => [
    n > 0 && h("span", { class: "quiet" }, any ? "or" : "and"),
    chip(rule, { where: whereOf({ any, rules: rules.toSpliced(n, 1) }) }),
  ]);
  return [own.map((rule) => chip(rule, { collection: null })), rules.length > 0 && h("div", { class: "row rule-chips" }, joined)];
}

/** Resolves with the controls. Their tags, folders and counts follow the library until `signal` fires. */
export async function filterControls(parameters, signal) {
  const filter = filterIn(parameters);
  const [tag, folder, missing] = [filter.tag?.[0], filter.folder, filter.missing].map((value) => String(value ?? ""));
  const lists = [choice("tag", "Tag", tag), choice("folder", "Folder", folder), choice("missing", "File", missing)];
  const [where, known] = [rulesIn(filter.where), {}];
  async function load() {
    const [tags, folders] = await Promise.all([get("/tags"), get("/folders")]);
    [known.tag, known.folder] = [tags, folders].map(({ items }) => items.map((item) => item.name));
    lists[0].offer(labelOptions("Any tag", tags, tag));
    lists[1].offer(labelOptions("Any folder", folders, folder));
    lists[2].offer(missing || libraryFacts().missing ? FILES : []);
  }
  const [chips] = await Promise.all([ruleChips(where, filter.collection), follow("images", load, signal)()]);
  const more = reported(async () => {
    const collections = await collectionNames();
    // A second click, or leaving the view, may have come meanwhile.
    if (signal.aborted || document.querySelector("dialog.rules")) return;
    const chosen = await askForRules(where, { ...known, collections });
    if (chosen) await change(chosen);
  });
  const day = (name, label) => {
    const input = h("input", { type: "date", id: `filter-${name}`, value: filter[name], max: "9999-12-31" });
    // A date is complete at every keystroke of its year, so typing takes effect only when it ends.
    let typing = false;
    const apply = () => input.value !== (filter[name] ?? "") && change({ [name]: input.value });
    input.addEventListener("keydown", (event) => (event.key === "Enter" ? apply() : (typing = true)));
    input.addEventListener("pointerdown", () => (typing = false));
    input.addEventListener("change", () => typing || apply());
    input.addEventListener("blur", () => typing && setTimeout(() => input.isConnected && apply()));
    return field(label, input);
  };
  const controls = [
    lists.map((list) => list.element),
    day("date_from", "From"),
    day("date_to", "To"),
    h("button", { id: "filter-more", "aria-haspopup": "dialog", onclick: more }, "More filters"),
    isFiltered(parameters) && clearFiltersButton(),
    chips,
  ];
  const toggle = h("button", { class: "filter-toggle", "aria-expanded": isFiltered(parameters) }, "Filters");
  toggle.addEventListener("click", () => (toggle.ariaExpanded = toggle.ariaExpanded !== "true"));
  return [toggle, h("div", { class: "filters", role: "group", "aria-label": "Filters" }, controls)];
}
