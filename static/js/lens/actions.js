/** The buttons that change a lens. */

import { h } from "../core/dom.js";
import { reported } from "../core/notices.js";

/** A button that shows that its action is under way, and does nothing more until that has ended. */
export function actionButton(label, action, attributes) {
  const onclick = reported(async () => {
    if (button.ariaBusy || button.ariaDisabled === "true") return;
    button.ariaBusy = true;
    try {
      await action();
    } finally {
      button.ariaBusy = null;
    }
  });
  const button = h("button", { onclick, ...attributes }, label);
  return button;
}
