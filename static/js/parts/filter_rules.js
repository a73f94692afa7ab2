/**
 * A filter's `where` as a list of rules that controls can show, and back.
 * A rule is `{field, key, operator, values}`, or `{clause}` for a part that was written by hand.
 */

const between = ([$gte, $lte]) => ({ $gte, $lte });

// `joins` has the words before each value. An operator with `more` takes any number of values.
const OPERATORS = {
  contains: { label: "contains", joins: [""], test: ([$contains]) => ({ $contains }) },
  lacks: { label: "does not contain", joins: [""], test: ([$contains]) => ({ $not: { $contains } }) },
  is: { label: "is", joins: [""], more: "or", test: ($in) => ({ $in }) },
  isNot: { label: "is not", joins: [""], more: "nor", test: ($nin) => ({ $nin }) },
  least: { label: "is at least", joins: [""], test: ([$gte]) => ({ $gte }) },
  most: { label: "is at most", joins: [""], test: ([$lte]) => ({ $lte }) },
  between: { label: "is between", joins: ["", "and"], test: between },
  outside: { label: "is not between", joins: ["", "and"], test: (ends) => ({ $not: between(ends) }) },
  near: { label: "is near", joins: ["latitude", "longitude", "within km"], test: ([latitude, longitude, km]) => ({ $near: { latitude, longitude, km } }) },
  set: { label: "is known", joins: [], test: () => ({ $exists: true }) },
  unset: { label: "is unknown", joins: [], test: () => ({ $exists: false }) },
};

const [PARTS, LISTS, RANGES, PRESENCE] = [["contains", "lacks"], ["is", "isNot"], ["least", "most", "between", "outside"], ["unset", "set"]];
const ANY_OR_NONE = { set: "is any", unset: "is none" };

// A control shows a value divided by `scale`. `words` replaces the labels of operators.
export const FIELDS = {
  name: { label: "Name", type: "text", operators: [...PARTS, ...LISTS] },
  tag: { label: "Tag", type: "text", operators: [...LISTS, ...PRESENCE, ...PARTS], words: { ...ANY_OR_NONE, unset: "is none (untagged)" } },
  folder: { label: "Folder", type: "text", operators: [...LISTS, ...PRESENCE], words: ANY_OR_NONE },
  collection: { label: "Collection", type: "number", operators: [...LISTS, ...PRESENCE], words: ANY_OR_NONE },
  date: { label: "Date", type: "date", operators: RANGES, words: { least: "is on or after", most: "is on or before" } },
  rating: { label: "Rating", type: "number", operators: [...RANGES, ...LISTS, ...PRESENCE] },
  camera: { label: "Camera", type: "text", operators: [...PARTS, ...LISTS, ...PRESENCE] },
  lens: { label: "Camera lens", type: "text", operators: [...PARTS, ...LISTS, ...PRESENCE] },
  caption: { label: "Caption", type: "text", operators: [...PARTS, ...PRESENCE] },
  place: { label: "Place", type: "number", operators: ["near", ...PRESENCE] },
  pixels: { label: "Megapixels", type: "number", scale: 1e6, operators: RANGES },
  width: { label: "Width in pixels", type: "number", operators: RANGES },
  height: { label: "Height in pixels", type: "number", operators: RANGES },
  byte_size: { label: "File size in MB", type: "number", scale: 1e6, operators: RANGES },
  metadata: { label: "Catalogue field", type: "text", operators: [...LISTS, ...RANGES, ...PRESENCE] },
};

export const operatorOf = ({ field, operator }) => ({ ...OPERATORS[operator], label: FIELDS[field].words?.[operator] ?? OPERATORS[operator].label });

/** The type of a rule's inputs. A catalogue field equals text, and is ordered as a number. */
export const typeOf = ({ field, operator }) => (field === "metadata" && RANGES.includes(operator) ? "number" : FIELDS[field].type);

/** The values that a rule was given. The ends of a range come with the lower first. */
export function inOrder(rule) {
  const values = rule.values.filter(Boolean);
  if (!["between", "outside"].includes(rule.operator)) return values;
  return values.sort(typeOf(rule) === "number" ? (a, b) => a - b : undefined);
}

function clauseOf(rule) {
  if ("clause" in rule) return rule.clause;
  const { scale } = FIELDS[rule.field];
  const number = (text) => (scale ? Math.round(text * scale) : Number(text));
  const values = typeOf(rule) === "number" ? rule.values.map(number) : rule.values;
  return { [rule.field === "metadata" ? `metadata.${rule.key}` : rule.field]: OPERATORS[rule.operator].test(values) };
}

const leavesOf = (value) => (value && typeof value === "object" ? Object.values(value).flatMap(leavesOf) : [value]);

/** Finds the rule that writes this very clause. */
function ruleOf(clause) {
  const [name = ""] = Object.keys(clause ?? {});
  const [field, ...key] = name.split(".");
  if (!Object.hasOwn(FIELDS, field)) return { clause };
  const { operators, scale } = FIELDS[field];
  const leaves = leavesOf(clause[name]).filter((leaf) => typeof leaf !== "boolean");
  const values = leaves.map((leaf) => String(scale ? leaf / scale : leaf));
  const rules = operators.map((operator) => ({ field, key: key.join("."), operator, values }));
  const fits = (rule) => values.length >= operatorOf(rule).joins.length && JSON.stringify(clauseOf(rule)) === JSON.stringify(clause);
  // A date input holds only whole days.
  const canShow = field !== "date" || values.every((value) => /^\d{4}-\d\d-\d\d$/.test(value));
  return (canShow && rules.find(fits)) || { clause };
}

/** Reads the JSON text of a `where`. `any` tells whether one rule is enough. What is no JSON object has no rules. */
export function rulesIn(text) {
  let where;
  try {
    where = JSON.parse(text);
  } catch {
    where = null;
  }
  const names = where?.constructor === Object ? Object.keys(where) : [];
  const isList = names.length === 1 && ["$and", "$or"].includes(names[0]) && Array.isArray(where[names[0]]);
  const clauses = isList ? where[names[0]] : names.map((name) => ({ [name]: where[name] }));
  return { any: isList && names[0] === "$or", rules: clauses.map(ruleOf) };
}

/** Writes the rules as JSON text, or gives null for none. */
export function whereOf({ any, rules }) {
  const clauses = rules.map(clauseOf);
  if (!clauses.length) return null;
  return JSON.stringify(clauses.length === 1 && !("clause" in rules[0]) ? clauses[0] : { [any ? "$or" : "$and"]: clauses });
}

/** Says a rule in words. `collections` has names by id. */
export function inWords(rule, collections) {
  if ("clause" in rule) return JSON.stringify(rule.clause);
  const { label, joins, more } = operatorOf(rule);
  const shown = (value) => (rule.field === "collection" && collections.get(value)) || value;
  const values = rule.values.flatMap((value, n) => [joins[n] ?? more, shown(value)]);
  return [rule.field === "metadata" ? rule.key : FIELDS[rule.field].label, label, ...values].filter(Boolean).join(" ");
}
