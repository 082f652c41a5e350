"""Works out how each player of a match did, from whatever its report says."""

import numpy as np
import polars as pl

from ..arrays import Bools, Ints
from ..compiled import kernel
from ..match import MAX_PARTICIPANTS

NO_OUTCOME, WIN, DRAW, LOSS = range(4)
NO_PLACE = 0
NO_SCORE = np.iinfo(np.int64).min

# Sides finish in the order of a number: their place, their outcome, or their negated score.
UNPLACED = np.iinfo(np.int64).max - 1
GONE = np.iinfo(np.int64).max
TEAM, FINISH, TOTAL = range(3)


def with_outcomes(rows: pl.DataFrame, lower_wins: pl.Expr | None = None) -> pl.DataFrame:
    """Adds the columns that follow from the reported ones, given whole matches.

    side: the player's team, numbered within the match
    rank: how many sides finished ahead of it
    place, outcome: as reported, or else as the rank implies
    margin: how far the side's score is ahead of the best opposing one
    ratable: whether the match has more than one side
    finished: whether the player stayed to the end, and was not given a word such as DNF
    """
    score = pl.col("score")
    if lower_wins is not None:
        score = pl.when(lower_wins, score != NO_SCORE).then(-score).otherwise(score)
    given = rows.select(
        pl.col("team").rank("dense").fill_null(0), pl.col("stated_place", "stated_outcome"), score
    ).cast(pl.Int64)
    starts = np.append(np.flatnonzero(rows["head"].to_numpy()), len(rows))
    derived = {
        "side": np.empty(len(rows), np.int16),
        "rank": np.empty(len(rows), np.int16),
        "place": np.empty(len(rows), np.int32),
        "outcome": np.empty(len(rows), np.int8),
        "margin": np.empty(len(rows), np.int64),
        "ratable": np.empty(len(rows), np.bool_),
        "finished": np.empty(len(rows), np.bool_),
    }
    reported = [column.to_numpy(writable=True) for column in given]
    flags = [rows[name].to_numpy(writable=True) for name in ("left", "team_scores")]
    sides = np.empty((MAX_PARTICIPANTS, 3), np.int64)
    _settle(sides, starts, *reported, *flags, *derived.values())  # pyright: ignore[reportCallIssue]
    return rows.hstack(list(map(pl.Series, derived, derived.values())))


def with_outcomes_anew(rows: pl.DataFrame, lower_wins: pl.Expr | None) -> pl.DataFrame:
    """Works out again the columns that depend on which score wins."""
    reported = "head", "team", "stated_place", "stated_outcome", "score", "left", "team_scores"
    decided = with_outcomes(rows.select(*reported, "mode", "ended_at"), lower_wins)
    return rows.with_columns(decided["rank", "place", "outcome", "margin", "finished"])


def seats_in_match(head: Bools) -> Ints:
    """Returns how many players each participation's match has, given whole matches."""
    sizes = np.diff(np.flatnonzero(head), append=len(head))
    return np.repeat(sizes, sizes)


def side_totals(head: Bools, side: Ints, score: Ints, team_scores: Bools) -> tuple[Ints, Ints]:
    """Returns the sides' scores, each at one of its match's rows, and the row of each one's own."""
    own, has_score = np.flatnonzero(head)[np.cumsum(head) - 1] + side, score != NO_SCORE
    totals = np.full(len(head), NO_SCORE)
    totals[own[has_score]] = np.where(team_scores, score, 0)[has_score]
    np.add.at(totals, own[has_score & ~team_scores], score[has_score & ~team_scores])
    return totals, own


def opponent_scores(head: Bools, side: Ints, score: Ints, team_scores: Bools) -> Ints:
    """Returns the highest score of another side, or `NO_SCORE`, given whole matches."""
    starts, match = np.flatnonzero(head), np.cumsum(head) - 1
    totals, own = side_totals(head, side, score, team_scores)
    ranked = np.lexsort((totals, match))  # so that each match ends with its best side
    ends = np.append(starts[1:], len(head))[match] - 1
    second = np.where(ends > starts[match], totals[ranked[ends - 1]], NO_SCORE)
    return np.where(ranked[ends] == own, second, totals[ranked[ends]])


@kernel
def _settle(
    sides: Ints,
    starts: Ints,
    team: Ints,
    stated_place: Ints,
    stated_outcome: Ints,
    score: Ints,
    left: Bools,
    team_scores: Bools,
    side: Ints,
    rank: Ints,
    place: Ints,
    outcome: Ints,
    margin: Ints,
    opposed: Bools,
    finished: Bools,
) -> None:
    for match in range(len(starts) - 1):
        seats = range(starts[match], starts[match + 1])
        count, by_place, by_outcome = 0, False, False
        for i in seats:
            side[i] = _find_side(sides, count, team[i])
            count = max(count, side[i] + 1)
            by_place |= stated_place[i] != NO_PLACE and not left[i]
            by_outcome |= stated_outcome[i] != NO_OUTCOME and not left[i]
            if score[i] != NO_SCORE:
                is_first = team_scores[i] or sides[side[i], TOTAL] == NO_SCORE
                sides[side[i], TOTAL] = score[i] + (0 if is_first else sides[side[i], TOTAL])
        for i in seats:
            if not left[i]:
                stated = stated_place[i] if by_place else stated_outcome[i]
                total = sides[side[i], TOTAL]
                finish = -total if total != NO_SCORE else UNPLACED
                if by_place or by_outcome:
                    finish = stated if stated else UNPLACED
                sides[side[i], FINISH] = min(sides[side[i], FINISH], finish)
        for i in seats:
            rank[i], level, margin[i] = _compare(sides, count, side[i])
            finish = GONE if left[i] else sides[side[i], FINISH]
            stated = finish if by_outcome and not by_place and finish <= LOSS else stated_outcome[i]
            opposed[i] = count > 1
            place[i], outcome[i] = _judge(finish, stated, by_place, rank[i], level, opposed[i])
            # DNF is reported as a loss without a place, whatever place the rest of a team has.
            is_dnf = stated_outcome[i] == LOSS and stated_place[i] == NO_PLACE and by_place
            is_unplaced = place[i] == NO_PLACE and (opposed[i] or outcome[i] == LOSS)
            finished[i] = not (left[i] or is_dnf or is_unplaced)


@kernel
def _judge(
    finish: int, stated: int, by_place: bool, ahead: int, level: int, opposed: bool
) -> tuple[int, int]:
    """Returns one player's place and outcome."""
    if finish == GONE:
        return NO_PLACE, LOSS if opposed else NO_OUTCOME
    outcome = stated
    if opposed and not stated:
        outcome = LOSS if ahead else DRAW if level else WIN
    if by_place:
        return finish if finish != UNPLACED else NO_PLACE, outcome
    nobody_won = outcome == LOSS and not ahead
    return ahead + 1 if opposed and not nobody_won else NO_PLACE, outcome


@kernel
def _find_side(sides: Ints, count: int, team: int) -> int:
    """Returns a team's side, or adds one after the first `count`. Team 0 always gets a new one."""
    for one in range(count if team else 0):
        if sides[one, TEAM] == team:
            return one
    sides[count, TEAM], sides[count, FINISH], sides[count, TOTAL] = team, GONE, NO_SCORE
    return count


@kernel
def _compare(sides: Ints, count: int, ours: int) -> tuple[int, int, int]:
    """Returns how many other sides finished ahead and level, and our margin over the best."""
    ahead, level, best = 0, 0, NO_SCORE
    for one in range(count):
        if one != ours:
            ahead += sides[one, FINISH] < sides[ours, FINISH]
            level += sides[one, FINISH] == sides[ours, FINISH]
            best = max(best, sides[one, TOTAL])
    has_margin = best != NO_SCORE and sides[ours, TOTAL] != NO_SCORE
    return ahead, level, sides[ours, TOTAL] - best if has_margin else 0
