"""Lists a game's seasons and boards from the store alone."""

from functools import lru_cache
from time import monotonic
from typing import Any

from ..core.address import GLOBAL, Address, parts_of
from ..core.errors import NotFound
from ..core.times import EARLIEST_MS, LATEST_MS, to_text
from ..flows.deployment import now_ms
from ..sinks.reader import BoardReader
from ..sinks.store import Layout, Store, archived_spans

SCAN_EVERY_S = 5


def seasons_of(store: Store, game: str) -> list[dict[str, Any]]:
    catalog, time_ms = BoardReader(store).catalog(game), now_ms()
    calendar = next(one for one in catalog.outlines if time_ms < one.end_ms).calendar
    current, archived, rows = calendar.season_at(time_ms).name, archived_spans(store, catalog), []
    for name in {
        current,
        *archived,
        *_spans(store, catalog.layout, int(monotonic() / SCAN_EVERY_S)),
    }:
        parts = [bounds for era in catalog.outlines if (bounds := era.bounds(name))]
        if parts and parts_of(name)[0] == "season":
            ends_ms = parts[0].start_ms, parts[-1].end_ms
            start, end = (
                to_text(one) if EARLIEST_MS < one < LATEST_MS else None for one in ends_ms
            )
            marks = {"is_current": name == current, "is_archived": name in archived}
            rows.append({"season": name, "start": start, "end": end, **marks})
    return sorted(rows, key=lambda row: row["start"] or "", reverse=True)


def boards_of(store: Store, game: str, season: str) -> list[dict[str, Any]]:
    outlines, time_ms, rows = BoardReader(store).catalog(game).outlines, now_ms(), {}
    named = Address(game, season, GLOBAL)
    named.resolve(outlines, time_ms)  # raises if there is no such season
    for era in reversed(outlines):
        for name, outline in era.boards.items():
            for region in (GLOBAL, *era.regions):
                try:
                    board = named._replace(region=region, name=name).resolve(outlines, time_ms)
                except NotFound:
                    continue
                about = {
                    "period": outline.period,
                    "of": "clans" if outline.is_of_clans else "players",
                }
                rows.setdefault(
                    board, {"board": board.address(game), "name": name, "region": region, **about}
                )
    return list(rows.values())


@lru_cache(64)
def _spans(store: Store, layout: Layout, _turn: int) -> frozenset[str]:
    """Finding them scans the store's keys, so the answer is kept for a turn."""
    return frozenset(board.season for board in store.boards(layout) if board.is_ranked)
