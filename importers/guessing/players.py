"""Guesses the fields of a row for each player, or of a column for each."""

import re
from collections import defaultdict
from itertools import combinations

from ..files.table import simplified
from ..mapping import cells
from .guess import Guess
from .names import (
    LABELS,
    OCCASIONS,
    PLAYER_STEMS,
    SCORE_STEMS,
    SIDES,
    TURNS,
    WINNING_SIDES,
    pairs,
    synonyms,
)
from .samples import is_score

_NUMBERED = {"players": PLAYER_STEMS, "scores": SCORE_STEMS, "places": synonyms("place")}


def take_players(guess: Guess) -> bool:
    """Returns whether each row is one player's, and says how they did."""
    has_ids = guess.take("player_id") or _take_of_item(guess, "player_id", "id", "$key", "$value")
    if not has_ids and not guess.take("player_id", called="own"):
        return False
    guess.take("place", lambda text: isinstance(cells.place(text), int) or len(text) < 4)
    if not any(guess.sample.share(one, _has_a_digit) for one in guess.columns("place")):
        guess.ignored += ["place"] * (simplified(guess.fields.pop("place", "")) == "place")
    guess.take("outcome", cells.outcome)
    for name in ("team", "left", "clan", "verified"):
        guess.take(name)
    if not guess.take("score", is_score):
        _take_of_item(guess, "score", "$value")
    each_match = guess.columns("match_id") or _take_match_id(guess)
    if each_match or guess.has("score"):
        guess.join_clock(each_match)
    guess.has_times = not guess.has("score") and guess.take("score", is_score, "time")
    guess.note_times("score")
    if not guess.has_any("place", "outcome"):
        guess.take("winner")
    _ignore_teams_that_are_no_sides(guess, each_match)
    is_a_contest = bool(each_match or guess.sample.participants)
    return guess.has("score") or (is_a_contest and guess.has_any("place", "outcome", "winner"))


def take_wide(guess: Guess) -> bool:
    """Takes numbered columns of players and scores, or else each number's heading as a player."""
    if not guess.has_any("scores", "places", "player_id"):
        guess.fields |= numbered_columns(guess) or _headed(guess)
    guess.join_clock([])
    guess.note_times("scores")
    if guess.has("scores"):
        guess.take("winner")
    return guess.has_any("scores", "places")


def _take_of_item(guess: Guess, field: str, *ends: str) -> bool:
    start = f"{guess.sample.participants.removesuffix('.*')}.*."
    if found := next((start + end for end in ends if start + end in guess.spare), None):
        guess.fields[field] = found
    return bool(found)


def _take_match_id(guess: Guess) -> list[str]:
    """Returns the columns that tell the matches apart. Without an id, several may do."""
    sample, day, player = guess.sample, guess.columns("ended_at")[:1], guess.columns("player_id")
    rows, is_a_contest = len(sample.rows(player)), guess.has_any("place", "outcome", "team")

    def matches(*columns: str) -> int:
        return len(set(sample.rows(columns)))

    def repeats(*columns: str) -> int:
        return rows - matches(*columns, *player)

    if not guess.has("match_id") and (ids := guess.find("match_id")):
        is_a_rows = is_a_contest and matches(ids) == rows and not sample.participants
        is_a_matchs = matches(ids, *day) == matches(ids) and not repeats(ids) and not is_a_rows
        if is_a_matchs or sample.participants or simplified(ids) == "matchid":
            guess.fields["match_id"] = ids
            return [ids]
    named = [
        one for one in guess.spare if simplified(one) in OCCASIONS and matches(*day, one) < rows
    ]
    has_turns = any(simplified(one) in TURNS for one in named)
    if guess.has("match_id") or sample.participants or not day or not (is_a_contest or has_turns):
        return []
    columns = [*day, *named]
    for one in guess.spare:
        if repeats(*columns, one) < repeats(*columns) and 2 * matches(*columns, one) <= rows:
            columns.append(one)
    guess.fields["match_id"] = "+".join(columns)
    return columns


def _ignore_teams_that_are_no_sides(guess: Guess, each_match: list[str]) -> None:
    """In a race, the drivers of one team have different places."""
    if each_match and len(columns := guess.columns("team", "place")) == 2:
        rows = {row for row in guess.sample.rows([*each_match, *columns]) if row[-2]}
        if len(rows) > len({row[:-1] for row in rows}):
            guess.fields["tags.team"] = guess.fields.pop("team")
            guess.ignored.append("team")


def numbered_columns(guess: Guess) -> dict[str, str]:
    """Returns the fields of columns such as player1, score1, player2, score2 and so on."""
    columns = defaultdict(list)
    for one in (one for one in guess.spare if re.search(r"\d", one)):
        columns[re.sub(r"\d+", "", simplified(one))].append(one)
    found = {
        field: "+".join(columns[stem])
        for field, stems in _NUMBERED.items()
        for stem in reversed(stems)
        if len(columns[stem]) > 1
    }
    return found if "players" in found and len(found) > 1 else {}


def _headed(guess: Guess) -> dict[str, str]:
    """If every row's numbers run from 1 to at most their count, they are places."""
    spare = (one for one in guess.spare if simplified(one) not in LABELS)
    columns = [one for one in spare if guess.passes(one, is_score)]
    rows = (
        [int(one) for one in row if re.fullmatch(r"[0-9]{1,9}", one)]
        for row in guess.sample.rows(columns)
    )
    are_places = all(row and min(row) == 1 and max(row) <= len(row) for row in rows)
    sided = {
        one for pair in pairs(columns, [*SIDES, *WINNING_SIDES]) if pair.stem for one in pair[1:]
    }
    are_sided = sided == {*columns}  # such as PtsW and PtsL, which are no one's names
    if len(columns) < 2 or are_sided or _names_its_players(guess, columns):
        return {}
    return {"places" if are_places else "scores": "+".join(columns)}


def _names_its_players(guess: Guess, numbers: list[str]) -> bool:
    """Two other columns that mostly hold the same texts are the sides, headings aside."""
    others = (guess.sample.columns[one] for one in guess.spare if one not in numbers)
    texts = [{*one} - {*numbers, ""} for one in others]
    return any(len(a & b) > max(2, len(a | b) / 2) for a, b in combinations(texts, 2))


def _has_a_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
