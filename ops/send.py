"""Sends commands, and sees them through."""

import getpass
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from ..core.entries import Command, Commit, identity
from ..core.errors import Invalid
from ..flows.deployment import Deployment
from ..log.log import COMMANDS, REJECTS, Record, scan
from ..schemas.records import REJECT, decode_command, encode_command
from .settle import settle


def actor() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None


def as_batch(commands: Sequence[Command], committed: int) -> list[Command]:
    """The commands and a commit, to take effect together.

    The batch is named by its content and by how many have been committed before it, so that
    running an interrupted job again completes the same batch.
    """
    content = b"".join(identity(encode_command(one._replace(actor=None))) for one in commands)
    batch = f"{committed}-{identity(content).hex()}"
    named = [
        one._replace(batch=batch, id=one.id or (None if one.kind == "result" else f"{batch}/{at}"))
        for at, one in enumerate(commands)
    ]
    commit = commands[-1]._replace(kind="commit", body=Commit(entries=len(commands)))
    return [*named, commit._replace(id=batch, batch=batch)]


def send(deployment: Deployment, commands: Sequence[Command], wait: bool) -> None:
    """With `wait`, returns once their effect can be read, and raises if one was rejected."""
    log = deployment.log
    rejects_before = log.bounds(REJECTS)[1]
    log.append(COMMANDS, _records(deployment, commands))
    if wait:
        settle(deployment)
        ours = {(one.id, one.batch) for one in commands}
        for command, reason in _rejected(deployment, rejects_before):
            if (command.id, command.batch) in ours:
                raise Invalid(f"the running flows rejected it, and nothing was changed: {reason}")


def _records(deployment: Deployment, commands: Sequence[Command]) -> Iterable[Record]:
    for done, command in enumerate(commands, 1):
        yield command.game.encode(), encode_command(command)
        if done % 10_000 == 0 or done == len(commands):
            deployment.progress("sending", done, len(commands))


def _rejected(deployment: Deployment, start: int) -> Iterator[tuple[Command, str]]:
    log = deployment.log
    for records in scan(log, REJECTS, 0, start, log.bounds(REJECTS)[1]):
        for reject in map(REJECT.decode, records.values):
            if reject["origin"]["topic"] == COMMANDS.name:
                with suppress(Invalid):
                    yield decode_command(reject["value"]), reject["reason"]
