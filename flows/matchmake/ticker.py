"""The operator of `matchmake`: it keeps one zone's tickets, and makes matches at each tick."""

from collections.abc import Iterable, Iterator

from ...core.matchmaking.matchmaker import TICK_MS
from ...core.matchmaking.outlook import outlook
from ...runtime import metrics
from ...runtime.garbage import collect_young
from ...runtime.worker import Operator, Worker
from .committer import Commit
from .encoding import Encoder, forecast_record
from .lookup import StoreLookup
from .router import Requests
from .zone_state import ZoneState

FORECAST_EVERY_MS = 5_000
BREAK_MS = 5_000  # without a tick, after which servers and players get their time again
BACKLOG_REQUESTS = 200_000  # read without a tick, after which what has been decided is committed


class Ticker(Operator[Requests, Commit]):
    """Ticks when the watermarks of all partitions have reached a new half second."""

    def __init__(self, worker: Worker, zone_id: str, lookup: StoreLookup) -> None:
        (zone,) = (one for one in worker.games.zoning.zones if one.id == zone_id)
        self._state, self._sizes = ZoneState(worker, zone, lookup), worker.log.sizes
        self._encoder = Encoder(self._sizes, self._state)
        self._is_live = not worker.until_idle
        self._watermarks_ms = [0] * len(self._state.read)
        self._ticked_ms = self._forecast_ms = 0
        self._received, self._committed = 0, list(self._state.read)  # since and at the last commit

    def process(self, values: Iterable[Requests]) -> Iterator[Commit]:
        for item in values:
            self._state.receive(item)
            self._received += len(item.requests)
            if item.watermark_s is not None:
                self._watermarks_ms[item.range.partition] = round(1000 * item.watermark_s)
        if (due_ms := min(self._watermarks_ms)) // TICK_MS > self._ticked_ms // TICK_MS:
            if self._is_live and due_ms > self._ticked_ms + BREAK_MS:
                self._state.matchmaker.awake_ms = due_ms
            self._ticked_ms = due_ms
            yield from self._tick()
            collect_young()
        elif self._received >= BACKLOG_REQUESTS:
            yield self._expire()

    @metrics.TICK_S.time()
    def _tick(self) -> list[Commit]:
        """An idle zone commits only with its forecast, since each transaction takes a while."""
        state, matchmaker = self._state, self._state.matchmaker
        state.flush(self._ticked_ms)
        state.time_ms = max(self._ticked_ms, state.time_ms + 1)
        state.update_restrictions(state.time_ms)
        state.update_ratings(state.time_ms)
        matchmaker.tick(state.time_ms)
        if state.time_ms >= self._forecast_ms:
            self._forecast_ms = state.time_ms + FORECAST_EVERY_MS
            forecast = forecast_record(self._sizes, state.zone, outlook(matchmaker, state.time_ms))
            return [self._commit()._replace(forecasts=[forecast])]
        return [self._commit()] if self._received or state.rejects or self._has_decided() else []

    def _expire(self) -> Commit:
        """In a long backlog, ends what ran out meanwhile. It matches no one ahead of a cancel."""
        self._state.flush()
        self._state.time_ms += 1
        self._state.matchmaker.expire(self._state.time_ms)
        return self._commit()

    def _commit(self) -> Commit:
        """Takes all that is new. With nothing decided and nothing read, it holds no decision."""
        state, progress, records = self._state, self._state.progress(), []
        if self._has_decided() or progress.read != self._committed:
            records = self._encoder.take(progress, state.time_ms)
        rejects, state.rejects = state.rejects, []
        self._received, self._committed = 0, progress.read
        voids, self._encoder.voids = self._encoder.voids, []
        return Commit(state.zone.id, records, voids, rejects, [], progress)

    def _has_decided(self) -> bool:
        encoder = self._encoder
        return bool(encoder.records or encoder.voids or self._state.matchmaker.outbox.released)
