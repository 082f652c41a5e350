"""Reads files that have a row for each player: seeds, adjustments, profiles and erasures."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ..core.commands import checked_seeded
from ..core.entries import Seeded
from ..core.match import BadMatch, check_time, checked_id, checked_score
from ..core.shapes import Shape
from .files.formats import FilesOrFrame
from .files.options import FileOptions
from .files.spellings import KnownPlayers, no_players
from .mapping.cells import flag
from .mapping.lines import BadRow, Line, read_each
from .reading import read_lines

T = TypeVar("T")
Rows = tuple[list[T], list[BadRow]]  # the good ones, and the bad

SEEDS = Shape(("player_id", "rating"), ("uncertainty", "volatility", "games"))
PROFILES = Shape(("player_id",), ("name", "avatar", "clan", "verified", "friends"))
PLAYERS = Shape(("player_id",))
ADJUSTMENTS = Shape(("player_id", "by"), ("id", "at", "reason"))


class AdjustmentRow(NamedTuple):
    player_id: str
    by: float
    id: str | None = None
    at_ms: int | None = None
    reason: str | None = None


def read_seeds(
    source: FilesOrFrame, options: FileOptions, known: KnownPlayers = no_players
) -> Rows[Seeded]:
    seen: dict[str, Line] = {}

    def read(line: Line) -> Seeded:
        player_id = line.required_id("player_id")
        games = line.value("games") or 0
        if seen.setdefault(player_id, line) is not line:
            raise line.bad("player_id", f"{player_id!r} is on {seen[player_id]} too")
        if games % 1:
            raise line.bad("games", f"{games} is not a whole number")
        seeded = Seeded(
            player_id=player_id,
            rating=line.required("rating", line.value("rating")),
            uncertainty=line.value("uncertainty"),
            volatility=line.value("volatility"),
            games=int(games),
        )
        return checked_seeded(seeded)

    return _read(source, options, SEEDS, read, known)


def read_adjustments(
    source: FilesOrFrame, options: FileOptions, known: KnownPlayers = no_players
) -> Rows[AdjustmentRow]:
    def read(line: Line) -> AdjustmentRow:
        player_id = checked_id("player_id", line.required_id("player_id"))
        by = checked_score("by", line.required("by", line.value("by")))
        at_ms = line.time("at")
        check_time("at", at_ms or 0)
        return AdjustmentRow(player_id, by, line.id("id"), at_ms, line.id("reason"))

    return _read(source, options, ADJUSTMENTS, read, known)


def read_player_ids(source: FilesOrFrame, options: FileOptions) -> Rows[str]:
    def read(line: Line) -> str:
        return checked_id("player_id", line.required_id("player_id"))

    return _read(source, replace(options, similar_ids="keep"), PLAYERS, read, no_players)


def read_profiles(source: FilesOrFrame, options: FileOptions) -> Rows[tuple[str, dict[str, Any]]]:
    def read(line: Line) -> tuple[str, dict[str, Any]]:
        texts = {name: line.id(name) for name in ("name", "avatar", "clan")}
        listed = "|".join(line.texts("friends")).split("|")
        friends = [one.strip() for one in listed if one.strip()]
        profile = texts | {"verified": line.read("verified", flag) or False, "friends": friends}
        return checked_id("player_id", line.required_id("player_id")), profile

    return _read(source, options, PROFILES, read, no_players)


def _read(
    source: FilesOrFrame,
    options: FileOptions,
    shape: Shape,
    read: Callable[[Line], T],
    known: KnownPlayers,
) -> Rows[T]:
    def read_checked(line: Line) -> T:
        try:
            return read(line)
        except BadMatch as error:
            raise line.bad(error.field, error.problem) from None

    _, lines, bad = read_lines(source, options, [shape], known=known)
    rows, failed = read_each(lines, read_checked)
    return rows, bad + failed
