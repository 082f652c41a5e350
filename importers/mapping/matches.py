"""Builds a match from its lines, in any shape."""

from collections.abc import Callable
from typing import NamedTuple

from ...core import shapes
from ...core.ids import ERASED
from ...core.match import BadMatch, Match, Participant, checked, lower_wins, score_winners
from ...core.shapes import MATCH_FIELDS, NEUTRAL, SIDE, Shape
from ...core.timeline import Timeline
from . import cells
from .lines import NO_VALUE, Line
from .scorelines import DRAW_WORDS, SIDE_WORDS, Ending, ending

Sides = list[list[str]]  # the ids of each one's players
Namer = Callable[[Line, int, Sides], str]  # gives the id of a match, which ends at this time

_SUFFIXES = {"player_a": "_a", "winner": "_a", "player_b": "_b", "loser": "_b"}  # by id field


class Unchecked(NamedTuple):
    """A match, and the line and the id field of each participant."""

    match: Match
    seats: list[tuple[Line, str]]

    def checked(self, timeline: Timeline, finish: Callable[[Match], Match] | None = None) -> Match:
        """Returns the checked match, or blames a line. `finish` may change it first."""
        try:
            match = finish(self.match) if finish else self.match
            for seat, one in enumerate(match["participants"]):
                if one["player_id"] == ERASED:
                    raise BadMatch("player_id", f"{ERASED} is what an export shows for no id", seat)
            return checked(match, timeline.at(match["ended_at"]))
        except BadMatch as error:
            line, id_field = self.seats[error.seat or 0]
            names = {"player_id": id_field, "participants": None}
            kind, dot, rest = error.field.partition(".")
            if error.seat is not None and kind in ("score", "stats", "tags"):
                names[error.field] = kind + _SUFFIXES.get(id_field, "") + dot + rest
            problem = error.problem
            if "of team" in problem:
                problem += ". If teams are not sides, give --set team="
            raise line.bad(names.get(error.field, error.field), problem) from None


def own_id(line: Line, *_: object) -> str:
    return line.required_id("match_id")


def match_of(
    lines: list[Line], shape: Shape, timeline: Timeline, name: Namer = own_id
) -> Unchecked:
    """Reads a match from its one line, or from a line for each participant."""
    first = lines[0]
    if shape in (shapes.SCORES, shapes.PLACES):
        lines = _by_column(first)
    if has_two_sides := "stats_a" in shape.families:
        id_fields = ("winner", "loser") if shape is shapes.WINNER else ("player_a", "player_b")
        sides = [first.required(field, first.ids(field) or None) for field in id_fields]
    else:
        id_fields, sides = (), sorted([line.required_id("player_id")] for line in lines)
    ended_at = first.required("ended_at", first.time("ended_at"))
    # Before anything else can fail, so that a mended file numbers its matches the same.
    found = Unchecked(_match_fields(first, name(first, ended_at, sides)), [])
    if has_two_sides:
        _add_sides(found, first, shape, dict(zip(id_fields, sides, strict=True)))
    else:
        _add_participants(found, lines, shape)
    is_reversed = lower_wins(found.match, timeline.at(ended_at))
    if "winner" in shape.optional or shape is shapes.PICKED:
        _follow_winner(found, shape, sides if has_two_sides else [], is_reversed)
    if not is_reversed:
        _refuse_slowest_winning(found)
    return found


def participant(line: Line, player_id: str) -> Participant:
    """A word such as DNF in place of a score is no score, and without a place it is leaving."""
    place, outcome = line.read("place", cells.place), line.read("outcome", cells.outcome)
    is_unfinished = line.text("score").casefold() in cells.UNFINISHED
    has_left = is_unfinished and not (line.has("place") or outcome)
    return Participant(
        player_id=player_id,
        team=line.id("team"),
        place=place if isinstance(place, int) else None,
        outcome=outcome or ("loss" if isinstance(place, str) else None),
        score=None if is_unfinished else line.value("score"),
        left=line.read("left", cells.flag) or has_left,
        clan=line.id("clan"),
        verified=line.read("verified", cells.flag),
        stats=line.stats(),
        tags=line.tags() | _side_tags(line, "side"),
    )


def _side_tags(line: Line, field: str) -> dict[str, str]:
    tags = {SIDE: side} if (side := line.id(field)) else {}
    return tags | {NEUTRAL: "true"} if line.read(NEUTRAL, cells.flag) else tags


def _match_fields(line: Line, match_id: str) -> Match:
    return Match(
        match_id=match_id,
        mode=line.id("mode"),
        region=line.id("region"),
        started_at=line.time("started_at"),
        ended_at=line.required("ended_at", line.time("ended_at")),
        team_scores=line.read("team_scores", cells.flag) or False,
        participants=[],
        sequence=line.read("sequence", cells.whole_number),
        tags={},
    )


def _add_participants(found: Unchecked, lines: list[Line], shape: Shape) -> None:
    for line in lines:
        header = found.match if line is lines[0] else _match_fields(line, "")
        for name in ("ended_at", *MATCH_FIELDS):
            if header[name] != found.match[name]:
                raise line.bad(name, f"it differs from {lines[0]} of the same match")
        found.match["participants"].append(one := participant(line, line.required_id("player_id")))
        found.seats.append((line, "player_id"))
        if shape is shapes.SOLO and not one["left"]:
            line.required("score", one["score"])


def _add_sides(found: Unchecked, line: Line, shape: Shape, sides: dict[str, list[str]]) -> None:
    how = _ending(line, shape)
    found.match.update(team_scores=how.scores[0] is not None, tags=line.tags())
    for at, (id_field, players) in enumerate(sides.items()):
        side = "ab"[at]
        for player_id in players:
            player = Participant(
                player_id=player_id,
                team=side if len(players) > 1 else None,
                place=None,
                outcome=how.outcomes[at],
                score=how.scores[at],
                left=False,
                clan=None,
                verified=None,
                stats=line.stats() | line.stats(f"stats_{side}"),
                tags=line.tags(f"tags_{side}") | _side_tags(line, f"side_{side}"),
            )
            found.match["participants"].append(player)
            found.seats.append((line, id_field))


def _ending(line: Line, shape: Shape) -> Ending:
    def score(name: str) -> float | None:
        return line.required(name, line.value(name)) if name in shape.required else None

    if shape is shapes.WINNER:
        return Ending(outcomes=("win", "loss"))
    if shape is shapes.RESULT:
        return line.required("result", line.read("result", ending))
    return Ending(scores=(score("score_a"), score("score_b")))


def _by_column(line: Line) -> list[Line]:
    """Returns a line for each player who has a score or a place in a row of them."""
    lines = []
    for at, player_id in enumerate(line.cells["players"]):
        own = {name[:-1]: [line.cells[name][at]] for name in ("scores", "places") if line.has(name)}
        if any(text and text.casefold() not in NO_VALUE for (text,) in own.values()):
            row = line.cells | own | {"player_id": [player_id]}
            lines.append(Line(line.number, row, line.notation))
        elif player_id and "players" in line.notation.named:
            raise line.bad(None, f"{player_id!r} has no score or place")
    return line.required("scores" if line.has("scores") else "places", lines or None)


def _follow_winner(found: Unchecked, shape: Shape, sides: Sides, is_reversed: bool) -> None:
    """Gives the players outcomes by the `winner`, unless the rest of the match says the same.

    A column that no one has named may mean something else, and is then passed over.
    """
    (line, _), players = found.seats[0], found.match["participants"]
    if not line.has("winner"):
        return
    texts = {one.text("winner") for one, _ in found.seats}
    winners = _winners(line, players, sides) if len(texts) == 1 else None
    if winners is None:
        if shape is shapes.PICKED or ("winner" in line.notation.named and texts != {""}):
            text = line.text("winner")
            problem = f"{text[:50]!r} is none of the match's sides" if text else "it is blank"
            raise line.bad("winner", f"{problem}; a draw is written 'draw'")
        return
    if any(one["place"] or one["outcome"] for one in players):
        return
    is_draw = len(winners) == len(players) > 1 and line.text("winner").casefold() in DRAW_WORDS
    has_scores = all(one["score"] is not None for one in players)
    if not has_scores or score_winners(found.match, is_reversed) != winners:
        for one in players:
            one["outcome"] = "draw" if is_draw else "win" if one["player_id"] in winners else "loss"


def _winners(line: Line, players: list[Participant], sides: Sides) -> set[str] | None:
    """Returns whom the `winner` names: players, a team or a side. In a draw that is everyone."""
    names, word = line.texts("winner"), line.text("winner").casefold()
    named = [one for one in players if one["player_id"] in names]
    if teams := {one["team"] or one["player_id"] for one in named} or set(() if sides else names):
        found = {one["player_id"] for one in players if (one["team"] or one["player_id"]) in teams}
        if found:
            return found
    if sides and word in SIDE_WORDS:
        return set(sides[SIDE_WORDS[word]])
    return {one["player_id"] for one in players} if word in DRAW_WORDS else None


def _refuse_slowest_winning(found: Unchecked) -> None:
    (line, id_field), players = found.seats[0], found.match["participants"]
    name = "score" + _SUFFIXES.get(id_field, "")
    has_times = len(players) > 1 and any(":" in one.text(name) for one, _ in found.seats)
    if has_times and not any(one["place"] or one["outcome"] for one in players):
        advice = "give the mode lower_wins = true in the rules"
        raise line.bad(name, f"it is a time, and the slowest would win; {advice}")
