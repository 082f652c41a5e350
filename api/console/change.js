// A form that changes a ladder: a reason, a preview of what would move, and only then the change.

import { post } from "./client.js";
import {
  alarm,
  button,
  card,
  faint,
  figures,
  fill,
  h,
  notice,
  number,
  row,
  signed,
  stack,
  table,
  wide,
} from "./dom.js";

// `actions` maps each button's text to a function that gives the path and the body.
export function changeForm(game, controls, actions, done) {
  const reason = h("input", { required: true, maxlength: 2000 });
  const outcome = stack();
  const attempt = (work) => async (event) => {
    event.target.disabled = true;
    await work().catch((error) => fill(outcome, alarm(error)));
    event.target.disabled = false;
  };
  const preview = ([text, request]) =>
    attempt(async () => {
      if (!form.reportValidity()) return;
      const [path, fields] = request();
      const body = { game, reason: reason.value, ...fields };
      const { impact } = await post(path, { ...body, dry_run: true });
      const confirm = attempt(async () => {
        const { offset } = await post(path, body);
        done(
          notice(
            offset === null ? "There was nothing to change." : `Done, at offset ${number(offset)}.`,
          ),
        );
      });
      const buttons = [
        h("button.main", { type: "button", onclick: confirm }, `Confirm: ${text}`),
        button("Never mind", () => fill(outcome)),
      ];
      fill(outcome, card("Preview: nothing has changed yet", blastRadius(impact), row(buttons)));
    });
  const form = h(
    "form.stack",
    { onsubmit: (event) => event.preventDefault(), oninput: () => fill(outcome) },
    controls,
    row(
      wide("Reason", reason),
      row(Object.entries(actions).map((one) => button(one[0], preview(one)))),
    ),
    outcome,
  );
  return form;
}

function blastRadius(impact) {
  const moves = (where, name) => ({
    [where[0].toUpperCase() + where.slice(1) + "|faint"]: (one) => one[where],
    Who: (one) => one.player_id,
    "Before|number.extra": (one) => number(one[`${name}_before`]) || "none",
    "After|number": (one) => number(one[`${name}_after`]) || "none",
    "Change|number": (one) =>
      signed((one[`${name}_after`] ?? NaN) - (one[`${name}_before`] ?? NaN)),
  });
  const earlier = impact.adjustments.map(
    (one) => `${one.player_id} ${number(one.by)} (${one.reason})`,
  );
  return [
    figures({
      Matches: number(impact.matches),
      "Scores moved": number(impact.scores_moved),
      "Ranks moved": number(impact.ranks_moved),
      "Ratings moved": number(impact.ratings_moved),
    }),
    impact.movers.length
      ? table(moves("board", "score"), impact.movers)
      : table(moves("mode", "rating"), impact.rating_movers, { empty: "No one would move." }),
    earlier.length > 0 &&
      faint(`Adjusted earlier, perhaps for the same cause: ${earlier.join("; ")}`),
  ];
}
