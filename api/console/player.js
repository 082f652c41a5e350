// One player: ratings, their chart, matches, cases, and a ban.

import { changeForm } from "./change.js";
import { chart } from "./chart.js";
import { get, href, live, matchLink, part } from "./client.js";
import { card, figures, fill, h, number, signed, stack, table, tag, time } from "./dom.js";

const LISTED = 25;

export function player({ game }, { id }) {
  const told = stack();
  const done = (message) => {
    fill(told, message);
    page.refresh();
  };
  const page = live(async () => {
    const [story, profile] = await Promise.all([
      get(`explanations/players/${part(id)}`, { game }),
      get(`players/${part(id)}/profile`, { game }).catch(() => ({})),
    ]);
    const marks = [
      profile.name && h("span.faint", null, id),
      profile.clan && tag(profile.clan),
      story.banned && tag("banned", true),
    ];
    return [
      h("div.row.middle", null, h("h1", null, profile.name ?? id), marks),
      told,
      h(
        "div.pair",
        null,
        story.ratings.map((one) => rating(one, story.matches)),
      ),
      story.cases.length > 0 && card("Cases", table(CASES, story.cases)),
      story.adjustments.length > 0 && card("Adjustments", table(ADJUSTMENTS, story.adjustments)),
      card("Latest matches", table(MATCHES, story.matches.slice(-LISTED).reverse())),
      card(story.banned ? "Unban" : "Ban", ban(game, story, done)),
    ];
  });
  return page;
}

function rating({ mode, value, uncertainty, games }, matches) {
  const rated = matches.filter((one) => one.mode === mode && one.rating_after !== null);
  return card(
    `Rating in ${mode}`,
    figures({
      Rating: number(value),
      ...(uncertainty && { Uncertainty: number(uncertainty) }),
      Games: number(games),
    }),
    chart(
      `Rating in ${mode}`,
      rated.map((one) => [one.ended_at, one.rating_after]),
      { isLine: true },
    ),
  );
}

function ban(game, { player_id, banned }, done) {
  const path = `players/${part(player_id)}`;
  if (banned) return changeForm(game, null, { Unban: () => [`${path}/unban`, {}] }, done);
  const voids = h("input", { type: "checkbox" });
  const control = h("label", null, voids, "Void their matches too, to make their opponents whole");
  return changeForm(
    game,
    control,
    { Ban: () => [`${path}/ban`, { void_matches: voids.checked }] },
    done,
  );
}

const MATCHES = {
  "Ended (UTC)|extra": (one) => time(one.ended_at),
  Match: (one) => matchLink(one.match_id) ?? "a seed",
  "Mode|extra": (one) => one.mode,
  Outcome: (one) => one.outcome,
  "Score|number": (one) => number(one.score),
  "Rating|number.extra": (one) => number(one.rating_after),
  "Change|number": (one) => signed(one.rating_after - one.rating_before),
  Notes: (one) =>
    one.revision > 1 ? tag("corrected") : one.verdict !== "accepted" && tag(one.verdict, true),
};
const CASES = {
  Case: (one) => (one.state === "open" ? h("a", { href: href("review") }, one.case) : one.case),
  Kind: (one) => one.kind,
  State: (one) => tag(one.state, one.state !== "approved"),
  "Why|prose": (one) => one.why,
};
const ADJUSTMENTS = {
  "At (UTC)": (one) => time(one.at),
  Board: (one) => `${one.season}:${one.region}:${one.board}`,
  "By|number": (one) => signed(one.by),
  Who: (one) => one.actor,
  "Reason|prose": (one) => one.reason,
};
