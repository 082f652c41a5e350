"""What one record of a source says about one match."""

from typing import Any, Literal, NamedTuple


class Change(NamedTuple):
    """A `result`, a `correction` or a `void` is what it says, whatever came before.

    An `upsert` is the match as it now stands, and a `delete` takes it back, if there is one. From a
    source with a record for each player, these two are about one player's part of the match.
    """

    kind: Literal["result", "correction", "void", "upsert", "delete"]
    match_id: str
    result: Any = None  # as `result.avsc`
    player_id: str | None = None  # whose part is deleted
    must_exist: bool = False  # or else the delete is a reject
