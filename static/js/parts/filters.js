/** The controls of the filters that the library and a search share. The filters live in the address. */

import { reported } from "../core/actions.js";
import { get } from "../core/api.js";
import { field, h, icon, iconButton, offer, select, show, smallScreen } from "../core/dom.js";
import { change, here } from "../core/router.js";
import { follow, libraryFacts } from "../core/sync.js";
import { counted } from "../core/words.js";
import { holdsSources } from "../sources/counts.js";
import { KINDS } from "../sources/words.js";
import { ask } from "./dialogs.js";
import { FIELDS, inOrder, inWords, operatorOf, rulesIn, typeOf, whereOf } from "./filter_rules.js";
import { folded, onceEach } from "./spellings.js";

const MATCHES = [["all", "all of these conditions"], ["any", "any of these conditions"]];
const NONE = { kind: null, tag: null, camera: null, folder: null, missing: null, date_from: null, date_to: null, collection: null, where: null };
const FILES = [["", "Present or missing"], ["true", "Missing"], ["false", "Present"]];
const KIND_OPTIONS = [["", "Any kind"], ["picture", "Pictures"], ["video", "Videos"], ["document", "Documents"]];

// The fields whose values the library lists.
const OFFERED = ["tag", "folder", "camera"];

// Each change of a filter draws the view anew. This keeps the panel as the user had it: `{view, scrollLeft}`.
let leftOpen = null;

const blank = (name) => ({ field: name, key: "", operator: FIELDS[name].operators[0], values: [] });

function valueControl(rule, n, collections) {
  const { joins, more } = operatorOf(rule);
  const common = { required: true, "aria-label": joins[n] && joins.length > 2 ? joins[n] : `Value ${n + 1}` };
  let control = h("input", { ...common, type: typeOf(rule), step: "any", value: rule.values[n], list: OFFERED.includes(rule.field) && `known-${rule.field}` });
  if (rule.field === "collection") control = select([["", "Choose…"], ...collections], rule.values[n], common);
  // A value after the first of a list is dropped by emptying it.
  control.required = n < joins.length;
  control.addEventListener("input", () => (rule.values[n] = control.value));
  return h("label", { class: "value" }, (joins[n] ?? more) && h("span", { class: "quiet" }, joins[n] ?? more), control);
}

/** The controls of one rule, which they change in place. */
function ruleControls(rule, collections) {
  const [operators, values] = [h("select", { "aria-label": "Test", onchange: chooseOperator }), h("div", { class: "values" })];
  const key = h("input", { "aria-label": "Name of the catalogue field", placeholder: "price", required: true, value: rule.key, oninput: () => (rule.key = key.value) });

  function drawValues() {
    const { joins, more } = operatorOf(rule);
    rule.values = Array.from({ length: more ? Math.max(rule.values.length, 1) : joins.length }, (_, n) => rule.values[n] ?? "");
    function add() {
      rule.values.push("");
      drawValues();
      [...values.querySelectorAll("input, select")].at(-1).focus();
    }
    show(values, rule.values.map((_, n) => valueControl(rule, n, collections)), more && iconButton("plus", "Add a value", add));
  }

  function chooseOperator({ target }) {
    const type = typeOf(rule);
    rule.operator = target.value;
    if (type !== typeOf(rule)) rule.values = [];
    drawValues();
  }

  function drawOperators() {
    const options = FIELDS[rule.field].operators.map((operator) => [operator, operatorOf({ ...rule, operator }).label]);
    key.hidden = key.disabled = rule.field !== "metadata";
    key.value = rule.key;
    offer(operators, options, rule.operator);
    drawValues();
  }

  function chooseField({ target }) {
    Object.assign(rule, blank(target.value));
    drawOperators();
  }

  const offered = Object.keys(FIELDS).filter((name) => name !== "collection" || collections.size || rule.field === name);
  const fields = select(offered.map((name) => [name, FIELDS[name].label]), rule.field, { "aria-label": "Field", onchange: chooseField });
  drawOperators();
  return [fields, key, operators, values];
}

/**
 * Lets the user change the rules. Resolves with `{where}`, which is null for no rules, or with false if cancelled.
 * `known` has the library's `tag`, `folder` and `camera` names, and its `collections`.
 */
function askForRules(given, known) {
  const rules = new Set();
  const list = h("div", { class: "stack" });

  function add(rule) {
    function remove() {
      rules.delete(rule);
      row.remove();
      another.focus();
    }
    const controls = "clause" in rule ? h("p", {}, inWords(rule)) : ruleControls(rule, known.collections);
    const row = h("div", { class: "rule", role: "group", "aria-label": "Condition" }, h("div", { class: "row" }, controls), iconButton("close", "Remove this condition", remove));
    rules.add(rule);
    list.append(row);
    return row;
  }

  const another = h("button", { type: "button", onclick: () => add(blank("name")).querySelector("select").focus() }, icon("plus"), "Add a condition");
  const match = select(MATCHES, given.any ? "any" : "all");
  const suggestions = OFFERED.map((name) => h("datalist", { id: `known-${name}` }, known[name].map((value) => h("option", { value }))));
  (given.rules.length ? structuredClone(given.rules) : [blank("name")]).forEach(add);

  async function act() {
    const filled = [...rules].map((rule) => ("clause" in rule ? rule : { ...rule, values: inOrder(rule) }));
    const where = whereOf({ any: match.value === "any", rules: filled });
    // A refusal is shown here, where it can be mended.
    await get("/images", { where, limit: 1 });
    return { where };
  }
  const content = [field("Show pictures that meet", match), list, h("div", {}, another), suggestions];
  return ask({ title: "More filters", content, confirm: "Apply", working: "Filtering…", kind: "rules", act });
}

// A date input keeps only a real date.
const validDate = (text) => h("input", { type: "date", value: text }).value || null;

const validId = (text) => (/^\d{1,15}$/.test(text) ? Number(text) : null);

/**
 * The filter in an address, as the API takes it. What no control could show is left out.
 * `where` stays JSON text, which a body, a form and a query string all take.
 */
export function filterIn(parameters) {
  const days = [validDate(parameters.get("date_from")), validDate(parameters.get("date_to"))];
  const [date_from, date_to] = days.includes(null) ? days : days.sort();
  const kinds = KINDS.filter((kind) => parameters.getAll("kind").includes(kind));
  const filter = {
    kind: kinds.length ? kinds : null,
    tag: parameters.get("tag") ? parameters.getAll("tag") : null,
    camera: parameters.get("camera") || null,
    folder: parameters.get("folder") || null,
    missing: ["true", "false"].includes(parameters.get("missing")) ? parameters.get("missing") === "true" : null,
    date_from,
    date_to,
    collection: validId(parameters.get("collection")),
    source: validId(parameters.get("source")) || null,
    where: whereOf(rulesIn(parameters.get("where"))),
  };
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== null));
}

/** The part of a filter that the user chose. The file that a tile was opened to is a place, which a search from there leaves. */
export const chosenIn = ({ source: _, ...chosen }) => chosen;

export const isFiltered = (parameters) => Object.keys(chosenIn(filterIn(parameters))).length > 0;

export const clearFiltersButton = () => h("button", { onclick: () => change(NONE) }, "Clear filters");

/** A list that is hidden while it has only its first option. `offer` replaces the options, and picks one whatever its case. */
function choice(name, label, chosen) {
  const control = h("select", { id: `filter-${name}`, onchange: () => change({ [name]: control.value }) });
  const element = field(label, control);
  function fill(options) {
    const [value] = options.find(([value]) => (name === "folder" ? value === chosen : folded(value) === folded(chosen))) ?? [];
    const all = value === undefined && chosen ? [...options, [chosen, chosen]] : options;
    element.hidden = offer(control, all, value ?? chosen).length < 2;
  }
  return { element, offer: fill };
}

/** The counts are of images. Where a tile may stand for many, they say so. */
function labelOptions(any, items) {
  const amount = (count) => (holdsSources() ? counted(count, "image") : count.toLocaleString("en"));
  return [["", any], ...items.map(({ name, count }) => [name, `${name.replaceAll("|", " › ")} (${amount(count)})`])];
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
  const [tag, folder, camera, missing] = [filter.tag?.[0], filter.folder, filter.camera, filter.missing].map((value) => String(value ?? ""));
  const lists = [choice("tag", "Tag", tag), choice("folder", "Folder", folder), choice("camera", "Camera", camera), choice("missing", "File", missing)];
  const kinds = choice("kind", "Kind", filter.kind?.join(" or ") ?? "");
  const [where, known] = [rulesIn(filter.where), {}];
  async function load() {
    const [words, paths, folders, cameras] = await Promise.all(["/tags", "/hierarchies", "/folders", "/cameras"].map(async (route) => (await get(route)).items));
    const offered = [[...onceEach(words), ...onceEach(paths)], folders, onceEach(cameras)];
    OFFERED.forEach((name, n) => {
      known[name] = offered[n].map((item) => item.name);
      lists[n].offer(labelOptions(`Any ${name}`, offered[n]));
    });
    kinds.offer(filter.kind || (holdsSources() && !filter.source) ? KIND_OPTIONS : []);
    lists[3].offer(missing || libraryFacts().missing ? FILES : []);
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
    const apply = () => input.value !== (filter[name] ?? "") && change({ date_from: filter.date_from, date_to: filter.date_to, [name]: input.value });
    input.addEventListener("keydown", (event) => (event.key === "Enter" ? apply() : (typing = true)));
    input.addEventListener("pointerdown", () => (typing = false));
    input.addEventListener("change", () => typing || apply());
    input.addEventListener("blur", () => typing && setTimeout(() => input.isConnected && apply()));
    return field(label, input);
  };
  const controls = [
    [kinds, ...lists].map((list) => list.element),
    day("date_from", "From"),
    day("date_to", "To"),
    h("button", { id: "filter-more", "aria-haspopup": "dialog", onclick: more }, "More filters"),
    isFiltered(parameters) && clearFiltersButton(),
    chips,
  ];
  return panelOf(controls, Object.keys(chosenIn(filter)).length + Math.max(where.rules.length - 1, 0), signal);
}

/** The button that shows the controls, with the `count` of filters, and their panel. That opens by itself only where there is room. */
function panelOf(controls, count, signal) {
  const { view } = here();
  const kept = leftOpen?.view === view ? leftOpen : null;
  const label = ["Filters", count > 0 && h("span", { class: "count" }, " ", count)];
  const toggle = h("button", { class: "filter-toggle", "aria-expanded": smallScreen.matches ? Boolean(kept) : count > 0 }, label);
  toggle.addEventListener("click", () => (toggle.ariaExpanded = toggle.ariaExpanded !== "true"));
  const panel = h("div", { class: "filters", role: "group", "aria-label": "Filters" }, controls);
  // It can be scrolled only once it has a size.
  const sized = new ResizeObserver(() => {
    panel.scrollLeft = kept?.scrollLeft ?? 0;
    sized.disconnect();
  });
  sized.observe(panel);
  leftOpen = null;
  signal.addEventListener("abort", () => (leftOpen = toggle.ariaExpanded === "true" && here().view === view ? { view, scrollLeft: panel.scrollLeft } : null));
  return [toggle, panel];
}
