"""The session window: gathers a source's records by match, until none has come for a while.

It goes by the records' own times, so a backlog is cut where live traffic would have been. Bytewax's
windows cannot do that, since each key has a clock of its own, which knows of no other partition.
"""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import chain, count

from ...core.source import Source
from ...log.bookmarks import Position
from ...log.log import Topic
from ...log.source import Batch
from ...runtime.inputs import packed_offsets
from ...runtime.worker import Worker
from .drafts import Piece, Unassembled
from .receipts import Receipt, Stream


class Watermark:
    """Tells the time of which all records have been read, in every partition of a topic.

    A partition that is read to its end follows the clock. If the flow `is_live`, it does so from
    the newest record, in case that was sent late, and the rest of its match is about to be.
    """

    def __init__(self, partitions: int, is_live: bool) -> None:
        self._is_live, self._late_ms = is_live, 0.0
        self._newest_ms = [-math.inf] * partitions
        self._caught_up_ms = [-math.inf] * partitions

    def advance(self, batch: Batch) -> float:
        partition, read_ms = batch.range.partition, 1000 * batch.read_s
        if partition >= len(self._newest_ms):  # it is new, so the flow is about to start again
            return -math.inf
        for time_ms in (min(one, read_ms) for one in batch.records.times_ms):
            if self._is_live and time_ms >= max(self._newest_ms):
                self._late_ms = read_ms - time_ms
            self._newest_ms[partition] = max(self._newest_ms[partition], time_ms)
        if batch.watermark_s:
            self._caught_up_ms[partition] = 1000 * batch.watermark_s
        pairs = zip(self._newest_ms, self._caught_up_ms, strict=True)
        return min(max(newest_ms, clock_ms - self._late_ms) for newest_ms, clock_ms in pairs)


class Sessions:
    """Holds the pieces of the matches that are still being gathered."""

    def __init__(self, gap_s: float) -> None:
        self._gap_ms, self._turns = 1000 * gap_s, count()
        # A heap of the pieces that the watermark has yet to pass, in order of time.
        self._ahead: list[tuple[int, int, Piece]] = []
        # By match, in the order of their latest pieces, which is the order in which they end.
        self._open = OrderedDict[str, list[Piece]]()

    def add(self, piece: Piece) -> None:
        heappush(self._ahead, (piece.time_ms, next(self._turns), piece))

    def held(self) -> Iterator[Piece]:
        yield from (piece for _, _, piece in self._ahead)
        yield from chain.from_iterable(self._open.values())

    def close(self, watermark_ms: float) -> Iterator[list[Piece]]:
        """Yields each session that no record still to be read could join, as they end."""
        while self._ahead and self._ahead[0][0] <= watermark_ms:
            time_ms, _, piece = heappop(self._ahead)
            yield from self._ended_by(time_ms)
            self._open.setdefault(piece.change.match_id, []).append(piece)
            self._open.move_to_end(piece.change.match_id)
        yield from self._ended_by(watermark_ms)

    def _ended_by(self, time_ms: float) -> Iterator[list[Piece]]:
        while self._open and next(iter(self._open.values()))[-1].time_ms + self._gap_ms < time_ms:
            yield self._open.popitem(last=False)[1]


class Window:
    """Holds back one source's pieces, and gives receipts that say which records it holds.

    Only those are read again after a restart, so a bookmark need not wait for a window.
    """

    def __init__(self, worker: Worker, topic: Topic, source: Source) -> None:
        info, self._bookmarks = worker.log.describe(topic), worker.rulebook.bookmarks
        self.sessions, self._turns = Sessions(source.gap_s), count()
        self._watermark = Watermark(info.partitions if info else 0, not worker.until_idle)
        self._stream = Stream(f"window of {topic.name}", 0, 0)
        self._read: dict[int, tuple[str, Position]] = {}  # by partition, with its name
        self._noted: dict[str, Position] = {}

    def take(self, part: Unassembled, batch: Batch) -> tuple[list[list[Piece]], Receipt | None]:
        """Returns the sessions that have ended, and a receipt if anything has changed."""
        for piece in part.pieces:
            # A record from the future would hold its match until then.
            self.sessions.add(piece._replace(time_ms=min(piece.time_ms, int(1000 * batch.read_s))))
        ended = list(self.sessions.close(self._watermark.advance(batch)))
        ((name, position),) = part.decoded.receipt.positions.items()
        saved = self._bookmarks.inputs.get(name)
        if not saved or position.offset >= saved.offset:  # all that was held has been read again
            self._read[batch.range.partition] = name, position
        if not ended and batch.start == position.offset:
            return [], None
        turn = next(self._turns)
        return ended, Receipt(self._stream, turn, turn + 1, self._positions())

    def _positions(self) -> dict[str, Position]:
        held = defaultdict(list)
        for piece in self.sessions.held():
            held[piece.record.origin["partition"]].append(piece.record.origin["offset"])
        now = {
            name: position._replace(value=packed_offsets(held[partition]))
            for partition, (name, position) in self._read.items()
        }
        changed = {name: one for name, one in now.items() if self._noted.get(name) != one}
        self._noted = now
        return changed
