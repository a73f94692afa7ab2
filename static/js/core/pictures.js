/** Loads again the pictures that stayed blank while the server was away. */

import { onChange } from "./changes.js";

// Longer than the heartbeat takes to notice an outage, so the two ways leave no gap.
const RETRY_MS = 3500;

function reloadIfBlank(picture) {
  if (picture.isConnected && picture.complete && !picture.naturalWidth && picture.src) picture.setAttribute("src", picture.getAttribute("src"));
}

export function reloadBlankPictures() {
  const retried = new WeakSet();
  const retryOnce = ({ target }) => {
    if (!(target instanceof HTMLImageElement) || retried.has(target)) return;
    retried.add(target);
    setTimeout(() => reloadIfBlank(target), RETRY_MS);
  };
  addEventListener("error", retryOnce, { capture: true });
  onChange("reconnect", () => [...document.images].forEach(reloadIfBlank));
}
