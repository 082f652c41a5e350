"""One mode's waiting tickets, as arrays."""

import math
import struct
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints, grown
from .policy import Policy
from .pool import Pool
from .records import OFFSET_BITS
from .ticket import WaitingTicket

_COLUMNS = {  # each with its code in both `struct` and NumPy
    **dict.fromkeys(("rating", "uncertainty"), "d"),
    **dict.fromkeys(("queued_ms", "heard_ms", "request", "reach"), "q"),
    **dict.fromkeys(("size", "region"), "h"),
    **dict.fromkeys(("fill", "has_pings", "has_stale", "is_live"), "?"),
}
_ROW, _pack = np.dtype([*_COLUMNS.items()]), struct.Struct("=" + "".join(_COLUMNS.values())).pack
FOR_EVER = 2**62


class Queue:
    """Gives each ticket a slot in order of arrival, and closes them up once most are empty."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.tickets: list[Any] = []  # by slot; None where one has ended
        self.waiting = 0
        self._columns = {name: np.zeros(0, dtype) for name, dtype in _COLUMNS.items()}
        self._new_rows = bytearray()  # packed, until a column is next wanted
        self._clashes = np.zeros((0, 3), np.int64)  # two slots, and the time until which they clash
        self._new_clashes: list[tuple[int, ...]] = []

    def __getitem__(self, name: str) -> Any:
        """Returns a column, which may be written to."""
        if self._new_rows:
            rows, end = np.frombuffer(self._new_rows, _ROW), len(self.tickets)
            for column in _COLUMNS:
                self._columns[column] = grown(self._columns[column], end)
                self._columns[column][end - len(rows) : end] = rows[column]
            self._new_rows = bytearray()
        return self._columns[name][: len(self.tickets)]

    def add(
        self, ticket: WaitingTicket, region: int, reach: int, fill: bool, request: int, time_ms: int
    ) -> None:
        players, has_stale = ticket.players, False  # a rating that the store was not there to give
        rating, uncertainty, size = players[0].rating, players[0].uncertainty, len(players)
        if size > 1:
            rating = self.policy.party_rating([one.rating for one in players])
            uncertainty = math.sqrt(sum(one.uncertainty**2 for one in players) / size)
        for one in players:
            has_stale = has_stale or one.source in ("last_known", "store_down")
        ticket.slot, at, pings = len(self.tickets), time_ms, ticket.pings
        self.tickets.append(ticket)
        self._new_rows += _pack(
            rating, uncertainty, at, at, request, reach, size, region, fill, pings, has_stale, True
        )
        self.waiting += 1

    def remove(self, slots: list[int]) -> list[WaitingTicket]:
        removed = [self.tickets[slot] for slot in slots]
        self["is_live"][slots] = False
        self.waiting -= len(slots)
        for slot in slots:
            self.tickets[slot] = None
        return removed

    def hear(self, ticket: WaitingTicket, player_id: str, time_ms: int) -> None:
        """Notes a heartbeat. A party is as silent as its most silent member."""
        heard_ms = self["heard_ms"]
        if len(ticket.players) > 1:
            queued_ms = int(self["queued_ms"][ticket.slot])
            ticket.heard_ms = ticket.heard_ms or dict.fromkeys(ticket.player_ids, queued_ms)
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
