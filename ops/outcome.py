"""Reads the verdict and the new ranks of a result that has just been through the flows."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from ..core.address import GLOBAL, Address
from ..core.entries import identity
from ..core.errors import NotFound
from ..core.match import Match, flattened
from ..log.log import Log
from ..runtime.entries import entries_since
from ..schemas.records import encode_match, timeless_content
from ..sinks.pages import Rank
from ..sinks.reader import BoardReader
from .documents import rank_document


def verdict_since(
    log: Log, reader: BoardReader, game: str, match: Match, is_time_assumed: bool, start: int
) -> str:
    """Returns a result's verdict. A flagged one shows as accepted, so that no cheat is warned."""
    own_id = identity(timeless_content(match) if is_time_assumed else encode_match(match).content)
    for _, entry in entries_since(log, game, start, "result", holding=own_id):
        if entry.id == own_id:
            if reader.is_conflict(game, entry.id):
                return "conflict"
            return "held" if entry.verdict == "held" else "accepted"
    return "rejected"


def standings_of(reader: BoardReader, game: str, match: Match) -> list[Rank]:
    """Returns the ranks of a match's players: on its season's global boards, then its region's."""
    outlines = reader.catalog(game).outlines
    version = next(one for one in outlines if match["ended_at"] < one.end_ms)
    region = match["region"] or GLOBAL
    ranks: list[Rank] = []
    for where in dict.fromkeys([GLOBAL, region]):
        for name, outline in version.boards.items():
            if outline.is_of_clans:
                continue
            is_by_start = version.calendar.by_start and outline.period == "season"
            time_ms = (match["started_at"] if is_by_start else None) or match["ended_at"]
            with suppress(NotFound):
                board = Address(game, "current", region, name).resolve(outlines, time_ms)
                for group, player_ids in _by_group(match, outline.group_by).items():
                    address = board._replace(region=where).address(game, group)
                    ranks += filter(None, reader.ranks(address, player_ids, details=True))
    return ranks


def with_changes(before: list[Rank], after: list[Rank]) -> list[dict[str, Any]]:
    """Adds how far each score and rank has moved up. A new or just placed entry has not moved."""
    earlier = {(one.board, one.player_id): one for one in before}
    documents = []
    for new in after:
        old, changes = earlier.get((new.board, new.player_id)), (None, None)
        if old and "placement_games_left" not in old.about:
            changes = new.score - old.score, old.rank - new.rank
        documents.append(
            rank_document(new) | dict(zip(("score_change", "rank_change"), changes, strict=True))
        )
    return documents


def _by_group(match: Match, group_by: str | None) -> dict[str | None, list[str]]:
    """Returns the players by group, if that is a field that the match states: a tag, for one."""
    groups = defaultdict(list)
    for one in match["participants"]:
        group = (flattened(match) | flattened(one)).get(group_by) if group_by else None
        if not group_by or isinstance(group, str):
            groups[group].append(one["player_id"])
    return groups
