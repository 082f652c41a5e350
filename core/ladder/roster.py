"""Gives the players of one span and region dense slots, so that its boards can be arrays."""

import numpy as np

from ..arrays import Ints, grown
from ..compiled import inner_kernel, kernel, prefetch

ABSENT = -1


class Roster:
    """A hash table from player to slot. Slots count up from zero in order of arrival."""

    def __init__(self) -> None:
        self._players = np.zeros(0, np.uint32)
        self._table = np.full(8, ABSENT, np.int32)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def players(self) -> Ints:
        """The player in each slot."""
        return self._players[: self._count]

    def find(self, players: Ints) -> Ints:
        """Returns each player's slot, or `ABSENT`."""
        return self._probe(players, enrol=False)

    def enrol(self, players: Ints) -> Ints:
        """Returns each player's slot, and gives one to each new player."""
        needed = self._count + len(players)
        self._players = grown(self._players, needed)
        if 3 * needed > 2 * len(self._table):
            known, self._count = self.players.copy(), 0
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


@inner_kernel
def _home(player: int, table: Ints) -> int:
    return (player * 2654435761 >> 8) & (len(table) - 1)
