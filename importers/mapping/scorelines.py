"""Reads how a match of two sides ended: as `2-1`, as an outcome, or as the name of the winner."""

import re
from typing import NamedTuple

from ...core.errors import Invalid
from ...core.match import Outcome
from .cells import OUTCOMES

SIDE_WORDS = {
    **dict.fromkeys(("a", "home", "white", "player_a", "player1", "team1"), 0),
    **dict.fromkeys(("b", "away", "black", "player_b", "player2", "team2"), 1),
}
DRAW_WORDS = ("draw", "drawn", "tie", "tied")
_OUTCOMES: dict[str, Outcome] = {**OUTCOMES, "h": "win", "home": "win", "a": "loss", "away": "loss"}
_OPPOSITE: dict[Outcome, Outcome] = {"win": "loss", "draw": "draw", "loss": "win"}
# A leading zero, as in 02-01, is the mark of a score that a spreadsheet took for a date or a time.
_SCORE = r"(1/2|½|(?:0|[1-9]\d{0,8})(?:½|[.,]\d{1,2})?)"
_SCORELINE = re.compile(rf"(?a){_SCORE} ?[-:\u2010-\u2015\u2212] ?{_SCORE}")
_CONVERTED = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[-. ][A-Za-z]{3}|[A-Za-z]{3}[-. ]\d\d?|0\d[-:].*")


class Ending(NamedTuple):
    """Holds the scores of sides a and b, or else their outcomes."""

    scores: tuple[float | None, float | None] = (None, None)
    outcomes: tuple[Outcome | None, Outcome | None] = (None, None)


def ending(text: str) -> Ending:
    if found := _SCORELINE.fullmatch(text):
        return Ending(scores=(_score(found[1]), _score(found[2])))
    if outcome := _OUTCOMES.get(text.casefold()):
        return Ending(outcomes=(outcome, _OPPOSITE[outcome]))
    problem = f"{text[:50]!r} is neither a score such as 2-1, nor win, draw or loss"
    if _CONVERTED.fullmatch(text):
        problem += ". A spreadsheet may have made a date or a time of it; keep that column as text"
    raise Invalid(problem)


def _score(text: str) -> float:
    return float(text.replace("1/2", ".5").replace("½", ".5").replace(",", "."))
