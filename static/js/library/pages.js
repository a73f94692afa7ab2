/** Any place in a long list of images, fetched a page at a time. Only the latest pages are kept. */

import { get } from "../core/api.js";

const PAGE = 200;
const MOST_PAGES = 20;

/** A page is never fetched twice while it is kept, so a change in the library calls for a new list. */
export async function imageList(parameters) {
  const requests = new Map();
  const arrived = new Map();

  async function fetchPage(number) {
    try {
      const answer = await get("/images", { ...parameters, limit: PAGE, offset: number * PAGE });
      if (requests.has(number)) arrived.set(number, answer.items);
      return answer;
    } catch (error) {
      requests.delete(number);
      throw error;
    }
  }

  function page(number) {
    if (!requests.has(number)) requests.set(number, fetchPage(number));
    if (requests.size > MOST_PAGES) {
      const [oldest] = requests.keys();
      requests.delete(oldest);
      arrived.delete(oldest);
    }
    return requests.get(number);
  }

  return {
    total: (await page(0)).total,
    has: (index) => requests.has(Math.floor(index / PAGE)),
    /** Undefined if the library has shrunk since. */
    at: async (index) => (await page(Math.floor(index / PAGE))).items[index % PAGE],
    /** The `{ image, index }` of an id, if it is on a page that has arrived. */
    find(id) {
      for (const [number, items] of arrived) {
        const place = items.findIndex((image) => image.id === id);
        if (place >= 0) return { image: items[place], index: number * PAGE + place };
      }
    },
  };
}
