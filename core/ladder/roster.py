"""Gives the players of one span and region dense slots, so that its boards can be arrays."""

import numpy as np

from ..arrays import Ints, grown
from ..compiled import kernel, prefetch

ABSENT = -1


def in_groups(players: Ints, groups: Ints) -> Ints:
    """Returns what a roster of 64 bits holds for each player in a group."""
    return groups.astype(np.int64) << 32 | players


class Roster:
    """A hash table from player to slot. Slots count up from zero in order of arrival."""

    def __init__(self, dtype: type[np.uint32 | np.int64] = np.uint32) -> None:
        self._players = np.zeros(0, dtype)
        self._table = np.full(8, ABSENT, np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def players_in(self, slots: Ints) -> Ints:
        return self._players[slots].astype(np.uint32, copy=False)

    def groups_in(self, slots: Ints) -> Ints:
        return self._players[slots] >> 32

    def slots_of(self, players: Ints) -> Ints:
        """Returns all the slots that these players have, in any group."""
        if self._players.dtype == np.int64 and len(players):
            return np.flatnonzero(np.isin(self.players_in(np.arange(self._count)), players))
        slots = self.find(players)
        return slots[slots != ABSENT]

    def find(self, players: Ints) -> Ints:
        """Returns each player's slot, or `ABSENT`."""
        return self._probe(players, enrol=False)

    def enrol(self, players: Ints) -> Ints:
        """Returns each player's slot, and gives one to each new player."""
        needed = self._count + len(players)
        self._players = grown(self._players, needed)
        if 3 * needed > 2 * len(self._table):
            known, self._count = self._players[: self._count].copy(), 0
            self._table = np.full(1 << (2 * needed).bit_length(), ABSENT, np.int32)
            self._probe(known, enrol=True)
        return self._probe(players, enrol=True)

    def _probe(self, players: Ints, enrol: bool) -> Ints:
        slots = players.astype(np.int64)
        self._count = _to_slots(slots, self._table, self._players, self._count, enrol)
        return slots


@kernel
def _to_slots(players: Ints, table: Ints, enrolled: Ints, count: int, enrol: bool) -> int:
    """Replaces players by their slots, by linear probing. Returns the number of slots in use."""
    for i, player in enumerate(players):
        coming = _home(players[min(i + 16, len(players) - 1)], table)
        prefetch(table.ctypes.data + np.uint64(table.itemsize * coming))
        at = _home(player, table)
        while table[at] != ABSENT and enrolled[table[at]] != player:
            at = (at + 1) & (len(table) - 1)
        if enrol and table[at] == ABSENT:
            table[at], enrolled[count] = count, player
            count += 1
        players[i] = table[at]
    return count


@kernel
def _home(player: int, table: Ints) -> int:
    return ((player + (player >> 32) * 1_000_003) * 2654435761 >> 8) & (len(table) - 1)
