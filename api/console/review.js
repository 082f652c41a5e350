// The review queue: each open case with its evidence.

import { changeForm } from "./change.js";
import { get, live, matchLink, playerLink } from "./client.js";
import { button, card, faint, fill, h, number, stack, table, tag, time } from "./dom.js";

const KINDS = { held: "Held result", conflict: "Conflicting result", flag: "Flagged player" };

export function review({ game }) {
  const told = stack();
  const done = (message) => {
    fill(told, message);
    list.refresh();
  };
  const list = live(async () => {
    const { open, cases } = await get("cases", { game, n: 20 });
    if (!open) return faint("No case is open.");
    const shown = open > cases.length ? `; these are the oldest ${cases.length}` : "";
    return [faint(`${number(open)} open${shown}.`), cases.map((one) => evidence(game, one, done))];
  });
  return [
    h(
      "div.row.middle",
      null,
      h("h1.grow", null, "Review"),
      button("Refresh", () => list.refresh()),
    ),
    told,
    list,
  ];
}

function evidence(game, found, done) {
  const readings = found.findings.flatMap(({ match_id, player_id, limits, signals }) => [
    ...Object.entries(limits).map(([check, value]) => ({ match_id, player_id, check, value })),
    ...Object.entries(signals)
      .filter(([, value]) => value > 0)
      .map(([check, value]) => ({ match_id, player_id, check, value, isSignal: true })),
  ]);
  const decide = (decision) => () => ["reviews", { decision, cases: [found.case] }];
  const parts = (title, rows, columns) =>
    rows.length > 0 && stack(faint(title), table(columns, rows));
  return card(
    null,
    h(
      "div.row.middle",
      null,
      h("h2", null, `${KINDS[found.kind]}, case ${found.case}`),
      tag(found.why || found.kind, true),
      matchLink(found.match_id),
    ),
    h(
      "div.pair",
      null,
      parts("Evidence", readings.slice(-12), READINGS),
      parts("As reported", found.reported, REPORTED),
      parts("As corrected since, which is what would count", found.corrected, REPORTED),
      parts("Earlier reviews", found.reviews, REVIEWS),
    ),
    changeForm(game, null, { Approve: decide("approve"), Reject: decide("reject") }, done),
  );
}

const READINGS = {
  Player: (one) => one.player_id && playerLink(one.player_id),
  Check: (one) => one.check.replaceAll("_", " "),
  Reading: (one) => [
    one.isSignal && [h("meter", { value: one.value }), " "],
    number(one.value),
    !one.isSignal && ", past the limit",
  ],
};
export const REPORTED = {
  Player: (one) => playerLink(one.player_id),
  Team: (one) => one.team,
  "Place|number": (one) => one.place,
  Outcome: (one) => (one.left ? "left" : one.outcome),
  "Score|number": (one) => number(one.score),
};
const REVIEWS = {
  "At (UTC)": (one) => time(one.at),
  Decision: (one) => one.decision,
  Who: (one) => one.actor,
  "Reason|prose": (one) => one.reason,
};
