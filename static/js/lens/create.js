/** Making a new lens. */

import { call, lensPath } from "../core/api.js";
import { field, h } from "../core/dom.js";
import { ask } from "../parts/dialogs.js";
import { knownLenses, refreshLenses } from "./current.js";

const STARTS = [
  ["Everything: it finds out what matters", {}],
  ["Colour only", { descriptors: ["ccv", "histogram"] }],
  ["Shape and texture only", { descriptors: ["haralick", "hog"] }],
  [
    "What it shows, and words",
    { descriptors: ["dinov2", "siglip", "ccv", "histogram"] },
    "Downloads two models of about 900 MB together, once, and reads every picture again.",
  ],
  ["Words in many languages", { descriptors: ["siglip2", "ccv", "histogram"] }, "Downloads a model of 1.5 GB, once, and reads every picture again."],
];

export async function createLens(then) {
  const start = ([label, , note], n) => [
    h("label", { class: "choice" }, h("input", { type: "radio", name: "start", value: n, checked: !n, "aria-describedby": note && `start-${n}` }), label),
    note && h("p", { class: "quiet note", id: `start-${n}` }, note),
  ];
  const created = await ask({
    title: "New lens",
    content: [
      h("p", {}, "A lens is one meaning of “similar”, such as same colour or same cut. Each learns from its own marks."),
      field("Name", h("input", { name: "name", required: true, maxlength: 64, autocomplete: "off" })),
      h("fieldset", {}, h("legend", {}, "What it looks at"), STARTS.map(start)),
    ],
    confirm: "Create",
    working: "Creating the lens…",
    async act(form) {
      const name = form.get("name").trim().normalize();
      if (!/^[^./][^/]*$/.test(name)) throw new Error("A name cannot be empty, begin with a dot or contain a slash.");
      await refreshLenses();
      if (knownLenses().some((lens) => lens.name === name)) throw new Error("There is a lens of that name already.");
      await call("PUT", lensPath(name), STARTS[form.get("start")][1]);
      return name;
    },
  });
  if (created) then(created);
}
