/** Makes a double click do a thing once. */

/** Within `element`, the later clicks of a double click press nothing, whatever has come under the pointer since the first. */
export function ignoreDoubleClicks(element) {
  const listener = (event) => {
    if (event.detail < 2 || !event.target.closest("a, button")) return;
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
