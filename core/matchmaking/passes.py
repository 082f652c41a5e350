"""One pass over a mode's tickets: which of them make matches."""

from collections.abc import Callable

import numpy as np

from ..arrays import Bools, Ints
from .policy import Policy
from .pool import Groups, Pool
from .runs import runs
from .search import HIGHEST, LOWEST, NEAREST, Shapes, search

ANCHOR_SEATS = 50_000  # bounds a search: its anchors times the seats of a match
THIN_TICKETS = 500  # up to here, each match counts for enough to try several ways


def find_matches(
    policy: Policy, pool: Pool, ready: Bools, mixes: Bools, region: Ints, room: dict[str, int]
) -> Groups:
    """Matches the `ready` tickets. Those that `mixes` marks may meet parties of other sizes."""
    listed, found = _by_rating(pool, np.flatnonzero(ready)), _Pass(policy, pool, mixes)
    regions = region[listed]
    lists = [listed[regions == one] for one in np.flatnonzero(np.bincount(regions))]
    if policy.rules.merge_regions_after_s is not None and len(lists) > 1:
        lists.append(listed[pool.wait_s[listed] >= policy.rules.merge_regions_after_s])
    with_room = policy.mask(name for name, seats in room.items() if seats >= policy.seats)
    for some in lists:
        found.take_full(some, with_room)
    if short := policy.rules.start_short:
        for some in lists:
            found.take_short(some, short.after_s, max(room.values(), default=0))
    return Groups.joined(found.parts)


def _by_rating(pool: Pool, slots: Ints) -> Ints:
    """Sorts by rating and then by arrival. Sorting packed keys is far quicker than argsort."""
    ratings, bits = pool.rating[slots], len(pool.rating).bit_length()
    if not len(slots) or (span := np.ptp(ratings)) == 0:
        return slots
    keys = ((ratings - ratings.min()) * (2 ** (62 - bits) / span)).astype(np.int64) << bits | slots
    keys.sort()
    listed = keys & (2**bits - 1)
    is_sorted = (np.diff(pool.rating[listed]) >= 0).all()  # rounding may have tied two of them
    return listed if is_sorted else listed[np.argsort(pool.rating[listed], kind="stable")]


def _has_enough_near(pool: Pool, listed: Ints, players: int) -> Bools:
    """Says for each ticket whether some range of the cap around it holds this many players."""
    ratings, before = pool.rating[listed], np.append(0, np.cumsum(pool.size[listed]))
    ends = np.searchsorted(ratings, ratings + pool.cap * (1 + 1e-9), "right")
    reached = np.maximum.accumulate(np.where(before[ends] - before[:-1] >= players, ends, 0))
    return reached > np.arange(len(listed))


class _Pass:
    def __init__(self, policy: Policy, pool: Pool, mixes: Bools) -> None:
        self.parts: list[Groups] = []
        self._policy, self._whole, self._pool, self._mixes = policy, pool, pool, mixes
        self._is_free = np.ones(len(mixes), np.bool_)
        self._full = Shapes(policy.teams, policy.team_size, policy.teams, policy.team_size)

    def take_full(self, listed: Ints, regions: int) -> None:
        """The first way serves the oldest tickets. Another replaces it only by making more."""
        if self._policy.rules.start_short:  # some regions may have room for only a short one
            self._pool = self._whole._replace(reach=self._whole.reach & regions)
            listed = listed[self._pool.reach[listed] != 0]
        listed, seats = self._free(listed), self._policy.seats
        if self._pool.size[listed].sum() < seats:
            return
        best = self._try(listed, NEAREST)
        for lean in (None, LOWEST, HIGHEST) if len(listed) <= THIN_TICKETS else ():
            if 0 < len(best.ends) < self._pool.size[listed].sum() // seats:
                best = max(best, self._try(listed, lean), key=lambda groups: len(groups.ends))
        self._take(best)

    def take_short(self, listed: Ints, after_s: float, most_seats: int) -> None:
        policy, self._pool = self._policy, self._whole
        least = {"least_teams": policy.least_teams, "least_team_size": policy.least_team_size}
        shapes = self._full._replace(most_seats=most_seats, **least)
        self._search_all(listed, lambda some: self._pool.wait_s[some] >= after_s, shapes)

    def _try(self, listed: Ints, lean: int | None) -> Groups:
        """Returns what one way of matching would make. It leaves all tickets free."""
        policy, pool, kept = self._policy, self._pool, self.parts
        self.parts = []
        if lean == NEAREST:  # parties that mix go first, or runs would use up those who fill them
            self._search(self._mixing(listed), lambda some: pool.size[some] > 1, self._full)
        elif lean is not None:
            self._search_all(listed, lambda some: some >= 0, self._full, lean)
        widening_per_s = policy.widen_by / policy.rules.widen_every_s
        for size, some in self._by_size(listed):
            if policy.team_size % size == 0:
                self._take(runs(pool, some, policy.teams, policy.seats // size, widening_per_s))
        self._search_all(listed, lambda some: some >= 0, self._full)
        found, self.parts = Groups.joined(self.parts), kept
        self._is_free[found.slots] = True
        return found

    def _search_all(
        self, listed: Ints, is_anchor: Callable[[Ints], Bools], shapes: Shapes, lean: int = NEAREST
    ) -> None:
        self._search(self._mixing(listed), is_anchor, shapes, lean)
        for _, some in self._by_size(listed):
            self._search(some, is_anchor, shapes, lean)

    def _search(
        self, listed: Ints, is_anchor: Callable[[Ints], Bools], shapes: Shapes, lean: int = NEAREST
    ) -> None:
        pool = self._pool
        least = shapes.least_teams * shapes.least_team_size
        if pool.size[listed].sum() < least:
            return
        anchors = np.flatnonzero(is_anchor(listed))
        if len(listed) <= 20 * least:  # else it costs more than it saves
            anchors = anchors[_has_enough_near(pool, listed, least)[anchors]]
        if len(slots := listed[anchors]):
            edge = pool.high[slots] if lean == LOWEST else -pool.low[slots]
            most = ANCHOR_SEATS // (shapes.teams * shapes.team_size)
            anchors = anchors[np.argsort(slots if lean == NEAREST else edge)[:most]]
            self._take(search(pool, listed, anchors, shapes, lean))

    def _mixing(self, listed: Ints) -> Ints:
        """Returns the free tickets that mix, if they differ in size."""
        listed = self._free(listed[self._mixes[listed]])
        return listed if len(listed) and np.ptp(self._pool.size[listed]) else listed[:0]

    def _by_size(self, listed: Ints) -> list[tuple[int, Ints]]:
        sizes = self._pool.size[listed := self._free(listed)]
        present = np.flatnonzero(np.bincount(sizes)).tolist()
        return [(size, listed[sizes == size]) for size in present]

    def _free(self, listed: Ints) -> Ints:
        return listed[self._is_free[listed]]

    def _take(self, groups: Groups) -> None:
        self._is_free[groups.slots] = False
        self.parts.append(groups)
