"""One mode's waiting tickets, as arrays."""

import math
import struct
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints, grown
from .packed_tickets import PackedTickets
from .policy import Policy
from .pool import Pool
from .records import OFFSET_BITS
from .ticket import WaitingTicket, within_reach
from .wishes import Packed

_COLUMNS = {  # each with its code in both `struct` and NumPy
    **dict.fromkeys(("rating", "uncertainty"), "d"),
    **dict.fromkeys(("queued_ms", "heard_ms", "request", "reach"), "q"),
    **dict.fromkeys(("size", "region"), "h"),
    **dict.fromkeys(("fill", "has_pings", "has_stale", "has_extras", "is_live"), "?"),
    **dict.fromkeys(("hold", "ping_step"), "b"),
}
_ROW, _pack = np.dtype([*_COLUMNS.items()]), struct.Struct("=" + "".join(_COLUMNS.values())).pack
_HOLD_AT = _ROW.fields["hold"][1]  # pyright: ignore[reportOptionalSubscript]
FOR_EVER = 2**62
# What holds a ticket back: a member's live match, the rating from their last, or its own offer.
FREE, OCCUPIED, UNRATED, OFFERED = range(4)
_STALE = ("last_known", "store_down")  # ratings that the store was not there to give


class Queue:
    """Gives each ticket a slot in order of arrival, and closes them up once most are empty."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.tickets: list[Any] = []  # by slot; None where one has ended
        self.waiting, self.packed = 0, PackedTickets()
        self._columns = {name: np.zeros(0, dtype) for name, dtype in _COLUMNS.items()}
        self._arrived = np.zeros(len(policy.regions))  # players, by region
        self._new_rows = bytearray()  # packed, until a column is next wanted
        self._clashes = np.zeros((0, 3), np.int64)  # two slots, and the time until which they clash
        self._new_clashes: list[tuple[int, ...]] = []

    def __getitem__(self, name: str) -> Any:
        """Returns a column, which may be written to."""
        if self._new_rows:
            self._unpack()
        return self._columns[name][: len(self.tickets)]

    def _unpack(self) -> None:
        rows, end = np.frombuffer(self._new_rows, _ROW), len(self.tickets)
        for column in _COLUMNS:
            self._columns[column] = grown(self._columns[column], end)
            self._columns[column][end - len(rows) : end] = rows[column]
        self._arrived += np.bincount(rows["region"], rows["size"], len(self._arrived))
        self._new_rows = bytearray()

    def add(
        self,
        ticket: WaitingTicket,
        region: int,
        reach: int,
        packed: Packed | None,
        fill: bool,
        request: int,
        at_ms: int,
    ) -> None:
        players: Any = ticket.players
        rating, uncertainty, has_stale = players[0].rating, players[0].uncertainty, False
        if len(players) > 1 or players[0].source in _STALE:
            rating, uncertainty, has_stale = self._rating_of(ticket)
        ticket.slot = len(self.tickets)
        self.tickets.append(ticket)
        self._new_rows += _pack(
            rating, uncertainty, at_ms, at_ms, request, reach, len(players), region,
            fill, ticket.pings, has_stale, ticket.wishes or ticket.blocked, True, FREE, 0,
        )  # fmt: skip
        self.waiting += 1
        if packed:
            self.packed.add(packed)

    def arrivals(self) -> dict[str, int]:
        """Returns how many players have come to each region since the last call."""
        self._unpack()
        arrived, self._arrived = self._arrived.tolist(), np.zeros(len(self._arrived))
        return {
            name: int(its) for name, its in zip(self.policy.regions, arrived, strict=True) if its
        }

    def rate(self, ticket: WaitingTicket, fresh: WaitingTicket, packed: Packed | None) -> None:
        """Gives a ticket the ratings of a fresh copy of it."""
        ticket.players, ticket.wishes = fresh.players, fresh.wishes
        columns = "rating", "uncertainty", "has_stale"
        for name, value in zip(columns, self._rating_of(ticket), strict=True):
            self[name][ticket.slot] = value
        if packed:
            self.packed.put(ticket.slot, packed)

    def _rating_of(self, ticket: WaitingTicket) -> tuple[float, float, bool]:
        """Returns a party's rating, its uncertainty, and whether any of that is stale."""
        players = ticket.players
        rating = self.policy.party_rating([one.rating for one in players])
        uncertainty = math.sqrt(sum(one.uncertainty**2 for one in players) / len(players))
        return rating, uncertainty, any(one.source in _STALE for one in players)

    def hold(self, ticket: WaitingTicket, hold: int) -> None:
        if (row := ticket.slot - len(self.tickets)) * _ROW.itemsize >= -len(self._new_rows):
            self._new_rows[row * _ROW.itemsize + _HOLD_AT] = hold  # to keep admission in batches
        else:
            self._columns["hold"][ticket.slot] = hold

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
        return np.flatnonzero(is_old & self["is_live"] & (self["hold"] != OFFERED)).tolist()

    def is_present(self, now_ms: int) -> Bools:
        return self["is_live"] & (self["heard_ms"] > now_ms - self.policy.rules.presence_s * 1000)

    def is_ready(self, now_ms: int) -> Bools:
        return self.is_present(now_ms) & (self["hold"] == FREE)

    def reach(self, open_regions: int) -> Ints:
        """Returns the mask of the regions where each ticket may play: if casual, any."""
        if self.policy.rules.casual:
            return np.full(len(self.tickets), open_regions)
        return self["reach"] & open_regions

    def widen_reach(self, now_ms: int) -> None:
        """Applies each later step of `max_ping_ms` to the tickets that have waited for it."""
        policy = self.policy
        for step, (after_s, most_ms) in reversed([*enumerate(policy.rules.max_ping_ms)][1:]):
            is_due = (self["queued_ms"] <= now_ms - 1000 * after_s) & (self["ping_step"] < step)
            for slot in np.flatnonzero(is_due & self["is_live"] & self["has_pings"]).tolist():
                home = policy.regions[self["region"][slot]]
                self["reach"][slot] = within_reach(self.tickets[slot].pings, home, policy, most_ms)
            self["ping_step"][is_due] = step

    def mixes(self, wait_s: Floats) -> Bools:
        after_s = self.policy.mixes_after_s
        return self["fill"] if after_s is None else self["fill"] | (wait_s >= after_s)

    def pool(self, now_ms: int, open_regions: int) -> Pool:
        wait_s = np.maximum(now_ms - self["queued_ms"], 0) / 1000
        speed, _ = self.policy.speedup(now_ms, self.waiting)
        doubt, cap = self.policy.rules.k * self["uncertainty"], float(self.policy.cap)
        rating, window = self["rating"], self.policy.windows(wait_s, doubt, speed)
        clashes = self._live_clashes()
        clashes = clashes[clashes[:, 2] > now_ms]
        may_clash = np.zeros(len(rating), np.bool_)
        may_clash[clashes[:, :2]] = True
        keys = np.sort(clashes[:, 0] << 32 | clashes[:, 1])
        ratings = rating, doubt, rating - window, rating + window
        others = wait_s, self["size"], self.reach(open_regions), may_clash, keys
        widest = cap + 2 * float(doubt.max(initial=0))
        return Pool(*ratings, *others, *self.packed.arrays(), cap, widest, self.policy.picky_s)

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
        if self.policy.has_conditions:
            self.packed.close_up(is_live)
        self.tickets = list(filter(None, self.tickets))
        for slot, ticket in enumerate(self.tickets):
            ticket.slot = slot

    def _live_clashes(self) -> Ints:
        added = np.array(self._new_clashes, np.int64).reshape(-1, 3)
        clashes = np.concatenate([self._clashes, added])
        self._clashes = clashes[self["is_live"][clashes[:, :2]].all(axis=1)]
        self._new_clashes.clear()
        return self._clashes
