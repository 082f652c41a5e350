"""Keeps a store equal to a ladder."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ..core.address import ARCHIVED
from ..core.errors import Unavailable, Unsafe
from ..core.ladder.ladder import Ladder
from ..core.ladder.published import Published
from ..core.progress import Progress, silent
from .stamp import code_stamp
from .store import Catalog, Change, Layout, Store, Write, archived_spans, offset_of

STEP_ENTRIES = 5_000  # to a shard in one atomic write, which holds Redis for some 30 ms
CONFIRM_EVERY_S = 0.5
# Redis keeps a hash of up to 128 fields compact. So the players may double before a refill.
BUCKET_PLAYERS, SPREAD_FROM = 50, 10_000
REFILL_SHARE = 0.1  # changing more of the entries than this is no cheaper than starting anew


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
        """With `shards` None, the game keeps its shards and rated modes as the store has them."""
        self._store, self._game, self._ledger_id, self._progress = store, game, ledger_id, progress
        catalog = self.catalog()
        self._shards = shards or (catalog.layout.shards if catalog else 1)
        self._rated_modes = catalog.rated_modes if catalog and not shards else rated_modes
        self.archived = archived_spans(store, catalog)  # where those are that it leaves out
        self._base: int | None = None  # the offset at which the ladder last forgot its changes
        self._confirmed_s, self._last_retired = 0.0, list(self.archived)

    def stored_offset(self) -> int | None:
        """The offset that the store shows, if it is whole and can be built on."""
        return self._look()[1]

    def newest_offset(self) -> int:
        return self._look()[2]

    def shown_offset(self) -> int:
        """The offset before which readers see all of the ledger, whoever has written it."""
        catalog = self.catalog()
        versions = self._store.versions(catalog.layout) if catalog else [None]
        return min(offset_of(version or "0") for version in versions)

    def condemn(self) -> None:
        """Leave the boards readable, but so that whoever publishes next has to refill them."""
        while catalog := self.catalog():
            versions = enumerate(self._store.versions(catalog.layout))
            writes = [Write(at, old, f"{offset_of(old)}+condemned") for at, old in versions if old]
            if self._store.write(catalog.layout, writes):
                return

    def start_from(self, ladder: Ladder) -> None:
        """Declare that the store equals this ladder, if it shows the same offset."""
        self._content(ladder).forget_changes()
        self._base = ladder.offset

    def publish(self, ladder: Ladder, as_of_s: float = 0) -> None:
        """With nothing new to publish, this checks that the store is still whole.

        `as_of_s` is when the ladder had all of its ledger, from which readers tell their age.
        """
        content = self._content(ladder)
        catalog, stored, newest = self._look()
        if catalog and self._has_lost_a_retirement(catalog.layout):
            stored = None
        if stored != ladder.offset and newest <= ladder.offset:
            layout = catalog.layout if catalog and stored and stored == self._base else None
            is_in_place = layout and _is_small(content) and _has_room(layout, len(ladder.players))
            if not (layout and is_in_place and self._update(layout, content, ladder.offset)):
                self._refill(ladder, content)
        content.forget_changes()
        self._base = ladder.offset
        if as_of_s >= self._confirmed_s + CONFIRM_EVERY_S:
            self._store.confirm(self._game, as_of_s)
            self._confirmed_s = as_of_s

    def retire(self, archived: dict[str, str]) -> None:
        """Send the readers of these spans to their archives, and only then drop their keys."""
        if (catalog := self.catalog()) is None:
            return
        layout, versions = catalog.layout, self._store.versions(catalog.layout)
        self._last_retired = list(archived) or self._last_retired
        archived = self.archived | archived  # all again, in case a failover has lost some
        rows = (
            ARCHIVED,
            [span.encode() for span in archived],
            [one.encode() for one in archived.values()],
        )
        writes = [
            Write(shard, at, at, [change])
            for shard, change in by_shard(layout, [rows])
            if (at := versions[shard])
        ]
        if all(versions) and self._store.write(layout, writes):
            self.archived |= archived
            self._store.drop(
                layout, [one for one in self._store.boards(layout) if one.season in self.archived]
            )

    def take_back(self, spans: set[str]) -> None:
        """Have the next `publish` put these retired spans in the store again."""
        if spans:
            self.condemn()
            for span in spans:
                del self.archived[span]

    def _has_lost_a_retirement(self, layout: Layout) -> bool:
        """Retiring moves no version, so a failover can undo it unseen."""
        spans = [span.encode() for span in self._last_retired if span in self.archived]
        return bool(spans) and not all(self._store.keys(layout, ARCHIVED, spans))

    def _content(self, ladder: Ladder) -> Published:
        return Published(ladder, self._rated_modes, self.archived, has_shards=self._shards > 1)

    def catalog(self) -> Catalog | None:
        catalog = self._store.catalog(self._game)
        if catalog and catalog.ledger_id != self._ledger_id:
            raise Unsafe(
                f"the store holds a ladder for {self._game} from another ledger. Check that "
                "--kafka or --data names the log that filled it, or use another --prefix or store"
            )
        return catalog

    def _look(self) -> tuple[Catalog | None, int | None, int]:
        """The catalog, the offset if every shard is cleanly at the same, and the highest one."""
        catalog = self.catalog()
        if catalog is None:
            return None, None, 0
        versions = set(self._store.versions(catalog.layout))
        newest = max((offset_of(version) for version in versions if version), default=0)
        wanted = self._shards, self._rated_modes, code_stamp()
        fits = (catalog.layout.shards, catalog.rated_modes, catalog.code) == wanted
        return catalog, newest if fits and versions == {str(newest)} else None, newest

    def _update(self, layout: Layout, content: Published, offset: int) -> bool:
        """Write the changes in steps. Only a shard's last step moves its offset."""
        steps: list[list[list[Change]]] = [[[]] for _ in range(layout.shards)]
        room = [STEP_ENTRIES] * layout.shards
        for shard, (board, players, keys) in by_shard(layout, content.changes()):
            while players:
                if not room[shard]:
                    steps[shard].append([])
                    room[shard] = STEP_ENTRIES
                count = min(room[shard], len(players))
                steps[shard][-1].append((board, players[:count], keys[:count]))
                players, keys, room[shard] = players[count:], keys[count:], room[shard] - count
        writes, token = [], secrets.token_hex(4)
        for shard, its_steps in enumerate(steps):
            partway = [f"{self._base}+{token}.{step}" for step in range(1, len(its_steps))]
            versions = pairwise([str(self._base), *partway, str(offset)])
            writes += [
                Write(shard, *pair, step) for pair, step in zip(versions, its_steps, strict=True)
            ]
        return self._store.write(layout, writes)

    def _refill(self, ladder: Ladder, content: Published) -> None:
        buckets = buckets_for(len(ladder.players), self._shards)
        store, layout = self._store, Layout(self._game, secrets.token_hex(6), self._shards, buckets)
        shards, filling, sent = range(layout.shards), "0+filling", Counter[int]()

        def changes() -> Iterator[tuple[int, Change]]:
            for shard, change in by_shard(layout, self._everything(content)):
                sent[shard] += 1
                yield shard, change

        # 1. Claim the next generation, and make room for it.
        store.check()
        store.claim(layout)
        store.sweep(self._game)
        # 2. Fill it. A shard that a flush or a failover has robbed of anything fails the seal.
        store.write(layout, [Write(shard, "", filling) for shard in shards])
        store.fill(layout, changes())
        is_sealed = store.write(
            layout,
            [Write(shard, filling + "." * sent[shard], str(ladder.offset)) for shard in shards],
        )
        # 3. Switch readers to it, unless a newer ladder has been published meanwhile.
        if self._look()[2] > ladder.offset:
            return
        catalog = Catalog(
            layout, ladder.timeline.outlines, self._rated_modes, self._ledger_id, code_stamp()
        )
        if not (is_sealed and store.switch(catalog)):
            raise Unavailable(f"the store was flushed or taken over while {self._game} was written")
        store.sweep(self._game)

    def _everything(self, content: Published) -> Iterator[Change]:
        done, total = 0, content.size()
        for board in content.ids():
            for standings in content.standings(board):
                yield standings
                done += len(standings.players)
                self._progress(f"publishing {self._game}", done, total)


def buckets_for(players: int, shards: int) -> int:
    return 1 if players < SPREAD_FROM else players // (shards * BUCKET_PLAYERS) + 1


def _has_room(layout: Layout, players: int) -> bool:
    return buckets_for(players, layout.shards) <= 2 * layout.buckets


def _is_small(content: Published) -> bool:
    changes = content.change_count()
    is_few = changes <= STEP_ENTRIES or changes <= REFILL_SHARE * content.size()
    return is_few and not content.is_reshaped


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
