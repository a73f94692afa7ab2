/** Line icons on a grid of 24. */

import { h, svg } from "../core/dom.js";

const PATHS = {
  right: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  enlarge: "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0a6.5 6.5 0 0 1 13 0M15.5 15.5L20 20",
  picture: "M10 19H3V4h17v6M3 15l5-5l3 3M19.5 16.5a3 3 0 1 1-6 0a3 3 0 0 1 6 0M19 19l2.5 2.5",
  previous: "M15 5l-7 7l7 7",
  next: "M9 5l7 7l-7 7",
  crop: "M7 3v14h14M3 7h14v14",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  download: "M12 4v11M7 11l5 5l5-5M5 20h14",
  table: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  upload: "M12 16V5M7 9l5-5l5 5M5 20h14",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4l-4 4",
  tag: "M4 4h8l8 8l-8 8l-8-8zM8.5 8.5h.01",
  library: "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
  collections: "M4 9h16v11H4zM6 6h12M8.5 3h7M9 14.5l2 2l4-4",
  teach: "M2 9l10-5l10 5l-10 5zM6 11.5V17c3 3 9 3 12 0v-5.5",
  lens: "M4 19l5-6l4 3l7-10M15 6h5v5",
  map: "M9 4L3 6v14l6-2l6 2l6-2V4l-6 2zM9 4v14M15 6v14",
  duplicates: "M8 8h12v12H8zM16 8V4H4v12h4",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));

/** An icon with its words, which a narrow screen leaves out. */
export const labelled = (name, label) => [icon(name), h("span", { class: "wide" }, label)];

export const iconButton = (name, label, onclick, attributes) =>
  h("button", { type: "button", class: "round", "aria-label": label, title: label, onclick, ...attributes }, icon(name));
