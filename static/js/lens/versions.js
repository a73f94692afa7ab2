/** A lens's versions: the one in use, their quality, and the way back to each. */

import { writeButton } from "../core/actions.js";
import { call, lensPath } from "../core/api.js";
import { h, svg } from "../core/dom.js";
import { counted, moment, percent, versionName } from "../core/words.js";
import { refreshLenses } from "./current.js";

const MEANINGS = {
  ccv: "Areas of colour",
  histogram: "Colours",
  haralick: "Texture",
  hog: "Edges",
  palette: "The thing’s colours",
  outline: "The thing’s outline",
  facet: "Roughness",
  dinov2: "What it shows",
  "dinov2-fast": "What it shows",
  "dinov2-subject": "What the thing is",
  "dinov2-colour": "The thing’s colours",
  "dinov2-pattern": "The thing’s pattern",
  "dinov2-shape": "The thing’s shape",
  siglip: "Meaning and words",
  siglip2: "Meaning and words in many languages",
};
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 232, 64, 20, 14, 46];
const LINES = { before: "Without learning", after: "With learning" };

/** Each with the name that the API and the commands use. */
const descriptorList = (names) =>
  h("ul", { class: "row descriptors" }, names.map((name) => h("li", {}, MEANINGS[name] && `${MEANINGS[name]} `, h("span", { class: "quiet" }, name))));

const heading = (name, attributes) => h("th", { scope: "col", ...attributes }, name);
const table = (headings, rows, attributes) => h("table", attributes, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows));

/** Says what a test's table shows. It compares the rounded numbers, as the reader does. */
function verdictOn({ before, after, untaught_before, untaught_after }) {
  const change = (without, learned) => Math.round(100 * learned) - Math.round(100 * without);
  const [taught, untaught] = [change(before, after), untaught_after === null ? 0 : change(untaught_before, untaught_after)];
  const first = `In this test, learning did ${taught > 0 ? "better" : taught < 0 ? "worse" : "no better"} on taught topics`;
  const caution = taught < 0 || untaught < 0 ? " With few marked searches the test is rough. If results got worse, roll back." : "";
  return `${first}${untaught < 0 ? `, ${taught > 0 ? "but" : "and"} worse on untaught ones` : ""}.${caution}`;
}

/** The answers of a test: on topics that the lens was taught, and on others. */
function estimateTable(title, { before, after, untaught_before, untaught_after }) {
  const row = (name, ...scores) => h("tr", {}, h("th", { scope: "row" }, name), scores.map((score) => h("td", {}, score === null ? "–" : percent(score))));
  const rows = [row("Taught topics", before, after), row("Untaught topics", untaught_before, untaught_after)];
  return [
    table([heading(title), heading("Without learning"), heading("With learning")], rows, { class: "estimate" }),
    untaught_after === null && h("p", { class: "quiet" }, "Untaught topics were not tested. That takes feedback on several topics."),
  ];
}

/** Whether a version has the descriptors that its lens is set to. */
export const isAsSet = (lens, version) => version.descriptors.toSorted().join() === lens.descriptors.toSorted().join();

/** Describes the version that searches use. The lens's own note and estimate are of its last attempt to learn. */
export function versionInUse(lens, version, isNewest) {
  const { metric_version, descriptors, estimate, judgements, pairs, clicks, created_at, recipe, note } = version;
  const sources = [pairs && counted(pairs, "mark") + (judgements ? ` in ${counted(judgements, "search", "searches")}` : ""), clicks && counted(clicks, "click record")];
  const learned = () => `Searches use version ${metric_version}, learned on ${moment(created_at)} from ${sources.filter(Boolean).join(" and ") || "no feedback"}.`;
  return [
    h("p", {}, metric_version ? learned() : "Searches use no learning.", " They compare pictures by:"),
    descriptorList(descriptors),
    !isAsSet(lens, version) && [h("p", {}, "The lens is now set to:"), descriptorList(lens.descriptors)],
    estimate && [h("p", {}, verdictOn(estimate)), estimateTable("Tested on", estimate)],
    !metric_version && isNewest && lens.estimate && estimateTable("Last attempt, not in use", lens.estimate),
    metric_version > 0 && h("details", {}, h("summary", {}, "Technical details"), h("p", {}, `Recipe: ${recipe}. ${note}`)),
  ];
}

const pin = (lens, method, body) => () => call(method, `${lensPath(lens.name)}/pin`, body).then(refreshLenses);

/** Says so if the lens is rolled back, with the way out. It stands in every view that shows what learning does. */
export const rollbackNote = (lens) =>
  lens.pinned &&
  h("p", { class: "row banner" }, `Rolled back to ${versionName(lens.metric_version)}. New marks are kept, but searches do not use them.`, writeButton("Use the latest again", pin(lens, "DELETE")));

export function versionTable(lens, versions) {
  const withClicks = versions.some((version) => version.clicks);
  const row = ({ metric_version, active, estimate, pairs, clicks, created_at }) => {
    const rollBack = writeButton("Roll back", pin(lens, "PUT", { metric_version }), { "aria-label": `Roll back to ${versionName(metric_version)}` });
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, versionName(metric_version)),
      h("td", { class: "wide-only" }, metric_version ? moment(created_at) : ""),
      h("td", {}, pairs.toLocaleString("en")),
      withClicks && h("td", { class: "wide-only" }, clicks.toLocaleString("en")),
      h("td", {}, estimate ? percent(estimate.after) : "–"),
      h("td", {}, active ? h("b", {}, "In use") : rollBack),
    );
  };
  const headings = [heading("Version"), heading("Learned", { class: "wide-only" }), heading("Marks"), withClicks && heading("Click records", { class: "wide-only" }), heading("Quality"), heading(h("span", { class: "unseen" }, "Action"))];
  return [rollbackNote(lens), table(headings, versions.filter((version) => version.usable).reverse().map(row))];
}

/** Estimated quality by version, beside that of no learning on the same searches. */
export function qualityChart(versions) {
  const rated = versions.filter((version) => version.metric_version && version.estimate);
  if (!rated.length) return h("p", { class: "quiet" }, "The chart begins once the lens has passed its first test.");
  const lowest = Math.min(...rated.flatMap(({ estimate }) => [estimate.before, estimate.after]));
  const floor = Math.min(8, Math.floor(lowest * 10 - 0.2));
  const x = (n) => LEFT + ((n + 0.5) / rated.length) * (WIDTH - LEFT - RIGHT);
  const y = (quality) => TOP + ((10 - quality * 10) / (10 - floor)) * (HEIGHT - TOP - BOTTOM);
  const text = (atX, atY, anchor, words) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, words);
  const levels = Array.from({ length: 11 - floor }, (_, n) => (floor + n) / 10).filter((level) => level >= 0);
  const line = (kind) =>
    svg(
      "g",
      { class: kind },
      svg("polyline", { points: rated.map(({ estimate }, n) => `${x(n)},${y(estimate[kind])}`).join(" ") }),
      rated.map(({ estimate, active, metric_version }, n) =>
        svg("circle", { cx: x(n), cy: y(estimate[kind]), r: active ? 5.5 : 3.5 }, svg("title", {}, `Version ${metric_version}: ${percent(estimate[kind])}`)),
      ),
    );
  const { before, after } = rated.at(-1).estimate;
  // On a phone the labels are large beside the plot, and eleven would touch.
  const labelled = levels.length > 7 ? levels.filter((level) => Math.round(level * 10) % 2 === 0) : levels;
  const every = Math.ceil(rated.length / 12);
  return h(
    "figure",
    { class: "chart" },
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Estimated quality by version. The latest has ${percent(after)}, against ${percent(before)} without learning.` },
      labelled.map((level) => [svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(level), y2: y(level) }), text(LEFT - 8, y(level) + 4, "end", percent(level))]),
      rated.map((version, n) => n % every === 0 && text(x(n), HEIGHT - 27, "middle", String(version.metric_version))),
      text((LEFT + WIDTH - RIGHT) / 2, HEIGHT - 4, "middle", "Version"),
      Object.keys(LINES).map(line),
    ),
    h("figcaption", { class: "row" }, Object.entries(LINES).map(([kind, name]) => h("span", { class: `key ${kind}` }, name)), h("span", { class: "quiet" }, "Each version is tested on all the searches marked by then, so compare the two lines. Few searches give a rough estimate.")),
  );
}
