/** What the browser keeps. Each library has its own space: two that share an address share image ids too. */

let owner;
const prefix = () => `likewise/${owner}/`;

export const belongTo = (id) => (owner = id);
export const libraryId = () => owner;

// Where storage is full or forbidden, values still last as long as the page.
const unsaved = new Map();

function attempt(action) {
  try {
    return action(localStorage);
  } catch {
    return undefined;
  }
}

export const lasting = {
  read: (name) => JSON.parse(unsaved.get(name) ?? attempt((s) => s.getItem(prefix() + name)) ?? "null"),
  write(name, value) {
    unsaved.set(name, JSON.stringify(value));
    attempt((s) => {
      s.setItem(prefix() + name, unsaved.get(name));
      unsaved.delete(name);
    });
  },
  forget(name) {
    unsaved.delete(name);
    attempt((s) => s.removeItem(prefix() + name));
  },
  /** The names that begin so, in order. */
  names(start) {
    const stored = (attempt(Object.keys) ?? []).filter((key) => key.startsWith(prefix()));
    const all = new Set([...unsaved.keys(), ...stored.map((key) => key.slice(prefix().length))]);
    return [...all].filter((name) => name.startsWith(start)).sort();
  },
};

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
