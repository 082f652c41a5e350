"""Reads boards from a store, or from the archive once they have left it."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ..core.address import (
    ARCHIVED,
    CONFLICTS,
    HISTOGRAMS,
    RESTRICTIONS,
    STAMP,
    YESTERDAY,
    Address,
    BoardId,
    in_group,
    outline_of,
)
from ..core.errors import Invalid, NotFound, Unavailable
from ..core.ids import ERASED, clean_id, profile_key
from ..core.sortkey import Buckets, rating_row_of
from .pages import Page, Rank, Standing, read_cursor
from .store import PROFILE_ROWS, Catalog, Layout, Store, rows_of
from .view import BoardView, Moved, absent

T = TypeVar("T")
ATTEMPTS = 20
MAX_NEIGHBORS = 10_000
RANKS_AT_ONCE = 1000  # which holds a shard for some milliseconds
HISTOGRAM_S = 1.0  # for which one that was read is used again
_ALL = 2**31  # entries
_UNSETTLED = b"ask again"  # a stamp of restrictions that equals no real one


class Opened(NamedTuple):
    view: BoardView
    catalog: Catalog
    board: BoardId


class BoardReader:
    """Answers queries about boards, profiles, ratings and restrictions.

    Shards are read one after another, so each may be at a later offset than the one reported.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._histograms: dict[tuple[str, BoardId], tuple[float, Buckets | None]] = {}
        self._retired: set[tuple[str, str]] = set()  # the games and spans last found in an archive

    def top(
        self,
        board: str,
        k: int | None = 10,
        cursor: str | None = None,
        from_rank: int = 1,
        skip: int = 0,
    ) -> Page:
        """Returns `k` entries after a cursor, after `skip` others, or from a rank. None is all."""
        if k is not None and k < 1:
            raise Invalid("k must be at least 1", "k")
        if not 1 <= from_rank <= _ALL:
            raise Invalid(f"a rank is between 1 and {_ALL:,}", "from_rank")
        after = read_cursor(cursor) if cursor else None
        return self._page(
            board, _one_group, lambda view: view.top(after, from_rank, k or _ALL, skip)
        )

    def extent(self, board: str) -> Page:
        """Returns a page without entries. A board with groups may be named whole."""
        return self._read(board, lambda opened: opened.view.top(None, 1, 1)._replace(entries=[]))

    def rank(self, board: str, player_id: str, exact: bool = False) -> Rank:
        (found,) = self.ranks(board, [player_id], exact, details=True)
        if found is None:
            raise absent(player_id, board)
        return found

    def ranks(
        self, board: str, player_ids: Sequence[str], exact: bool = False, details: bool = False
    ) -> list[Rank | None]:
        """Returns each player's rank. On a board with cohorts, that is in their own."""

        def in_one_group(ids: list[str], opened: Opened, view: BoardView) -> list[Rank | None]:
            layout = opened.catalog.layout
            ranks = view.ranks(
                ids, None if exact or layout.shards == 1 else self._histogram(opened)
            )
            return self._detailed(view, layout, ranks) if details else ranks

        def read(ids: list[str], opened: Opened) -> list[Rank | None]:
            if (view := opened.view).group or not view.outline.promotion:
                return in_one_group(ids, opened, _one_group(view))
            found = {}
            for cohort, its in _by_value(view.cohorts(ids)).items():
                found |= zip(its, in_one_group(its, opened, view.of_group(cohort)), strict=True)
            return list(map(found.get, ids))

        ids = list(map(clean_id, player_ids))
        ranks = []
        for start in range(0, len(ids) or 1, RANKS_AT_ONCE):  # with no ids, the board is checked
            ranks += self._read(board, partial(read, ids[start : start + RANKS_AT_ONCE]))
        return ranks

    def neighbors(self, board: str, player_id: str, n: int = 5) -> Page:
        """Returns the player, and up to `n` entries on either side."""
        if not 0 <= n <= MAX_NEIGHBORS:
            raise Invalid(f"n must be between 0 and {MAX_NEIGHBORS:,}", "n")
        who = clean_id(player_id)

        def theirs(view: BoardView) -> BoardView:
            is_of_cohorts = view.outline.promotion and not view.group
            return _cohort_of(who, view) if is_of_cohorts else _one_group(view)

        return self._page(board, theirs, lambda view: view.neighbors(who, n))

    def friends(self, board: str, player_id: str) -> Page:
        """Returns the player and the friends in their profile, ranked among themselves."""
        player_id = clean_id(player_id)
        (profile,) = self.profiles(Address.parse(board).game, [player_id])
        if profile is None:
            raise NotFound(f"{player_id!r} has no profile, and so no friends", "player_id")
        ids = list({player_id, *map(clean_id, profile["friends"])})

        def across_cohorts(view: BoardView) -> BoardView:
            return view if view.outline.promotion else _one_group(view)

        return self._page(board, across_cohorts, lambda view: view.friends(ids), is_own_order=True)

    def groups(self, board: str, k: int | None = 100, after: str | None = None) -> list[str]:
        """Returns the names of a board's first `k` groups or cohorts, or of those after one."""

        def read(opened: Opened) -> list[str]:
            view = opened.view
            if view.group or not view.outline.has_groups:
                raise Invalid(f"{view.address} has no groups")
            return view.groups(after, _ALL if k is None else k)

        return self._read(board, read)

    def address(self, board: str, group: str | None = None, cohort_of: str | None = None) -> str:
        """Returns the address of a board's group, or of a player's cohort, if either is given."""
        if cohort_of is None:
            return in_group(board, group)
        if group is not None:
            raise Invalid("name a group or a player's cohort, but not both", "group")
        return self._read(board, lambda one: _cohort_of(clean_id(cohort_of), one.view).address)

    def confirmed(self, board: str) -> float | None:
        """Returns a time such that any later read includes all that the ledger held by then."""
        return self._store.confirmed(Address.parse(board).game)

    def catalog(self, game: str) -> Catalog:
        catalog = self._store.catalog(game)
        if catalog is None:
            raise NotFound(
                f"the store has no ladder for a game named {game!r}. If the name is "
                "right, `ladderlog run --until-idle` fills it from the log"
            )
        return catalog

    def profiles(self, game: str, player_ids: Sequence[str]) -> list[dict[str, Any] | None]:
        names = [profile_key(game, player_id) for player_id in player_ids]
        rows = self._store.keys(self._store.profiles, PROFILE_ROWS, names)
        return [json.loads(row) if row else None for row in rows]

    def ratings(self, game: str, mode: str, player_ids: Sequence[str]) -> list[list[float] | None]:
        """Returns each player's rating row, or None. The mode must be one that has matchmaking."""
        players = [player_id.encode(errors="replace") for player_id in player_ids]
        for _ in range(ATTEMPTS):
            catalog = self._store.catalog(game)
            if catalog is None or not (catalog.rated_modes is None or mode in catalog.rated_modes):
                break
            keys = self._store.keys(catalog.layout, BoardId.of_ratings(mode), players)
            if all(keys) or all(self._store.versions(catalog.layout)):
                return [rating_row_of(key) if key else None for key in keys]
        raise Unavailable(f"the store has no ratings for {game}'s {mode}; `ladderlog run` fills it")

    def is_conflict(self, game: str, result_id: bytes) -> bool:
        """Tells whether a recent result differs from an earlier one of its match."""
        layout = self.catalog(game).layout
        return any(self._store.keys(layout, CONFLICTS, [result_id.hex().encode()]))

    def restrictions(
        self, game: str, stamp: bytes | None
    ) -> tuple[bytes | None, dict[str, bytes]] | None:
        """Returns a stamp and who is banned or a smurf, or None if the given stamp still holds."""
        catalog = self._store.catalog(game)
        if catalog is None:
            return None
        layout = catalog.layout
        (latest,) = self._store.keys(layout, RESTRICTIONS, [STAMP])
        if latest == stamp:
            return None
        rows = rows_of(self._store, layout, RESTRICTIONS)
        versions = set(self._store.versions(layout))
        if None in versions:
            return None
        restrictions = {who.decode(): kind for who, kind in rows.items() if who != STAMP}
        is_settled = len(versions) == 1 and "+" not in str(*versions)
        return latest if is_settled else _UNSETTLED, restrictions

    def _page(
        self,
        board: str,
        choose: Callable[[BoardView], BoardView],
        read: Callable[[BoardView], Page],
        is_own_order: bool = False,
    ) -> Page:
        def detailed(opened: Opened) -> Page:
            page = read(view := choose(opened.view))
            size = None if is_own_order else page.size
            return page._replace(about=self._about(view, opened.catalog.layout, page.entries, size))

        return self._read(board, detailed)

    def _read(self, board: str, read: Callable[[Opened], T]) -> T:
        address = Address.parse(board)
        for _ in range(ATTEMPTS):
            catalog = self.catalog(address.game)
            now_ms = time.time_ns() // 1_000_000
            board_id = address.resolve(catalog.outlines, now_ms)
            address.require_fit(outline := outline_of(catalog.outlines, board_id))
            view = BoardView(self._store, catalog.layout, board_id, outline, address.group)
            try:
                if _has_ended(catalog, board_id.span, now_ms):
                    return self._read_ended(Opened(view, catalog, board_id), read)
                return read(Opened(view, catalog, board_id))
            except Moved:
                continue
        raise Unavailable(f"part of {board} is missing from the store; `ladderlog run` refills it")

    def _read_ended(self, opened: Opened, read: Callable[[Opened], T]) -> T:
        """Reads a span that has ended, and so may have left the store for its archive.

        A span is marked before its keys go, so only a mark that is absent after a read shows that
        the read was whole. The mark is also checked first if it was there last time. To do that
        always would slow each read of a span that is still in the store.
        """
        was_retired = (opened.catalog.layout.game, opened.board.span) in self._retired
        if was_retired and (archived := self._in_archive(opened)):
            return read(archived)
        try:
            found = read(opened)
        except (Invalid, NotFound) as error:
            found = error
        if archived := self._in_archive(opened):
            return read(archived)
        if opened.view.was_empty:
            opened.view.require_shards()  # or a refill may have swept the mark away meanwhile
        if isinstance(found, Invalid | NotFound):
            raise found
        return found

    def _in_archive(self, opened: Opened) -> Opened | None:
        """Opens the board in its archive, if the store marks its span as retired."""
        layout, span = opened.catalog.layout, opened.board.span
        (where,) = self._store.keys(layout, ARCHIVED, [span.encode()])
        if not where:
            self._retired.discard((layout.game, span))
            return None
        from .archive import Archive  # only now, since it loads Polars

        view = opened.view
        self._retired.add((layout.game, span))
        archive = Archive(where.decode(), self._store.versions(layout)[0] or "0")
        return opened._replace(
            view=BoardView(archive, layout, view.board, view.outline, view.group)
        )

    def _histogram(self, opened: Opened) -> Buckets | None:
        layout = opened.catalog.layout
        name = layout.generation, opened.board
        now = time.monotonic()
        until, buckets = self._histograms.get(name, (now, None))
        if now >= until:
            (row,) = self._store.keys(layout, HISTOGRAMS, [str(opened.board).encode()])
            buckets = Buckets(row) if row else None
            fresh = {other: held for other, held in self._histograms.items() if now < held[0]}
            fresh[name] = now + HISTOGRAM_S, buckets
            self._histograms = fresh  # replaced whole, since threads share it
        return buckets

    def _detailed(
        self, view: BoardView, layout: Layout, ranks: list[Rank | None]
    ) -> list[Rank | None]:
        found = [one for one in ranks if one]
        if not found:
            return ranks
        about = self._about(view, layout, found, found[0].size)
        return [one and one._replace(about=about[one.player_id]) for one in ranks]

    def _about(
        self, view: BoardView, layout: Layout, entries: Sequence[Standing | Rank], size: int | None
    ) -> dict[str, dict[str, Any]]:
        """Returns each player's name, avatar, tier, change, move and `show`, where they are known.

        A `size` of None means that the ranks are not the board's, so what goes by rank is left out.
        """
        outline, ids = view.outline, [one.player_id for one in entries]
        nothing = [None] * len(ids)
        profiles = nothing if outline.is_of_clans else self.profiles(layout.game, ids)
        start = f"{view.board}:"
        earlier = self._store.keys(layout, YESTERDAY, [(start + one).encode() for one in ids])
        shown = view.shown(ids) if outline.has_shown else nothing
        about = {}
        for entry, profile, was, row in zip(entries, profiles, earlier, shown, strict=True):
            known = {name: profile[name] for name in ("name", "avatar")} if profile else {}
            # Details go by id, which all the erased share, so one would get another's tier.
            if outline.divisions and entry.player_id != ERASED:
                known |= outline.visible_rank(float(entry.score))
            elif size and outline.tiers and entry.player_id != ERASED:
                known["tier"] = outline.tier(entry.rank, float(entry.score), size)
            if size and outline.promotion and entry.player_id != ERASED:
                known["move"] = outline.promotion.move(view.group or "", entry.rank, size)
            if size and was and not view.group:
                known["change"] = int(was) - entry.rank
            if row:
                known["show"] = json.loads(row, parse_float=Decimal)
            about[entry.player_id] = {name: one for name, one in known.items() if one is not None}
        return about


def _one_group(view: BoardView) -> BoardView:
    """Returns the view, or raises if its board has groups and it names none."""
    outline = view.outline
    if view.group or not outline.has_groups:
        return view
    how = "a group, or a player's cohort" if outline.promotion else "a group"
    some = ", ".join(map(repr, view.groups(None, 5))) or "none so far"
    raise Invalid(f"{view.address} is in groups, such as {some}; name {how}", "group")


def _cohort_of(player_id: str, view: BoardView) -> BoardView:
    if not view.outline.promotion:
        raise Invalid(f"{view.address} has no cohorts", "cohort_of")
    if not (cohort := view.cohorts([player_id]).get(player_id)):
        raise absent(player_id, view.address)
    return view.of_group(cohort)


def _by_value(cohorts: dict[str, str]) -> dict[str, list[str]]:
    players = defaultdict(list)
    for player_id, cohort in cohorts.items():
        players[cohort].append(player_id)
    return players


def _has_ended(catalog: Catalog, span: str, now_ms: int) -> bool:
    parts = (outline.bounds(span) for outline in catalog.outlines)
    return all(part.end_ms <= now_ms for part in parts if part)
