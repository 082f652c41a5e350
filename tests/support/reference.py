"""The ladder of a ledger, worked out from scratch in the slowest and most obvious way."""

import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from ladderlog.core.rules import Rules
from support import reference_ratings


def in_effect(entries):
    """The entries in the order in which they took effect, each id once."""
    waiting, committed, effects = defaultdict(dict), set(), {}
    for entry in entries:
        if entry.batch is None:
            effects.setdefault(entry.id, entry)
        elif entry.batch in committed:
            continue
        elif entry.kind != "commit":
            waiting[entry.batch].setdefault(entry.id, entry)
        elif len(waiting[entry.batch]) == entry.body["entries"]:
            committed.add(entry.batch)
            for one in waiting[entry.batch].values():
                effects.setdefault(one.id, one)
    return list(effects.values())


def true_matches(effects):
    results, overruled = {}, {}
    for entry in effects:
        if entry.kind == "result":
            results.setdefault(entry.body["match_id"], entry.body)
        elif entry.kind in ("correction", "void"):
            overruled[entry.body["match_id"]] = entry.body if entry.kind == "correction" else None
    matches = filter(None, (results | overruled).values())
    return sorted(matches, key=lambda match: (match["ended_at"], match["match_id"].encode()))


def exact(number):
    return None if number is None else Decimal(repr(round(number, 3)))


def season_of(rules, time_ms):
    if rules.seasons is None:
        return "all"
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=time_ms)
    local = moment.astimezone(ZoneInfo(rules.seasons.timezone))
    return local.strftime("%Y-%m" if rules.seasons.every == "month" else "%Y")


def teams_of(match):
    teams = defaultdict(list)
    for one in match["participants"]:
        teams[one["team"] or (one["player_id"],)].append(one)
    return list(teams.values())


def plays_of(match):
    """How each player did."""
    teams = teams_of(match)
    stayed = [one for one in match["participants"] if not one["left"]]
    basis = next((key for key in ("place", "outcome") if any(one[key] for one in stayed)), "score")

    def total(team):
        scores = [exact(one["score"]) for one in team if one["score"] is not None]
        return None if not scores else scores[0] if match["team_scores"] else sum(scores)

    def stated(team, key):
        return next((one[key] for one in team if one[key] and not one["left"]), None)

    def finish(team):
        value = {
            "place": stated(team, "place"),
            "outcome": {"win": 1, "draw": 2, "loss": 3}.get(stated(team, "outcome")),
            "score": None if total(team) is None else -total(team),
        }[basis]
        return all(one["left"] for one in team), math.inf if value is None else value

    def key(team):
        return (True, 0) if finish(team)[0] else finish(team)

    for side, team in enumerate(teams):
        others = [other for other in teams if other is not team]
        rank = sum(key(other) < key(team) for other in others)
        is_level = any(key(other) == key(team) for other in others)
        rivals = [total(other) for other in others if total(other) is not None]
        for one in team:
            outcome = stated(team, "outcome") if basis == "outcome" else one["outcome"]
            if outcome is None and others:
                outcome = "loss" if rank else "draw" if is_level else "win"
            place = rank + 1 if others and (rank or outcome != "loss") else None
            if basis == "place":
                place = stated(team, "place")
            if one["left"]:
                outcome, place = "loss" if others else None, None
            yield SimpleNamespace(
                player=one["player_id"],
                time=match["ended_at"],
                mode=match["mode"],
                region=match["region"],
                side=side,
                rank=rank,
                left=one["left"],
                place=place,
                outcome=outcome,
                score=exact(one["score"]),
                margin=total(team) - max(rivals) if rivals and total(team) is not None else 0,
                rating=None,
            )


def rate(rating, rows, plays):
    sides = [[play for play in plays if play.side == side] for side in range(plays[-1].side + 1)]
    if rating.system == "none" or len(sides) < 2:
        return
    newcomer = reference_ratings.newcomer(rating)
    before = [[rows.get(play.player, newcomer) for play in side] for side in sides]
    ranks = [side[0].rank for side in sides]
    after = reference_ratings.rate(rating, before, ranks, plays[0].time)
    for at, side in enumerate(sides):
        for seat, play in enumerate(side):
            row = after[at][seat]
            if play.left and not all(mate.left for mate in side):
                as_last = [*ranks[:at], len(ranks), *ranks[at + 1 :]]
                row = reference_ratings.rate(rating, before, as_last, play.time)[at][seat]
            rows[play.player] = row
            play.rating = exact(reference_ratings.shown(rating, row))


def earned(board, play):
    if board.by == "score":
        return play.score or 0
    if isinstance(board.points, list):
        return exact(dict(enumerate(board.points, 1)).get(play.place, 0))
    return exact(getattr(board.points, play.outcome)) if play.outcome else 0


def standing(board, plays, everywhere, adjustments):
    """A player's score and sort key, or None if they are not on the board."""
    sign = 1 if board.order == "ascending" else -1
    scored = [play for play in plays if play.score is not None]
    if board.by in ("points", "score"):
        score = sum(earned(board, play) for play in plays)
        times = [play.time for play in plays if earned(board, play)]
        if not times and not adjustments:
            times = [plays[0].time]
    elif board.by == "rating" and plays:
        score, times = everywhere[-1].rating, [everywhere[-1].time]
    elif board.by != "rating" and scored:
        chosen = (
            min(scored, key=lambda play: sign * play.score) if board.by == "best" else scored[-1]
        )
        score, times = chosen.score, [chosen.time]
    else:
        return None
    score += sum(exact(one["by"]) for one in adjustments)
    counted_back = [
        p for p in plays if board.countback_modes is None or p.mode in board.countback_modes
    ]
    places = Counter(play.place for play in counted_back)
    ties = {
        "first": max(times + [one["at"] for one in adjustments]),
        "wins": -sum(play.outcome == "win" for play in plays),
        "score_for": -sum(play.score for play in scored),
        "score_difference": -sum(play.margin for play in plays),
        "countback": [-places[place] for place in range(1, 200)],
    }
    return score, [sign * score, *(ties[tie] for tie in board.ties)]


def table(board, mode, region, plays, adjustments):
    plays = [play for play in plays if mode in (None, play.mode)]
    if board.by == "rating":
        plays = [play for play in plays if play.rating is not None]
    here = [play for play in plays if region in ("global", play.region)]
    adjustments = [one for one in adjustments if region in ("global", one["region"])]
    standings = {}
    for player in {play.player for play in here} | {one["player_id"] for one in adjustments}:
        own = [[play for play in some if play.player == player] for some in (here, plays)]
        if found := standing(
            board, *own, [one for one in adjustments if one["player_id"] == player]
        ):
            standings[player] = found
    ranks = {
        player: 1 + sum(other < key for _, other in standings.values())
        for player, (_, key) in standings.items()
    }
    rows = [(ranks[player], player, score) for player, (score, _) in standings.items()]
    return sorted(rows, key=lambda row: (row[0], row[1].encode()))


def reference_ladder(entries):
    """Every board by `season:region:board`, and every rating row by mode and player."""
    effects = in_effect(entries)
    rules = Rules.model_validate_json(effects[0].body["rules"])
    ratings, seasons = defaultdict(dict), defaultdict(list)
    for match in true_matches(effects):
        plays = list(plays_of(match))
        rate(rules.modes[match["mode"]].rating, ratings[match["mode"]], plays)
        seasons[season_of(rules, match["ended_at"])] += plays
    adjustments = [entry.body for entry in effects if entry.kind == "adjustment"]
    tables = {}
    for season in {*seasons, *(one["season"] for one in adjustments)}:
        for region in ("global", *rules.regions):
            for name, board in rules.boards.items():
                own = [
                    one for one in adjustments if (one["season"], one["board"]) == (season, name)
                ]
                if rows := table(board, rules.mode_of(board), region, seasons[season], own):
                    tables[f"{season}:{region}:{name}"] = rows
    return tables, ratings
