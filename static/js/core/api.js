/** The REST API. A failure throws an `ApiError`, whose message is a sentence for the user. */

import { broadcast, tell } from "./changes.js";
import { libraryId } from "./memory.js";

export class ApiError extends Error {
  /** `status` is 0 when the server did not answer. */
  constructor(message, status, answer) {
    super(message);
    Object.assign(this, { status, answer });
  }

  /** A proxy answers 502 to 504 for a server that does not. */
  get isOutage() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

/** A query string. Lists repeat their name, and empty values are left out. */
export function encoded(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((v) => [name, v]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text}`;
}

// What a write changes, by the start of its path.
const TOPICS = {
  images: ["images", "marks"],
  trash: ["images", "marks"],
  duplicates: ["images", "marks"],
  feedback: ["marks"],
  marks: ["marks"],
  lenses: ["lenses", "marks"],
  collections: ["collections", "lenses"],
  library: ["images"],
  originals: ["images"],
  session: ["session"],
};

const IDS_A_REQUEST = 400;
let isDown = false;

export async function call(method, path, body, options) {
  try {
    const answer = await request(method, path, body, options);
    if (isDown) {
      isDown = false;
      tell("reconnect");
    }
    if (method !== "GET") TOPICS[path.split(/[/?]/)[1]]?.forEach(broadcast);
    return answer;
  } catch (error) {
    isDown ||= error.isOutage;
    if (error.status === 401 && path !== "/session") tell("session");
    throw error;
  }
}

async function request(method, path, body, options) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const reply = await fetch(`api/v1${path}`, {
    method,
    headers: { ...(isJson && { "Content-Type": "application/json" }), ...(libraryId() && { "Likewise-Library": libraryId() }) },
    body: isJson ? JSON.stringify(body) : body,
    ...options,
  }).catch(() => {
    throw new ApiError("The server cannot be reached. Is likewise still running?", 0);
  });
  if (reply.status === 204) return null;
  const answer = await reply.json().catch(() => null);
  if (reply.ok && answer) return answer;
  const fallback = reply.ok ? "The server's answer was cut short." : `The server failed with status ${reply.status}.`;
  throw new ApiError(answer?.detail ?? fallback, reply.ok ? 0 : reply.status, answer);
}

export const get = (path, parameters = {}) => call("GET", path + encoded(parameters));

export const post = (path, body) => call("POST", path, body);

export function postForm(path, fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return post(path, form);
}

export const lensPath = (name) => `/lenses/${encodeURIComponent(name)}`;

export const imageUrl = (id, kind = "thumbnail") => `api/v1/images/${id}/${kind}`;

export const exampleUrl = (queryId, n = 0) =>
  `api/v1/queries/${encodeURIComponent(queryId)}/examples/${n}/thumbnail`;

/** The images with these ids, in this order, without those that no longer exist or do not match the filter. */
export async function imagesWith(ids, filter = {}) {
  const found = new Map();
  for (let first = 0; first < ids.length; first += IDS_A_REQUEST) {
    const { items } = await get("/images", { ...filter, id: ids.slice(first, first + IDS_A_REQUEST), limit: IDS_A_REQUEST });
    for (const image of items) found.set(image.id, image);
  }
  return ids.filter((id) => found.has(id)).map((id) => found.get(id));
}

/** Those of the ids whose images still exist. */
export const stillThere = async (ids) => (await imagesWith(ids)).map((image) => image.id);
