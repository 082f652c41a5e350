"""The ladder of a ledger, worked out from scratch in the slowest and most obvious way."""

import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import accumulate, dropwhile, takewhile
from operator import itemgetter
from types import SimpleNamespace
from zoneinfo import ZoneInfo

from ladderlog.core.audit import reference
from ladderlog.core.audit.reference import Row
from ladderlog.core.ids import alias, shown_id
from ladderlog.core.rules import Rules
from ladderlog.core.timeline import Change, Timeline
from ladderlog.core.times import DAY_MS


def in_effect(entries):
    """The entries in the order in which they took effect, each id once, less those reverted."""
    waiting, committed, effects = defaultdict(dict), set(), {}
    for position, entry in enumerate(entries):
        if entry.batch is None:
            effects.setdefault(entry.id, (position, position, entry))
        elif entry.batch in committed:
            continue
        elif entry.kind != "commit":
            waiting[entry.batch].setdefault(entry.id, (position, entry))
        elif entry not in entries[:position] and len(waiting[entry.batch]) == entry.body["entries"]:
            committed.add(entry.batch)
            for offset, one in waiting[entry.batch].values():
                effects.setdefault(one.id, (position, offset, one))
    standing, reverts = [], []
    for position, offset, entry in reversed(effects.values()):
        is_lasting = position == 0 or entry.kind in ("erasure", "day")
        if is_lasting or not any(one["start"] <= position < one["end"] for one in reverts):
            standing.insert(0, (offset, entry))
            reverts += [entry.body] * (entry.kind == "revert")
    return standing


def bans_of(effects):
    last = {entry.body["player_id"]: entry.body for _, entry in effects if entry.kind == "ban"}
    return {player: ban["void_matches"] for player, ban in last.items() if ban["banned"]}


def true_matches(effects):
    order = {
        e.body["case"]: (e.batch, at) for at, (_, e) in enumerate(effects) if e.kind == "review"
    }
    commits, chosen = {e.batch: at for at, (_, e) in enumerate(effects)}, {}
    reviews = {
        entry.body["case"]: entry.body["decision"] for _, entry in effects if entry.kind == "review"
    }
    results, held, overruled, bans = {}, {}, {}, bans_of(effects)
    for offset, entry in effects:
        if entry.kind == "result":
            match_id, is_approved = entry.body["match_id"], reviews.get(str(offset)) == "approve"
            batch, turn = order[str(offset)] if is_approved else (None, -1)
            turn = commits[batch] if batch else turn  # the reviews of a batch come at once
            if (is_approved and turn >= chosen.get(match_id, -1)) or match_id not in results:
                chosen[match_id] = turn
                results[match_id] = entry.body
                held[match_id] = entry.verdict == "held" and not is_approved
        elif entry.kind == "correction" or (entry.kind == "void" and not spares(entry, effects)):
            overruled[entry.body["match_id"]] = entry.body if entry.kind == "correction" else None
    return [
        match
        for match_id, match in (results | overruled).items()
        if match
        and not held.get(match_id)
        and not any(bans.get(one["player_id"]) for one in match["participants"])
    ]


def spares(void, effects):
    """Whether a void leaves its match alone, since some report has it end in time."""
    match_id, after = void.body["match_id"], void.body.get("after")
    reports = (entry.body for _, entry in effects if entry.kind in ("result", "correction"))
    ends = [one["ended_at"] for one in reports if one["match_id"] == match_id]
    return after is not None and min(ends, default=math.inf) <= after


def versions_of(effects):
    """Each time from which other rules hold, and those rules."""
    versions = {}
    for _, entry in effects:
        if entry.kind == "rules":
            since = -math.inf if entry.body["since"] is None else entry.body["since"]
            versions = {start: rules for start, rules in versions.items() if start < since}
            rules = Rules.model_validate_json(entry.body["rules"])
            if not versions or versions[max(versions)] != rules:
                versions[since] = rules
    return versions


def version_at(versions, time_ms):
    return max(start for start in versions if start <= time_ms)


def newcomer(rating, time_ms):
    if rating.system == "elo":
        return Row(rating.start, last_played=time_ms)
    if rating.system == "kalman":
        return Row(rating.start, rating.deviation, last_played=time_ms)
    if rating.system == "glicko2":
        return Row(rating.start, rating.deviation, rating.volatility, last_played=time_ms)
    return Row(rating.mu, rating.sigma, last_played=time_ms)


def exact(number):
    return None if number is None else Decimal(repr(round(number, 3)))


def local_day(rules, time_ms):
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=time_ms)
    return moment.astimezone(ZoneInfo(rules.seasons.timezone)).date()


def span_of(rules, time_ms, period="season"):
    day, seasons = local_day(rules, time_ms), rules.seasons
    if period == "season" and seasons.days:
        return str(day - timedelta((day - seasons.first).days % seasons.days))
    if period == "season" and seasons.dates:
        (one,) = seasons.dates
        return ("before-" if day < one.first else "after-" if day > one.last else "") + one.name
    patterns = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V", "day": "%Y-%m-%d"}
    name = day.strftime(patterns.get(seasons.every if period == "season" else period, "all"))
    return name if period == "season" else f"{period}/{name}"


def spans_of(play):
    seasons = play.rules.seasons
    time_ms = play.started if seasons.by == "start" and play.started is not None else play.time
    time_ms -= seasons.stagger_hours.get(play.region, 0) * 3_600_000
    return [
        span_of(play.rules, time_ms),
        *(span_of(play.rules, play.time, one) for one in ("day", "week", "all")),
    ]


def flips(versions, since_ms, time_ms):
    """How many seasons began after one time and by another. Each begins on a whole hour."""

    def is_flip(hour_ms):
        rules = versions[version_at(versions, hour_ms)]
        at_ms = hour_ms - max([0, *rules.seasons.stagger_hours.values()]) * 3_600_000
        return span_of(rules, at_ms) != span_of(rules, at_ms - 1)

    return sum(
        map(is_flip, range((int(since_ms) // 3_600_000 + 1) * 3_600_000, time_ms + 1, 3_600_000))
    )


def decay(mode, shown, idle_ms):
    if mode.decay is None:
        return 0
    floor = (
        reference.shown(mode.rating, newcomer(mode.rating, 0))
        if mode.decay.floor is None
        else mode.decay.floor
    )
    return max(
        min((idle_ms // DAY_MS - mode.decay.after_days) * mode.decay.per_day, shown - floor), 0
    )


def carried(versions, mode, row, time_ms):
    new, setting = newcomer(mode.rating, time_ms), mode.new_season
    count = flips(versions, row.last_played, time_ms) if row and setting != type(setting)() else 0
    if row is None or (count and setting.reset):
        return new
    value = row.value - decay(mode, reference.shown(mode.rating, row), time_ms - row.last_played)
    uncertainty = row.uncertainty
    for _ in range(count):
        value += setting.pull * (new.value - value)
        uncertainty = max(
            min(math.hypot(uncertainty, setting.inflate), new.uncertainty), uncertainty
        )
    return row._replace(value=value, uncertainty=uncertainty)


def teams_of(match):
    teams = defaultdict(list)
    for one in match["participants"]:
        teams[one["team"] or (one["player_id"],)].append(one)
    return list(teams.values())


def plays_of(match, rules):
    """How each player did."""
    mode = rules.modes.get(match["mode"])
    sign = -1 if mode and mode.lower_wins else 1
    teams = teams_of(match)
    stayed = [one for one in match["participants"] if not one["left"]]
    basis = next((key for key in ("place", "outcome") if any(one[key] for one in stayed)), "score")

    def total(team):
        scores = [exact(one["score"]) for one in team if one["score"] is not None]
        return sign * (scores[0] if match["team_scores"] else sum(scores)) if scores else None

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
            is_dnf = one["outcome"] == "loss" and one["place"] is None
            finished = not (
                one["left"]
                or (others and place is None)
                or (is_dnf and (basis == "place" or place is None))
            )
            yield SimpleNamespace(
                player=one["player_id"],
                time=match["ended_at"],
                mode=match["mode"],
                region=match["region"],
                side=side,
                rank=rank,
                left=one["left"],
                finished=finished,
                clan=one["clan"],
                verified=one["verified"],
                started=match["started_at"],
                place=place,
                outcome=outcome,
                score=exact(one["score"]),
                margin=total(team) - max(rivals) if rivals and total(team) is not None else 0,
                total=math.nan if total(team) is None else float(total(team)),
                stats=one["stats"],
                tags=match["tags"] | one["tags"],
                row=None,
                is_seed=False,
            )


def terms_of(rating, play):
    """The only formulas that it knows are those of `worlds`."""
    side = None if play.tags.get("neutral") == "true" else play.tags.get("side")
    kills = play.stats.get("kills", math.nan)
    weight = kills / 2 if rating.weight and not math.isnan(kills) else 1
    return reference.Terms(rating.advantage.get(side, 0), weight, play.total, kills)


def rate(rating, row_of, plays):
    """Gives each play the `row` that it ends with."""
    sides = [[play for play in plays if play.side == side] for side in range(plays[-1].side + 1)]
    if len(sides) < 2:
        return
    before = [[row_of(play.player) for play in side] for side in sides]
    ranks = [side[0].rank for side in sides]
    terms = [[terms_of(rating, play) for play in side] for side in sides]
    after = reference.rate(rating, before, ranks, plays[0].time, terms)
    for at, side in enumerate(sides):
        for seat, play in enumerate(side):
            play.row = after[at][seat]
            others = (other for team, other in enumerate(ranks) if team != at)
            results = [(other > play.rank) - (other < play.rank) for other in others]
            play.result = -1 if play.left else sum(results) / len(results)
            if play.left and not all(mate.left for mate in side):
                as_last = [*ranks[:at], len(ranks), *ranks[at + 1 :]]
                play.row = reference.rate(rating, before, as_last, play.time, terms)[at][seat]


def seeded_plays(seed, rating):
    for one in seed["players"]:
        new = newcomer(rating, seed["at"])
        given = {name: one[name] for name in ("uncertainty", "volatility") if getattr(new, name)}
        row = new._replace(
            value=one["rating"],
            games=one["games"],
            **{k: v for k, v in given.items() if v is not None},
        )
        nothing = dict.fromkeys(
            ("region", "place", "outcome", "score", "clan", "verified", "started")
        )
        yield SimpleNamespace(
            player=one["player_id"],
            time=seed["at"],
            mode=seed["mode"],
            margin=0,
            row=row,
            is_seed=True,
            **nothing,
        )


def ranked(versions, mode, old, play):
    """A player's visible rank after a play. Its `points` are None in placement."""
    ranks, tier = mode.ranks, 100 * mode.ranks.divisions
    seasons = flips(versions, old.time, play.time) if old and ranks.new_season else 0
    if not old or play.is_seed or (seasons and ranks.new_season == "placement"):
        old = SimpleNamespace(points=None, games=play.row.games - 1 if play.is_seed else 0)
    elif seasons and old.points is not None:
        old.points, old.shield = max(old.points - 100 * seasons * ranks.new_season, 0), 0
    span, top = 400 * mode.rating.scale, (len(ranks.tiers) - 1) * tier
    start = newcomer(mode.rating, 0).value
    deserved = (play.row.value - (start - span)) / (2 * span) * (top + tier)
    new = SimpleNamespace(
        time=play.time, points=None, games=old.games + 1, shield=ranks.shield_games
    )
    if old.points is None:
        if new.games >= ranks.placement_games:
            new.points = math.floor(min(max(deserved, 0), top) + 0.5)
        return new
    lean = min(max((deserved - old.points) / 800, -0.5), 0.5)
    change = math.floor(ranks.points * (play.result + abs(play.result) * lean) + 0.5)
    own = min(old.points // tier * tier, top)
    floors = [at * tier for at, name in enumerate(ranks.tiers) if name in ranks.floors]
    floor = own if old.shield else max(one for one in [0, *floors] if one <= own)
    new.points = max(old.points + change, floor)
    if min(new.points, top) < own + tier:
        new.shield = max(old.shield - 1, 0)
    return new


def turn_of(match):
    return -math.inf if match["sequence"] is None else match["sequence"], match["match_id"].encode()


def rated_plays(effects, versions, ratings):
    """Every play and seed in order. `ratings` gets each player's last row, by mode."""
    seeds = [
        ((entry.body["at"], 0, offset), entry.body)
        for offset, entry in effects
        if entry.kind == "seed"
    ]
    matches = [((one["ended_at"], 1, turn_of(one)), one) for one in true_matches(effects)]
    visible = {}  # by mode and player
    for (time_ms, is_match, _), body in sorted(seeds + matches, key=itemgetter(0)):
        mode, rows = body["mode"], ratings[body["mode"]]
        systems = [
            (start, rules.modes[mode].rating)
            for start, rules in versions.items()
            if start <= time_ms
            and mode in rules.modes
            and rules.modes[mode].rating.system != "none"
        ]
        plays = list(plays_of(body, versions[version_at(versions, time_ms)])) if is_match else []
        if systems and systems[-1][0] == version_at(versions, time_ms):
            rating, its = systems[-1][1], versions[systems[-1][0]].modes[mode]
            *_, (since, _) = takewhile(
                lambda one: one[1].system == rating.system,  # noqa: B023
                systems[::-1],
            )
            known = {who: row for who, row in rows.items() if row.last_played >= since}
            if is_match:
                rate(rating, lambda who: carried(versions, its, known.get(who), time_ms), plays)  # noqa: B023
            plays = plays or list(seeded_plays(body, rating))
            unranked = [at for at, _ in systems if not versions[at].modes[mode].ranks]
            for play in (play for play in plays if play.row and its.ranks):
                old = visible.get((mode, play.player))
                if old and (old.time < since or any(old.time < at for at in unranked)):
                    old = None
                new = visible[mode, play.player] = ranked(versions, its, old, play)
                left = min(new.games - its.ranks.placement_games, -1)
                play.points = Decimal(int(left) if new.points is None else new.points)
        for play in plays:
            play.rating = play.row and exact(reference.shown(rating, play.row))
            play.rules = versions[version_at(versions, time_ms)]
            rows.update({play.player: play.row} if play.row else {})
            yield play


def is_cut_short(board, play):
    """Whether stopping early would pay on this board, and the player did."""
    is_by_place = board.by == "points" and isinstance(play.board.points, list)
    pays = board.order == "ascending" and (is_by_place or board.by in ("score", "best", "latest"))
    return pays and not play.finished


def earned(play):
    board = play.board
    if board.by == "score":
        return play.score or 0
    if isinstance(board.points, list):
        return exact(dict(enumerate(board.points, 1)).get(play.place, 0))
    return exact(getattr(board.points, play.outcome)) if play.outcome else 0


def standing(board, mode, now_ms, carried_until_ms, plays, everywhere, adjustments):
    """A player's score and sort key, or None if they are not on the board."""
    eligible = board.eligible
    if (
        sum(not play.is_seed for play in plays) < eligible.games
        or (eligible.verified and not any(play.verified for play in plays))
        or (
            eligible.active_days
            and not any(now_ms - play.time <= eligible.active_days * DAY_MS for play in plays)
        )
    ):
        return None
    sign = 1 if board.order == "ascending" else -1
    whole = [play for play in plays if not is_cut_short(board, play)]
    scored, unfinished = [play for play in whole if play.score is not None], 0
    if board.by in ("points", "score") and (whole or adjustments):
        score, unfinished = sum(earned(play) for play in whole), len(plays) - len(whole)
        times = [play.time for play in whole if earned(play)]
        if not times and not adjustments:
            times = [plays[0].time]
    elif board.by == "rating" and plays:
        score, times = everywhere[-1].rating, [everywhere[-1].time]
        score -= exact(float(decay(mode, float(score), now_ms - times[0])))
    elif board.by == "rank" and plays:
        score, times = everywhere[-1].points, [everywhere[-1].time]
    elif board.by in ("best", "latest") and scored:
        chosen = (
            min(scored, key=lambda play: sign * play.score) if board.by == "best" else scored[-1]
        )
        score, times = chosen.score, [chosen.time]
    else:
        return None
    score += sum(exact(one["by"]) for one in adjustments)
    plays = [play for play in plays if play.time >= carried_until_ms]
    counted_back = [
        p for p in plays if board.countback_modes is None or p.mode in board.countback_modes
    ]
    places = Counter(play.place for play in counted_back)
    ties = {
        "first": max(times + [one["at"] for one in adjustments]),
        "wins": -sum(play.outcome == "win" for play in plays),
        "score_for": -sum(play.score or 0 for play in plays),
        "score_difference": -sum(play.margin for play in plays),
        "countback": [-places[place] for place in range(1, 200)],
    }
    return score, [unfinished, sign * score, *(ties[tie] for tie in board.ties)]


def basis(rules, name, period):
    board = rules.boards.get(name)
    if board is None or board.period != period:
        return None
    mode = rules.mode_of(board)
    return (
        (board.by, mode, rules.modes[mode].rating.system)
        if board.is_rated
        else (board.by, board.of)
    )


def rated_before(world, rules, board, start_ms):
    """The plays that a board of everyone carries in: those since its rating system began."""
    name = rules.mode_of(board)
    systems = [
        (at_ms, one.modes[name].rating.system)
        for at_ms, one in reversed(world.versions.items())
        if at_ms <= start_ms and one.modes[name].rating.system != "none"
    ]
    *_, (since_ms, _) = takewhile(lambda one: one[1] == systems[0][1], systems)
    plays = [p for p in world.plays if p.row and p.mode == name and since_ms <= p.time < start_ms]
    for play in plays:
        play.board, play.who = board, play.player
    return plays


def table(name, period, versions, region, plays, adjustments, world):
    """`versions` are the rules that hold in the span, in turn."""
    versions = list(dropwhile(lambda rules: not basis(rules, name, period), reversed(versions)))
    board, mode = (
        versions[0].boards[name],
        versions[0].modes.get(versions[0].mode_of(versions[0].boards[name])),
    )
    counting = list(
        takewhile(
            lambda rules: basis(rules, name, period) == basis(versions[0], name, period), versions
        )
    )
    plays = [play for play in plays if any(play.rules is rules for rules in counting)]
    for play in plays:
        play.board = play.rules.boards[name]
        play.who = play.clan if board.of == "clans" else play.player
    plays = [
        play
        for play in plays
        if play.rules.mode_of(play.board) in (None, play.mode)
        and play.mode in (play.board.modes or [play.mode])
        and (play.row if board.is_rated else not play.is_seed)
    ]
    start_ms = -math.inf
    if board.everyone and world.is_active:
        start_ms = world.starts_ms[len(versions) - len(counting)]
        plays = rated_before(world, versions[0], board, start_ms) + plays
    here = [play for play in plays if region in ("global", play.region)]
    adjustments = [one for one in adjustments if region in ("global", one["region"])]
    hidden = (
        set()
        if board.of == "clans"
        else world.hidden | (world.flagged if board.eligible.not_flagged else set())
    )
    standings = {}
    for who in (
        ({play.who for play in here} | {one["player_id"] for one in adjustments}) - hidden - {None}
    ):
        own = [[play for play in some if play.who == who] for some in (here, plays)]
        if found := standing(
            board,
            mode,
            world.now_ms,
            start_ms,
            *own,
            [one for one in adjustments if one["player_id"] == who],
        ):
            standings[who] = found
    ranks = {
        who: 1 + sum(other < key for _, other in standings.values())
        for who, (_, key) in standings.items()
    }
    aliases = {} if board.of == "clans" else world.aliases
    rows = [(ranks[who], aliases.get(who, who), score) for who, (score, _) in standings.items()]
    rows.sort(key=lambda row: (row[0], row[1].encode()))
    return [(rank, shown_id(who), score) for rank, who, score in rows]


def flagged_of(effects):
    """Those whose case stands. A finding opens a case unless their last one stands."""
    last, decisions, opened = {}, {}, []
    for offset, entry in effects:
        if entry.kind == "review":
            decisions[entry.body["case"]] = entry.body["decision"]
        for number, finding in enumerate(entry.findings):
            player = finding["player_id"]
            if player not in last or decisions.get(last[player]) == "approve":
                last[player] = f"{offset}.{number}"
                opened.append((player, last[player]))
    return {player for player, case in opened if decisions.get(case) != "approve"}


def reference_ladder(entries):
    """Every board by `span:region:board`, and every rating row by mode and player."""
    effects = in_effect(entries)
    versions, ratings, spans = versions_of(effects), defaultdict(dict), defaultdict(list)
    for play in (plays := list(rated_plays(effects, versions, ratings))):
        for span in spans_of(play):
            spans[span].append(play)
    adjustments = [entry.body for _, entry in effects if entry.kind == "adjustment"]
    erased = dict.fromkeys(e.body["player_id"] for _, e in effects if e.kind == "erasure")
    made_ms = (
        Timeline.of(Rules.model_validate_json(entries[0].body["rules"]))
        .day_at(entries[0].recorded_at)
        .start_ms
    )
    days_ms = [entry.body["at"] for _, entry in effects if entry.kind == "day"]
    now_ms = max([made_ms, *days_ms])
    timeline = Timeline(
        Change(None if at == -math.inf else at, rules) for at, rules in versions.items()
    )
    seeded_ms = [entry.body["at"] for _, entry in effects if entry.kind == "seed"]
    begun = {
        span_of(versions[version_at(versions, at_ms)], at_ms, period)
        for at_ms in (*accumulate([made_ms, *days_ms], max), *seeded_ms)
        for period in ("day", "week")
    }
    tables, active = {}, {*spans, *begun}
    for span in {*active, *(one["season"] for one in adjustments)}:
        period, its = span.rpartition("/")[0] or "season", timeline.versions_of(span)
        over_ms = its and its[-1].end_ms + its[-1].rules.seasons.grace_days * DAY_MS
        is_over = its and any(day_ms >= over_ms for day_ms in days_ms)
        world = SimpleNamespace(
            hidden={*bans_of(effects), *([] if is_over else erased)},
            aliases={who: alias(number) for number, who in enumerate(erased)},
            flagged=flagged_of(effects),
            is_active=span in active,
            plays=plays,
            versions=versions,
            starts_ms=[version.start_ms for version in its],
            now_ms=its and min(now_ms, its[-1].end_ms),
        )
        its = [version.rules for version in its]
        for region in {"global", *(region for rules in its for region in rules.regions)}:
            for name in {
                name for rules in its for name in rules.boards if basis(rules, name, period)
            }:
                own = [one for one in adjustments if (one["season"], one["board"]) == (span, name)]
                if rows := table(name, period, its, region, spans[span], own, world):
                    tables[f"{span}:{region}:{name}"] = rows
    return tables, ratings
