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

WINDOW_S = 60


class PerMinute(NamedTuple):
    """Zero is no limit."""

    results: int = 10
    reads: int = 30
    friends: int = 10


class Bill(NamedTuple):
    """What one request costs. The same `what` again, within the minute, costs nothing."""

    kind: Literal["results", "reads", "friends"]
    game: str
    player_ids: Sequence[str]
    field: str  # of the request, which names them
    what: str | None = None


class Allowances:
    """While the store's primary is down there are no limits, so that reads and results go on."""

    def __init__(self, store: Store, per_minute: PerMinute) -> None:
        self._store, self._per_minute = store, per_minute._asdict()
        self._batcher = Batcher[None, Bill, Refused | None](lambda _, bills: self.refusals(bills))
        self._own_names = map(f"{secrets.token_hex(4)}{{}}".format, count())

    async def spend(self, bill: Bill | None) -> None:
        if (
            bill
            and self._per_minute[bill.kind]
            and (refusal := await self._batcher.ask(None, bill))
        ):
            raise refusal

    def refusals(self, bills: Sequence[Bill | None]) -> list[Refused | None]:
        """Charges them all in one round trip, which blocks."""
        owed = [
            (at, bill, player_id)
            for at, bill in enumerate(bills)
            if bill and self._per_minute[bill.kind]
            for player_id in bill.player_ids
        ]
        charges = [
            Charge(
                f"{kind}.{game}:{clean_id(who)}",
                what or next(self._own_names),
                self._per_minute[kind],
            )
            for _, (kind, game, _, _, what), who in owed
        ]
        refusals: list[Refused | None] = [None] * len(bills)
        with suppress(Unavailable):
            for (at, bill, player_id), wait_s in zip(
                owed, self._store.charge(charges, WINDOW_S) if owed else (), strict=True
            ):
                if wait_s:
                    message = f"{player_id!r} is at this minute's limit on {bill.kind}"
                    retry = {"Retry-After": str(math.ceil(wait_s))}
                    refusals[at] = Refused(429, "rate_limited", message, bill.field, retry)
            # A result that one player's limit has stopped costs the others nothing.
            stopped = (
                one
                for (at, bill, _), one in zip(owed, charges, strict=True)
                if refusals[at] and bill.what
            )
            if unspent := list(stopped):
                self._store.refund(unspent)
        return refusals
