"""A formula as data. It names only columns and the functions that `evaluate.py` lists."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Type = Literal["number", "text", "boolean", "null"]
COLUMNS: dict[str, Type] = {
    "score": "number",
    "place": "number",
    "outcome": "text",
    "has_left": "boolean",
    "has_finished": "boolean",
    "opponent_score": "number",
    "margin": "number",
    "players": "number",
    "duration_s": "number",
    "ended_at": "text",  # as 2026-03-14T10:02:00.000Z, which sorts by time
    "mode": "text",
    "region": "text",
    "clan": "text",
}
FAMILIES: dict[str, Type] = {"stats": "number", "tags": "text"}  # of columns such as stats.kills


@dataclass(frozen=True)
class Constant:
    value: float | str | None  # true is 1, and false is 0
    type: Type


@dataclass(frozen=True)
class Column:
    name: str
    type: Type


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple["Node", ...]
    type: Type


@dataclass(frozen=True)
class Aggregate:
    """A figure of all of a player's participations in which `value` is not null and `where` holds.

    A `total` is a sum that is 0 when there are none. `min`, `max` and `last` choose one
    participation, and give its `value`, or else what is `taken` from it.
    """

    function: Literal["sum", "total", "count", "min", "max", "last", "sum_best"]
    value: "Node"
    where: "Node | None" = None
    taken: "Node | None" = None
    n: int = 0  # of `sum_best`

    @property
    def type(self) -> Type:
        chooses = self.function in ("min", "max", "last")
        return (self.taken or self.value).type if chooses else "number"


Node = Constant | Column | Call | Aggregate
TRUE = Constant(1.0, "boolean")


def walk(*nodes: Node | None) -> Iterator[Node]:
    """Yields the nodes and all that they contain."""
    for node in filter(None, nodes):
        yield node
        if isinstance(node, Call):
            yield from walk(*node.arguments)
        elif isinstance(node, Aggregate):
            yield from walk(node.value, node.where, node.taken)


def aggregates_in(*nodes: Node | None) -> list[Aggregate]:
    return list(dict.fromkeys(one for one in walk(*nodes) if isinstance(one, Aggregate)))
