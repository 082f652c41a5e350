// Corrects or voids a match, adjusts a score, and lists what operators have changed.

import { changeForm } from "./change.js";
import { get, go, live, part, playerLink, post } from "./client.js";
import {
  alarm,
  card,
  choice,
  faint,
  field,
  fill,
  h,
  notice,
  number,
  signed,
  stack,
  table,
  tag,
  time,
  wide,
} from "./dom.js";
import { REPORTED } from "./review.js";

export function corrections({ game }, { match }) {
  const id = h("input", { value: match, required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    go("corrections", { match: id.value });
  };
  const told = stack();
  const done = (message) => {
    fill(told, message);
    story?.refresh();
    changes.refresh();
  };
  const story = match ? live(() => revisions(game, match, done)) : null;
  const changes = live(async () => table(CHANGES, (await get("changes", { game, n: 20 })).changes));
  return [
    h("h1", null, "Corrections"),
    h("form.row", { onsubmit }, wide("Match id", id), h("button", null, "Open")),
    told,
    story,
    !match &&
      card(
        "Adjust a score",
        live(() => adjustment(game, done)),
      ),
    card("Latest changes", changes),
  ];
}

async function revisions(game, id, done) {
  const story = await get(`explanations/matches/${part(id)}`, { game });
  const standing = story.revisions.find(
    (one) => ["stands", "held"].includes(one.state) && one.players.length,
  );
  const made = story.making;
  return [
    made &&
      faint(
        `Made at ${time(made.at)} UTC for ${made.server_id}, with a rating spread of ${number(made.spread)}.`,
      ),
    h("div.pair", null, story.revisions.map(revision)),
    standing
      ? card("Correct it", editor(game, id, standing.players, done))
      : faint("No result of this match counts."),
  ];
}

function revision(one) {
  const heading = one.state === "stands" ? "Rating|number" : "Rating if it stood|number";
  const ratings = { [heading]: (who) => signed(who.rating_after - who.rating_before) };
  return card(
    null,
    h(
      "div.row.middle",
      null,
      h("h2", null, `Revision ${one.revision}: ${one.kind}`),
      tag(one.state, one.state !== "stands"),
    ),
    faint([`${time(one.recorded_at)} UTC`, one.actor, one.reason].filter(Boolean).join(" · ")),
    one.players.length > 0 && table({ ...REPORTED, ...ratings }, one.players),
  );
}

// Only what is filled in is sent, so an outcome that came from the scores goes on following them.
function editor(game, id, players, done) {
  const rows = players.map(({ player_id, score, place }) => ({
    player_id,
    score: h("input", {
      type: "number",
      step: "any",
      placeholder: score,
      "aria-label": `Score of ${player_id}`,
    }),
    place: h("input", {
      type: "number",
      min: 1,
      placeholder: place,
      "aria-label": `Place of ${player_id}`,
    }),
    outcome: choice([["", "as it follows"], "win", "draw", "loss"]),
  }));
  const given = ({ player_id, score, place, outcome }) => ({
    player_id,
    score: score.value ? score.valueAsNumber : null,
    place: place.value ? place.valueAsNumber : null,
    outcome: outcome.value || null,
  });
  const columns = {
    Player: (one) => playerLink(one.player_id),
    Score: (one) => one.score,
    Place: (one) => one.place,
    Outcome: (one) => one.outcome,
  };
  const actions = {
    Correct: () => [`matches/${part(id)}/correction`, { results: rows.map(given) }],
    Void: () => [`matches/${part(id)}/void`, {}],
  };
  return changeForm(game, table(columns, rows), actions, done);
}

async function adjustment(game, done) {
  const { boards } = await get(`games/${game}/boards`);
  const board = choice(boards.map((one) => one.board));
  const player = h("input", { required: true });
  const reason = h("input", { required: true });
  const by = h("input", { type: "number", step: "any", required: true });
  const trouble = stack();
  const newId = () => `console ${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
  let id = newId(); // so that a second click counts once
  let warnedOf = null;
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      const body = { id, player_id: player.value, by: by.valueAsNumber, reason: reason.value };
      const path = `leaderboards/${part(board.value)}`;
      const rank = get(`${path}/rank`, { player_id: body.player_id });
      const stranger = await rank.then(() => null).catch((error) => error);
      if (stranger?.code === "not_found" && warnedOf !== body.player_id) {
        warnedOf = body.player_id;
        throw new Error(`${stranger.message}. Press Adjust again if that is no typo.`);
      }
      await post(`${path}/adjustments`, body);
      done(notice(`${body.player_id} was adjusted by ${number(body.by)}.`));
      event.target.reset();
      fill(trouble);
      id = newId();
    } catch (error) {
      fill(trouble, alarm(error));
    }
  };
  const controls = [
    field("Board", board),
    field("Player", player),
    field("By", by),
    wide("Reason", reason),
  ];
  return [h("form.row", { onsubmit }, controls, h("button.main", null, "Adjust")), trouble];
}

const CHANGES = {
  "Offset|number.slim": (one) => number(one.offset),
  "At (UTC)|extra": (one) => time(one.recorded_at),
  What: (one) => [one.what, one.reverted && [" ", tag("reverted", true)]],
  "Who|extra": (one) => one.actor,
  "Reason|prose": (one) => one.reason,
};
