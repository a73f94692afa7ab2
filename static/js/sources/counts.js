/** How many files of each kind pass a filter. */

import { get } from "../core/api.js";
import { libraryFacts } from "../core/sync.js";

/** What makes a listing give one image for each tile. */
export const FOLDED = { fold_raw: true, fold_sources: true };

export const countOf = async (listing) => (await get("/images", { ...listing, limit: 1 })).total;

/** Whether the library has a video or a document. */
export const holdsSources = () => libraryFacts().videos + libraryFacts().documents > 0;

/** Resolves with the counts by kind. A RAW file or a Live Photo's clip counts with its photo. */
export async function filesByKind(filter) {
  const total = await countOf({ ...filter, ...FOLDED });
  if (!holdsSources()) return { picture: total };
  const count = (kind) => (filter.kind?.includes(kind) === false ? 0 : countOf({ ...filter, ...FOLDED, kind }));
  const [picture, document] = await Promise.all(["picture", "document"].map(count));
  return { picture, video: total - picture - document, document };
}
