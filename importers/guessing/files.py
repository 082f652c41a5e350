"""Guesses the options with which files can be read."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ...core.shapes import SOLO, Shape
from ..files.formats import FilesOrFrame, read_tables
from ..files.nested import filtered
from ..files.options import FileOptions
from ..files.table import Table, simplified
from ..mapping.scorelines import ending
from .guess import Guess
from .names import header_names
from .results import take_results, take_stats
from .samples import Sample, is_clock, is_date, is_score, sample_of

ADVISING_ROWS = 1000  # of a sample that is only for a message


class Fit(NamedTuple):
    options: FileOptions  # those that were given, if nothing fits
    guess: Guess


def header_words(options: FileOptions, shapes: Sequence[Shape]) -> set[str]:
    """Returns the simplified names by which a header is told from the lines above it."""
    mapped = [part for column in options.map.values() for part in (column, *column.split("+"))]
    fields = [name for shape in shapes for name in shape.fields]
    return {*map(simplified, [*fields, *mapped]), *header_names()}


def fitted(
    source: FilesOrFrame, options: FileOptions, shapes: Sequence[Shape], is_thorough: bool
) -> Fit:
    """Adds to the options a guess at each field that they leave open.

    If it `is_thorough`, it reads every row, and keeps the other numbers as stats.
    """
    given = options
    guess, first = _blank_guess(source, options, shapes, is_thorough)
    if first.is_typed_in and not options.columns and any(map(is_date, first.columns)):
        numbered = replace(
            options, columns=[f"column{at}" for at, _ in enumerate(first.columns, 1)]
        )
        unnamed, _ = _blank_guess(source, numbered, shapes, is_thorough)
        options = replace(options, columns=_names_by_content(unnamed))
        guess, first = _blank_guess(source, options, shapes, is_thorough)
    if SOLO in shapes or options.per:
        is_enough = take_results(guess)
    else:
        is_enough = all(map(guess.take, shapes[0].required))
    if is_enough and is_thorough:
        take_stats(guess)
    return Fit(_as_options(guess, options) if is_enough else given, guess)


def _blank_guess(
    source: FilesOrFrame, options: FileOptions, shapes: Sequence[Shape], is_thorough: bool
) -> tuple[Guess, Table]:
    """Returns a guess that has only what is given, on the columns that each table has once."""
    records: list[dict[str, Any]] = []
    tables = []
    for table in read_tables(source, options, header_words(options, shapes)):
        tables.append(table)
        spellings = {simplified(name): name for name in tables[0].columns}
        columns = [spellings.get(simplified(name), name) for name in table.columns]
        rows = (row for _, row in filtered(table, options.where).rows if isinstance(row, list))
        some = islice(rows, None if is_thorough else ADVISING_ROWS)
        records += (dict(zip(columns, row, strict=False)) for row in some)
    lacking = {
        one
        for table in tables
        for one in tables[0].columns
        if [*map(simplified, table.columns)].count(simplified(one)) != 1
    }
    sample = sample_of(records, options.map.get("participants", ""))
    known = {name: texts for name, texts in sample.columns.items() if name not in lacking}
    guess = Guess(Sample(known, sample.participants), options.map, options.set)
    return guess, tables[0]


def _names_by_content(unnamed: Guess) -> list[str]:
    """Names the columns of a file without a header, as far as their kinds and order tell."""
    tests = {"ended_at": is_date, "time": is_clock, "score": is_score, "result": ending}
    columns = unnamed.spare
    kinds = [
        next((k for k, test in tests.items() if unnamed.passes(one, test)), "") for one in columns
    ]
    players, scores = kinds.count(""), kinds.count("score")
    names = {"ended_at": ["ended_at"], "time": ["time"], "result": ["result"]}
    if players == 1:
        names |= {"": ["player_id"], "score": ["score"] * (scores == 1)}
    elif players == 2 and (scores == 2 or "result" in kinds):
        names |= {"": ["player_a", "player_b"], "score": ["score_a", "score_b"] * (scores == 2)}
    elif players == 2 and not scores:
        names[""] = ["winner", "loser"]
    elif players == 3 and not scores:
        names[""] = ["player_a", "player_b", "winner"]
    turns = {kind: iter(its) for kind, its in names.items()}
    return [next(turns.get(kind, iter(())), one) for kind, one in zip(kinds, columns, strict=True)]


def _as_options(guess: Guess, options: FileOptions) -> FileOptions:
    """Leaves out each field whose column is found by its name anyway."""
    players = guess.sample.participants
    fields = {"participants": players} if players else {}
    for name, column in guess.fields.items():
        if players or simplified(name) != simplified(column) or name in ("scores", "places"):
            fields[name] = column.removeprefix(f"{players}.*.")
    return replace(
        options,
        map=fields | dict(options.map),
        set=dict.fromkeys(guess.ignored, "") | dict(options.set),
        per=options.per or ("side" if guess.is_per_side else None),
    )
