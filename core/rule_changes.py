"""Lists how two versions of a game's rules or settings differ, key by key."""

import json
from collections.abc import Iterator
from typing import Any
from zlib import crc32

from .board_rules import Board
from .rules import GameSettings, Rules


def differences(old: Rules | None, new: Rules) -> list[str]:
    """Lists what a ledger would record differently, as `key = new (was old)`."""
    before = dict(dotted(json.loads(old.recorded()))) if old else {}
    after = dict(dotted(json.loads(new.recorded())))
    for name in old.boards.keys() ^ new.boards.keys() if old else ():  # one that comes or goes
        for key, value in dotted(Board(by="points").model_dump(exclude={"by"}), "boards", name):
            for side in (side for side in (before, after) if side.get(key) == value):
                del side[key]
    changed = _changed(before, after)
    is_reordered = not changed and list(before) != list(after)
    return ["the order of the modes or boards"] if is_reordered else changed


def changed_settings(old: GameSettings | None, new: GameSettings) -> list[str]:
    """Lists the settings that differ. A mode that only the old ones have is no change."""
    before = old.model_dump() if old else {"modes": {}}
    before["modes"] = {name: before["modes"].get(name) for name in new.modes}
    return _changed(dict(dotted(before)), dict(dotted(new.model_dump())))


def _changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    changed = []
    for key in after | before:
        if before.get(key) != after.get(key):
            was = f" (was {before[key]})" if key in before else ""
            changed.append(f"{key} = {after.get(key, 'unset')}{was}")
    return changed


def dotted(node: Any, *path: str) -> Iterator[tuple[str, str]]:
    """Yields the dotted key and the value of each setting that is not null."""
    if isinstance(node, dict):
        for name, inner in node.items():
            yield from dotted(inner, *path, name)
    elif isinstance(node, list) and path[-1:] == ("source",):
        for one in node:
            yield from dotted(one, *path, *[one["topic"]] * (len(node) > 1))
    elif path[-1:] == ("descriptor_set",) and isinstance(node, str):
        yield ".".join(path), f"({len(node):,} characters, with the CRC {crc32(node.encode()):08x})"
    elif node is not None:
        yield ".".join(path), json.dumps(node, ensure_ascii=False)
