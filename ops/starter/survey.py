"""Works out from a sample of matches which rules would agree with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from ...core.address import GLOBAL
from ...core.match import OUTCOMES, Match, Participant
from ...core.times import to_datetime


class Listed(NamedTuple):
    name: str
    first: date
    last: date


class Survey(NamedTuple):
    """What some results say about their game."""

    boards: tuple[str, ...] = ("table",)
    system: str = "glicko2"
    modes: tuple[str, ...] = ("duel",)
    regions: tuple[str, ...] = ()
    lower_wins: bool = False
    is_yearly: bool = False
    seasons: tuple[Listed, ...] = ()
    group_by: str | None = None  # of the best runs


def of_labels(modes: Iterable[str | None], regions: Iterable[str | None]) -> Survey:
    """Returns just enough to read the matches by."""
    named = dict.fromkeys(filter(None, modes))
    places = dict.fromkeys(one for one in regions if one and one != GLOBAL)
    return Survey(modes=tuple(named) or ("default",), regions=tuple(places), lower_wins=True)


def of_matches(found: Survey, matches: list[Match], has_times: bool) -> Survey:
    """Adds the boards and the rating system. If it `has_times`, the scores are known to be such."""
    contests = [one["participants"] for one in matches if len(one["participants"]) > 1]
    players = [one for match in matches for one in match["participants"]]
    has = {
        name
        for name in ("place", "outcome", "score")
        if any(one[name] is not None for one in players)
    }
    trend = sum(map(_trend, contests))
    lower_wins = trend < 0 or (has_times and not trend)
    of_scores = ("fastest" if lower_wins else "total",) * ("score" in has)
    is_two_sided = all(
        len({one["team"] or one["player_id"] for one in its}) == 2 for its in contests
    )
    if not contests:
        boards = ("fastest" if lower_wins else "best",)
    elif "place" in has or not (is_two_sided or "outcome" in has):
        boards = ("places", *of_scores) if lower_wins else (*of_scores, "places")
    elif is_two_sided and "score" in has and not _are_halves(players):
        boards = ("table",)
    else:
        boards = ("wins", *(() if is_two_sided else of_scores))
    system = "none" if not contests else "glicko2" if max(map(len, contests)) == 2 else "openskill"
    years = {to_datetime(one["ended_at"]).year for one in matches}
    return found._replace(
        boards=boards, system=system, lower_wins=lower_wins, is_yearly=len(years) > 2
    )


def with_seasons(found: Survey, played: Iterable[tuple[str, int]]) -> Survey | None:
    """Takes the season and the time of each match. Returns None if seasons overlap.

    A season lasts until the next begins, and the latest for as long as the others did.
    """
    days = defaultdict(list)
    for name, time_ms in played:
        days[re.sub(r"[^\w.-]+", "-", name).strip(".-")[:80]].append(to_datetime(time_ms).date())
    days.pop("", None)
    spans = sorted(
        (Listed(name, min(its), max(its)) for name, its in days.items()), key=lambda one: one.first
    )
    if all(one.name == str(one.first.year) == str(one.last.year) for one in spans):
        return found._replace(is_yearly=bool(spans) or found.is_yearly)
    if any(later.first <= one.last for one, later in pairwise(spans)):
        return None
    length = median([(later.first - one.first).days for one, later in pairwise(spans)] or [365])
    ends = [one.first for one in spans[1:]] + [spans[-1].first + timedelta(int(length))]
    listed = (
        one._replace(last=max(one.last, end - timedelta(1)))
        for one, end in zip(spans, ends, strict=True)
    )
    return found._replace(seasons=tuple(listed), is_yearly=False)


def _trend(players: list[Participant]) -> int:
    """Returns 1 if the higher scores did better in a match, -1 if the lower did, or else 0."""
    finishes = sorted(
        (one["place"] or OUTCOMES.index(one["outcome"] or "loss"), one["score"])
        for one in players
        if one["score"] is not None
        and (one["place"] or (one["outcome"] and not any(o["place"] for o in players)))
    )
    steps = Counter(
        (ahead > behind) - (ahead < behind)
        for (a, ahead), (b, behind) in pairwise(finishes)
        if a < b
    )
    return (steps[1] > steps[-1]) - (steps[1] < steps[-1])


def _are_halves(players: list[Participant]) -> bool:
    """Tells whether the scores only say who won, as in chess."""
    scores = {one["score"] for one in players}
    return 0.5 in scores and scores <= {0, 0.5, 1}
