"""What the detector remembers, in arrays of a fixed width."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, grown, in_chunks

WINDOW = 2048  # scores that make up a mode's distribution
BANDS = 24  # of 100 rating points; a player's band is their cohort, and new accounts are one more
OPPONENTS, MATCHES, ACCOUNTS = 12, 6, 5  # kept of a player, of a player, and of a device

# A player's running figures in a mode. The first five are sums of evidence.
(
    OWN,
    COHORT,
    SPIKES,
    WINS,
    PAIRS,
    RATING,
    GAMES,
    MEAN,
    SHARED,
    SINCE_DEVICE,
    IS_NEW,
    VICTIM_COUNT,
) = range(12)
EVIDENCE = slice(OWN, RATING)
VICTIM, DEVICE = range(2)
# A mode's running means, and how many participations and scores it has seen.
OWN_VARIANCE, COHORT_VARIANCE, REPEATS, PACE, VETERANS, SEEN, SCORED, CROWD, CROWD_MS = range(9)
# A player's activity in all modes: a fading count, its time, and a bit for each half hour played.
COUNT, LATEST_MS, HALF_HOURS, TURN = range(4)
# A player's counts for the fixed thresholds, in a mode. The hour begins at a minute since 1970.
HOUR_BEGAN, IN_THE_HOUR, PLAYED, WON_OF_THOSE, BEATEN, NET_WINS = range(6)
# What is kept of a player who is away: their running figures, their device, and some counts.
_LASTING_COUNTS = [HOUR_BEGAN, PLAYED, WON_OF_THOSE]
LASTING_COLUMNS = VICTIM_COUNT + 1 + len(_LASTING_COUNTS)


class Plays(NamedTuple):
    """Participations, in match order."""

    player: Ints
    started_at: Ints  # its end, unless it is known when the player played
    ended_at: Ints
    score: Floats  # higher is better; NaN for none
    side: Ints
    rank: Ints
    has_won: Bools
    left: Bools
    is_bot: Bools
    device: Ints
    address: Ints


class ModeStatistics(NamedTuple):
    """Holds what is usual in one mode, and each player's running figures in it."""

    means: Floats
    scores: Floats  # the latest, in a ring
    ranked: Floats  # the same, in order
    quantiles: Floats  # of the standard normal, for each place among those
    cohorts: Floats  # by band: how many scores, and their mean in standard units
    players: Floats
    links: Ints  # by player
    opponents: Ints  # by player, in a ring
    tallies: Ints  # by player

    @classmethod
    def new(cls) -> "ModeStatistics":
        quantiles = np.array([NormalDist().inv_cdf((at + 0.5) / WINDOW) for at in range(WINDOW)])
        means = np.zeros(9)
        means[[OWN_VARIANCE, COHORT_VARIANCE]] = 1  # wide, until they have been learnt
        return cls(
            means,
            scores=np.zeros(WINDOW),
            ranked=np.zeros(WINDOW),
            quantiles=quantiles,
            cohorts=np.zeros((BANDS + 1, 2)),
            players=np.zeros((0, 12)),
            links=np.zeros((0, 2), np.int64),
            opponents=np.zeros((0, OPPONENTS), np.int32),
            tallies=np.zeros((0, NET_WINS + 1), np.int32),
        )

    def with_room(self, players: int) -> "ModeStatistics":
        by_player = "players", "links", "opponents", "tallies"
        return self._replace(**{name: grown(getattr(self, name), players) for name in by_player})

    def lasting(self, players: Ints) -> Ints:
        """Returns a row of `LASTING_COLUMNS` for each player. None of them names another player."""
        figures, counts = self.players[players, :VICTIM_COUNT], self.tallies[players]
        columns = figures.view(np.int64), self.links[players, DEVICE], counts[:, _LASTING_COUNTS]
        return np.column_stack(columns)

    def put_lasting(self, players: Ints, rows: Ints) -> None:
        self.players[players, :VICTIM_COUNT] = rows[:, :VICTIM_COUNT].view(np.float64)
        self.links[players, DEVICE] = rows[:, VICTIM_COUNT]
        self.tallies[players[:, None], _LASTING_COUNTS] = rows[:, VICTIM_COUNT + 1 :]

    def close_up(self, kept: Ints, codes: Ints) -> None:
        """Keeps only some players. `codes` has each player's new code, by their old one."""
        for by_player in (self.players, self.links, self.opponents, self.tallies):
            _close_up(by_player, kept, len(codes))
        for others in (self.links[:, VICTIM], self.opponents, self.tallies[:, BEATEN]):
            _recode(others[: len(kept)], codes)


class PlayerActivity(NamedTuple):
    """Holds when and on which devices each player has lately played, in any mode."""

    pace: Ints  # by player; the count is in millionths
    matches: Ints  # by player, in a ring: start and end
    devices: Ints  # a table of hashes, in which a newer device takes an older one's place
    accounts: Ints  # that have lately played from each of those

    @classmethod
    def new(cls) -> "PlayerActivity":
        pace, matches = np.zeros((0, 4), np.int64), np.zeros((0, MATCHES, 2), np.int64)
        return cls(pace, matches, np.zeros(0, np.int64), np.zeros((0, ACCOUNTS), np.int32))

    def with_room(self, players: int) -> "PlayerActivity":
        devices, accounts = self.devices, self.accounts
        if len(devices) < players:
            size, known = 2 ** max(players.bit_length() + 1, 12), np.flatnonzero(devices)
            devices, accounts = np.zeros(size, np.int64), np.zeros((size, ACCOUNTS), np.int32)
            places = self.devices[known] & (size - 1)
            devices[places], accounts[places] = self.devices[known], self.accounts[known]
        by_player = grown(self.pace, players), grown(self.matches, players)
        return PlayerActivity(*by_player, devices, accounts)

    def last_played_ms(self, players: int) -> Ints:
        return self.matches[:players, :, 1].max(axis=1)

    def close_up(self, kept: Ints, codes: Ints) -> None:
        """Does the same as `ModeStatistics.close_up`."""
        for by_player in (self.pace, self.matches):
            _close_up(by_player, kept, len(codes))
        _recode(self.accounts, codes)


def _close_up(rows: Ints, kept: Ints, used: int) -> None:
    """Moves the kept rows to the front, in place, and clears the other used ones."""
    for places in in_chunks(range(len(kept))):
        rows[places.start : places.stop] = rows[kept[places.start : places.stop]]
    rows[len(kept) : used] = 0


def _recode(players: Ints, codes: Ints) -> None:
    for some in in_chunks(players):
        if some.any():  # or pages that were never used would come to take memory
            some[:] = codes[some]
