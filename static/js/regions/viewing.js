/** What the viewer has for things: the outline of one that was found, and a mode in which a click searches for another. */

import { reported } from "../core/actions.js";
import { onChange } from "../core/changes.js";
import { h, icon } from "../core/dom.js";
import { keyHint } from "../core/keys.js";
import { cropLink, insideLink } from "./address.js";
import { place } from "./boxes.js";
import { askForCrop, CLICK } from "./cropper.js";
import { readIndex } from "./index.js";
import { dragBoxes, regionLayer, regionsOf } from "./picker.js";

/**
 * Gives the `layer` to lie over the picture, the `bar` for the frame, and the `row` for the details.
 * `boxOf(item)` is where the thing was found, `moveBox(item)` corrects that, and `search(item, address)` leaves the viewer.
 */
export function viewerThings({ boxOf, moveBox, zoomTo, isZoomed, search }, signal) {
  let item;
  let isPicking = false;
  const lookFor = (box) => box && search(item, insideLink(item.id, box));
  const [found, drawn, regions] = [h("div", { class: "found", hidden: true }), h("div", { class: "lit", hidden: true }), regionLayer(lookFor)];
  const hint = h("p", { class: "finding", role: "status" });
  const button = (label, key, action, attributes) => h("button", { "aria-keyshortcuts": key, onclick: reported(action), ...attributes }, label, key && keyHint(key));

  async function crop() {
    const asked = item;
    const answer = await askForCrop(asked.id, boxOf(asked));
    if (answer) search(asked, cropLink(asked.id, answer));
  }

  async function offerRegions() {
    const asked = item;
    regions.offer([]);
    if (!isPicking || !item) return;
    hint.textContent = "Looking for things…";
    const boxes = await regionsOf(item.id).catch(() => null);
    if (asked !== item) return;
    regions.offer(boxes ?? []);
    hint.textContent = boxes?.length ? `${CLICK} a thing to find it inside other pictures.` : `${boxes ? "No thing stands out" : "Its things cannot be shown"}. Draw a box.`;
  }

  async function togglePicking() {
    if (!item) return;
    // The cropper says what turning it on takes.
    if (!isPicking && !(await readIndex()).enabled) return crop();
    isPicking = !isPicking;
    draw();
    await offerRegions();
  }

  const toggle = button([icon("thing"), "Find a thing"], "F", togglePicking);
  const byHand = button([icon("crop"), "Draw a box"], null, () => item && crop());
  const zoomIn = button("Zoom to the box", "Z", () => zoomTo(boxOf(item)));
  const move = moveBox && button("Move the box", "O", () => moveBox(item));
  const row = h("div", { class: "row uses" }, zoomIn, move);

  function draw() {
    const box = item && boxOf(item);
    place(found, !isPicking && box);
    zoomIn.hidden = !box;
    row.hidden = !item || !(box || move);
    toggle.ariaPressed = isPicking;
    regions.element.hidden = byHand.hidden = hint.hidden = !isPicking;
  }
  onChange("marks", draw, signal);
  // Fingers swipe and pinch, and a zoomed picture is panned.
  dragBoxes(regions.element, { mayStart: ({ pointerType }) => pointerType === "mouse" && !isZoomed(), onDraw: (box) => place(drawn, box), onEnd: lookFor });

  return {
    layer: h("div", { class: "things" }, found, drawn, regions.element),
    bar: h("div", { class: "thing-bar" }, toggle, byHand, hint),
    row,
    /** Takes the picture in view, or nothing while there is none. */
    show(shown) {
      // The keys work only while the focus is in the viewer, and a dot or a button may go.
      if (regions.element.contains(document.activeElement) || row.contains(document.activeElement)) toggle.focus();
      item = shown;
      draw();
      offerRegions();
    },
    /** Lights what is tapped, and gives what to do unless a second tap follows. */
    onTap(event) {
      const [tapped, box] = [item, isPicking && regions.lightAt(event)];
      return () => tapped === item && !signal.aborted && lookFor(box);
    },
    /** Presses the button with this key, and tells whether there is one. */
    press(key) {
      const pressed = [toggle, zoomIn, move].find((one) => one?.ariaKeyShortcuts === key && one.checkVisibility());
      pressed?.click();
      return Boolean(pressed);
    },
  };
}
