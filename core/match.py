"""A match as it is reported, and the checks of its structure."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import chain, count, pairwise
from operator import itemgetter
from typing import Any, Literal, TypedDict

from .address import GLOBAL
from .errors import Invalid
from .ids import clean_id
from .rules import Rules
from .times import EARLIEST_MS, LATEST_MS, to_text

MAX_ID_LENGTH = 200
MAX_PARTICIPANTS = 1000
MAX_PLACE = 1_000_000
MAX_SCORE = 1e15  # in thousandths, the difference of two such scores still fits 64 bits
MAX_FRACTIONAL = 8e12  # beyond it, a float does not hold thousandths
MAX_DETAILS = 500  # a player's stats; and a player's tags, with those of the match
MAX_TAG_LENGTH = 1000
MAX_DETAIL_BYTES = 1_000_000  # in a match
DETAIL_BYTES = 10  # that each stat or tag takes, beside its text

Outcome = Literal["win", "draw", "loss"]
OUTCOMES: tuple[Outcome, ...] = ("win", "draw", "loss")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_player_id = itemgetter("player_id")


class Participant(TypedDict):
    player_id: str
    team: str | None
    place: int | None
    outcome: Outcome | None
    score: float | None
    left: bool
    clan: str | None
    verified: bool | None
    stats: dict[str, float]
    tags: dict[str, str]


class Match(TypedDict):
    match_id: str
    mode: str | None
    region: str | None
    started_at: int | None
    ended_at: int
    team_scores: bool  # each score is that of the player's whole team
    participants: list[Participant]
    sequence: int | None  # orders matches that end at the same time
    tags: dict[str, str]  # of all its participants


class BadMatch(Invalid):
    """A match that fails a check. It names the field and, if one player's, their index."""

    def __init__(self, field: str, problem: str, seat: int | None = None) -> None:
        super().__init__(f"{field}: {problem}")
        self.field: str = field  # pyright: ignore[reportIncompatibleVariableOverride]
        self.problem, self.seat = problem, seat


def checked(match: Match, rules: Rules) -> Match:
    """Returns the match in the one form that all reports of it share. Raises `BadMatch`."""
    started_at, ended_at, reported = match["started_at"], match["ended_at"], match["participants"]
    check_time("ended_at", ended_at)
    if started_at is not None:
        check_time("started_at", started_at)
        if started_at > ended_at:
            raise BadMatch("started_at", "the match starts after it ends")
    if not 0 < len(reported) <= MAX_PARTICIPANTS:
        raise BadMatch("participants", f"a match has 1 to {MAX_PARTICIPANTS:,} players")
    participants = list(map(_participant, reported, count()))
    sides = _sides(participants)
    has_teams = len(sides) < len(participants)
    if has_teams:
        for seats in sides:
            _check_team(participants, seats, match["team_scores"])
    _check_result(participants, sides)
    tags = _check_details(match["tags"], participants)
    participants.sort(key=_player_id)
    return {
        "match_id": checked_id("match_id", match["match_id"]),
        "mode": checked_mode(match["mode"], rules),
        "region": _region(match["region"], rules),
        "started_at": started_at,
        "ended_at": ended_at,
        "team_scores": match["team_scores"] and has_teams,
        "participants": participants,
        "sequence": match["sequence"],
        "tags": tags,
    }


def with_checked_details(match: Match) -> Match:
    """Does the part of `checked` that is about stats and tags."""
    participants = [one.copy() for one in match["participants"]]
    tags = _check_details(match["tags"], participants)
    return {**match, "participants": participants, "tags": tags}


def shared_tags(participants: list[Participant]) -> dict[str, str]:
    """Takes out the tags that all participants have alike, which are the match's."""
    first, *others = (one["tags"] for one in participants)
    shared = {name: tag for name, tag in first.items() if all(o.get(name) == tag for o in others)}
    for one in participants if shared else ():
        one["tags"] = {name: text for name, text in one["tags"].items() if name not in shared}
    return shared


def players_of(match: Match) -> frozenset[str]:
    return frozenset(map(_player_id, match["participants"]))


def lower_wins(match: Match, rules: Rules) -> bool:
    mode = rules.modes.get(rules.mode_named(match["mode"] or rules.only_mode) or "")
    return mode is not None and mode.lower_wins


def score_winners(match: Match, is_reversed: bool) -> set[str]:
    """Returns the players of the sides with the highest score, or if reversed the lowest."""
    sides = [one["team"] or seat for seat, one in enumerate(match["participants"])]
    totals: dict[str | int, float] = {}
    for side, one in zip(sides, match["participants"], strict=True):
        totals[side] = (0 if match["team_scores"] else totals.get(side, 0)) + (one["score"] or 0)
    best = (min if is_reversed else max)(totals.values())
    seats = zip(sides, match["participants"], strict=True)
    return {one["player_id"] for side, one in seats if totals[side] == best}


def flattened(record: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a match's or a player's fields, with one such as `stats.kills` for each detail."""
    kinds = [kind for kind in ("stats", "tags") if kind in record]
    details = {f"{kind}.{name}": one for kind in kinds for name, one in record[kind].items()}
    return {name: one for name, one in record.items() if name not in kinds} | details


def describe(match: Match) -> str:
    """Returns enough text to find a match by, even in a file that has no ids."""
    players = [one["player_id"] for one in match["participants"]]
    named = ", ".join(players if len(players) <= 4 else [*players[:4], "..."])
    return f"{match['match_id']} ({to_text(match['ended_at'])}: {named})"


def checked_id(field: str, text: str, seat: int | None = None, most: int = MAX_ID_LENGTH) -> str:
    if text.isascii() and text.isprintable() and 0 < len(text := text.strip()) <= most:
        return text  # as nearly all are
    text = clean_id(text)
    if not text:
        raise BadMatch(field, "it is blank", seat)
    if len(text) > most:
        raise BadMatch(field, f"it is longer than {most:,} characters", seat)
    if not text.isprintable() and _CONTROL.search(text):
        raise BadMatch(field, f"{text!r} holds a control character", seat)
    return text


def check_time(field: str, time_ms: int) -> None:
    if not EARLIEST_MS <= time_ms < LATEST_MS:
        raise BadMatch(field, "the time is outside the years 100 to 8999")


def checked_score(field: str, score: float, seat: int | None = None) -> float:
    if not abs(score) <= MAX_SCORE:  # NaN fails this too
        raise _out_of_range(field, score, seat)
    if score % 1:
        if abs(score) > MAX_FRACTIONAL:
            problem = f"{score} is beyond 8 * 10^12, so it must be a whole number"
            raise BadMatch(field, problem, seat)
        score = round(score, 3)
    return score + 0.0  # adding zero turns -0.0 into 0.0


def _out_of_range(field: str, number: float, seat: int | None) -> BadMatch:
    return BadMatch(field, f"{number} is not a number between -10^15 and 10^15", seat)


def checked_mode(mode: str | None, rules: Rules) -> str:
    mode = rules.mode_named(mode or rules.only_mode)
    if mode is None or mode not in rules.modes:
        problem = "none is given" if mode is None else f"unknown mode {mode[:100]!r}"
        raise BadMatch("mode", f"{problem}; the rules have {', '.join(rules.modes)}")
    return mode


def _region(region: str | None, rules: Rules) -> str | None:
    if not region or region == GLOBAL:
        return None
    if region not in rules.regions:
        known = ", ".join([GLOBAL, *rules.regions])
        raise BadMatch("region", f"unknown region {region[:100]!r}; the rules have {known}")
    return region


def _participant(one: Participant, seat: int) -> Participant:
    one = one.copy()
    one["player_id"] = checked_id("player_id", one["player_id"], seat)
    if one["team"] is not None:
        one["team"] = checked_id("team", one["team"], seat)
    if one["clan"] is not None:
        one["clan"] = checked_id("clan", one["clan"], seat)
    if one["place"] is not None and not 1 <= one["place"] <= MAX_PLACE:
        raise BadMatch("place", f"{one['place']} is not between 1 and {MAX_PLACE:,}", seat)
    if one["score"] is not None:
        one["score"] = checked_score("score", one["score"], seat)
    return one


def _check_details(tags: dict[str, str], participants: list[Participant]) -> dict[str, str]:
    """Puts the participants' stats and tags in their one form, and returns the match's tags."""
    for one in participants:
        if tags or one["stats"] or one["tags"]:
            break
    else:
        return tags
    tags = _tags(tags, None)
    for seat, one in enumerate(participants):
        one["stats"] = _stats(one["stats"], seat)
        one["tags"] = (
            _in_order("tags", tags | _tags(one["tags"], seat), seat) if one["tags"] else tags
        )
    tags = shared_tags(participants)
    all_tags = tags, *(one["tags"] for one in participants)
    names = [name for its in (*all_tags, *(one["stats"] for one in participants)) for name in its]
    text = "".join(chain(names, *(its.values() for its in all_tags)))
    if len(text.encode()) + DETAIL_BYTES * len(names) > MAX_DETAIL_BYTES:
        raise BadMatch("stats", f"stats and tags take over {MAX_DETAIL_BYTES:,} bytes in all")
    return tags


def _stats(given: dict[str, float], seat: int) -> dict[str, float]:
    stats = _in_order("stats", given, seat)
    for name, value in stats.items():
        if not abs(value) <= MAX_SCORE:
            raise _out_of_range(f"stats.{name}", value, seat)
        stats[name] = value + 0.0
    return stats


def _tags(given: dict[str, str], seat: int | None) -> dict[str, str]:
    """A blank tag is left out."""
    tags = ((name, text) for name, text in _in_order("tags", given, seat).items() if text.strip())
    return {name: checked_id(f"tags.{name}", text, seat, MAX_TAG_LENGTH) for name, text in tags}


def _in_order(kind: str, details: dict[str, Any], seat: int | None) -> dict[str, Any]:
    """Returns stats or tags under their checked names, in the order of those."""
    try:
        return {name: details[spelt] for name, spelt in _names(kind, *details)}
    except BadMatch as error:
        raise BadMatch(error.field, error.problem, seat) from None


@lru_cache(128)  # a game sends the same names again and again
def _names(kind: str, *given: str) -> list[tuple[str, str]]:
    if len(given) > MAX_DETAILS:
        raise BadMatch(kind, f"there are more than {MAX_DETAILS}")
    names = sorted((checked_id(f"a name in {kind}", one), one) for one in given)
    for (name, _), (following, _) in pairwise(names):
        if name == following:
            raise BadMatch(f"{kind}.{name}", "it is given twice")
    return names


def _sides(participants: list[Participant]) -> list[list[int]]:
    """Returns the seats of each side. A player without a team is a side alone."""
    sides: dict[str | int, list[int]] = {}
    seen: set[str] = set()
    for seat, one in enumerate(participants):
        if one["player_id"] in seen:
            raise BadMatch("player_id", f"{one['player_id']!r} is in the match twice", seat)
        seen.add(one["player_id"])
        sides.setdefault(one["team"] or seat, []).append(seat)
    return list(sides.values())


def _check_team(participants: list[Participant], seats: list[int], team_scores: bool) -> None:
    stayed = [seat for seat in seats if not participants[seat]["left"]]
    shared = {"place": stayed, "outcome": stayed, "score": seats if team_scores else []}
    for field, members in shared.items():
        given = [seat for seat in members if participants[seat][field] is not None]
        for seat in given:
            if participants[seat][field] != participants[given[0]][field]:
                team = participants[seat]["team"]
                raise BadMatch(field, f"the players of team {team!r} differ in it", seat)
    if not team_scores:
        checked_score("score", sum(participants[seat]["score"] or 0 for seat in seats), seats[0])


def _check_result(participants: list[Participant], sides: list[list[int]]) -> None:
    """Checks that what decides the match covers every side: places, else outcomes, else scores."""
    field, has_leavers = "score", False
    for one in participants:
        if one["left"]:
            has_leavers = True
        elif one["place"]:
            return _check_outcomes_follow_places(participants)
        elif one["outcome"]:
            field = "outcome"
    stated = _stated(field, participants, sides)
    if has_leavers and len(stated) < 2:
        return None
    for seat, value in stated.items():
        if value is None:
            raise BadMatch(field, "it is blank, and nothing else says how this player did", seat)
    if field == "outcome" and len(stated) == len(sides) > 1:
        drawn = [seat for seat, outcome in stated.items() if outcome == "draw"]
        if set(stated.values()) == {"win"}:
            raise BadMatch(field, "every side won; players who won together need one team", 0)
        if len(drawn) == 1:
            raise BadMatch(field, "only one side drew", drawn[0])
    return None


def _stated(field: str, participants: list[Participant], sides: list[list[int]]) -> dict[int, Any]:
    """Returns each side's value of a field, by the seat of its first player who stayed, if any."""
    stated = {}
    for seats in sides:
        first = None
        for seat in seats:
            if not participants[seat]["left"]:
                first = seat if first is None else first
                stated[first] = participants[seat][field]
                if stated[first] is not None:
                    break
    return stated


def _check_outcomes_follow_places(participants: list[Participant]) -> None:
    stated = sorted(
        (one["place"] or MAX_PLACE + 1, OUTCOMES.index(one["outcome"]), seat)
        for seat, one in enumerate(participants)
        if one["outcome"] and not one["left"]
    )
    for (_, ahead, _), (_, behind, seat) in pairwise(stated):
        if behind < ahead:
            problem = f"a {OUTCOMES[behind]} is placed behind a {OUTCOMES[ahead]}"
            raise BadMatch("outcome", problem, seat)
