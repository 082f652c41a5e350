"""Writes a first rules file, on its own or to suit a result file."""

import json
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..core.address import GLOBAL
from ..core.errors import Invalid
from ..core.rules import parse_games
from ..core.times import to_datetime
from ..importers.cells import Line, read_lines
from ..importers.fields import BadRow, FileOptions, Shape, Sheet
from ..importers.results import PARTICIPANT, SCORELINE, SHAPES, SOLO

_GAME = """\
# The rules of each game. They become the first entry of its ledger, and `ladderlog rules apply`
# records a later change.

[games.{game}]
# Each region has its own boards, and "global" holds everyone.
{regions}
# Seasons are "month" or "year" in a time zone. Without this there is one season, "all".
{seasons}
# Results on the results topic need their match's token. With false they are taken on trust.
# Imports work either way.
tokens = true
# How many sorted sets each board is split into.
shards = 1
"""
_MODE = """
[games.{game}.modes.{mode}]
# elo, glicko2, trueskill, openskill or none. For teams and large lobbies, prefer openskill.
rating = {{ system = "{system}" }}
# These turn on matchmaking.
# teams = 2
# team_size = 1
# These flag a player for review, from the first match on.
# integrity = {{ matches_per_hour = 60, win_rate = 0.95 }}
"""
_FIRST_BOARD = """
# The first board is the default. `by` is points, score (a sum), best, latest or rating, and
# order = "ascending" puts the lowest first. `ties` may list score_difference, score_for, wins,
# countback and first. Players who are still equal share a rank.
"""
_BOARDS = {
    "table": """by = "points"
points = { win = 3, draw = 1, loss = 0 }
ties = ["score_difference", "score_for"]""",
    "wins": """by = "points"
points = { win = 1, draw = 0.5, loss = 0 }""",
    "places": """by = "points"
points = [25, 18, 15, 12, 10, 8, 6, 4, 2, 1]  # by place
ties = ["countback"]""",
    "total": """by = "score"
ties = ["countback"]""",
    "best": 'by = "best"',
}


class Survey(NamedTuple):
    """What a result file says about its game."""

    board: str = "table"
    system: str = "glicko2"
    modes: tuple[str, ...] = ("duel",)
    regions: tuple[str, ...] = ()
    is_yearly: bool = False


def survey(path: Path, options: FileOptions) -> tuple[Survey, FileOptions]:
    """Returns what a result file says about its game, and the options that would import it."""
    options = Sheet(path, options, SHAPES).fitted()
    shape, lines, _ = read_lines(Sheet(path, options, SHAPES))
    years = set()
    for line in lines:
        with suppress(BadRow, OverflowError):  # `import` reports those
            years.add(to_datetime(line.required("ended_at", line.time("ended_at"))).year)
    board, system = _board_and_system(shape, lines)
    modes = _distinct(lines, "mode") or ("default",)
    regions = tuple(region for region in _distinct(lines, "region") if region != GLOBAL)
    return Survey(board, system, modes, regions, is_yearly=len(years) > 2), options


def _board_and_system(shape: Shape, lines: list[Line]) -> tuple[str, str]:
    if shape is SOLO:
        return "best", "none"
    if shape is not PARTICIPANT:
        return "table" if shape is SCORELINE else "wins", "glicko2"
    if any(line.texts("score") for line in lines):
        return "total", "openskill"
    return "places" if any(line.texts("place") for line in lines) else "wins", "openskill"


def _distinct(lines: list[Line], field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (line.id(field) for line in lines))))


def rules_text(game: str, found: Survey) -> str:
    game = _key(game)
    regions = f"regions = {json.dumps(found.regions or ['eu', 'na'], ensure_ascii=False)}"
    seasons = 'seasons = { every = "year", timezone = "UTC" }'
    regions = regions if found.regions else f"# {regions}"
    seasons = seasons if found.is_yearly else f"# {seasons}"
    text = _GAME.format(game=game, regions=regions, seasons=seasons)
    for mode in found.modes:
        text += _MODE.format(game=game, mode=_key(mode), system=found.system)
    text += f"{_FIRST_BOARD}[games.{game}.boards.{found.board}]\n{_BOARDS[found.board]}\n"
    rated_modes = () if found.system == "none" else found.modes
    for mode in rated_modes:
        board = _key("skill" if mode == found.modes[0] else f"skill-{mode}"[:100])
        text += f'\n[games.{game}.boards.{board}]\nby = "rating"\nmode = {_quoted(mode)}\n'
    parse_games(tomllib.loads(text))  # a name from the file may not be allowed
    return text


def write_rules(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise Invalid(f"{path} exists already. Remove it, or name another with --config") from None
    except OSError as error:
        raise Invalid(f"cannot write {path}: {error.strerror}") from None


def _key(name: str) -> str:
    return name if re.fullmatch(r"(?a)[\w-]+", name) else _quoted(name)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
