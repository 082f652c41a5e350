"""How fast players come to a queue, and how long they then wait."""

import math
from collections import deque
from statistics import median

HORIZON_S = 300
WAITS_KEPT = 1000
_FAST_S, _SLOW_S = 60, 300


class Demand:
    """Counts arrivals in one queue. The trend is the gap between two moving averages."""

    def __init__(self, time_ms: int) -> None:
        self.arrived = 0  # players, since `advance`
        self._began_ms = self._time_ms = time_ms
        self._counts = {_FAST_S: 0.0, _SLOW_S: 0.0}  # of arrivals, each fading with that time

    def advance(self, now_ms: int) -> None:
        passed_s = max(now_ms - self._time_ms, 0) / 1000
        for fade_s, count in self._counts.items():
            self._counts[fade_s] = count * math.exp(-passed_s / fade_s) + self.arrived
        self.arrived, self._time_ms = 0, max(now_ms, self._time_ms)

    def per_s(self, fade_s: int = _FAST_S) -> float:
        age_s = max((self._time_ms - self._began_ms) / 1000, 10)
        return self._counts[fade_s] / (fade_s * -math.expm1(-age_s / fade_s))

    def expected(self) -> float:
        """Returns how many players will come within the horizon, if the trend holds."""
        slope = (self.per_s() - self.per_s(_SLOW_S)) / (_SLOW_S - _FAST_S)
        return max(self.per_s() + slope * (_FAST_S + HORIZON_S / 2), 0) * HORIZON_S


class Waits:
    """Keeps the latest matched tickets of one queue."""

    def __init__(self) -> None:
        self.seen = deque[tuple[int, float, float]](maxlen=WAITS_KEPT)  # size, rating and wait

    def more_s(self, size: int, rating: float, waited_s: float) -> float | None:
        """Returns how much longer similar tickets waited, of those that waited this long."""
        alike = ((abs(its - rating), wait_s) for party, its, wait_s in self.seen if party == size)
        nearest = sorted((gap, wait_s) for gap, wait_s in alike if wait_s > waited_s)[:25]
        return median(wait_s for _, wait_s in nearest) - waited_s if nearest else None
