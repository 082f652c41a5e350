"""Keeps a store equal to a ladder."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ..core.address import ARCHIVED, HISTOGRAMS
from ..core.errors import Unavailable, Unsafe
from ..core.ladder.ladder import Ladder
from ..core.progress import Progress, silent
from .distinct import distinct_changes
from .published import StoreContent
from .sent import SentRows
from .stamp import code_stamp
from .store import (
    WRITE_ENTRIES,
    Catalog,
    Change,
    Layout,
    Store,
    Write,
    archived_spans,
    offset_of,
    rows_of,
    shown_offset,
)

FEW_CHANGES = 5_000  # which are never worth a refill
CONFIRM_EVERY_S = 0.5
# Redis keeps a hash of up to 128 fields compact. So the players may double before a refill.
BUCKET_PLAYERS = 50
SPREAD_FROM = 10_000  # players
REFILL_SHARE = 0.35  # changing more of the entries than this is no cheaper than starting anew
_FILLING = "0+filling"  # the version of a new shard, to which `Store.fill` adds its dots


class _Stored(NamedTuple):
    catalog: Catalog | None
    offset: int | None  # if every shard is cleanly at the same one, and can be built on
    newest: int  # the highest offset of any shard


class Publisher:
    """Writes absolute values, each write fenced by the version that it builds on.

    Whatever else the store turns out to hold, through a flush, a failover, a crash or another
    writer, is either left alone because it is newer, or replaced by a new generation.
    """

    def __init__(
        self,
        store: Store,
        game: str,
        ledger_id: str,
        shards: int | None,
        rated_modes: list[str] | None = None,
        progress: Progress = silent,
    ) -> None:
        """Reads the catalog. With `shards` None, it keeps the store's shards and rated modes."""
        self._store = store
        self._game = game
        self.ledger_id = ledger_id
        self._progress = progress
        catalog = self.catalog()
        self._shards = shards or (catalog.layout.shards if catalog else 1)
        self._rated_modes = catalog.rated_modes if catalog and not shards else rated_modes
        self.archived = archived_spans(store, catalog)  # where those are that it leaves out
        self._last_retired = list(self.archived)
        self._base: int | None = None  # the offset at which the ladder last forgot its changes
        self._sent = SentRows()
        self._confirmed_s = 0.0

    def catalog(self) -> Catalog | None:
        catalog = self._store.catalog(self._game)
        if catalog and catalog.ledger_id != self.ledger_id:
            raise Unsafe(
                f"the store holds a ladder for {self._game} from another ledger. Check that "
                "--kafka or --data names the log that filled it, or use another --prefix or store"
            )
        return catalog

    def stored_offset(self) -> int | None:
        """Returns the offset that the store shows, if it is whole and can be built on."""
        return self._stored().offset

    def newest_offset(self) -> int:
        return self._stored().newest

    def shown_offset(self) -> int:
        """Returns the offset before which readers see all of the ledger, whoever wrote it."""
        return shown_offset(self._store, self.catalog())

    def force_refill(self) -> None:
        """Forces whoever publishes next to refill the store. The boards stay readable."""
        while catalog := self.catalog():
            versions = enumerate(self._store.versions(catalog.layout))
            writes = [Write(at, old, f"{offset_of(old)}+condemned") for at, old in versions if old]
            if self._store.write(catalog.layout, writes):
                return

    def start_from(self, ladder: Ladder) -> None:
        """Declares that the store equals this ladder, if it shows the same offset.

        To stay quick it reads the store's histograms, and builds none until a board changes.
        """
        self._sent, self._base = SentRows(), ladder.offset
        StoreContent(ladder, self._rated_modes, self.archived, self._sent).forget_changes()
        if self._shards > 1 and (catalog := self.catalog()):
            histograms = rows_of(self._store, catalog.layout, HISTOGRAMS)
            if self.stored_offset() == ladder.offset:
                self._sent.tables[HISTOGRAMS] = histograms

    def publish(self, ladder: Ladder, as_of_s: float = 0) -> None:
        """Brings the store up to the ladder. With nothing new, it checks that the store is whole.

        `as_of_s` is when the ladder last had all of its ledger. Readers work out a board's age from
        it.
        """
        is_sharded = self._shards > 1
        content = StoreContent(ladder, self._rated_modes, self.archived, self._sent, is_sharded)
        catalog, stored, newest = self._stored()
        if catalog and self._has_lost_a_retirement(catalog.layout):
            stored = None
        if stored != ladder.offset and newest <= ladder.offset:
            is_at_base = bool(stored) and stored == self._base
            if not (catalog and is_at_base and self._update(catalog.layout, ladder, content)):
                self._refill(ladder, content)
        content.forget_changes()
        self._base = ladder.offset
        if as_of_s >= self._confirmed_s + CONFIRM_EVERY_S:
            self._store.record_freshness(self._game, as_of_s)
            self._confirmed_s = as_of_s

    def retire(self, leaving: dict[str, str]) -> None:
        """Sends the readers of these spans to their archives, and only then drops their keys."""
        catalog = self.catalog()
        if catalog is None:
            return
        layout = catalog.layout
        # All are marked again, in case a failover has lost some.
        if not self._mark_archived(layout, self.archived | leaving):
            return
        self.archived |= leaving
        self._last_retired = list(leaving) or self._last_retired
        retired = [board for board in self._store.boards(layout) if board.span in self.archived]
        self._store.drop(layout, retired)

    def take_back(self, spans: set[str]) -> None:
        """Makes the next `publish` put these retired spans in the store again."""
        if spans:
            self.force_refill()
            for span in spans:
                del self.archived[span]

    def _mark_archived(self, layout: Layout, archived: dict[str, str]) -> bool:
        versions = [version for version in self._store.versions(layout) if version]
        if len(versions) < layout.shards:
            return False
        spans = [span.encode() for span in archived]
        places = [where.encode() for where in archived.values()]
        writes = [
            Write(shard, versions[shard], versions[shard], step)
            for shard, change in by_shard(layout, [(ARCHIVED, spans, places)])
            for step in _in_steps([change])
        ]
        return self._store.write(layout, writes)

    def _has_lost_a_retirement(self, layout: Layout) -> bool:
        """Tells whether a failover has undone a retirement.

        The fence cannot tell, since a version is a ledger offset and retiring appends nothing. A
        failover loses the latest writes first, so it is enough to check the last retirement.
        """
        spans = [span.encode() for span in self._last_retired if span in self.archived]
        return bool(spans) and not all(self._store.keys(layout, ARCHIVED, spans))

    def _stored(self) -> _Stored:
        catalog = self.catalog()
        if catalog is None:
            return _Stored(None, None, 0)
        versions = set(self._store.versions(catalog.layout))
        newest = max((offset_of(version) for version in versions if version), default=0)
        is_usable = (
            versions == {str(newest)}
            and catalog.layout.shards == self._shards
            and catalog.rated_modes == self._rated_modes
            and catalog.code == code_stamp()
        )
        return _Stored(catalog, newest if is_usable else None, newest)

    def _update(self, layout: Layout, ladder: Ladder, content: StoreContent) -> bool:
        """Writes the changes in place. Returns False if that fails, or if a refill is better."""
        if not (_is_small(content) and _has_room(layout, len(ladder.players))):
            return False
        changes: list[list[Change]] = [[] for _ in range(layout.shards)]
        standings = list(content.changes())
        for board in content.dense_boards():
            its = [one for one in standings if one.board == board]
            standings.append(distinct_changes(self._store, layout, board, its))
        for shard, change in by_shard(layout, standings):
            changes[shard].append(change)
        token = secrets.token_hex(4)  # so that no other writer builds on half of our steps
        writes = []
        for shard, steps in enumerate(map(_in_steps, changes)):
            partway = [f"{self._base}+{token}.{step}" for step in range(1, len(steps))]
            versions = pairwise([str(self._base), *partway, str(ladder.offset)])
            for (base, version), step in zip(versions, steps, strict=True):
                writes.append(Write(shard, base, version, step))
        return self._store.write(layout, writes)

    def _refill(self, ladder: Ladder, content: StoreContent) -> None:
        store = self._store
        buckets = buckets_for(len(ladder.players), self._shards)
        layout = Layout(self._game, secrets.token_hex(6), self._shards, buckets)
        # 1. Claim the next generation, and make room for it.
        store.check()
        store.claim(layout)
        store.sweep(self._game)
        # 2. Fill it.
        is_whole = self._fill(layout, content, ladder.offset)
        # 3. Switch readers to it, unless a newer ladder has been published meanwhile.
        if self.newest_offset() > ladder.offset:
            return
        outlines = ladder.timeline.outlines
        catalog = Catalog(layout, outlines, self._rated_modes, self.ledger_id, code_stamp())
        if not (is_whole and store.switch(catalog)):
            raise Unavailable(f"the store was flushed or taken over while {self._game} was written")
        store.sweep(self._game)

    def _fill(self, layout: Layout, content: StoreContent, offset: int) -> bool:
        """Fills a new generation. Returns False if a flush or a failover lost any of it."""
        shards = range(layout.shards)
        sent = Counter[int]()

        def changes() -> Iterator[tuple[int, Change]]:
            for shard, change in by_shard(layout, self._everything(content)):
                sent[shard] += 1
                yield shard, change

        self._store.write(layout, [Write(shard, "", _FILLING) for shard in shards])
        self._store.fill(layout, changes())
        seals = [Write(shard, _FILLING + "." * sent[shard], str(offset)) for shard in shards]
        return self._store.write(layout, seals)

    def _everything(self, content: StoreContent) -> Iterator[Change]:
        done, total = 0, content.size()
        for board in content.ids():
            for standings in content.standings(board):
                yield standings
                done = min(done + len(standings.players), total)
                self._progress(f"publishing {self._game}", done, total)


def buckets_for(players: int, shards: int) -> int:
    return 1 if players < SPREAD_FROM else players // (shards * BUCKET_PLAYERS) + 1


def _has_room(layout: Layout, players: int) -> bool:
    return buckets_for(players, layout.shards) <= 2 * layout.buckets


def _is_small(content: StoreContent) -> bool:
    changes = content.change_count()
    is_few = changes <= FEW_CHANGES or changes <= REFILL_SHARE * content.size()
    return is_few and not content.is_reshaped


def _in_steps(changes: list[Change]) -> list[list[Change]]:
    """Cuts changes into atomic steps: at least one, since an unchanged shard's offset moves too."""
    steps: list[list[Change]] = [[]]
    room = WRITE_ENTRIES
    for board, players, keys in changes:
        start = 0
        while start < len(players):
            if room < 2:
                steps.append([])
                room = WRITE_ENTRIES
            end = min(start + room - 1, len(players))
            steps[-1].append((board, players[start:end], keys[start:end]))
            room -= end - start + 1
            start = end
    return steps


def by_shard(layout: Layout, changes: Iterable[Change]) -> Iterator[tuple[int, Change]]:
    for board, players, keys in changes:
        if layout.shards == 1:
            yield 0, (board, players, keys)
            continue
        rows = defaultdict(list)
        for row, player in enumerate(players):
            rows[layout.shard_of(player)].append(row)
        for shard, its in rows.items():
            yield shard, (board, [players[row] for row in its], [keys[row] for row in its])
