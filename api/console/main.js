// Picks the game, and shows the page that the address names.

import { boards } from "./boards.js";
import { get, go, href, place } from "./client.js";
import { corrections } from "./corrections.js";
import { alarm, card, faint, fill, h, wide } from "./dom.js";
import { pipeline } from "./pipeline.js";
import { player } from "./player.js";
import { queues } from "./queues.js";
import { reference } from "./reference.js";
import { review } from "./review.js";

const PAGES = { boards, player, queues, review, corrections, pipeline };
const main = document.querySelector("main");
const picker = document.querySelector("#game");

async function content(where) {
  if (where.page === "api") return reference();
  const { games } = await get("games");
  if (!games.length)
    return card("No games yet", faint("`ladderlog init` writes the rules of one."));
  const game = games.find((one) => one.game === where.game) ?? games[0];
  fill(
    picker,
    games.map((one) => h("option", { selected: one === game }, one.game)),
  );
  return (Object.hasOwn(PAGES, where.page) ? PAGES[where.page] : boards)(game, where);
}

function signIn(error) {
  const key = h("input", { type: "password", required: true, pattern: "[!-~]+" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("key", key.value);
    show();
  };
  return card(
    "Sign in",
    sessionStorage.getItem("key") && alarm(error),
    h("form.row", { onsubmit }, wide("An operator's key", key), h("button.main", null, "Sign in")),
    faint("It is kept in this tab only."),
  );
}

async function show() {
  const where = place();
  const hash = location.hash;
  for (const link of document.querySelectorAll("nav a")) {
    const page = link.hash.slice(2).split("?")[0];
    link.href = href(page);
    link.ariaCurrent = page === where.page ? "page" : null;
  }
  const needsKey = (error) => ["unauthorized", "forbidden"].includes(error.code);
  const made = await content(where).catch((error) =>
    needsKey(error) ? signIn(error) : alarm(error),
  );
  picker.hidden = !picker.length;
  if (hash === location.hash) fill(main, made);
}

picker.addEventListener("change", () => go("boards", { game: picker.value }));
addEventListener("hashchange", show);
show();
