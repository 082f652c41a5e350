"""The soft signals, each from 0 to 1. They go by event time, and by what is usual in the mode.

Most are CUSUMs: a sum of evidence less an allowance, never below zero. An honest player's stays
near zero however long they play, and a change shows within a few matches.
"""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import kernel
from . import state as s
from .state import ModeStatistics, PlayerActivity, Plays

(
    OWN_SCORE,
    COHORT_SCORE,
    SPIKES,
    WINS,
    PACE,
    NO_REST,
    PAIRS,
    RINGS,
    SHARED_DEVICE,
    NEW_DEVICE,
    NEW_ACCOUNT,
    OVERLAP_S,
) = range(12)
SETTLED_GAMES, NEW_GAMES = 12, 35
MATURE = 5000  # participations, before which a mode has no statistics
PACE_MS, HALF_HOUR_MS, CROWD_MS = 3_600_000, 1_800_000, 900_000
ELO_UNIT = 400 / math.log(10)


@kernel
def observe(
    plays: Plays,
    starts: Ints,
    stats: ModeStatistics,
    activity: PlayerActivity,
    means: Floats,
    out: Floats,
) -> None:
    """Learns from each match, and fills in `out`. A match with a leaver or a bot is skipped."""
    for match in range(len(starts) - 1):
        start, end, sides, is_whole = starts[match], starts[match + 1], 0, True
        for i in range(start, end):
            sides = max(sides, plays.side[i] + 1)
            is_whole = is_whole and not (plays.left[i] or plays.is_bot[i])
        for i in range(start, end):
            out[i, OVERLAP_S] = _overlap_s(plays, activity, i, sides <= 2 and not plays.left[i])
        if not is_whole:
            continue
        _side_ratings(plays, stats, start, end, means[:sides])
        for i in range(start, end):
            _activity(plays, stats, activity, i, out)
            _scores(plays, stats, i, out)
            _wins(plays, stats, i, means[:sides], out)
            _trading(plays, stats, i, start, end if sides == 2 else start, out)
            _devices(plays, stats, activity, i, start, end, out)
            _newcomer(plays, stats, i, out)
            if stats.means[s.SEEN] < MATURE:
                for signal in range(OVERLAP_S):
                    out[i, signal] = 0.0


@kernel
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


@kernel
def _add(row: Floats, column: int, evidence: float, most: float) -> float:
    row[column] = min(max(row[column] + evidence, 0.0), most)
    return row[column]


@kernel
def _learn(stats: ModeStatistics, column: int, value: float) -> float:
    stats.means[column] += (value - stats.means[column]) / min(stats.means[s.SEEN] + 1, 2000)
    return stats.means[column]


@kernel
def _overlap_s(plays: Plays, activity: PlayerActivity, i: int, stayed: bool) -> float:
    """Measures the overlap with recent matches. One who is out early may rightly be in another."""
    recent, row = activity.matches[plays.player[i]], activity.pace[plays.player[i]]
    start, end, most = plays.started_at[i] if stayed else plays.ended_at[i], plays.ended_at[i], 0
    for at in range(s.MATCHES):
        most = max(most, min(end, recent[at, 1]) - max(start, recent[at, 0]))
    at = row[s.TURN] = (row[s.TURN] + 1) % s.MATCHES
    recent[at, 0], recent[at, 1] = start, end
    return most / 1000


@kernel
def _activity(
    plays: Plays, stats: ModeStatistics, activity: PlayerActivity, i: int, out: Floats
) -> None:
    """Reads `pace` and `no_rest`, which come out the same in whatever order results arrive."""
    row, time_ms = activity.pace[plays.player[i]], plays.ended_at[i]
    latest_ms = max(row[s.LATEST_MS], time_ms) if row[s.COUNT] else time_ms
    count = math.exp((time_ms - latest_ms) / PACE_MS)
    if row[s.COUNT]:
        count += row[s.COUNT] / 1e6 * math.exp((row[s.LATEST_MS] - latest_ms) / PACE_MS)
        row[s.HALF_HOURS] <<= min(latest_ms // HALF_HOUR_MS - row[s.LATEST_MS] // HALF_HOUR_MS, 48)
    row[s.HALF_HOURS] |= 1 << min(latest_ms // HALF_HOUR_MS - time_ms // HALF_HOUR_MS, 48)
    row[s.COUNT], row[s.LATEST_MS] = round(count * 1e6), latest_ms
    played = 0
    for bit in range(48):
        played += row[s.HALF_HOURS] >> bit & 1
    out[i, NO_REST] = _ramp(played / 2, 12, 18)
    above = math.log(count) - stats.means[s.PACE]  # which settles at the mode's 70th percentile
    stats.means[s.PACE] += 0.005 * ((above > 0) - 0.3)
    out[i, PACE] = _ramp(above, 0.35, 0.6)


@kernel
def _scores(plays: Plays, stats: ModeStatistics, i: int, out: Floats) -> None:
    row = stats.players[plays.player[i]]
    if not np.isnan(plays.score[i]):
        z = _standard(stats, plays.score[i])
        cohort = stats.cohorts[min(max(int(row[s.RATING] / 100 + s.BANDS / 2), 0), s.BANDS - 1)]
        if row[s.IS_NEW] and row[s.GAMES] < NEW_GAMES:
            cohort = stats.cohorts[s.BANDS]
        own_gap, cohort_gap = z - row[s.MEAN], z - cohort[1]
        has_history = row[s.GAMES] >= (3 if row[s.IS_NEW] else SETTLED_GAMES)
        if has_history and stats.means[s.SCORED] >= s.WINDOW:
            own = _in_deviations(stats, s.OWN_VARIANCE, own_gap)
            among = _in_deviations(stats, s.COHORT_VARIANCE, cohort_gap)
            if stats.means[s.SEEN] >= MATURE:
                _add(row, s.OWN, min(own, 4) - 0.7, 14)
                _add(row, s.COHORT, min(among, 4) - 1 if cohort[0] >= 200 else -1, 14)
                row[s.SPIKES] = 0.93 * row[s.SPIKES] + _ramp(own, 2.8, 4)
        cohort[0] += 1
        cohort[1] += cohort_gap / min(cohort[0], 2000)
        believed = min(own_gap, 2) if row[s.GAMES] >= SETTLED_GAMES else own_gap
        row[s.MEAN] += believed / min(row[s.GAMES] + 1, 40)
    out[i, OWN_SCORE] = _ramp(row[s.OWN], 4, 8)
    out[i, COHORT_SCORE] = _ramp(row[s.COHORT], 4, 9)
    out[i, SPIKES] = _ramp(row[s.SPIKES], 1, 2)


@kernel
def _in_deviations(stats: ModeStatistics, variance: int, gap: float) -> float:
    """Returns a gap in deviations, after adding it to the variance in that column of `means`."""
    return gap / math.sqrt(_learn(stats, variance, min(gap**2, 9)) + 0.05)


@kernel
def _standard(stats: ModeStatistics, score: float) -> float:
    """Returns the score as a standard normal, by its rank among the latest, to undo any skew.

    Cheats crowd the top ranks. So past the 95th percentile it grows with the log of the distance.
    """
    ranked, scored = stats.ranked, int(stats.means[s.SCORED])
    count, z = min(scored, s.WINDOW), 0.0
    if count:
        middle, high = ranked[count // 2], ranked[count * 95 // 100]
        no_higher = _place(ranked, count, np.nextafter(score, np.inf))
        place = (_place(ranked, count, score) + no_higher) / 2
        z = stats.quantiles[min(int(place / count * s.WINDOW), s.WINDOW - 1)]
        if score > high > middle:
            z = min(1.645 + 1.25 * math.log((score - middle) / (high - middle)), 6)
    at = _place(ranked, count, stats.scores[scored % s.WINDOW]) if scored >= s.WINDOW else count
    while at > 0 and ranked[at - 1] > score:
        ranked[at], at = ranked[at - 1], at - 1
    while at + 1 < count and ranked[at + 1] < score:
        ranked[at], at = ranked[at + 1], at + 1
    ranked[at] = stats.scores[scored % s.WINDOW] = score
    stats.means[s.SCORED] += 1
    return z


@kernel
def _place(ranked: Floats, count: int, score: float) -> int:
    """Returns how many scores are lower."""
    start, end = 0, count
    while start < end:
        middle = (start + end) // 2
        start, end = (middle + 1, end) if ranked[middle] < score else (start, middle)
    return start


@kernel
def _side_ratings(plays: Plays, stats: ModeStatistics, start: int, end: int, means: Floats) -> None:
    """Fills in each side's count of players, their mean rating, and its rank."""
    for side in range(len(means)):
        means[side, 0] = means[side, 1] = 0.0
    for i in range(start, end):
        side = means[plays.side[i]]
        side[0], side[2] = side[0] + 1, plays.rank[i]
        side[1] += (stats.players[plays.player[i], s.RATING] - side[1]) / side[0]


@kernel
def _wins(plays: Plays, stats: ModeStatistics, i: int, means: Floats, out: Floats) -> None:
    """Reads `wins`: the log-likelihood ratio of being 280 points above the detector's own Elo."""
    row, ours, surprise, evidence = stats.players[plays.player[i]], plays.side[i], 0.0, 0.0
    for theirs in range(len(means)):
        if theirs != ours:
            lead = (means[ours, 1] - means[theirs, 1]) / ELO_UNIT
            p, better = 1 / (1 + math.exp(-lead)), 1 / (1 + math.exp(-lead - 1.6))
            took = (1 + np.sign(means[theirs, 2] - means[ours, 2])) / 2
            surprise += (took - p) / (len(means) - 1)
            if_won = math.log(better / p)
            if_lost = math.log((1 - better + 1e-12) / (1 - p + 1e-12))
            evidence += (took * if_won + (1 - took) * if_lost) / (len(means) - 1)
    row[s.RATING] += max(20, 300 / (row[s.GAMES] + 3)) * surprise
    if row[s.GAMES] >= SETTLED_GAMES or row[s.IS_NEW]:
        _add(row, s.WINS, evidence, 8)
    out[i, WINS] = _ramp(row[s.WINS], 2.2, 5)


@kernel
def _trading(
    plays: Plays, stats: ModeStatistics, i: int, start: int, end: int, out: Floats
) -> None:
    """`pairs`: the same opponents, far more often than is usual, when there were others to meet.

    `rings`: each player has a usual victim, and following those leads back to the start.
    """
    player, rival = plays.player[i], end
    row, links, met = stats.players[player], stats.links[player], 0
    for other in range(end - 1, start - 1, -1):
        rival = other if plays.side[other] != plays.side[i] else rival
    if rival == end:
        return
    for at in range(s.OPPONENTS):
        met += stats.opponents[player, at] == plays.player[rival]
    stats.opponents[player, int(row[s.GAMES]) % s.OPPONENTS] = plays.player[rival]
    usual = _learn(stats, s.REPEATS, min(met, 1))
    choice = _ramp(_crowd(stats, plays.ended_at[i]), 10, 45)
    is_own = plays.device[i] != 0 and plays.device[i] == plays.device[rival]
    _add(row, s.PAIRS, min(met, 4) * choice + 8 * is_own - 1.2 - 4 * usual, 16)
    vote = 2 * choice if links[s.VICTIM] == plays.player[rival] else -1
    if plays.rank[i] < plays.rank[rival] and not _add(row, s.VICTIM_COUNT, vote, 12):
        links[s.VICTIM], row[s.VICTIM_COUNT] = plays.player[rival], 1.5
    weakest, at = row[s.VICTIM_COUNT], links[s.VICTIM]
    for _ in range(7):
        if at != player:
            weakest, at = min(weakest, stats.players[at, s.VICTIM_COUNT]), stats.links[at, s.VICTIM]
    out[i, PAIRS] = _ramp(row[s.PAIRS], 4, 10)
    out[i, RINGS] = _ramp(weakest, 3, 6) * (at == player) * (1 - _ramp(usual, 0.3, 0.5))


@kernel
def _crowd(stats: ModeStatistics, time_ms: int) -> float:
    """Estimates how many played in the last 15 minutes. A small crowd has to meet itself often."""
    means = stats.means
    latest_ms = max(means[s.CROWD_MS], time_ms) if means[s.CROWD] else time_ms
    means[s.CROWD] *= math.exp(min(means[s.CROWD_MS] - latest_ms, 0) / CROWD_MS)
    means[s.CROWD] += math.exp((time_ms - latest_ms) / CROWD_MS)
    means[s.CROWD_MS] = latest_ms
    return means[s.CROWD]


@kernel
def _devices(
    plays: Plays,
    stats: ModeStatistics,
    activity: PlayerActivity,
    i: int,
    start: int,
    end: int,
    out: Floats,
) -> None:
    player, device, shared = plays.player[i], plays.device[i], 0.0
    row, links = stats.players[player], stats.links[player]
    for other in range(start, end if device or plays.address[i] else start):
        if plays.side[other] != plays.side[i]:
            if device and device == plays.device[other]:
                shared = 1.0
            elif plays.address[i] and plays.address[i] == plays.address[other]:
                shared = max(shared, 0.6)
    row[s.SINCE_DEVICE] = max(row[s.SINCE_DEVICE] - 1, 0)
    if device:
        shared = max(shared, _ramp(_accounts(activity, device, player), 2, 5))
        if links[s.DEVICE] not in (0, device) and row[s.GAMES] >= SETTLED_GAMES:
            row[s.SINCE_DEVICE] = 30
        links[s.DEVICE] = device
    out[i, SHARED_DEVICE] = row[s.SHARED] = max(0.9 * row[s.SHARED], shared)
    if row[s.SINCE_DEVICE]:
        out[i, NEW_DEVICE] = min(out[i, OWN_SCORE], _ramp(row[s.WINS], 1, 3))


@kernel
def _accounts(activity: PlayerActivity, device: int, player: int) -> int:
    """Returns how many accounts have lately played from a device, and puts this one first."""
    place = device & (len(activity.devices) - 1)
    row = activity.accounts[place]
    for at in range(len(row) if activity.devices[place] != device else 0):
        row[at] = 0
    activity.devices[place], moving, count = device, player, 0
    for at in range(len(row)):
        if moving != player or at == 0:
            row[at], moving = moving, row[at]
        count += row[at] != 0
    return count


@kernel
def _newcomer(plays: Plays, stats: ModeStatistics, i: int, out: Floats) -> None:
    """Reads `new_account`. An account is new only if it came when most players were not."""
    row = stats.players[plays.player[i]]
    veterans = _learn(stats, s.VETERANS, row[s.GAMES] >= NEW_GAMES)
    if not row[s.GAMES]:
        row[s.IS_NEW] = veterans > 0.5
    row[s.GAMES] += 1
    stats.means[s.SEEN] += 1
    if row[s.IS_NEW] and 8 <= row[s.GAMES] <= NEW_GAMES:
        out[i, NEW_ACCOUNT] = max(_ramp(row[s.MEAN], 0.6, 1.1), _ramp(row[s.RATING], 250, 400))
