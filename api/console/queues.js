// The matchmaker's queues, waits, spreads and servers.

import { chart } from "./chart.js";
import { get, live } from "./client.js";
import { card, faint, h, number, table, tag, time } from "./dom.js";

export function queues({ game }) {
  const draw = async () => {
    const outlook = await get("queues", { game });
    const modes = Map.groupBy(outlook.matches, (one) => one.mode);
    const plot = (title, matches, key) =>
      card(
        title,
        chart(
          title,
          matches.map((one) => [one.at, one[key]]),
        ),
      );
    return [
      card(
        null,
        table(QUEUES, outlook.queues, { empty: "No one has queued yet." }),
        faint(
          `As of ${time(outlook.at)} UTC. The forecast is for all who will queue in the next ${outlook.horizon_s} s.`,
        ),
      ),
      [...modes].map(([mode, matches]) =>
        h(
          "div.pair",
          null,
          plot(`${mode}: longest wait in each match, in seconds`, matches, "wait_s"),
          plot(`${mode}: rating spread of each match`, matches, "spread"),
        ),
      ),
      card("Servers", table(SERVERS, outlook.servers, { empty: "No server has a lease." })),
    ];
  };
  return [h("h1", null, "Queues"), live(draw, 3)];
}

const QUEUES = {
  Mode: (one) => one.mode,
  Region: (one) => one.region,
  "Waiting|number": (one) => number(one.waiting),
  "Arrivals a minute|number.extra": (one) => number(one.arriving_per_min),
  "Median wait (s)|number.extra": (one) => number(one.median_wait_s),
  "p95 wait (s)|number": (one) => number(one.p95_wait_s),
  "Forecast seats|number.extra": (one) => number(one.seats_wanted),
  "Free|number": (one) => number(one.seats_free),
  "Short of": (one) => one.short_role,
};
const SERVERS = {
  Server: (one) => one.server_id,
  Region: (one) => one.region,
  Health: (one) => tag(one.healthy ? "healthy" : "unhealthy", !one.healthy),
  "Seats taken": (one) => [
    h("meter", { value: one.load + one.reserved, max: one.capacity }),
    ` ${one.load + one.reserved} of ${one.capacity}`,
  ],
};
