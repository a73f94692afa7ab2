/** The filters that the library and a search share. They live in the address. */

import { get } from "../core/api.js";
import { field, h, select, show } from "../core/dom.js";
import { libraryFacts } from "../core/heartbeat.js";
import { change } from "../core/router.js";
import { following } from "../library/following.js";

const NONE = { tag: null, folder: null, missing: null, date_from: null, date_to: null };
const FILES = [["", "Present or missing"], ["true", "Missing"], ["false", "Present"]];

// A date input keeps only a real date.
const validDate = (text) => h("input", { type: "date", value: text }).value || null;

/** The filter in an address, as the API takes it. What no control could show is left out. */
export function filterIn(parameters) {
  const filter = {
    tag: parameters.get("tag") ? parameters.getAll("tag") : null,
    folder: parameters.get("folder") || null,
    missing: ["true", "false"].includes(parameters.get("missing")) ? parameters.get("missing") === "true" : null,
    date_from: validDate(parameters.get("date_from")),
    date_to: validDate(parameters.get("date_to")),
  };
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value !== null));
}

export const isFiltered = (parameters) => Object.keys(filterIn(parameters)).length > 0;

export const clearFiltersButton = () => h("button", { onclick: () => change(NONE) }, "Clear filters");

/** A list that is hidden while it has only its first option. `offer` replaces the options. */
function choice(name, label, chosen) {
  const control = select([], chosen, { id: `filter-${name}`, onchange: () => change({ [name]: control.value }) });
  const element = field(label, control);
  let offered;
  function offer(options) {
    // Replacing them would disturb a list that is open.
    if (offered === JSON.stringify(options)) return;
    offered = JSON.stringify(options);
    show(control, [...select(options, chosen).children]);
    control.value = chosen;
    element.hidden = options.length < 2;
  }
  return { element, offer };
}

function labelOptions(any, { items }, chosen) {
  const options = items.map((item) => [item.name, `${item.name} (${item.count.toLocaleString("en")})`]);
  if (chosen && !items.some((item) => item.name === chosen)) options.push([chosen, chosen]);
  return [["", any], ...options];
}

/** Resolves with the controls. Their tags, folders and counts follow the library until `signal` fires. */
export async function filterControls(parameters, signal) {
  const filter = filterIn(parameters);
  const [tag, folder, missing] = [filter.tag?.[0], filter.folder, filter.missing].map((value) => String(value ?? ""));
  const lists = [choice("tag", "Tag", tag), choice("folder", "Folder", folder), choice("missing", "File", missing)];
  async function load() {
    const [tags, folders] = await Promise.all([get("/tags"), get("/folders")]);
    lists[0].offer(labelOptions("Any tag", tags, tag));
    lists[1].offer(labelOptions("Any folder", folders, folder));
    lists[2].offer(missing || libraryFacts().missing ? FILES : []);
  }
  await following(load, signal)();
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
    isFiltered(parameters) && clearFiltersButton(),
  ];
  const toggle = h("button", { class: "filter-toggle", "aria-expanded": isFiltered(parameters) }, "Filters");
  toggle.addEventListener("click", () => (toggle.ariaExpanded = toggle.ariaExpanded !== "true"));
  return [toggle, h("div", { class: "filters", role: "group", "aria-label": "Filters" }, controls)];
}
