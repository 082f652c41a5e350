"""Answers questions about players, cases and changes from a history index, without a ladder."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from ...core.audit.changes import Change
from ...core.errors import NotFound
from ...core.ids import ERASED
from ...core.ratings.row import NO_ROW, ROW
from ...core.times import parse_time
from ...sinks.index.files import GROUP_ROWS
from ...sinks.index.reader import IndexReader, Row

Document = dict[str, Any]
MOST_RULINGS = 1000  # of one player's adjustments, and of their cases
_UNACCENTED = {"ø": "o", "ł": "l", "đ": "d", "ß": "ss", "æ": "ae"}  # which Unicode does not split


def history(
    index: IndexReader, player_id: str, mode: str | None, skip: int, count: int
) -> Document:
    """Returns a player's ratings, and a page of their matches, the latest first."""
    every = index.hits(player_id) if player_id != ERASED else []
    if not every and not any(player_id in some["player_id"] for some in _players(index)):
        raise NotFound(f"there is no player {player_id!r}", "player_id")
    hits = every if mode is None else index.hits(player_id, mode)
    return {
        "player_id": player_id,
        "ratings": index.ratings(player_id, every),
        "matches": index.matches(player_id, mode, hits, skip, count),
        "total": len(hits),
    }


def story(index: IndexReader, player_id: str, count: int) -> Document:
    """Adds to a player's history, oldest first, what operators and checks have made of them."""
    found = history(index, player_id, None, 0, count)
    bans, aliases, adjustments = (
        index.table(name).filter(player_id=player_id).tail(MOST_RULINGS).collect().to_dicts()
        for name in ("bans", "aliases", "adjustments")
    )
    return found | {
        "matches": found["matches"][::-1],
        "banned": bool(bans),
        "ban": next(iter(bans), None),
        "merged_into": next((one["into"] for one in aliases), None),
        "adjustments": adjustments,
        "cases": cases(index, "all", player_id, 0, MOST_RULINGS)["cases"][::-1],
    }


def rating_row(index: IndexReader, mode: str, player_id: str) -> Sequence[float]:
    aliases = index.table("aliases").filter(player_id=player_id).collect()["into"]
    player_id = next(iter(aliases), player_id)
    for rating in index.ratings(player_id, index.hits(player_id, mode), is_rounded=False):
        if rating["mode"] == mode and player_id != ERASED:
            return [*(rating[name] for name in ROW[:-1]), parse_time("it", rating["last_played"])]
    return NO_ROW


def search(index: IndexReader, names: pl.DataFrame, text: str, skip: int, count: int) -> Document:
    """Finds players by a part of their id or name. An id that is the very text comes first."""
    wanted = pl.select(folded(pl.lit(text.strip()))).item()

    def has_text(column: str) -> pl.Expr:
        return folded(pl.col(column)).str.contains(wanted, literal=True)

    named = names.filter(has_text("name"))["player_id"].implode()
    is_found = has_text("player_id") | pl.col("player_id").is_in(named)
    order = [pl.col("player_id") != text, "player_id"]
    banned = index.table("bans").collect()["player_id"].implode()
    total, first = 0, pl.DataFrame(schema={"player_id": pl.String})
    for some in _players(index):
        total += len(found := some.filter(is_found))
        first = pl.concat([first, found]).bottom_k(skip + count, by=order)
    page = first.sort(order).slice(skip).join(names, "player_id", "left", maintain_order="left")
    players = page.with_columns(banned=pl.col("player_id").is_in(banned)).to_dicts()
    return {"total": total, "player_ids": page["player_id"].to_list(), "players": players}


def folded(text: pl.Expr) -> pl.Expr:
    """Returns text in lower case, and without accents."""
    plain = text.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "")
    return plain.str.to_lowercase().str.replace_many(_UNACCENTED)


def cases(index: IndexReader, state: str, player_id: str | None, skip: int, count: int) -> Document:
    """Lists the open cases from the oldest, or the closed ones or all from the latest."""
    rows, is_open = index.table("cases").drop_nulls("case"), pl.col("state") == "open"
    if player_id is not None:
        rows = rows.filter(pl.col("players").list.contains(player_id))
    listed = rows.filter({"open": is_open, "closed": ~is_open}.get(state, True))
    total, page = _page(listed.select("json"), skip, count, is_reversed=state != "open")
    found = [json.loads(one["json"]) for one in page]
    return {"total": total, "open": _page(rows.filter(is_open), 0, 0)[0], "cases": found}


def case(index: IndexReader, name: str) -> Document:
    for text in index.table("cases").filter(case=name).collect()["json"]:
        return json.loads(text)
    raise NotFound(f"there is no case {name!r}", "case")


def bans(index: IndexReader, skip: int, count: int) -> Document:
    total, page = _page(index.table("bans").sort("offset"), skip, count, is_reversed=True)
    return {"total": total, "bans": page}


def changes(index: IndexReader, skip: int, count: int) -> Document:
    total, page = _page(index.table("changes"), skip, count, is_reversed=True)
    return {"total": total, "changes": [Change(**one) for one in page]}


def change(index: IndexReader, offset: int) -> Change:
    """Returns the change that took effect at an offset, or the batch that has the entry there."""
    has_it = (pl.col("first_offset") <= offset) & (pl.col("offset") >= offset)
    found = index.table("changes").filter(has_it).sort(pl.col("offset") != offset, "offset")
    for row in found.head(1).collect().to_dicts():
        return Change(**row)
    raise NotFound(f"no change took effect at offset {offset}", "offset")


def _players(index: IndexReader) -> Iterator[pl.DataFrame]:
    """Yields each player once, some at a time. A player may be banned before their first match."""
    yield (banned := index.table("bans").select("player_id").collect())
    for table in map(index.table, ("players", "new_players")):
        for start in range(0, table.select(pl.len()).collect().item(), GROUP_ROWS):
            yield table.slice(start, GROUP_ROWS).collect().join(banned, "player_id", "anti")


def _page(
    rows: pl.LazyFrame, skip: int, count: int, is_reversed: bool = False
) -> tuple[int, list[Row]]:
    total = rows.select(pl.len()).collect().item()
    wanted = range(total)[:: -1 if is_reversed else 1][skip : skip + count]
    page = rows.slice(min(wanted), len(wanted)).collect().to_dicts() if wanted else []
    return total, page[::-1] if is_reversed else page
