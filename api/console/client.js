// Calls the API, and keeps the place in the address bar.

import { alarm, faint, fill, h, stack } from "./dom.js";

export const part = encodeURIComponent;
const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

export function place() {
  const [page, text] = location.hash.slice(2).split("?");
  return { ...Object.fromEntries(new URLSearchParams(text)), page: page || "boards" };
}

export const href = (page, values = {}) => `#/${page}?${query({ game: place().game, ...values })}`;
export const go = (page, values) => (location.hash = href(page, values));
export const playerLink = (id, text) => h("a", { href: href("player", { id }) }, text ?? id);
export const matchLink = (id) => id && h("a", { href: href("corrections", { match: id }) }, id);

export async function call(path, values = {}, body) {
  const key = sessionStorage.getItem("key");
  const headers = {
    "Content-Type": "application/json",
    ...(key && { Authorization: `Bearer ${key}` }),
  };
  const sent = body && { method: "POST", body: JSON.stringify(body) };
  const reply = await fetch(`../v1/${path}?${query(values)}`, { headers, ...sent });
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({ error: { message: reply.statusText } }));
  throw Object.assign(new Error(error.message), { code: error.code });
}

export const get = async (path, values) => (await call(path, values)).json();
export const post = async (path, body) => (await call(path, {}, body)).json();

// A region that `draw` fills now, and again every so often for as long as it is on the page.
export function live(draw, seconds) {
  const region = stack(faint("Loading…"));
  let turn = 0;
  region.refresh = async () => {
    const mine = ++turn;
    const content = await draw().catch(alarm);
    if (mine === turn) fill(region, content);
  };
  const isInUse = () =>
    !getSelection().isCollapsed || region.matches(":active, :has(:focus-visible)");
  (async () => {
    await region.refresh();
    while (seconds && region.isConnected) {
      await new Promise((resume) => setTimeout(resume, 1000 * seconds));
      if (region.isConnected && !document.hidden && !isInUse()) await region.refresh();
    }
  })();
  return region;
}
