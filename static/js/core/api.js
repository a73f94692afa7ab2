/** The REST API. A failure throws an error whose message is a sentence for the user. */

import { broadcast, tell } from "./changes.js";
import { libraryId } from "./memory.js";

export const IDS_A_REQUEST = 400;
export const LONGEST_PAGE = 1000;
/** The most ids that the server takes in one change. */
export const MOST_IDS = 10_000;

/** The answer of `GET /session`. */
export const user = {};

export const isReadOnly = () => user.role === "read";

/** `status` is 0 when the server did not answer. A proxy answers 502 to 504 for a server that does not. */
function failure(message, status, answer) {
  const error = Object.assign(new Error(message), { status, answer, isOutage: [0, 502, 503, 504].includes(status) });
  error.isEarly = answer?.cause === "wait";
  if (error.isOutage) tell("outage");
  return error;
}

/** A query string. Lists repeat their name, and empty values are left out. */
export function encoded(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((v) => [name, v]));
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text && `?${text}`;
}

/** Like `fetch`, which cannot tell `onSent` the share of the body that has gone. */
function fetchWithProgress(url, { method, headers, body, onSent }) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { onerror: reject, onabort: reject });
    request.onload = () => resolve(new Response(request.response || null, { status: request.status }));
    request.upload.onprogress = ({ loaded, total }) => onSent(loaded / total);
    request.open(method, url);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.send(body);
  });
}

export async function call(method, path, body, options) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const reply = await (options?.onSent ? fetchWithProgress : fetch)(`api/v1${path}`, {
    method,
    headers: { ...(isJson && { "Content-Type": "application/json" }), ...(libraryId() && { "Likewise-Library": libraryId() }) },
    body: isJson ? JSON.stringify(body) : body,
    ...options,
  }).catch(() => {
    throw failure("The server cannot be reached. Is likewise still running?", 0);
  });
  // A conflict may concern only a part of a change.
  const hasWritten = method !== "GET" && !path.startsWith("/search") && (reply.ok || reply.status === 409);
  if (hasWritten) broadcast(path === "/session" ? "session" : "write");
  if (reply.status === 401 && path !== "/session") tell("session");
  if (reply.status === 204) return null;
  const answer = await reply.json().catch(() => null);
  if (reply.ok && answer) return answer;
  const fallback = reply.ok ? "The server's answer was cut short." : `The server failed with status ${reply.status}.`;
  throw failure(answer?.detail ?? fallback, reply.ok ? 0 : reply.status, answer);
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

export const exampleUrl = (queryId, n = 0) => `api/v1/queries/${encodeURIComponent(queryId)}/examples/${n}/thumbnail`;

export const idsOf = (images) => images.map((image) => image.id);

export const byId = (images) => new Map(images.map((image) => [image.id, image]));

/** The last page of a listing that its first `most` items take, with all of those as its `items`. */
export async function firstItems(path, parameters, most) {
  const items = [];
  let page;
  do {
    page = await get(path, { ...parameters, limit: Math.min(LONGEST_PAGE, most - items.length), cursor: page?.next_cursor });
    items.push(...page.items);
  } while (page.next_cursor && items.length < most);
  return { ...page, items };
}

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
export const stillThere = async (ids) => idsOf(await imagesWith(ids));

/** Posts a change for those of the ids that `among` still finds, and resolves with those `ids` and the `answer`. With an unknown id, the server changes none. */
export async function postForAll(path, ids, among, fields) {
  try {
    return { ids, answer: ids.length ? await post(path, { ids, ...fields }) : null };
  } catch (error) {
    const left = error.status === 404 ? idsOf(await among(ids)) : ids;
    if (left.length === ids.length) throw error;
    return postForAll(path, left, among, fields);
  }
}
