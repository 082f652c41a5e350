"""Guesses all the fields of a sample of results."""

import re

from ...core.match import MAX_DETAILS
from ...core.shapes import family_of
from .guess import Guess
from .names import LABELS, SIDES, WINNING_SIDES, names_of, pairs
from .players import numbered_columns, take_players, take_wide
from .samples import is_date, is_stat
from .two_sides import take_two_sides


def take_results(guess: Guess) -> bool:
    """Returns whether it has found enough to read matches by."""
    _take_times(guess)
    for name in ("mode", "region", "sequence"):
        guess.take(name)
    if guess.sample.participants:
        has_shape = take_players(guess)
    elif len((numbered := numbered_columns(guess)).get("players", "").split("+")) > 2:
        guess.fields |= numbered
        has_shape = take_wide(guess)
    else:
        has_shape = take_two_sides(guess) or take_players(guess) or take_wide(guess)
    return has_shape and guess.has("ended_at")


def take_stats(guess: Guess) -> None:
    """Takes each spare column of numbers as a stat. One that is of neither side goes to both."""
    is_nested = bool(guess.sample.participants)
    spare = (one for one in guess.spare if ("*" in one) == is_nested)
    numbers = [one for one in spare if _is_a_stat(guess, one)][: MAX_DETAILS // 2]
    if guess.has_any("player_a", "loser") and not guess.is_per_side:
        for stem, a, b in pairs(numbers, WINNING_SIDES if guess.has("loser") else SIDES):
            if stem and {a, b} <= {*guess.spare}:
                _take_stat(guess, "stats_a", stem, a)
                _take_stat(guess, "stats_b", stem, b)
    for column in () if guess.has_any("scores", "places") else numbers:
        if column in guess.spare:
            _take_stat(guess, "stats_a" if guess.is_per_side else "stats", column, column)


def _take_times(guess: Guess) -> None:
    if not (guess.take("ended_at", is_date) or guess.take("ended_at", _is_a_serial)):
        dates = [one for one in guess.spare if "*" not in one and guess.passes(one, is_date)]
        guess.fields |= {"ended_at": dates[0]} if dates else {}
    guess.take("started_at", is_date)


def _is_a_serial(text: str) -> bool:
    """Tells whether a text is a spreadsheet's number for a day."""
    return bool(re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text))


def _is_a_stat(guess: Guess, column: str) -> bool:
    is_an_id = re.search(r"(?:[\W_][iI][dD]|[a-z]I[dD])$|\$", column)
    is_read_anyway = family_of(column.casefold())
    if is_an_id or is_read_anyway or not names_of(column).isdisjoint(LABELS):
        return False
    return guess.sample.share(column, is_stat) == 1 and guess.sample.share(column, is_date) < 1


def _take_stat(guess: Guess, family: str, stem: str, column: str) -> None:
    name = stem.rpartition("*.")[2].casefold().removeprefix("stats.")
    name = re.sub(r"\W+", "_", name).strip("_")[:100]
    if name and not guess.has(f"{family}.{name}"):
        guess.fields[f"{family}.{name}"] = column
