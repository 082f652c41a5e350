// A live board, with its seasons, search and pages.

import { call, get, go, live, part, playerLink } from "./client.js";
import {
  alarm,
  button,
  card,
  choice,
  field,
  fill,
  h,
  number,
  row,
  signed,
  stack,
  table,
  tag,
  wide,
} from "./dom.js";

const PAGE = 25;

export async function boards({ game }, where) {
  const { seasons } = await get(`games/${game}/seasons`);
  const season = where.season ?? seasons.find((one) => one.is_current).season;
  const listed = (await get(`games/${game}/boards`, { season })).boards;
  const board =
    listed.find((one) => one.name === where.name && one.region === where.region) ?? listed[0];
  const path = `leaderboards/${part(board.board)}`;
  const groups = board.has_groups ? (await get(`${path}/groups`, { k: 1000 })).groups : [];
  const group = board.has_groups ? (where.group ?? groups[0] ?? "none") : undefined;
  const view = { cursors: [], around: null, group };
  const region = live(() => standings(path, board, view, () => region.refresh()), 2);

  const pick = (key) => (value) =>
    go("boards", { season, name: board.name, region: board.region, [key]: value });
  const values = (key) => [...new Set(listed.map((one) => one[key]))];
  const label = (one) =>
    one.season + (one.is_current ? " (current)" : one.is_archived ? " (archived)" : "");
  const trouble = stack();
  return [
    h("h1", null, "Boards"),
    row(
      field(
        "Season",
        choice(
          seasons.map((one) => [one.season, label(one)]),
          season,
          pick("season"),
        ),
      ),
      field("Board", choice(values("name"), board.name, pick("name"))),
      field("Region", choice(values("region"), board.region, pick("region"))),
      groups.length > 0 && field("Group", choice(groups, group, pick("group"))),
      search(game, (id) => {
        view.around = id;
        region.refresh();
      }),
      button("Download CSV", () => download(path, group).catch((error) => fill(trouble, alarm(error)))),
    ),
    trouble,
    card(null, region),
  ];
}

async function standings(path, board, view, refresh) {
  const page = view.around
    ? await get(`${path}/neighbors`, { player_id: view.around, n: 8, group: view.group })
    : await get(`${path}/top`, { k: PAGE, cursor: view.cursors.at(-1), group: view.group });
  const turn = (change) => () => {
    change();
    refresh();
  };
  const who = (one) => (board.of === "clans" ? one.player_id : playerLink(one.player_id, one.name));
  const shown = Object.keys(page.entries[0]?.show ?? {});
  const cell = (name) => (one) => String(one.show?.[name] ?? "");
  const columns = {
    "Rank|number.slim": (one) => number(one.rank),
    [board.of === "clans" ? "Clan" : "Player"]: who,
    "Id|faint.extra": (one) => one.name && one.player_id,
    ...Object.fromEntries(shown.map((name) => [`${name.replaceAll("|", " ")} |extra`, cell(name)])),
    "Tier|extra": (one) => one.tier && tag(one.tier),
    "Since yesterday|number.extra": (one) => signed(one.change),
    "Score|number": (one) => number(one.score),
  };
  const age = page.age_s === null ? "" : `, ${number(Math.round(page.age_s))} s old`;
  return [
    table(columns, page.entries, {
      empty: "No one is on this board yet.",
      marked: (one) => one.player_id === view.around,
    }),
    h(
      "div.row.middle",
      null,
      h(
        "p.faint.grow",
        null,
        `${page.board}: ${number(page.size)} ranked, at offset ${number(page.offset)}${age}`,
      ),
      !view.around && [
        button(
          "Previous",
          turn(() => view.cursors.pop()),
          !view.cursors.length,
        ),
        button(
          "Next",
          turn(() => view.cursors.push(page.next_cursor)),
          !page.next_cursor,
        ),
      ],
    ),
  ];
}

// Enter takes the id as typed, or else the one player whose id holds it.
function search(game, onfind) {
  const hints = h("datalist", { id: "players" });
  const similar = async (text) =>
    (await get("players", { game, text }).catch(() => ({}))).player_ids ?? [];
  const oninput = async () => {
    const text = input.value.trim();
    if (!text) return onfind(null);
    fill(
      hints,
      (await similar(text)).map((value) => h("option", { value })),
    );
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const text = input.value.trim();
    const ids = text ? await similar(text) : [];
    onfind(ids.length === 1 ? ids[0] : text);
  };
  const input = h("input", {
    type: "search",
    list: "players",
    placeholder: "A player's id, then Enter",
    oninput,
  });
  return h("form.grow", { onsubmit }, wide("Find", input), hints);
}

async function download(path, group) {
  const reply = await call(`${path}/top.csv`, { k: 100_000, group });
  const url = URL.createObjectURL(await reply.blob());
  h("a", { href: url, download: "board.csv" }).click();
  URL.revokeObjectURL(url);
}
