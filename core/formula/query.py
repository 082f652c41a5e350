"""A board's keys as formulas. The named kinds of `by`, `ties` and `show` are shorthands.

The parser is loaded only for a board that needs it, since that takes a tenth of a second.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

from .tree import TRUE, Aggregate, Call, Column, Constant, Node, Type, aggregates_in, walk

KINDS = ("points", "score", "best", "latest", "rating", "rank")
SCORE, HAS_FINISHED = Column("score", "number"), Column("has_finished", "boolean")
# Only the shorthands have these. Points go by the rules of each match's time.
POINTS, EARNS_POINTS = Column("points", "number"), Column("earns_points", "boolean")
RATING, RANK_POINTS = Column("rating", "number"), Column("rank_points", "number")


def _count_of(outcome: str) -> Aggregate:
    is_it = Call("=", (Column("outcome", "text"), Constant(outcome, "text")), "boolean")
    return Aggregate("count", TRUE, is_it)


FIGURES = {
    "games": Aggregate("count", TRUE),
    "wins": _count_of("win"),
    "draws": _count_of("draw"),
    "losses": _count_of("loss"),
    "score_for": Aggregate("total", SCORE),
    "score_difference": Aggregate("total", Column("margin", "number")),
}


class Tie(NamedTuple):
    rule: Node | Literal["first", "countback"]
    is_descending: bool = True


class Query(NamedTuple):
    """`SELECT player_id, by, show FROM participations WHERE where GROUP BY ... HAVING having`."""

    by: Node
    where: Node | None
    group_by: Node | None
    having: Node | None
    ties: list[Tie]
    show: dict[str, Node]

    def nodes(self) -> list[Node | None]:
        ties = [one.rule for one in self.ties if not isinstance(one.rule, str)]
        return [self.by, self.where, self.group_by, self.having, *ties, *self.show.values()]

    def details(self) -> set[str]:
        """Returns the stats and tags that it names, as in `stats.kills`."""
        return details_in(*self.nodes())


def details_in(*nodes: Node | None) -> set[str]:
    return {one.name for one in walk(*nodes) if isinstance(one, Column) and "." in one.name}


def of_rows(text: str | None, wanted: Type | None) -> Node | None:
    """Reads a formula about one participation."""
    if text is None:
        return None
    from .parse import parse

    return parse(text, "row", wanted)


def of_players(text: str, wanted: Type | None) -> Node:
    """Reads a formula about all of a player's participations."""
    from .parse import parse

    if not aggregates_in(node := parse(text, "aggregate", wanted)):
        raise ValueError("it needs an aggregate, such as sum, count or max")
    return node


def by_formula(text: str, is_ascending: bool = False) -> Node:
    """Where the lowest score leads, stopping early would pay, so only a finish scores."""
    finished = HAS_FINISHED if is_ascending else None
    match text:
        case "points":
            return Aggregate("total", POINTS, EARNS_POINTS if is_ascending else None)
        case "score":
            return Aggregate("total", SCORE, finished)
        case "best":
            return Aggregate("min" if is_ascending else "max", SCORE, finished)
        case "latest":
            return Aggregate("last", SCORE, finished)
        case "rating":
            return Aggregate("last", RATING)
        case "rank":
            return Aggregate("last", RANK_POINTS)
    if text.isidentifier():
        raise ValueError(f"it is one of {', '.join(KINDS)}, or a formula such as sum(stats.{text})")
    return of_players(text, "number")


def tie_formula(text: str) -> Tie:
    if text in ("first", "countback"):
        return Tie(text)
    if text in FIGURES:
        return Tie(FIGURES[text])
    if text.isidentifier():
        named = ", ".join([*FIGURES, "countback", "first"])
        raise ValueError(f"it is one of {named}, or a formula such as sum(stats.{text}) desc")
    from .parse import parse_tie

    return Tie(*parse_tie(text))


def shown_formula(text: str, by: Node) -> Node:
    """A formula without an aggregate is about the one match that is behind the score."""
    if text in FIGURES:
        return FIGURES[text]
    if (
        isinstance(by, Aggregate)
        and by.function in ("min", "max", "last")
        and by.value not in (RATING, RANK_POINTS)
    ):
        try:
            return replace(by, taken=of_rows(text, None))
        except ValueError:
            pass  # it has an aggregate, or a mistake that is found again
    return of_players(text, None)
