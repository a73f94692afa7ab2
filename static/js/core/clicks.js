/** Makes a double click do a thing once. */

/**
 * Within `element`, the later clicks of a double click press nothing, whatever has come under the pointer since the first.
 * Buttons that are meant to be pressed in quick succession say so with `data-repeats`.
 */
export function ignoreDoubleClicks(element) {
  const listener = (event) => {
    if (event.detail < 2 || !event.target.closest("a, button") || event.target.closest("[data-repeats]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  element.addEventListener("click", listener, { capture: true });
}

/** Gives a wrapper for handlers. While one that it wrapped is running, they all do nothing. */
export function oneAtATime() {
  let running = false;
  return (action) => async () => {
    if (running) return;
    running = true;
    try {
      await action();
    } finally {
      running = false;
    }
  };
}
