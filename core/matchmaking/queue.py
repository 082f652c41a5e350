"""One mode's waiting tickets, as arrays."""

import math
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints, grown
from .policy import Policy
from .pool import Pool
from .records import OFFSET_BITS
from .ticket import WaitingTicket

_COLUMNS = {
    **dict.fromkeys(("rating", "uncertainty"), np.float64),
    **dict.fromkeys(("queued_ms", "heard_ms", "request", "reach"), np.int64),
    **dict.fromkeys(("size", "region"), np.int16),
    **dict.fromkeys(("fill", "has_pings", "has_stale", "is_live"), np.bool_),
}
FOR_EVER = 2**62


class Queue:
    """Gives each ticket a slot in order of arrival, and closes them up once most are empty."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.tickets: list[Any] = []  # by slot; None where one has ended
        self.waiting = 0
        self._columns = {name: np.zeros(0, dtype) for name, dtype in _COLUMNS.items()}
        self._new_rows: list[float] = []  # end to end, each in the order of `_COLUMNS`
        self._clashes = np.zeros((0, 3), np.int64)  # two slots, and the time until which they clash
        self._new_clashes: list[tuple[int, ...]] = []

    def __getitem__(self, name: str) -> Any:
        """Returns a column, which may be written to."""
        if self._new_rows:
            end = len(self.tickets)
            for at, column in enumerate(_COLUMNS):
                values = self._new_rows[at :: len(_COLUMNS)]
                self._columns[column] = grown(self._columns[column], end)
                self._columns[column][end - len(values) : end] = values
            self._new_rows.clear()
        return self._columns[name][: len(self.tickets)]

    def add(
        self, ticket: WaitingTicket, region: int, reach: int, fill: bool, request: int, time_ms: int
    ) -> None:
        players = ticket.players
        rating, uncertainty = players[0].rating, players[0].uncertainty
        if len(players) > 1:
            rating = self.policy.party_rating([player.rating for player in players])
            uncertainty = math.sqrt(sum(player.uncertainty**2 for player in players) / len(players))
        ticket.slot = len(self.tickets)
        self.tickets.append(ticket)
        has_pings = has_stale = False  # the latter: a rating that the store was not there to give
        for player in players:
            if player.pings:
                has_pings = True
            if player.source in ("last_known", "store_down"):
                has_stale = True
        self._new_rows += rating, uncertainty, time_ms, time_ms, request, reach
        self._new_rows += len(players), region, fill, has_pings, has_stale, True
        self.waiting += 1

    def remove(self, slots: list[int]) -> None:
        self["is_live"][slots] = False
        self.waiting -= len(slots)
        for slot in slots:
            self.tickets[slot] = None

    def hear(self, ticket: WaitingTicket, player_id: str, time_ms: int) -> None:
        """Notes a heartbeat. A party is as silent as its most silent member."""
        heard_ms = self["heard_ms"]
        if len(ticket.players) > 1:
            queued_ms = int(self["queued_ms"][ticket.slot])
            ticket.heard_ms = ticket.heard_ms or {one.id: queued_ms for one in ticket.players}
            ticket.heard_ms[player_id] = time_ms
            time_ms = min(ticket.heard_ms.values())
        heard_ms[ticket.slot] = time_ms

    def keep_apart(
        self, one: WaitingTicket, other: WaitingTicket, until_ms: int = FOR_EVER
    ) -> None:
        if one is not other and one.mode == other.mode:
            self._new_clashes.append((*sorted((one.slot, other.slot)), until_ms))

    def expired(self, now_ms: int) -> list[int]:
        is_old = self["queued_ms"] <= now_ms - self.policy.rules.expire_s * 1000
        return np.flatnonzero(is_old & self["is_live"]).tolist()

    def is_present(self, now_ms: int) -> Bools:
        return self["is_live"] & (self["heard_ms"] > now_ms - self.policy.rules.presence_s * 1000)

    def mixes(self, wait_s: Floats) -> Bools:
        after_s = self.policy.rules.merge_parties_after_s
        return self["fill"] if after_s is None else self["fill"] | (wait_s >= after_s)

    def pool(self, now_ms: int, open_regions: int) -> Pool:
        wait_s = np.maximum(now_ms - self["queued_ms"], 0) / 1000
        speed, _ = self.policy.speedup(now_ms, self.waiting)
        rating, window = self["rating"], self.policy.windows(wait_s, self["uncertainty"], speed)
        clashes = self._live_clashes()
        clashes = clashes[clashes[:, 2] > now_ms]
        may_clash = np.zeros(len(rating), np.bool_)
        may_clash[clashes[:, :2]] = True
        keys = np.sort(clashes[:, 0] << 32 | clashes[:, 1])
        low, high, reach = rating - window, rating + window, self["reach"] & open_regions
        return Pool(
            rating, low, high, wait_s, self["size"], reach, may_clash, keys, self.policy.cap
        )

    def first_of_each_partition(self) -> list[int]:
        """Returns the slot of the first waiting ticket from each partition of `requests`."""
        partitions, is_left, slots = self["request"] >> OFFSET_BITS, self["is_live"], []
        while is_left.any():
            slots.append(int(is_left.argmax()))
            is_left = is_left & (partitions != partitions[slots[-1]])
        return slots

    def close_up(self) -> None:
        if 2 * self.waiting >= len(self.tickets):
            return
        clashes, is_live = self._live_clashes(), self["is_live"].copy()
        clashes[:, :2] = (np.cumsum(is_live) - 1)[clashes[:, :2]]
        self._columns = {name: self[name][is_live] for name in _COLUMNS}
        self.tickets = list(filter(None, self.tickets))
        for slot, ticket in enumerate(self.tickets):
            ticket.slot = slot

    def _live_clashes(self) -> Ints:
        added = np.array(self._new_clashes, np.int64).reshape(-1, 3)
        clashes = np.concatenate([self._clashes, added])
        self._clashes = clashes[self["is_live"][clashes[:, :2]].all(axis=1)]
        self._new_clashes.clear()
        return self._clashes
