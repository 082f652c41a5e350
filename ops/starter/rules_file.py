"""The text of a first rules file."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from ...core.errors import Invalid
from ...core.rules import Rules, parse_games
from .survey import Survey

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
tokens = {tokens}
# How many sorted sets each board is split into.
shards = 1
"""
_MODE = """
[games.{game}.modes.{mode}]
# elo, glicko2, trueskill, openskill or none. For teams and large lobbies, prefer openskill.
rating = {{ system = "{system}" }}
# Where scores decide a match, as times or strokes do.
{lower_wins}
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
    "fastest": 'by = "best"\norder = "ascending"',
}


def rules_text(game: str, found: Survey, source: dict[str, Any] | None = None) -> str:
    tail, game = source_text(game, source) if source else "", _key(game)
    regions = f"regions = {_value(found.regions or ['eu', 'na'])}"
    tokens = source is None or "token" in source["fields"]
    text = _GAME.format(
        game=game,
        regions=regions if found.regions else f"# {regions}",
        seasons=_seasons(found),
        tokens=_value(tokens),
    )
    for mode in found.modes:
        lower_wins = "lower_wins = true" if found.lower_wins else "# lower_wins = true"
        text += _MODE.format(game=game, mode=_key(mode), system=found.system, lower_wins=lower_wins)
    text += _FIRST_BOARD
    for board in found.boards:
        text += f"[games.{game}.boards.{board}]\n{_BOARDS[board]}\n"
        text += f"group_by = {_value(found.group_by)}\n\n" if found.group_by else "\n"
    for mode in () if found.system == "none" else found.modes:
        board = _key("skill" if mode == found.modes[0] else f"skill-{mode}"[:100])
        text += f'[games.{game}.boards.{board}]\nby = "rating"\nmode = {_value(mode)}\n\n'
    return (text + tail).rstrip() + "\n"


def source_text(game: str, source: dict[str, Any]) -> str:
    def lines(table: dict[str, Any]) -> str:
        return "".join(f"{_key(name)} = {_value(one)}\n" for name, one in table.items())

    keys = lines({name: one for name, one in source.items() if name != "fields"})
    table = f"games.{_key(game)}.source"
    return f"[[{table}]]\n{keys}\n[{table}.fields]\n{lines(source['fields'])}"


def rules_of(found: Survey) -> Rules:
    return parse_games(tomllib.loads(rules_text("arena", found)))["arena"]


def write_rules(path: Path, text: str) -> None:
    parse_games(tomllib.loads(text))  # a name from a file may not be allowed
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise Invalid(f"{path} exists already. Remove it, or name another with --config") from None
    except OSError as error:
        raise Invalid(f"cannot write {path}: {error.strerror}") from None


def _seasons(found: Survey) -> str:
    if not found.seasons:
        return "# " * (not found.is_yearly) + 'seasons = { every = "year", timezone = "UTC" }'
    listed = "".join(
        f"  {{ name = {_value(name)}, first = {first}, last = {last} }},\n"
        for name, first, last in found.seasons
    )
    return f'# Add each new season here.\nseasons.timezone = "UTC"\nseasons.dates = [\n{listed}]'


def _key(name: str) -> str:
    return name if re.fullmatch(r"(?a)[\w-]+", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(name)} = {_value(one)}' for name, one in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
