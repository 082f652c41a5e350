"""Gives the modes and boards of earlier rules the names that later rules have for them."""

import re
from collections.abc import Mapping

from .board_rules import Board
from .rules import Rules

Renames = Mapping[str, str]  # the new name of each old one


def renames_in(rules: Rules) -> tuple[dict[str, str], dict[str, str]]:
    """Returns those of the modes, and those of the boards."""
    modes = {old: name for name, mode in rules.modes.items() for old in mode.formerly}
    return modes, {old: name for name, board in rules.boards.items() for old in board.formerly}


def followed(earlier: Renames, later: Renames, in_use: Mapping[str, object]) -> dict[str, str]:
    """Returns the latest name for each old one. A name that is `in_use` again is its own."""
    names = {old: later.get(new, new) for old, new in earlier.items()} | dict(later)
    return {old: new for old, new in names.items() if old not in in_use}


def renamed(rules: Rules, by: Rules) -> Rules:
    modes, boards = renames_in(by)
    if not (modes or boards):
        return rules
    new_modes = {}
    for name, mode in rules.modes.items():
        latest = by.modes.get(name := modes.get(name, name))
        new_modes[name] = mode.model_copy(update={"formerly": latest.formerly} if latest else {})
    new_boards = {}
    for name, board in rules.boards.items():
        latest = by.boards.get(name := boards.get(name, name))
        update = _with_modes(board, modes) | ({"formerly": latest.formerly} if latest else {})
        new_boards[name] = board.model_copy(update=update)
    return rules.model_copy(update={"modes": new_modes, "boards": new_boards})


def _with_modes(board: Board, modes: Renames) -> dict[str, object]:
    """Returns those of a board's keys that can name a mode."""

    def in_list(names: list[str] | None) -> list[str] | None:
        return names and [modes.get(one, one) for one in names]

    def in_formula(text: str | None) -> str | None:
        if not text or not re.search(r"(?i)(?<![.\w])mode\b", text):
            return text
        return re.sub(r"'([^']*)'", lambda one: f"'{modes.get(one[1], one[1])}'", text)

    return {
        "mode": board.mode and modes.get(board.mode, board.mode),
        "modes": in_list(board.modes),
        "countback_modes": in_list(board.countback_modes),
        "ties": list(map(in_formula, board.ties)),
        "show": {name: in_formula(text) for name, text in board.show.items()},
        **{key: in_formula(getattr(board, key)) for key in ("by", "where", "having", "group_by")},
    }
