// Talks to the server, with the same token and the same grants as any other client.

const TOKEN = "bergy-token";

/** Snapshot ids have more digits than a JavaScript number keeps, so they become strings. */
function parse(text) {
  const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?[\d.eE+-]+/g;
  return JSON.parse(text.replace(stringOrNumber, (match) => (/^-?\d{16,}$/.test(match) ? `"${match}"` : match)));
}

export async function get(path, query = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const response = await fetch(`${path}?${new URLSearchParams(given)}`, { headers: token ? { Authorization: `Bearer ${token}` } : {} });
  if (response.status === 401) window.dispatchEvent(new Event("signed-out"));
  const body = parse(await response.text());
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

/** Takes `client:secret`, or a token. */
export async function signIn(credential) {
  let token = credential;
  const colon = credential.indexOf(":");
  if (colon >= 0) {
    const form = { grant_type: "client_credentials", client_id: credential.slice(0, colon), client_secret: credential.slice(colon + 1) };
    const reply = await (await fetch("v1/oauth/tokens", { method: "POST", body: new URLSearchParams(form) })).json();
    if (!reply.access_token) throw new Error(reply.error_description);
    token = reply.access_token;
  }
  sessionStorage.setItem(TOKEN, token);
  await get("v1/config");
}

export const joined = (levels) => levels.join("\x1f");
export const namespacePath = (levels) => `namespaces/${encodeURIComponent(joined(levels))}`;
export const entryPath = (levels, kind, name) => `${namespacePath(levels)}/${kind}s/${encodeURIComponent(name)}`;
