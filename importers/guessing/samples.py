"""Lays sample records out as columns of text, and tells what a column seems to hold."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ...core.errors import Invalid
from ..files.numbers import is_number
from ..mapping import cells
from ..mapping.lines import NO_VALUE
from ..mapping.paths import Paths, items_at, opened
from .names import names_of, synonyms

SURVEYED_RECORDS = 200  # whose paths are looked for
MAX_DEPTH = 6
_DATE = re.compile(
    r"(?i)(\w+,? )?(\d{1,4}[-/. ]+\w{1,9}[-/. ]+\d{1,4}|[a-z]{3,9}\.? \d\d?\w*,? \d{4})\b.*"
    r"|\d{4}-\d\d-\d\dT.*|(19|20)\d\d[01]\d[0-3]\d|[12]\d{9}(\d{3}){0,3}([.,]\d+)?"
)
_CLOCK = re.compile(
    r"(?i)([01]?\d|2[0-3])[:.][0-5]\d(:[0-5]\d(\.\d+)?)? ?([ap]m|z|utc|[+-][\d:]{2,5})?"
)
_OF_PLAYERS = ("participants", "players", "members", "roster", "results", "playerids", "player_ids")
UNREADABLE = "\0"  # stands for a cell that holds no single value

Test = Callable[[str], object]


class Sample(NamedTuple):
    """Columns of equal length. With `participants`, each player of each record has a row."""

    columns: dict[str, list[str]]  # by path from the record
    participants: str = ""

    def share(self, column: str, test: Test) -> float:
        """Returns what part of a column's values pass a test. One that raises has failed."""
        texts = Counter(self.columns[column])
        counts = {text: n for text, n in texts.items() if text and text.casefold() not in NO_VALUE}
        passed = 0
        for text, count in counts.items():
            with suppress(Invalid):
                passed += count * bool(test(text))
        return passed / max(sum(counts.values()), 1)

    def rows(self, columns: Iterable[str]) -> list[tuple[str, ...]]:
        return list(zip(*(self.columns[name] for name in columns), strict=True))


def sample_of(records: Sequence[dict[str, Any]], participants: str = "") -> Sample:
    first = records[:SURVEYED_RECORDS]
    if not participants:
        found = Counter(path for record in first for path in set(_paths_to_players(record)))
        participants = max(
            sorted(found), key=lambda path: (path.endswith(_OF_PLAYERS), found[path]), default=""
        )
    paths = dict.fromkeys(path for record in first for path in _leaves(record))
    paths |= dict.fromkeys(path for record in first for path in _of_players(record, participants))
    # Any name will do for a field, as long as it says whether that is a player's.
    fields = {f"stats.{path}" if "*" in path else f"of the match {path}": path for path in paths}
    reader, rows = Paths(fields | {"participants": participants}), []
    for record in records:
        with suppress(Invalid):
            rows += reader.rows(record)
    columns = {path: [_text(row[name]) for row in rows] for name, path in fields.items()}
    return Sample(columns, participants)


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text)) and not re.fullmatch(r"\d{1,3}(\.\d{3})+", text)


def is_clock(text: str) -> bool:
    return bool(_CLOCK.fullmatch(text)) and ":" in text


def is_stat(text: str) -> bool:
    """Tells whether a text is a number or a duration, of a size that a stat may have."""
    if ":" in text:
        return cells.seconds(text) >= 0
    return is_number(text) and not re.search(r"\d{16}|\d[eE]\+?(1[5-9]|[2-9]\d|\d{3})", text)


def is_score(text: str) -> bool:
    return text.casefold() in cells.UNFINISHED or is_stat(text)


def _text(cell: Any) -> str:
    try:
        return cells.as_text(cell)
    except Invalid:
        return UNREADABLE


def _leaves(value: Any, *path: str) -> Iterator[str]:
    """Yields the path of each plain value. Of lists, it enters only pairs of such values."""
    value = opened(value)
    if isinstance(value, list) and len(value) == 2 and not isinstance(value[0], list | dict):
        value = dict(enumerate(value))
    if isinstance(value, dict) and len(path) < MAX_DEPTH:
        for key, inner in value.items():
            yield from _leaves(inner, *path, str(key))
    elif path and not isinstance(value, list | dict):
        yield ".".join(path)


def _of_players(record: Any, participants: str) -> Iterator[str]:
    """Yields the paths within each player's item, and within those that it is in."""
    starts = [participants[: at.end()] for at in re.finditer(r"\*", participants)]
    starts += [f"{participants}.*"] * (not participants.endswith("*"))
    with suppress(Invalid):
        for seat in items_at(record, participants) if participants else ():
            for start, item in zip(starts, seat, strict=True):
                yield from (f"{start}.{path}" for path in _leaves(item.value))
            if isinstance(seat[-1].key, str):
                yield f"{starts[-1]}.$key"
            if not isinstance(seat[-1].value, dict):
                yield f"{starts[-1]}.$value"


def _paths_to_players(value: Any, *path: str) -> list[str]:
    """Returns the paths of the innermost lists and objects that seem to hold players."""
    value, name = opened(value), path[-1].casefold() if path else ""
    if not value or not isinstance(value, list | dict) or len(path) > MAX_DEPTH:
        return []
    items = list(value.values()) if isinstance(value, dict) else value
    keys = {name for one in items for key in _leaves(one) for name in names_of(key)}
    if isinstance(value, dict):
        has_players = name in (*_OF_PLAYERS, "scores") and not {"home", "a"} & value.keys()
        steps = [
            ("*" if has_players or name == "teams" else key, one) for key, one in value.items()
        ]
    else:
        has_players = name in _OF_PLAYERS or not keys.isdisjoint([*synonyms("player_id"), "id"])
        steps = [("*", one) for one in items]
    inner = [found for step, one in steps for found in _paths_to_players(one, *path, str(step))]
    return inner or [".".join(path)] * has_players
