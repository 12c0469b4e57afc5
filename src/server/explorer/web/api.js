// Talks to the server, with the same token and the same grants as any other client.

import { joined, queryOf } from "./place.js";

// A proxy may have several catalogs under one origin, and none may get another's token.
const TOKEN = `bergy-token ${location.pathname}`;

/** `status` is 0 if there was no answer. */
class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Snapshot ids have more digits than a JavaScript number keeps, so they become strings. */
function parse(text) {
  const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?[\d.eE+-]+/g;
  try {
    return JSON.parse(text.replace(stringOrNumber, (match) => (/^-?\d{16,}$/.test(match) ? `"${match}"` : match)));
  } catch {
    return undefined; // Such as a proxy's page.
  }
}

async function send(address, options) {
  let response;
  let text;
  try {
    response = await fetch(address, options);
    text = await response.text();
  } catch {
    throw new Refusal(0, "The server cannot be reached. The network may be down, or the server stopped.");
  }
  const body = parse(text);
  if (response.ok && body) return body;
  const foreign = `The answer, with status ${response.status}, is not the catalog's. A proxy may be in the way.`;
  throw new Refusal(response.status, body?.error?.message ?? body?.error_description ?? foreign);
}

const bearing = (token) => ({ headers: token ? { Authorization: `Bearer ${token}` } : {} });

export const isSignedIn = () => sessionStorage.getItem(TOKEN) !== null;

export function signOut(reason) {
  sessionStorage.removeItem(TOKEN);
  window.dispatchEvent(new CustomEvent("signed-out", { detail: reason }));
}

export async function get(path, query = {}) {
  const token = sessionStorage.getItem(TOKEN);
  try {
    return await send(`${path}?${queryOf(query)}`, bearing(token));
  } catch (error) {
    // A late answer about an old token says nothing of a new one.
    if (error.status === 401 && token === sessionStorage.getItem(TOKEN)) signOut(token && `You are signed out: ${error.message}.`);
    throw error;
  }
}

/** Takes `client:secret`, or a token. Only one that the server accepts is kept. */
export async function signIn(credential) {
  let token = credential;
  const colon = credential.indexOf(":");
  if (colon >= 0) {
    const form = { grant_type: "client_credentials", client_id: credential.slice(0, colon), client_secret: credential.slice(colon + 1) };
    token = (await send("v1/oauth/tokens", { method: "POST", body: new URLSearchParams(form) })).access_token;
  }
  if (!/^[!-~]+$/.test(token)) throw new Error("That is not a token, which has only ASCII characters and no spaces.");
  await send("v1/config", bearing(token));
  sessionStorage.setItem(TOKEN, token);
}

export const namespacePath = (levels) => `namespaces/${encodeURIComponent(joined(levels))}`;
export const entryPath = (levels, kind, name) => `${namespacePath(levels)}/${kind}s/${encodeURIComponent(name)}`;
