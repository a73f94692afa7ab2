/** A colour as the query: how it is typed, and how it is picked. */

import { h } from "../core/dom.js";

export const HEX_ADVICE = "A colour is 3 or 6 hex digits, such as #aa3311.";

/** The 3 or 6 digits of a colour in hex, or undefined for any other text. */
export const digitsIn = (text) => text.trim().toLowerCase().match(/^#?([\da-f]{3}|[\da-f]{6})$/)?.[1];

/** Such as `#aa3311` for `a31`. */
export const inFull = (digits) => `#${digits.length === 3 ? digits.replace(/./g, "$&$&") : digits}`;

/** Whether hex digits may as well be meant as words, as “bed”, “facade” and “911” may. */
export const readsAsWords = (text) => /^([a-f]+|\d{3})$/i.test(text) && !/^(.)\1*$/i.test(text);

/** The browser's own picker. `onPick` gets the digits. */
export const colourPicker = (onPick, attributes) => h("input", { type: "color", onchange: ({ target }) => onPick(target.value.slice(1)), ...attributes });
