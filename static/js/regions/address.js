/**
 * The addresses of searches inside pictures. `thing=ID` is a stored query of a thing. `image=5&inside=0.2,0.1,0.6,0.9`
 * or `query=ID&inside=subject` asks for one, and the view puts its id in their place.
 */

import { link } from "../core/router.js";
import { addressOf, searchLink } from "../search/query.js";
import { boxAsText } from "./boxes.js";

/** `inside` is a box of the example's picture, or "subject". */
export const insideLink = (example, inside, filter) => link("search", { ...addressOf([example], filter), aspect: null, inside: inside === "subject" ? inside : boxAsText(inside) });

export const thingLink = (id) => link("search", { ...addressOf([]), thing: id });

/** Where an answer of `askForCrop` leads. */
export const cropLink = (example, { part, inside }, filter) => (part ? searchLink([part], filter) : insideLink(example, inside, filter));
