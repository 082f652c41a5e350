"""One pass over a mode's tickets: which of them make matches."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Ints
from . import conditions as c
from .conditions import Conditions
from .policy import Policy
from .pool import Groups, Pool
from .runs import runs
from .scratch import HIGHEST, LOWEST, NEAREST, NO_LIMIT, SHUFFLED, STEPS, Effort
from .shapes import Stage

ANCHOR_SEATS = 50_000  # bounds a search without conditions: its anchors times the seats of a match
THIN_TICKETS = 500  # up to here, each match counts for enough to try several ways
SHUFFLES = 6  # more ways, under conditions
CACHED_TICKETS, AGE_GROUPS = 5000, 8  # more tickets take their turns by age group, then by rating
IsAnchor = Callable[[Ints], Bools]


class Candidates(NamedTuple):
    """Holds what a pass needs of each ticket beside its `Pool`."""

    is_ready: Bools
    mixes: Bools  # it may meet parties of other sizes
    region: Ints  # that it queues in
    near: Ints  # the mask of the regions with room where its ping is acceptable


def find_matches(
    policy: Policy, pool: Pool, tickets: Candidates, room: dict[str, int], salt: int
) -> Groups:
    """`room` is the most seats on one server, by region. The `salt` should differ at each pass."""
    listed = in_order(pool, np.flatnonzero(tickets.is_ready))
    found, regions = _Pass(policy, pool, tickets.mixes, salt), tickets.region[listed]
    lists = [(listed[regions == one], pool.reach) for one in np.flatnonzero(np.bincount(regions))]
    if (after_s := policy.rules.merge_regions_after_s) is not None and len(lists) > 1:
        lists.append((listed[pool.wait_s[listed] >= after_s], pool.reach))
    elif len(lists) > 1:
        near = tickets.near[regional := listed[regions != 0]]
        if (near & ~(1 << tickets.region[regional].astype(np.int64))).any():
            lists.append((regional[near != 0], tickets.near))
    with_room = policy.mask(name for name, seats in room.items() if seats >= policy.seats)
    for some, reach in lists:
        found.take_full(some, reach & with_room if policy.least_seats < policy.seats else reach)
    most_seats = max(room.values(), default=0)
    for some, reach in lists if policy.shapes.ranged else ():
        found.take_smaller(some, reach, most_seats)
    for after_s, stage in policy.shapes.later:
        for some, reach in lists[::-1]:  # any merged list first, for fewer lobbies
            found.take_short(some, reach, stage, after_s, most_seats)
    return Groups.joined(found.parts)


def in_order(pool: Pool, slots: Ints) -> Ints:
    """Sorts by key, rating and arrival. Sorting packed numbers is far quicker than argsort."""
    ratings, bits, listed = pool.rating[slots], len(pool.rating).bit_length(), slots
    if len(slots) and (span := np.ptp(ratings)):
        keys = ((ratings - ratings.min()) * (2 ** (62 - bits) / span)).astype(np.int64) << bits
        (keys := keys | slots).sort()
        listed = keys & (2**bits - 1)
        if (np.diff(pool.rating[listed]) < 0).any():  # rounding has tied two of them
            listed = listed[np.argsort(pool.rating[listed], kind="stable")]
    return listed[np.argsort(pool.key[listed], kind="stable")] if len(pool.key) else listed


def _has_enough_near(pool: Pool, listed: Ints, players: int) -> Bools:
    """Says for each ticket whether some range of the cap around it holds this many players."""
    ratings, before = pool.rating[listed], np.append(0, np.cumsum(pool.size[listed]))
    ends = np.searchsorted(ratings, ratings + pool.widest * (1 + 1e-9), "right")
    reached = np.maximum.accumulate(np.where(before[ends] - before[:-1] >= players, ends, 0))
    return reached > np.arange(len(listed))


def _budget(tickets: int, effort: Effort) -> int:
    """Returns how many checks of the conditions a search may make. Each takes about 60 ns."""
    budget = min(300 * tickets, 300_000 + 25 * tickets, 3_000_000)
    return 30_000 + (budget // 4 if effort.is_thorough else budget)


def _in_cells(pool: Pool, rules: Conditions) -> Pool:
    """Returns the pool with finer keys: tickets of one key keep each `same` and `within` rule."""
    key = pool.key
    for test, limits in zip(rules.tests, rules.limits, strict=True):
        if test[c.KIND] == c.SPAN:
            values = np.nan_to_num(pool.values[pool.first + rules.members_at + test[c.COLUMN]])
            cells = values // limits[c.HIGH] if limits[c.HIGH] else values
            key = np.unique(key, return_inverse=True)[1] * 2.0**26 + cells % (2**26 - 5)
    return pool._replace(key=key)


def _anyone(slots: Ints) -> Bools:
    return slots >= 0


class _Pass:
    def __init__(self, policy: Policy, pool: Pool, mixes: Bools, salt: int) -> None:
        self.parts: list[Groups] = []
        self._policy, self._whole, self._pool, self._mixes = policy, pool, pool, mixes
        self._rules, self._salt = policy.conditions, salt
        self._is_free = np.ones(len(mixes), np.bool_)

    def take_full(self, listed: Ints, reach: Ints) -> None:
        """The first way serves the oldest tickets. Another replaces it only by making more."""
        self._pool = self._whole._replace(reach=reach)
        if reach is not self._whole.reach:
            listed = listed[reach[listed] != 0]
        listed, seats = self._free(listed), self._policy.seats
        if not (most := self._pool.size[listed].sum() // seats):
            return
        best = self._trial(self._oldest_first, listed, NEAREST)
        leans = [None, LOWEST, HIGHEST] if not self._rules else [LOWEST, HIGHEST]
        for lean in leans + [SHUFFLED] * SHUFFLES * bool(self._rules):
            if len(listed) <= THIN_TICKETS and 0 < len(best.ends) < most:
                other = self._trial(self._oldest_first, listed, lean)
                best = max(best, other, key=lambda groups: len(groups.ends))
        self._take(best)

    def take_smaller(self, listed: Ints, reach: Ints, most_seats: int) -> None:
        """Makes matches within the teams' range of sizes."""
        self._pool, stage = self._whole._replace(reach=reach), self._policy.shapes.ranged
        assert stage
        self._search_hard(listed, _anyone, stage, Effort(most_seats=most_seats))

    def take_short(
        self, listed: Ints, reach: Ints, stage: Stage, after_s: float, most_seats: int
    ) -> None:
        """Opens all windows to the cap, and covers the ratings from the lowest up.

        That takes the fewest lobbies. Of those, each starts if it has a ticket that is due.
        """
        whole, listed, first = self._whole, self._free(listed), len(self.parts)
        if most_seats < stage.demand[-1, 0] or not (whole.wait_s[listed] >= after_s).any():
            return
        window = np.maximum(whole.high - whole.rating, whole.cap + whole.doubt)
        low, high = whole.rating - window, whole.rating + window
        self._pool = whole._replace(reach=reach, low=low, high=high, picky_s=0.0)
        effort = Effort(most_seats=most_seats)
        cover = self._trial(self._search_all, listed, _anyone, stage, effort._replace(lean=LOWEST))
        if len(cover.ends):
            is_due = cover.each(np.maximum, whole.wait_s[cover.slots]) >= after_s
            self._take(cover.picked(np.flatnonzero(is_due)))
        self._search_hard(listed, lambda some: whole.wait_s[some] >= after_s, stage, effort)
        taken = Groups.joined(self.parts[first:]).slots
        whole.low[taken], whole.high[taken] = low[taken], high[taken]

    def _trial(self, way: Callable[..., None], *arguments: object) -> Groups:
        """Returns what one way of matching would make. It leaves all tickets free."""
        kept, self.parts = self.parts, []
        way(*arguments)
        found, self.parts = Groups.joined(self.parts), kept
        self._is_free[found.slots] = True
        return found

    def _oldest_first(self, listed: Ints, lean: int | None) -> None:
        """Makes full matches: some by the lean, then runs of neighbours, then all that it can."""
        policy, pool, full = self._policy, self._pool, self._policy.shapes.full
        if lean not in (NEAREST, None):
            self._search_all(listed, _anyone, full, Effort(lean))
        if self._rules and len(listed) > CACHED_TICKETS:  # most neighbours in a cell are usable
            self._pool = _in_cells(pool, self._rules)
            self._search_all(in_order(self._pool, listed), _anyone, full, Effort(steps=10))
            self._pool = pool
        elif not self._rules:
            if lean == NEAREST:  # or matches of solos alone would take those that parties need
                self._search(self._mixing(listed), lambda some: pool.size[some] > 1, full, Effort())
            widening_per_s = policy.widen_by / policy.rules.widen_every_s
            for size, some in self._by_size(listed):
                if policy.team_size % size == 0:
                    self._take(runs(pool, some, policy.teams, policy.seats // size, widening_per_s))
        self._search_hard(listed, _anyone, full, Effort())

    def _search_hard(self, listed: Ints, is_anchor: IsAnchor, stage: Stage, effort: Effort) -> None:
        """Under conditions, it then searches further around tickets that each pass draws anew."""
        self._search_all(listed, is_anchor, stage, effort)
        if self._rules:
            further = effort._replace(lean=SHUFFLED, steps=10 * STEPS, is_thorough=True)
            self._search_all(listed, is_anchor, stage, further)

    def _search_all(self, listed: Ints, is_anchor: IsAnchor, stage: Stage, effort: Effort) -> None:
        """Searches among those that mix, and then among those of each size."""
        mixing = self._mixing(listed)
        self._search(mixing, is_anchor, stage, effort)
        is_covered = len(mixing) and (self._rules or len(mixing) <= THIN_TICKETS)
        if not (is_covered and self._mixes[listed].all()):
            for _, some in self._by_size(listed):
                self._search(some, is_anchor, stage, effort)

    def _search(self, listed: Ints, is_anchor: IsAnchor, stage: Stage, effort: Effort) -> None:
        pool, least = self._pool, stage.least[0]
        if not len(listed) or pool.size[listed].sum() < least:
            return
        anchors = np.flatnonzero(is_anchor(listed))
        if not self._rules and len(listed) <= 20 * least:  # else it costs more than it saves
            anchors = anchors[_has_enough_near(pool, listed, least)[anchors]]
        if len(anchors):
            self._salt += 1
            most = NO_LIMIT if self._rules else ANCHOR_SEATS // self._policy.seats
            anchors = anchors[self._turns(listed[anchors], effort.lean)[:most]]
            effort = effort._replace(budget=_budget(len(listed), effort), salt=self._salt)
            self._take(
                self._policy.searcher.search(pool, self._rules, listed, anchors, stage, effort)
            )

    def _turns(self, slots: Ints, lean: int) -> Ints:
        """Returns the order in which to search around these tickets."""
        if lean == SHUFFLED:
            return np.random.default_rng(self._salt).permutation(len(slots))
        if lean != NEAREST:
            return np.argsort(self._pool.high[slots] if lean == LOWEST else -self._pool.low[slots])
        if self._rules and len(slots) > CACHED_TICKETS:  # so neighbours follow one another
            return np.argsort(slots * AGE_GROUPS // len(self._is_free), kind="stable")
        return np.argsort(slots)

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
