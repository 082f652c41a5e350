// How far behind each flow is, and what was rejected.

import { get, live } from "./client.js";
import { card, h, number, table, tag, time } from "./dom.js";

export function pipeline() {
  return [
    h("h1", null, "Pipeline"),
    card(
      "Flows",
      live(async () => table(FLOWS, (await get("status")).flows), 3),
    ),
    card(
      "Rejects",
      live(
        async () =>
          table(REJECTS, (await get("rejects")).rejects, { empty: "Nothing was rejected." }),
        5,
      ),
    ),
  ];
}

const FLOWS = {
  Flow: (one) => one.flow,
  State: (one) => tag(one.running ? "running" : "stopped", !one.running),
  Reads: (one) => `${one.topic} ${one.partition}`,
  "Lag|number": (one) => number(one.lag),
  "Offset|number.extra": (one) => number(one.offset),
  "Last record (s ago)|number.extra": (one) => number(one.last_record_age_s),
};
const REJECTS = {
  "At (UTC)|extra": (one) => time(one.recorded_at),
  From: (one) => one.origin,
  "Reason|prose": (one) => one.reason,
};
