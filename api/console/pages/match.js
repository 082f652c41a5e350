// One match: why it was made, each revision of its result, and its correction.

import { caseLink, changeLink, joined, playerLink } from "../address.js";
import { openChange, openPlain, openUndo } from "../change.js";
import { call } from "../client.js";
import { h } from "../dom.js";
import { change, exactDigits, number, ratingDigits, time } from "../format.js";
import { list, paging, table } from "../list.js";
import { button, card, choice, faint, field, figures, heading, tag, prevails } from "../parts.js";
import { openAbort } from "./matches.js";

/** @type {Record<string, string>} */
const STATES = {
  barred: "does not count: a player is banned",
  conflict: "in conflict with an earlier result",
  held: "held for review",
  overruled: "replaced",
  repeat: "a repeat",
  reverted: "undone",
};
/** @type {[string, string][]} In the order in which they outrank each other. */
const DECIDERS = [
  ["place", "the places"],
  ["outcome", "the outcomes"],
  ["score", "the scores"],
];

/** @type {Page} */
export async function match({ game: { game }, place: { id: match_id = "" }, read }) {
  const { making, revisions } = await read("explainMatch", { game, match_id }, { once: true });
  const disputed = revisions.filter((one) => one.verdict === "held" || one.state === "conflict");
  const cases = await Promise.all(
    disputed.map((one) => read("getCase", { game, case: `${one.offset}` }).catch(() => null)),
  );
  const standing = revisions.find(prevails);
  const result = standing?.kind === "void" ? undefined : standing;
  const isOpen = ["proposed", "allocating", "live"].includes(making?.match_state ?? "");
  return [
    heading(
      `Match ${match_id}`,
      standing?.kind === "void" && tag("void", "bad"),
      isOpen && button("Abort", () => openAbort(game, match_id)),
      result && [
        button("Correct", () => openCorrection(game, match_id, result), "main"),
        button("Void", () => openVoid(game, match_id)),
      ],
    ),
    result &&
      faint(
        `Ended at ${time(result.ended_at)} UTC, in `,
        joined([result.mode, result.region].filter(Boolean), String),
        ".",
      ),
    revisions.toReversed().map((one) =>
      revisionCard(
        game,
        one,
        cases.find((its) => its?.case === `${one.offset}`),
      ),
    ),
    making && makingCard(making),
  ];
}

/** @param {string} game @param {Schemas["Revision"]} one @param {Schemas["Case"] | null} [itsCase] */
function revisionCard(game, one, itsCase) {
  const stands = one.state === "stands";
  const state =
    !stands && itsCase?.state === "rejected"
      ? "rejected on review"
      : (STATES[one.state] ?? one.state);
  const undo = () =>
    openUndo(
      game,
      one.offset,
      `the ${one.kind} in revision ${one.revision}, with all else in its change`,
    );
  const digits = ratingDigits(one.players.map((who) => who.rating_after));
  /** @type {import("../list.js").Column<Schemas["Participant"]>[]} */
  const columns = [
    ...participantColumns(one.players),
    ["Rating", (who) => stands && number(who.rating_after, digits), "number.extra"],
    [
      stands ? "Change" : "If it stood",
      (who) => change(who.rating_before, who.rating_after, digits),
      "number",
    ],
  ];
  return card(
    null,
    h(
      "div.row.middle.heading",
      null,
      h("h2", null, `Revision ${one.revision}: ${one.kind}`),
      tag(state, stands ? "good" : "plain"),
      itsCase && caseLink(itsCase.case),
      stands && one.kind !== "result" && button("Undo", undo, "small"),
    ),
    faint(
      joined(
        [
          `${time(one.recorded_at)} UTC`,
          one.actor,
          one.reason,
          one.kind !== "result" && changeLink(one.offset, "its change"),
        ].filter(Boolean),
        (part) => part,
      ),
    ),
    one.players.length > 0 &&
      list(columns, byPlace(one.players), { page: paging(`revision${one.revision}`), empty: "" }),
  );
}

/** @param {Schemas["Participant"][]} rows */
export const byPlace = (rows) => rows.toSorted((a, b) => (a.place ?? 1e9) - (b.place ?? 1e9));

/** @param {Schemas["Participant"][]} rows @returns {import("../list.js").Column<Schemas["Participant"]>[]} */
export function participantColumns(rows) {
  const digits = exactDigits(rows.map((one) => one.score));
  /** @param {Schemas["Participant"]} one */
  const details = (one) =>
    Object.entries({ ...one.stats, ...one.tags }).map((its) => its.join(" "));
  return [
    ["Player", (one) => playerLink(one.player_id)],
    ["Team", (one) => one.team && h("span.id", null, one.team), "extra"],
    ["Stats and tags", (one) => details(one).join(", "), "faint.prose.extra"],
    ["Place", (one) => one.place, "number"],
    ["Outcome", (one) => (one.left ? "left" : one.outcome)],
    ["Score", (one) => number(one.score, digits), "number"],
  ];
}

/** @param {Schemas["Making"]} made */
function makingCard(made) {
  /** @type {import("../list.js").Column<Schemas["Step"]>[]} */
  const steps = [
    ["At (UTC)", (one) => time(one.at)],
    ["Step", (one) => one.event],
    ["Players", (one) => joined(one.players, playerLink), "prose"],
    ["Reason", (one) => one.reason, "prose"],
  ];
  const odds = made.odds?.slice(0, 4).map((one) => `${number(100 * one, 0)}%`);
  return card(
    "How it was made",
    figures({
      State: made.match_state,
      Server: made.server_id,
      "Rating spread": number(made.spread, 1),
      Odds: odds?.join(" : "),
    }),
    made.teams?.map((team, at) =>
      h("p", null, `${made.sides?.[at] ?? `Team ${at + 1}`}: `, joined(team, playerLink)),
    ),
    [...(made.relaxations ?? []), ...(made.notes ?? [])].map((one) => faint(one)),
    table(steps, made.history ?? []),
  );
}

/** @param {string} game @param {string} match_id */
function openVoid(game, match_id) {
  const summary = `Void match ${match_id}`;
  const explanation = "Every score and rating becomes what it would have been without it.";
  openPlain(
    game,
    summary,
    { summary, send: (intent) => call("voidMatch", { match_id }, { game, ...intent }) },
    explanation,
  );
}

/** The form shows only the fields that decide the winner, beside the scores and stats.
 * @param {string} game @param {string} match_id @param {Schemas["Revision"]} revision */
function openCorrection(game, match_id, { players, decided_by, offset }) {
  const stats = [...new Set(players.flatMap((one) => Object.keys(one.stats)))];
  /** @type {(who: Schemas["Participant"], name: string) => Record<string, unknown>} */
  const named = (who, name) => ({
    name: `${players.indexOf(who)} ${name}`,
    "aria-label": `${name} of ${who.player_id}`,
  });
  /** @type {(who: Schemas["Participant"], name: string, value: unknown) => Element} */
  const cell = (who, name, value) =>
    h("input", { ...named(who, name), type: "number", step: name === "Place" ? 1 : "any", value });
  /** @type {import("../list.js").Column<Schemas["Participant"]>[]} */
  const columns = [
    ["Player", (who) => h("span.id", null, who.player_id)],
    ["Team", (who) => who.team && h("span.id", null, who.team), "extra"],
    ["Score", (who) => cell(who, "Score", who.score)],
    ["Place", (who) => cell(who, "Place", who.place), "by-place"],
    [
      "Outcome",
      (who) => choice(["", "win", "draw", "loss"], who.outcome, named(who, "Outcome")),
      "by-outcome",
    ],
    ...stats.map(
      (name) =>
        /** @type {(typeof columns)[0]} */ ([
          name,
          (who) => cell(who, `Stat ${name}`, who.stats[name]),
        ]),
    ),
  ];
  const decider = field("The winner goes by", choice(DECIDERS, decided_by, { name: "decider" }));
  /** @param {Record<string, string>} values @returns {import("../change.js").Draft} */
  const draft = (values) => {
    const isNew = values.decider !== decided_by;
    const edits = players.map((who, at) =>
      editsOf(who, stats, (name) => values[`${at} ${name}`], values.decider, isNew),
    );
    const told = edits.flatMap(({ told }) => told);
    if (!told.length && !isNew) throw new Error("Nothing is different yet.");
    const results = edits.filter((one) => isNew || one.told.length).map((one) => one.result);
    const dropping = /** @type {"score" | "outcome" | null} */ (
      isNew && values.decider !== "place" ? values.decider : null
    );
    const correction = { game, results, decided_by: dropping, based_on: offset };
    return {
      summary: `In match ${match_id}: ${[...told, `the winner goes by the ${values.decider}s`].join("; ")}`,
      send: (intent) => call("correctMatch", { match_id }, { ...correction, ...intent }),
    };
  };
  openChange({
    game,
    title: `Correct match ${match_id}`,
    controls: h("div.stack.editor", null, h("div.row", null, decider), table(columns, players)),
    draft,
  });
}

/**
 * Returns the fields of one player that differ, and the same in words. A blank changes nothing.
 * @param {Schemas["Participant"]} who @param {string[]} statNames
 * @param {(name: string) => string} typed
 * @param {string} decider @param {boolean} isNew Whether that field has to be given even if unchanged.
 */
function editsOf(who, statNames, typed, decider, isNew) {
  /** @type {string[]} */
  const told = [];
  /** @type {(name: string, old: unknown, isDue?: boolean) => any} */
  const given = (name, old, isDue = false) => {
    const value = name === "Outcome" ? typed(name) : Number(typed(name));
    if (!typed(name) || (value === old && !isDue)) return undefined;
    if (value !== old)
      told.push(
        `${who.player_id}'s ${name.replace("Stat ", "").toLowerCase()} ${old ?? "none"} → ${value}`,
      );
    return value;
  };
  const stats = statNames.map((name) => [name, given(`Stat ${name}`, who.stats[name])]);
  const result = {
    player_id: who.player_id,
    score: given("Score", who.score),
    place: decider === "place" ? given("Place", who.place, isNew) : undefined,
    outcome: decider === "outcome" ? given("Outcome", who.outcome, isNew) : undefined,
    stats: Object.fromEntries(stats),
  };
  return { result, told };
}
