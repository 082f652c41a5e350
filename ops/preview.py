"""Tries commands on a private ladder, to show what they would do."""

from collections.abc import Sequence
from copy import deepcopy
from typing import NamedTuple

from ..core.audit.impact import Impact, impact
from ..core.audit.view import View
from ..core.entries import Command
from ..core.ladder.ladder import Ladder
from ..flows.deployment import Deployment, now_ms
from ..log.log import RUN_RECORDS
from ..schemas.columnar import decode_entries
from ..schemas.records import encode_entry, to_entry
from .send import send


class Changed(NamedTuple):
    offset: int | None  # where it took effect, which `revert` takes; None unless it was waited for
    impact: Impact | None  # if it was previewed


def try_out(ladder: Ladder, commands: Sequence[Command]) -> Ladder:
    """Apply checked commands as if they were the next entries."""
    for start in range(0, len(commands), RUN_RECORDS):
        run = commands[start : start + RUN_RECORDS]
        values = [encode_entry(to_entry(one, now_ms())) for one in run]
        end = ladder.offset + len(run)
        ladder.apply(decode_entries(list(range(ladder.offset, end)), values, end))
    return ladder


def preview(game: str, ladder: Ladder, commands: Sequence[Command]) -> Impact:
    return impact(game, View(ladder), View(try_out(deepcopy(ladder), commands)))


def carry_out(
    deployment: Deployment,
    game: str,
    ladder: Ladder,
    commands: Sequence[Command],
    dry_run: bool,
    wait: bool,
) -> Changed:
    if dry_run:
        return Changed(None, preview(game, ladder, commands))
    return Changed(send(deployment, commands, wait), None)
