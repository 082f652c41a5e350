"""What the detector remembers, in arrays of a fixed width."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, grown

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


class PlayerActivity(NamedTuple):
    """Holds when and on which devices each player has lately played, in any mode."""

    pace: Ints  # by player; the count is in millionths
    matches: Ints  # by player, in a ring: start and end
    devices: Ints  # a table in which a newer device takes an older one's row: hash, accounts

    @classmethod
    def new(cls) -> "PlayerActivity":
        return cls(
            np.zeros((0, 4), np.int64),
            np.zeros((0, MATCHES, 2), np.int64),
            np.zeros((0, 1), np.int64),
        )

    def with_room(self, players: int) -> "PlayerActivity":
        devices = self.devices
        if len(devices) < players:
            devices = np.zeros((2 ** max(players.bit_length() + 1, 12), 1 + ACCOUNTS), np.int64)
            known = self.devices[self.devices[:, 0] != 0]
            if len(known):
                devices[known[:, 0] & (len(devices) - 1)] = known
        return PlayerActivity(grown(self.pace, players), grown(self.matches, players), devices)
