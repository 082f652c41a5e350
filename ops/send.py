"""Sends commands, and sees them through."""

import getpass
import secrets
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from typing import Any

from ..core.entries import Command, Commit, Kind, command_identity, identity
from ..core.errors import Invalid
from ..core.ladder.ladder import Ladder
from ..flows.deployment import Deployment
from ..log.log import COMMANDS, REJECTS, Record, ledger
from ..schemas.records import decode_command, encode_command
from .entries import entries_since
from .rejects import rejects_since
from .settle import settle

acting_for = ContextVar[str | None]("acting_for", default=None)  # the caller, over HTTP


def actor() -> str | None:
    try:
        return acting_for.get() or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None


def required(reason: str) -> str:
    if not reason.strip():
        raise Invalid("give a reason: it is recorded in the ledger", "reason")
    return reason


def single(game: str, kind: Kind, body: Any, reason: str) -> Command:
    return Command(game, kind, body, secrets.token_hex(12), None, actor(), required(reason))


def as_batch(commands: Sequence[Command], ladder: Ladder) -> list[Command]:
    """The commands and a commit, to take effect together.

    The batch is named by its content and by how many have been committed before it, so that
    running an interrupted job again completes the same batch.
    """
    if not commands:
        return []
    batch = _batch_name(commands, len(ladder.intake.committed))
    named = [
        one._replace(batch=batch, id=one.id or f"{batch}/{at}") for at, one in enumerate(commands)
    ]
    return [*named, named[-1]._replace(kind="commit", body=Commit(entries=len(named)), id=batch)]


def is_last_batch(commands: Sequence[Command], ladder: Ladder) -> bool:
    """Whether these very commands were the last to be committed, and still count."""
    name = _batch_name(commands, len(ladder.intake.committed) - 1)
    commit = ladder.intake.committed.get(identity(name.encode()))
    return commit is not None and not ladder.charter.is_reverted(commit.position)


def _batch_name(commands: Sequence[Command], number: int) -> str:
    content = b"".join(identity(encode_command(one._replace(actor=None))) for one in commands)
    return f"{number}-{identity(content).hex()}"


def send(deployment: Deployment, commands: Sequence[Command], wait: bool) -> int | None:
    """With `wait`, returns once their effect can be read, and raises if one was rejected.

    It then returns the offset at which the last of them took effect.
    """
    log = deployment.log
    rejects_before = log.bounds(REJECTS)[1]
    ledger_before = log.bounds(ledger(commands[-1].game))[1] if commands else 0
    append(deployment, commands)
    if not wait:
        return None
    settle(deployment)
    _require_accepted(deployment, commands, rejects_before)
    return _offset_of(deployment, commands[-1], ledger_before) if commands else None


def _require_accepted(deployment: Deployment, commands: Sequence[Command], start: int) -> None:
    ours = {one.id for one in commands}
    for reject in rejects_since(deployment, start):
        try:
            command = decode_command(reject["value"])
        except Invalid:
            continue
        if command.id in ours:
            raise Invalid(
                f"the running flows rejected it, and nothing was changed: {reject['reason']}"
            )


def append(deployment: Deployment, commands: Sequence[Command]) -> None:
    deployment.log.append(COMMANDS, _records(deployment, commands))


def _records(deployment: Deployment, commands: Sequence[Command]) -> Iterable[Record]:
    for done, command in enumerate(commands, 1):
        yield command.game.encode(), encode_command(command)
        if done % 10_000 == 0 or done == len(commands):
            deployment.progress("sending", done, len(commands))


def _offset_of(deployment: Deployment, command: Command, start: int) -> int | None:
    wanted = command_identity(command.id or "")
    found = entries_since(deployment, command.game, start, command.kind)
    return next((offset for offset, entry in found if entry.id == wanted), None)
