"""Rate limits for each player, kept in the store so that all API processes share them."""

import math
import secrets
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Literal, NamedTuple

from ..core.errors import Unavailable
from ..core.ids import clean_id
from ..sinks.store import Charge, Store
from .batcher import Batcher
from .errors import Refused

Limit = Literal["results", "reads", "friends"]
WINDOW_S = 60


class PerMinute(NamedTuple):
    """The limits on each player in a minute. Zero means no limit."""

    results: int = 10
    reads: int = 30
    friends: int = 10


class Cost(NamedTuple):
    """One request's use of a rate limit. Repeating its `key` within the minute is free."""

    kind: Limit
    game: str
    player_ids: Sequence[str]
    field: str  # of the request, which names them
    key: str | None = None  # an idempotency key, such as a result's match id


class _PlayerCharge(NamedTuple):
    at: int  # the place of its cost among those charged together
    cost: Cost
    player_id: str
    charge: Charge


class RateLimits:
    """Charges requests to their players' limits.

    While the store's primary is down there are no limits, so that reads and results go on.
    """

    def __init__(self, store: Store, per_minute: PerMinute) -> None:
        self._store = store
        self._per_minute = per_minute._asdict()
        self._batcher = Batcher[None, Cost, Refused | None](lambda _, costs: self.refusals(costs))
        self._unique_ids = map(f"{secrets.token_hex(4)}{{}}".format, count())

    async def spend(self, cost: Cost | None) -> None:
        if cost is None or not self._is_limited(cost):
            return  # without the wait for a thread
        if refusal := await self._batcher.ask(None, cost):
            raise refusal

    def refusals(self, costs: Sequence[Cost | None]) -> list[Refused | None]:
        """Charges the costs in one blocking round trip, and returns each refusal, if any."""
        charges = [
            _PlayerCharge(at, cost, player_id, self._charge(cost, player_id))
            for at, cost in enumerate(costs)
            if cost and self._is_limited(cost)
            for player_id in cost.player_ids
        ]
        refusals: list[Refused | None] = [None] * len(costs)
        if not charges:
            return refusals
        with suppress(Unavailable):
            waits_s = self._store.charge([one.charge for one in charges], WINDOW_S)
            for one, wait_s in zip(charges, waits_s, strict=True):
                if wait_s:
                    refusals[one.at] = _refusal(one.cost, one.player_id, wait_s)
            # A result that one player's limit has stopped costs the others nothing.
            if unspent := [one.charge for one in charges if refusals[one.at] and one.cost.key]:
                self._store.refund(unspent)
        return refusals

    def _is_limited(self, cost: Cost) -> bool:
        return self._per_minute[cost.kind] > 0

    def _charge(self, cost: Cost, player_id: str) -> Charge:
        account = f"{cost.kind}.{cost.game}:{clean_id(player_id)}"
        return Charge(account, cost.key or next(self._unique_ids), self._per_minute[cost.kind])


def _refusal(cost: Cost, player_id: str, wait_s: float) -> Refused:
    message = f"{player_id!r} is at this minute's limit on {cost.kind}"
    retry = {"Retry-After": str(math.ceil(wait_s))}
    return Refused(429, "rate_limited", message, cost.field, retry)
