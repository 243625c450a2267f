// Requests to `headrace ui`. The token is kept in localStorage, which, unlike a cookie, no other port can read.
import { adjust, route } from "./route.js";
import { signal } from "./signal.js";

const TOKEN = "headrace.token";
export const UNANSWERED = "headrace ui does not answer. Is it still running?";

export const token = signal(localStorage.getItem(TOKEN));
export const locked = signal(false);

const signed = (key) => ({ Authorization: `Bearer ${encodeURIComponent(key)}`, "Content-Type": "application/json" });

/** It is tried first, or an old link from the browser's history would replace a token that works. */
async function takeTokenFromAddress() {
  const given = route.get().token;
  if (!given) return;
  adjust({ token: null });
  if (!(await fetch("api/session", { headers: signed(given) })).ok) return;
  localStorage.setItem(TOKEN, given);
  token.set(given);
}

token.subscribe(() => locked.set(false));
await takeTokenFromAddress();
route.subscribe(takeTokenFromAddress);
addEventListener("storage", () => token.set(localStorage.getItem(TOKEN)));

/** A path in the current namespace, unless it starts with a slash. Empty query values are left out. */
export function address(path, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value || value === 0)).toString();
  const base = path.startsWith("/") ? "api" : `api/namespaces/${route.get().namespace}/`;
  return `${base}${path}${search && `?${search}`}`;
}

/** The response, or an Error whose message can be shown. */
export async function open(url, { body, ...options } = {}) {
  const key = token.get();
  const response = await fetch(url, { ...options, headers: signed(key), body: body && JSON.stringify(body) }).catch(() => {
    throw new Error(UNANSWERED);
  });
  if (response.status === 401 && key === token.get()) locked.set(true);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const get = async (path, options) => (await open(address(path), options)).json();
export const post = async (path, body = {}) => (await open(address(path), { method: "POST", body })).json();
