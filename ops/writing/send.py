"""Sends commands, and sees them through."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ...core.entries import Command, Kind
from ...core.errors import Invalid, LadderlogError
from ...log.log import COMMANDS, REJECTS, Log, Record, ledger
from ...runtime.deployment import Deployment
from ...runtime.entries import entries_since
from ...schemas.records import decode_command, encode_command, to_entry
from ..audits.rejects import rejects_since
from .actors import actor
from .settle import settle_game

UNSENT = "Nothing was changed"
UNSURE = "The change may have been sent: `ladderlog changes {}` will show it if so"
SENT = (
    "The change was sent, and takes effect once the flows have read it. `ladderlog changes {}` "
    "then shows the offset by which to revert it"
)


def required(reason: str) -> str:
    if not reason.strip():
        raise Invalid("give a reason: it is recorded in the ledger", "reason")
    return reason


def single(game: str, kind: Kind, body: Any, reason: str) -> Command:
    return Command(game, kind, body, secrets.token_hex(12), None, actor(), required(reason))


def send(deployment: Deployment, game: str, commands: Sequence[Command], wait: bool) -> int | None:
    """Sends one command, or a batch that ends in its commit.

    With `wait`, it returns the offset at which they took effect once that can be read, and raises
    if one was rejected.
    """
    log = deployment.log
    rejects_before, ledger_before = log.bounds(REJECTS)[1], log.bounds(ledger(game))[1]
    with _if_stopped(UNSENT):
        append(deployment, commands[:-1])
    with _if_stopped(UNSURE.format(game)):
        append(deployment, commands[-1:])
    if not wait:
        return None
    with _if_stopped(SENT.format(game) if commands else UNSENT):
        settle_game(deployment, game)
    _require_accepted(deployment, commands, rejects_before)
    return _offset_of(deployment.log, commands[-1], ledger_before) if commands else None


@contextmanager
def _if_stopped(outcome: str) -> Iterator[None]:
    """Adds to a failure's or an interruption's message what has become of the change."""
    try:
        yield
    except LadderlogError as error:
        raise type(error)(f"{str(error).removesuffix('.')}. {outcome}", error.field) from None
    except KeyboardInterrupt as interruption:
        interruption.add_note(outcome)
        raise


def _require_accepted(deployment: Deployment, commands: Sequence[Command], start: int) -> None:
    ours = {one.id for one in commands}
    for reject in rejects_since(deployment, start):
        try:
            command = decode_command(reject["value"])
        except Invalid:
            continue
        if command.id in ours:
            problem = "the running flows rejected it, and nothing was changed"
            raise Invalid(f"{problem}: {reject['reason']}")


def append(deployment: Deployment, commands: Sequence[Command]) -> None:
    def records() -> Iterator[Record]:
        for done, command in enumerate(commands, 1):
            yield command.game.encode(), encode_command(command)
            if done % 10_000 == 0 or done == len(commands):
                deployment.progress("sending", done, len(commands))

    deployment.log.append(COMMANDS, records())


def _offset_of(log: Log, command: Command, start: int) -> int | None:
    wanted = to_entry(command, 0).id
    found = entries_since(log, command.game, start, command.kind)
    return next((offset for offset, entry in found if entry.id == wanted), None)
