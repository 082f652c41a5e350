"""Counts what the fixed thresholds go by. Unlike the signals, they need no history of the mode.

A count is read once, as it passes its threshold, so that one habit makes one finding.
"""

from ..arrays import Floats, Ints
from ..compiled import kernel
from . import state as s
from .state import Plays

MATCHES_PER_HOUR, WIN_RATE, WINS_OVER_ONE = range(3)
WIN_RATE_MATCHES = 50


@kernel
def count(plays: Plays, starts: Ints, tallies: Ints, thresholds: Floats, out: Floats) -> None:
    """Fills in `out` where a count has just passed its threshold. Forfeits count too."""
    for match in range(len(starts) - 1):
        start, end, sides = starts[match], starts[match + 1], 0
        for i in range(start, end):
            sides = max(sides, plays.side[i] + 1)
        for i in range(start, end):
            row, rival = tallies[plays.player[i]], end
            is_in_the_hour = _count_the_hour(row, plays.ended_at[i] // 60_000, thresholds, out[i])
            if sides > 1:
                _count_wins(row, plays.has_won[i], thresholds, out[i])
            for other in range(end - 1, start - 1 if sides == 2 else end, -1):
                rival = other if plays.side[other] != plays.side[i] else rival
            if is_in_the_hour and rival < end and not plays.is_bot[rival]:
                lead = int(plays.rank[i] < plays.rank[rival]) - int(
                    plays.rank[i] > plays.rank[rival]
                )
                _count_the_victim(row, plays.player[rival], lead, thresholds, out[i])


@kernel
def _count_the_hour(row: Ints, minute: int, thresholds: Floats, out: Floats) -> bool:
    """An hour begins with a match outside the last one. Returns whether this match is in it.

    One that is up to an hour late is left out, so that a count never covers more than an hour.
    """
    if not row[s.IN_THE_HOUR] or abs(minute - row[s.HOUR_BEGAN]) >= 60:
        row[s.HOUR_BEGAN], row[s.IN_THE_HOUR], row[s.NET_WINS] = minute, 0, 0
    if minute < row[s.HOUR_BEGAN]:
        return False
    row[s.IN_THE_HOUR] += 1
    if row[s.IN_THE_HOUR] == thresholds[MATCHES_PER_HOUR] + 1:
        out[MATCHES_PER_HOUR] = row[s.IN_THE_HOUR]
    return True


@kernel
def _count_wins(row: Ints, has_won: bool, thresholds: Floats, out: Floats) -> None:
    row[s.PLAYED], row[s.WON_OF_THOSE] = row[s.PLAYED] + 1, row[s.WON_OF_THOSE] + has_won
    if row[s.PLAYED] == WIN_RATE_MATCHES:
        rate = row[s.WON_OF_THOSE] / WIN_RATE_MATCHES
        if rate > thresholds[WIN_RATE]:
            out[WIN_RATE] = rate
        row[s.PLAYED] = row[s.WON_OF_THOSE] = 0


@kernel
def _count_the_victim(row: Ints, rival: int, lead: int, thresholds: Floats, out: Floats) -> None:
    """Counts the hour's wins over one opponent, less the losses to them and other wins."""
    if lead > 0 and row[s.NET_WINS] == 0:
        row[s.BEATEN] = rival
    row[s.NET_WINS] = max(row[s.NET_WINS] + (lead if rival == row[s.BEATEN] else -max(lead, 0)), 0)
    if row[s.NET_WINS] > thresholds[WINS_OVER_ONE]:
        out[WINS_OVER_ONE], row[s.NET_WINS] = row[s.NET_WINS], 0
