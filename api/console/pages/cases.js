// The cases that await review, those that have had it, and each one's evidence.

import { amend, caseLink, changeLink, joined, matchLink, playerLink } from "../address.js";
import { openPlain, openUndo } from "../change.js";
import { call } from "../client.js";
import { h } from "../dom.js";
import { number, time } from "../format.js";
import { asked, list, paging, table } from "../list.js";
import { button, card, faint, heading, picker, row, tag, prevails } from "../parts.js";
import { byPlace, participantColumns } from "./match.js";

/** @typedef {"approve" | "reject"} Decision */

/** What each kind of case is called, and for each decision its button, its effect and its state.
 * @type {Record<Schemas["Case"]["kind"], { title: string } & Record<Decision, string[]>>} */
const KINDS = {
  held: {
    title: "Held result",
    approve: ["Count the result", "It counts from when it was played.", "counted"],
    reject: ["Reject the result", "It stays out of all boards and ratings.", "rejected"],
  },
  conflict: {
    title: "Conflicting result",
    approve: ["Count this result", "It counts in the place of the earlier one.", "counted"],
    reject: ["Keep the earlier result", "This one stays out.", "rejected"],
  },
  flag: {
    title: "Flagged player",
    approve: ["Clear the flag", "The player is taken to be honest.", "cleared"],
    reject: [
      "Uphold the flag",
      "The player stays flagged, and off the boards that exclude flagged players. Their matches still count: to stop that, ban them.",
      "upheld",
    ],
  },
};

/** @param {Schemas["Case"]} one */
const stateTag = ({ kind, state }) =>
  state === "open"
    ? tag("open", "plain")
    : state === "approved"
      ? tag(KINDS[kind].approve[2])
      : tag(KINDS[kind].reject[2], "bad");

/** A result's findings may be about any of its players, so each reason says whose it is.
 * @param {Schemas["Case"]} one */
function reasons({ kind, why, findings }) {
  const suspects = [...new Set(findings.flatMap((one) => one.player_id ?? []))];
  return [
    why.replaceAll("_", " "),
    kind !== "flag" &&
      suspects.length > 0 && [", found in ", joined(suspects.slice(0, 3), playerLink)],
  ];
}

/** @type {import("../list.js").Column<Schemas["Case"]>[]} */
export const CASES = [
  ["Case", (one) => caseLink(one.case)],
  ["Kind", (one) => KINDS[one.kind].title, "extra"],
  ["About", (one) => (one.kind === "flag" ? playerLink(one.players[0]) : matchLink(one.match_id))],
  ["State", stateTag, "extra"],
  ["Why", reasons, "prose"],
];

/** @type {Page} */
export async function review({ game: { game }, place, read }) {
  const [page, state] = [
    paging(),
    place.state === "closed" ? /** @type {const} */ ("closed") : /** @type {const} */ ("open"),
  ];
  const { cases, total, open } = await read("listCases", { game, state, ...asked(page) });
  const states = picker("Cases", [["open", `open (${number(open)})`], "closed"], state, (state) =>
    amend({ state, skip: null }),
  );
  return [
    heading("Review"),
    row(states),
    card(null, list(CASES, cases, { page, total, empty: `No case is ${state}.` })),
  ];
}

/** @type {Page} */
export async function oneCase({ game: { game }, place: { id = "" }, read }) {
  const found = await read("getCase", { game, case: id });
  const [kind, last] = [KINDS[found.kind], found.reviews.at(-1)];
  /** @param {Decision} decision */
  const decide = (decision) => {
    const [name, effect] = kind[decision];
    /** @type {import("../change.js").Draft} */
    const draft = {
      summary: `${name}, in case ${id}. ${effect}`,
      send: (intent) => call("reviewCases", {}, { game, decision, cases: [id], ...intent }),
    };
    return button(name, () => openPlain(game, name, draft, effect));
  };
  /** @type {(title: string, rows: Schemas["Participant"][], name: string) => Content} */
  const result = (title, rows, name) =>
    rows.length > 0 &&
    card(title, list(participantColumns(rows), byPlace(rows), { page: paging(name), empty: "" }));
  const rival =
    found.kind === "conflict" &&
    (await read("explainMatch", { game, match_id: found.match_id }, { once: true })).revisions.find(
      (one) => prevails(one) && `${one.offset}` !== id,
    );
  const readings = found.findings.flatMap(readingsOf);
  return [
    heading(
      `${kind.title}, case ${id}`,
      stateTag(found),
      found.state === "open"
        ? [decide("approve"), decide("reject")]
        : last &&
            button("Undo the decision", () =>
              openUndo(game, last.offset, `the decision in case ${id}`),
            ),
    ),
    faint(
      found.kind === "flag" ? [playerLink(found.players[0]), ", lately in match "] : "In match ",
      matchLink(found.match_id),
      ": ",
      reasons(found),
    ),
    readings.length > 0 &&
      card("Evidence", list(READINGS, readings, { page: paging(), empty: "" })),
    result("As reported", found.reported, "reported"),
    rival && result(`As it stands, in revision ${rival.revision}`, rival.players, "rival"),
    result("As corrected since, which is what would count", found.corrected, "corrected"),
    found.reviews.length > 0 && card("Reviews", table(REVIEWS, found.reviews)),
  ];
}

/** @param {Schemas["Finding"]} finding */
function readingsOf({ match_id, player_id, limits, signals }) {
  const raised = Object.entries(signals).filter(([, value]) => value > 0);
  return [
    ...Object.entries(limits).map(([check, value]) => ({
      match_id,
      player_id,
      check,
      value,
      isSignal: false,
    })),
    ...raised.map(([check, value]) => ({ match_id, player_id, check, value, isSignal: true })),
  ];
}

/** @type {import("../list.js").Column<ReturnType<typeof readingsOf>[0]>[]} */
const READINGS = [
  ["Player", (one) => one.player_id && playerLink(one.player_id)],
  ["Match", (one) => matchLink(one.match_id), "extra"],
  ["Check", (one) => one.check.replaceAll("_", " ")],
  [
    "Reading",
    (one) =>
      one.isSignal
        ? [h("meter", { value: one.value }), " ", number(one.value, 2)]
        : `${number(one.value)}, past the limit`,
  ],
];

/** @type {import("../list.js").Column<Schemas["MadeReview"]>[]} */
const REVIEWS = [
  ["At (UTC)", (one) => changeLink(one.offset, time(one.at))],
  ["Decision", (one) => one.decision],
  ["Who", (one) => one.actor, "extra"],
  ["Reason", (one) => one.reason, "prose"],
];
