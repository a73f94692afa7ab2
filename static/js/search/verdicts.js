/** The two buttons that mark a picture right or wrong. */

import { h } from "../core/dom.js";
import { icon } from "../parts/icons.js";

const VERDICTS = [
  { verdict: true, name: "right", label: "Right", picture: "right" },
  { verdict: false, name: "wrong", label: "Wrong", picture: "close" },
];

/** `given()` tells the present verdict. `onMark` gets the new one, which is null when a mark is taken back. */
export function verdictButtons(pictureName, given, onMark) {
  const button = ({ verdict, name, label, picture }) => {
    const onclick = () => {
      onMark(given() === verdict ? null : verdict);
      showVerdict(buttons, given());
    };
    return h("button", { class: name, "aria-label": `${label}: ${pictureName}`, onclick }, icon(picture), h("span", {}, label));
  };
  const buttons = h("div", { class: "verdicts" }, VERDICTS.map(button));
  showVerdict(buttons, given());
  return buttons;
}

/** Shows a verdict on the buttons within `element`. */
export function showVerdict(element, given) {
  for (const { verdict, name } of VERDICTS) element.querySelector(`.${name}`).ariaPressed = given === verdict;
}
