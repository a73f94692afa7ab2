/** The dialog in which a filter's rules are put together. */

import { get } from "../core/api.js";
import { field, h, offer, select, show } from "../core/dom.js";
import { ask } from "./dialogs.js";
import { FIELDS, inWords, operatorOf, typeOf, whereOf } from "./filter_rules.js";
import { icon, iconButton } from "./icons.js";

const MATCHES = [["all", "all of these conditions"], ["any", "any of these conditions"]];

const blank = (name) => ({ field: name, key: "", operator: FIELDS[name].operators[0], values: [] });

function valueControl(rule, n, collections) {
  const { joins, more } = operatorOf(rule);
  const common = { required: true, "aria-label": joins[n] && joins.length > 2 ? joins[n] : `Value ${n + 1}` };
  let control = h("input", { ...common, type: typeOf(rule), step: "any", value: rule.values[n], list: ["tag", "folder"].includes(rule.field) && `known-${rule.field}` });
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
 * `known` has the library's `tag` and `folder` names, and its `collections`.
 */
export function askForRules(given, known) {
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
  const suggestions = ["tag", "folder"].map((name) => h("datalist", { id: `known-${name}` }, known[name].map((value) => h("option", { value }))));
  (given.rules.length ? structuredClone(given.rules) : [blank("name")]).forEach(add);

  async function act() {
    const filled = [...rules].map((rule) => ("clause" in rule ? rule : { ...rule, values: rule.values.filter(Boolean) }));
    const where = whereOf({ any: match.value === "any", rules: filled });
    // A refusal is shown here, where it can be mended.
    await get("/images", { where, limit: 1 });
    return { where };
  }
  const content = [field("Show pictures that meet", match), list, h("div", {}, another), suggestions];
  return ask({ title: "More filters", content, confirm: "Apply", working: "Filtering…", kind: "rules", act });
}
