// How far behind each flow is, what was rejected, and what was announced.

import { boardHref, href, link } from "../address.js";
import { unlessMissing } from "../client.js";
import { duration, number, time } from "../format.js";
import { asked, list, paging } from "../list.js";
import { alarm, card, heading, tag } from "../parts.js";

const LATEST_EVENTS = 100;

/** @type {Page} */
export async function pipeline({ read }) {
  const page = paging();
  const [flows, rejects, events] = await Promise.all([
    read("getStatus", {})
      .catch(unlessMissing)
      .then(
        (found) =>
          list(FLOWS, found?.flows ?? [], { page: paging("flows"), empty: "The log is empty." }),
        alarm,
      ),
    read("listRejects", asked(page)).then(
      ({ rejects, total }) =>
        list(REJECTS, rejects, { page, total, empty: "Nothing was rejected." }),
      alarm,
    ),
    read("listEvents", { n: LATEST_EVENTS }).then(
      ({ events }) =>
        list(EVENTS, events.toReversed(), { page: paging("events"), empty: "None so far." }),
      alarm,
    ),
  ]);
  return [
    heading("Pipeline"),
    card("Flows", flows),
    card("Rejects", rejects),
    card("Latest events", events),
  ];
}

/** @type {import("../list.js").Column<Schemas["Flow"]>[]} */
const FLOWS = [
  ["Flow", (one) => one.flow],
  ["State", (one) => (one.running ? tag("running") : tag("stopped", "bad"))],
  ["Reads", (one) => `${one.topic} ${one.partition}`],
  ["Lag", (one) => number(one.lag), "number"],
  ["Offset", (one) => number(one.offset), "number.extra"],
  [
    "Last record",
    (one) => one.last_record_age_s !== null && `${duration(one.last_record_age_s)} ago`,
    "number.extra",
  ],
  ["Trouble", (one) => one.trouble, "prose.bad"],
];

/** @type {import("../list.js").Column<Schemas["Reject"]>[]} */
const REJECTS = [
  ["At (UTC)", (one) => time(one.recorded_at), "extra"],
  ["From", (one) => one.origin],
  ["Reason", (one) => one.reason, "prose"],
];

/** @type {import("../list.js").Column<Schemas["Event"]>[]} */
const EVENTS = [
  ["Board", (one) => link(boardHref(one.board), one.board)],
  [
    "Player",
    ({ board, player_id: id }) => id && link(href("player", { game: board.split(":")[0], id }), id),
  ],
  [
    "What",
    (one) =>
      one.kind === "season_end"
        ? "the season ended"
        : one.top
          ? `entered the top ${one.top}`
          : `is now in ${one.tier ?? "no tier"}`,
    "prose",
  ],
];
