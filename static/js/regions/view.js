/** The search for a thing inside pictures. */

import { collectSearch } from "../collections/upkeep.js";
import { reported, withdraw } from "../core/actions.js";
import { exampleUrl, get } from "../core/api.js";
import { nextChange, onChange, tell } from "../core/changes.js";
import { emptyState, h, iconButton, show, titles } from "../core/dom.js";
import { change, libraryLink, redraw } from "../core/router.js";
import { currentLens } from "../lens/current.js";
import { filterControls, filterIn } from "../parts/filters.js";
import { marking } from "../search/marking.js";
import { orderControls, orderIn } from "../search/order.js";
import { flush } from "../search/outbox.js";
import { checkedExamplesIn, imagesAmong, storedThing } from "../search/query.js";
import { Session } from "../search/session.js";
import { placeBadge } from "../sources/tiles.js";
import { cropLink } from "./address.js";
import { boxInText, withOutline } from "./boxes.js";
import { askForCrop } from "./cropper.js";
import { costInWords, followIndex, indexLine, readIndex, turnOnButton } from "./index.js";

// While the index fills, a search is worth repeating when it has grown by this factor.
const GROWTH = 1.2;
const TURNED_OFF = "The search inside pictures was turned off.";
const GONE = "The picture with this thing was deleted, or was an upload that has expired. If it is in the trash, restoring it brings this search back.";

/** No lens ranks these results, and they may change as the index fills. */
class ThingSession extends Session {
  isInside = true;

  constructor(thing, index, parameters, signal) {
    super(currentLens().name, [thing], {}, filterIn(parameters), signal, orderIn(parameters));
    this.index = index;
    onChange("regions", () => index.enabled && withdraw(TURNED_OFF), signal);
  }

  get isByLens() {
    return false;
  }

  get lensChange() {
    return false;
  }

  get isFilling() {
    return this.index.status === "building";
  }

  get libraryState() {
    const { status, done } = this.index;
    return [super.libraryState, status, this.isFilling ? Math.ceil(Math.log1p(done) / Math.log(GROWTH)) : done].join();
  }

  get mayHaveNewcomers() {
    return this.index.enabled && super.mayHaveNewcomers;
  }

  async search(marked, earlier) {
    const revision = this.libraryState;
    // The server applies its stored marks, so it must first hear of those that were changed.
    await flush();
    return { ...(await super.search(marked, earlier).catch((error) => this.#explain(error))), basis: { revision } };
  }

  /** Throws the error in the page's words. The server's name a query's id, or a route. */
  async #explain(error) {
    if (error.status === 404 && this.isGone) throw new Error(GONE);
    if (error.status !== 409 || (await readIndex()).enabled) throw error;
    // This brings the offer to turn it on.
    tell("activity");
    throw Object.assign(new Error(TURNED_OFF), { subject: TURNED_OFF });
  }
}

function offerIndex(root, index, signal) {
  show(root, h("h1", {}, "Search inside pictures"), emptyState("This search looks inside pictures", costInWords(), turnOnButton("Turn it on and search"), libraryLink()));
  onChange("regions", () => index.enabled && redraw(), signal);
}

/** Stores the thing that the address asks for, and goes on to its results. The first may have to wait for the model. */
async function goToThing(root, parameters, index, signal) {
  const [examples, inside] = [checkedExamplesIn(parameters), parameters.get("inside")];
  const box = inside === "subject" ? undefined : boxInText(inside);
  if (box === null) throw new Error(`The address asks for the box “${inside}”. A box is left, top, right and bottom from 0 to 1, around at least 2% of each side.`);
  if (examples.length !== 1) throw new Error("The address must name one picture to find a thing from.");
  show(root, h("div", { class: "stack offer" }, h("p", { class: "quiet", role: "status" }, "Looking at the thing…"), indexLine(index, signal)));
  while (!signal.aborted) {
    const thing = await storedThing(examples[0], box).catch((error) => (error.isEarly ? null : Promise.reject(error)));
    if (thing) return signal.aborted || change({ image: null, query: null, inside: null, thing }, { replace: true });
    await nextChange("tick");
  }
}

export async function thingView(root, parameters, signal) {
  const index = await followIndex(signal);
  if (!index.enabled) return offerIndex(root, index, signal);
  if (parameters.get("inside")) return goToThing(root, parameters, index, signal);
  const thing = parameters.get("thing");
  const { examples } = await get(`/queries/${encodeURIComponent(thing)}`).catch((error) => Promise.reject(error.status === 404 ? new Error(GONE) : error));
  if (!examples[0]?.box) return signal.aborted || change({ thing: null, query: thing }, { replace: true });
  const session = new ThingSession(thing, index, parameters, signal);
  const [filters, images] = await Promise.all([filterControls(parameters, signal), imagesAmong(examples.map(({ image_id }) => image_id)), session.start()]);

  const changeBox = reported(async () => {
    const [{ image_id, box }] = examples;
    const answer = await askForCrop(image_id ?? thing, box);
    if (answer) location.assign(cropLink(image_id ?? thing, answer, session.filter));
  });
  const tile = ({ image_id, box }, n) =>
    h("li", {}, withOutline(h("img", { src: exampleUrl(thing, n), alt: "Picture of the query, with the thing outlined" }), box), placeBadge(images.get(image_id)), examples.length === 1 && h("div", { class: "tools" }, iconButton("crop", "Change the box of the query", changeBox)));
  await marking(root, session, {
    query: h("ul", { class: "examples" }, examples.map(tile)),
    toolbar: [titles("Found inside pictures"), filters, orderControls(session), collectSearch(session)],
    above: indexLine(index, signal),
  });
}
