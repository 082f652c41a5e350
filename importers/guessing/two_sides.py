"""Guesses the fields of rows that each name two sides."""

from collections import Counter
from contextlib import suppress

from ...core.errors import Invalid
from ..files.table import simplified
from ..mapping.scorelines import DRAW_WORDS, SIDE_WORDS, ending
from .guess import Guess
from .names import PLAYER_STEMS, SCORE_STEMS, SIDES, WINNING_SIDES
from .samples import is_stat

_SCORES = ("score_a", "score_b", "result")


def take_two_sides(guess: Guess) -> bool:
    """Returns whether the rows have that shape. If not, the guess is left as it was."""
    before = dict(guess.fields)
    has_sides = guess.take_pair(("player_a", "player_b"), SIDES, PLAYER_STEMS) or _take_opponent(
        guess
    )
    if not (has_sides and _take_ending(guess)):
        guess.fields, guess.is_per_side = dict(before), False
        if not guess.take_pair(("winner", "loser"), WINNING_SIDES, PLAYER_STEMS):
            guess.fields = before
            return False
    guess.join_clock([])
    if not guess.has("match_id") and (ids := guess.find("match_id")):
        most = max(Counter(guess.sample.columns[ids]).values())
        if most == 1 + guess.is_per_side or simplified(ids) == "matchid":
            guess.fields["match_id"] = ids
    return True


def _take_opponent(guess: Guess) -> bool:
    """Beside both a player and a team, an opponent is only a note on the player's row."""
    if guess.find("opponent") and not (guess.find("player_id") and guess.find("team")):
        has_own = guess.take("player_a", called="own")
        guess.is_per_side = has_own and guess.take("player_b", called="opponent")
    return guess.is_per_side


def _take_ending(guess: Guess) -> bool:
    has_scores = guess.take_pair(("score_a", "score_b"), SIDES, SCORE_STEMS, is_stat)
    if guess.is_per_side and guess.take("score_a", is_stat, "own_score"):
        has_scores = guess.take("score_b", is_stat, "opponent_score")
    if not has_scores and (guess.take("result", _is_a_scoreline) or guess.take("result", ending)):
        guess.fields.pop("score_a", None)
    if (verdicts := guess.find("result", _is_a_verdict)) and _overrules_the_scores(guess, verdicts):
        guess.fields = {name: one for name, one in guess.fields.items() if name not in _SCORES}
        guess.fields["result"], has_scores = verdicts, False
    if not guess.has("result") and any(simplified(one) == "result" for one in guess.spare):
        guess.ignored += ["result"] * (not has_scores)
    rows = guess.sample.rows(guess.columns("player_a", "player_b"))
    known = {*DRAW_WORDS, *SIDE_WORDS, *(text.casefold() for row in rows for text in row)}
    guess.take("winner", lambda text: text.casefold() in known)
    guess.note_times("score_a")
    has_own_score = guess.is_per_side and guess.has("score_a")
    return has_scores or has_own_score or guess.has_any("result", "winner")


def _overrules_the_scores(guess: Guess, verdicts: str) -> bool:
    """Tells whether a column of wins and losses ever says other than the scores."""
    for *scores, verdict in guess.sample.rows([*guess.columns(*_SCORES), verdicts]):
        with suppress(Invalid, ValueError):
            a, b = map(float, scores) if len(scores) == 2 else ending("".join(scores)).scores
            if a is None or b is None:
                continue
            if ending(verdict).outcomes[0] != ("win" if a > b else "loss" if a < b else "draw"):
                return True
    return False


def _is_a_verdict(text: str) -> bool:
    return ending(text).outcomes[0] is not None


def _is_a_scoreline(text: str) -> bool:
    return ending(text).scores[0] is not None
