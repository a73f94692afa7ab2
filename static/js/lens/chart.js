/** Estimated quality by version, beside that of no learning on the same searches. */

import { h, svg } from "../core/dom.js";
import { percent } from "../core/words.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 232, 64, 20, 14, 46];
const LINES = { before: "Without learning", after: "With learning" };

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
