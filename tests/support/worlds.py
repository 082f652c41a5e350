"""Seeded random games and ledgers, small enough that ties and clashes are common."""

import json
from contextlib import suppress

from ladderlog.core.entries import VERDICTS, identity
from ladderlog.core.match import BadMatch, checked
from ladderlog.core.rules import Rules
from support.build import command, first_entry, match, ms, player, result
from support.reference import span_of

SYSTEMS = ["elo", "glicko2", "trueskill", "openskill", "kalman"]
TIES = ["score_difference", "score_for", "wins", "countback", "first"]
PLAYERS = ["007", "7", "NA", "ann", "anna", "bob", "Zoë", "a:b", "{x}", "é", "z"]
SEASONS = [
    {},
    {"every": "month", "timezone": "Asia/Tokyo"},
    {"every": "year"},
    {"every": "week", "timezone": "America/New_York"},
    {"days": 20, "first": "1970-01-07"},
    {"dates": [{"name": "one", "first": "1970-01-01", "last": "1970-01-24"}]},
]
STATS = {"kills": [0.0, 1.0, 2.0, 3.0, 7.0], "lap time": [61.25, 0.0625, -1.5, 2.0]}
TAGS = {"map": ["dust", "dust 2", "Río:1"], "hero": ["ann", "=x"]}
SIDES = {"side": ["home", "away"], "neutral": ["true", "false"]}
START_MS = ms("1969-12-20")
STEP_MS = 6 * 86_400_000 + 1


def random_rating(rng):
    system = rng.choice(SYSTEMS)
    own = {
        "elo": some_of(rng, {"margin": [True], "first_games": [3]}),
        "kalman": {"typical_margin": 2.0}
        | rng.choice([{}, {"performance": "stats.kills", "performance_spread": 3.0}]),
    }
    shared = {
        "advantage": [{"home": 6.5}, {"home": 2.0, "away": -1.0}],
        "weight": ["stats.kills / 2"],
    }
    return {"system": system} | own.get(system, {}) | some_of(rng, shared, 0.4)


def random_ranks(rng, by_start):
    choices = {
        "divisions": [1, 2],
        "placement_games": [0, 1, 3],
        "shield_games": [0, 2],
        "points": [20, 70],
        "floors": [[], ["mid"]],
        "new_season": [0] if by_start else [0, 1, "placement"],
    }
    return {"tiers": ["low", "mid", "top"]} | some_of(rng, choices, 1)


def random_rules(rng):
    modes = {name: {"rating": random_rating(rng)} for name in ("duel", "brawl")}
    modes["casual"] = {"rating": {"system": "none"}}
    boards = {}
    for by in ("points", "score", "best", "latest", "rating"):
        ties = rng.sample(TIES, rng.randrange(4))
        boards[by] = {
            "by": by,
            "order": rng.choice(["descending", "descending", "ascending"]),
            "ties": ties,
            "mode": rng.choice(["duel", "brawl"] + [None, None] * (by != "rating")),
            "countback_modes": rng.choice([None, ["brawl"]]) if "countback" in ties else None,
        }
    boards["points"]["points"] = rng.choice([{"draw": 0.5}, {"loss": -1.0}, [5.0, 2.5, 1.0]])
    seasons = rng.choice(SEASONS) | rng.choice(
        [{}, {}, {"by": "start"}, {"stagger_hours": {"eu": 30.0}}]
    )
    for name in ("duel", "brawl"):
        if seasons.get("by") != "start":
            modes[name]["new_season"] = rng.choice(
                [{}, {"pull": 0.25, "inflate": 3.0}, {"reset": True}]
            )
        modes[name]["decay"] = rng.choice([None, {"after_days": 7, "per_day": 0.25}])
        modes[name]["lower_wins"] = rng.random() < 0.3
    for by, board in boards.items():
        board["period"] = rng.choice(
            ["season"] * (2 if by == "rating" else 4) + ["day", "week", "all"]
        )
        board["eligible"] = rng.choice(
            [{}] * 4
            + [{"games": 2}, {"active_days": 13.0}, {"verified": True}, {"not_flagged": True}]
        )
        if by in ("points", "score", "best") and "not_flagged" not in board["eligible"]:
            board["of"] = rng.choice(["players", "players", "clans"])
        if by == "rating" and board["period"] in ("day", "week"):
            board["everyone"] = rng.random() < 0.7
        if board["mode"] is None:
            board["modes"] = rng.choice([None, ["duel", "casual"]])
    modes["duel"]["ranks"] = random_ranks(rng, seasons.get("by") == "start")
    boards["rank"] = {"by": "rank", "mode": "duel", "period": rng.choice(["season", "week", "all"])}
    if rng.random() < 0.5:
        modes["brawl"]["ranks"] = random_ranks(rng, seasons.get("by") == "start")
    return Rules.model_validate(
        {
            "regions": ["eu", "na"],
            "tokens": False,
            "seasons": seasons,
            "modes": modes,
            "boards": boards,
        }
    )


def changed_rules(rng, rules):
    """The same, but for a few parts."""
    new, other = rules.model_dump(), random_rules(rng).model_dump()
    for _ in range(rng.randint(1, 3)):
        board, mode = rng.choice(list(other["boards"])), rng.choice(["duel", "brawl"])
        match rng.randrange(8):
            case 0:
                new["seasons"] = other["seasons"] | {"by": new["seasons"]["by"]}
            case 1:
                new["regions"] = rng.choice([["eu"], ["eu", "na"]])
            case 2:
                new["modes"][mode] = other["modes"][mode] | {
                    "new_season": new["modes"][mode]["new_season"]
                }
                if (ranks := new["modes"][mode]["ranks"]) and new["seasons"]["by"] == "start":
                    ranks["new_season"] = 0
            case 3:
                new["modes"]["casual"]["rating"] = rng.choice(
                    [{"system": "none"}, {"system": "elo", "k": rng.choice([9, 40])}]
                )
            case 4 if board != "points":
                new["boards"].pop(board, None)
            case 5:
                new["boards"][board] = rng.choice(list(other["boards"].values()))
            case _:
                new["boards"][board] = other["boards"][board]
    return Rules.model_validate_json(json.dumps(new, default=str))


def random_seed(rng):
    players = [
        {
            "player_id": player_id,
            "rating": rng.uniform(20, 30),
            "uncertainty": rng.choice([None, 5.0]),
            "volatility": rng.choice([None, 0.05]),
            "games": rng.choice([0, 40]),
        }
        for player_id in rng.sample(PLAYERS, rng.randint(1, 4))
    ]
    return {
        "mode": rng.choice(["duel", "brawl", "casual"]),
        "at": random_time(rng),
        "players": players,
    }


def random_amendment(rng, rules, entries):
    if rng.random() < 0.4:
        change = {
            "rules": changed_rules(rng, rules).recorded(),
            "since": rng.choice([None, *[random_time(rng)] * 4]),
        }
        return command("rules", change, str(rng.random()))
    amendments = [
        at for at, entry in enumerate(entries) if entry.kind in ("rules", "revert", "commit")
    ]
    start = rng.choice([rng.randrange(len(entries)), rng.choice(amendments)])
    return command(
        "revert", {"start": start, "end": start + rng.choice([1, 1, 3, 12])}, str(rng.random())
    )


def random_ruling(rng, entries):
    own_id, player_id, index = str(rng.random()), rng.choice(PLAYERS[:3]), rng.random()
    if rng.random() < 0.15:
        return command("day", {"at": random_time(rng)}, own_id)
    if index < 0.04:
        return command("erasure", {"player_id": player_id}, own_id)
    if index < 0.35:
        return command(
            "ban",
            {
                "player_id": player_id,
                "banned": rng.random() < 0.5,
                "void_matches": rng.random() < 0.7,
            },
            own_id,
        )
    suspects = [at for at, entry in enumerate(entries) if entry.findings] or [0]
    case = str(rng.choice([*suspects, rng.randrange(len(entries))])) + rng.choice(
        ["", "", "", ".0"]
    )
    decision = rng.choice(["approve", "approve", "reject", "appeal"])
    return command("review", {"case": case, "decision": decision, "player_id": None}, own_id)


def random_time(rng):
    return START_MS + rng.randrange(12) * STEP_MS


def some_of(rng, choices, share=0.7):
    return {name: rng.choice(values) for name, values in choices.items() if rng.random() < share}


def random_match(rng, rules, match_id):
    while True:
        sides = rng.choice([[1], [1, 1], [1, 1], [1, 1], [2, 2], [1, 2], [1, 1, 1, 1], [2, 1, 2]])
        names, basis = rng.sample(PLAYERS, sum(sides)), rng.choice(["score", "place", "outcome"])
        participants, team_scores = [], rng.random() < 0.3
        for side, size in enumerate(sides):
            stated = {
                "place": {"place": rng.choice([1, 2, 3, 5, None])},
                "outcome": {"outcome": rng.choice(["win", "draw", "loss"])},
            }.get(basis, {})
            scores = [None, 0.0, 1.0, 1.0, 2.0, 2.5, -0.001]
            shared = rng.choice(scores)
            participants += [
                player(
                    names.pop(),
                    shared if team_scores else rng.choice(scores),
                    team=f"team {side}" if size > 1 else None,
                    left=rng.random() < 0.08,
                    clan=rng.choice([None, "ann", "Owls", "Foxes"]),
                    verified=rng.choice([None, False, True]),
                    stats=some_of(rng, STATS),
                    tags=some_of(rng, TAGS, 0.3) | some_of(rng, SIDES, 0.5),
                    **stated,
                )
                for _ in range(size)
            ]
        where = {
            "mode": rng.choice(list(rules.modes)),
            "region": rng.choice([None, *rules.regions]),
        }
        ended_at = random_time(rng)
        where["started_at"] = rng.choice([None, ended_at - 1000, ended_at - STEP_MS])
        where["sequence"] = rng.choice([None, None, -1, 0, 2])
        where["tags"] = some_of(rng, TAGS)
        with suppress(BadMatch):
            return checked(
                match(match_id, ended_at, *participants, team_scores=team_scores, **where),
                rules,
            )


def random_entry(rng, rules, matches):
    match_id, own_id = f"m{rng.randrange(matches)}", str(rng.random())
    kind = rng.choices(["result", "correction", "void", "adjustment", "seed"], [14, 3, 1, 2, 1])[0]
    if kind == "result":
        entry = result(random_match(rng, rules, match_id), rules)
        verdict = rng.choices(VERDICTS, [8, 1, 2])[0]
        finding = {
            "player_id": rng.choice(PLAYERS),
            "limits": [],
            "vote": 2.0,
            "signals": [{"name": "new_account", "value": 1.0}],
            "is_flagged": True,
        }
        return entry._replace(verdict=verdict, findings=[finding] * (verdict != "accepted"))
    if kind == "seed":
        return command(kind, random_seed(rng), own_id)
    if kind == "correction":
        return command(kind, random_match(rng, rules, match_id), own_id)
    if kind == "void":
        at_ms = random_time(rng)
        void = {"match_id": match_id, "after": at_ms if match_id[-1] in "1470" else None}
        return command(kind, void, own_id)._replace(recorded_at=at_ms)
    board = rng.choice(list(rules.boards))
    adjustment = {
        "season": span_of(rules, random_time(rng), rules.boards[board].period),
        "region": rng.choice(["global", *rules.regions]),
        "board": board,
        "player_id": rng.choice(PLAYERS),
        "by": rng.choice([-3.0, 1.0, 0.5]),
        "at": random_time(rng),
    }
    return command(kind, adjustment, own_id)


def random_ledger(rng, rules, size=90):
    """Entries of every kind, some in batches that may never end, and some delivered again."""
    entries, batches = [first_entry(rules)], {}
    while len(entries) < size:
        entry, index = random_entry(rng, rules, size), rng.random()
        if rng.random() < 0.15:
            entry = random_ruling(rng, entries)
        if index < 0.08:
            start = rng.randrange(len(entries))
            entries += entries[start : start + rng.randint(1, 4)]
        elif index < 0.3:
            batch = rng.choice([*batches, identity(entry.id)])
            batches.setdefault(batch, set()).add(entry.id)
            entries.append(entry._replace(batch=batch))
        elif index < 0.38 and batches:
            batch = rng.choice(list(batches))
            count = len(batches.pop(batch)) + (rng.random() < 0.1)
            entries.append(command("commit", {"entries": count}, batch.hex(), batch=batch))
        elif index > 0.92:
            entries.append(random_amendment(rng, rules, entries))
        else:
            entries.append(entry)
    return entries


def random_runs(rng, items):
    """The items, cut at random."""
    longest, start = rng.choice([1, 5, 30, len(items)]), 0
    while start < len(items):
        end = start + rng.randint(1, longest)
        yield items[start:end]
        start = end
