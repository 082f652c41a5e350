"""Carries out a change that depends on the ladder, beside other operators who make theirs.

A change is planned on the ladder as it will be once all earlier commands are in it, and each of its
commands names the change that it builds on. If another operator gets in between, the fold refuses
it, and it is planned again.
"""

import random
import time
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import polars as pl

from ...core.commands import MATCH_KINDS, checked_command
from ...core.entries import Command, Commit, identity
from ...core.errors import Invalid, Outdated, Unavailable
from ...core.ladder.ladder import Ladder
from ...core.ladder.references import pinned
from ...core.times import DAY_MS
from ...log.log import COMMANDS
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.entries import entries_since
from ...schemas.records import command_content, to_entry
from ..audits.marks import offset_of
from .answers import KEPT_DAYS, Answers
from .pending import foreseen_ladder, unread_commands
from .prepare import prepare_change
from .preview import ladder_to_preview, preview
from .send import send
from .settle import settle_game

ATTEMPTS = 25  # of operators who change one thing at once, one gets through each time
MOST_DAYS = 100  # between a preview and its change


class Answer(Protocol):
    """A named tuple with an `offset`, and with an `impact` if it can be previewed."""

    def _replace(self) -> Self: ...


A = TypeVar("A", bound=Answer)


class Plan(NamedTuple, Generic[A]):
    commands: Sequence[Command]
    answer: A
    is_batch: bool = False  # else each command has an id, and the last stands for all
    # Gets the ladder with the change in it, if another operator has sent something meanwhile.
    recheck: Callable[[Ladder], None] = lambda _: None


def carry_out(
    deployment: Deployment,
    game: str,
    kind: Callable[..., A],
    plan: Callable[[Ladder], Plan[A]],
    dry_run: bool,
    wait: bool,
) -> A:
    """Returns the plan's answer, with its preview or with the offset at which it took effect.

    Without `wait` it has no offset, but is as sure to take effect. A dry run writes nothing at all.
    """
    if dry_run:
        ladder = ladder_to_preview(deployment, game)
        planned = _as_sent(plan(ladder), ladder)
        impact = preview(game, ladder, planned.commands, most=deployment.request.movers)
        return _filled_in(planned.answer, impact=impact)
    prepare_change(deployment, game)
    answers = Answers(deployment, game)
    for attempt in range(ATTEMPTS):
        if wait:
            settle_game(deployment, game, ["validate"])
        unread = unread_commands(deployment.log)
        ladder = foreseen_ladder(deployment, game, unread)
        if first := answers.first(kind, ladder):
            send(deployment, game, [], wait)  # which waits until it can be read
            return first if wait else _filled_in(first, offset=None)
        require_expected(deployment, game, ladder.offset)
        planned = _as_sent(_with_ids(plan(ladder), ladder, deployment.request.id), ladder)
        answers.note(planned.answer, *planned.commands[-1:])
        del ladder  # the flows may run in this process, and need the memory
        offset = send(deployment, game, planned.commands, wait)
        is_alone = deployment.log.bounds(COMMANDS)[1] - unread.start == len(planned.commands)
        if not planned.commands or is_alone or _takes_effect(deployment, game, planned):
            return _filled_in(planned.answer, offset=offset)
        time.sleep(random.uniform(0, 0.05 * attempt))
    problem = f"another operator came first, {ATTEMPTS} times in a row"
    raise Unavailable(f"nothing was changed: {problem}")


def require_expected(deployment: Deployment, game: str, end: int) -> None:
    """Refuses a change if the ledger has gained more than new days since it was previewed."""
    if (given := deployment.request.expect_offset) is None:
        return
    expected = offset_of(deployment.log, game, given)
    is_near = 0 <= expected < end <= expected + MOST_DAYS
    days = entries_since(deployment.log, game, expected, "day", end=end) if is_near else ()
    if expected + len(list(days)) != end:
        problem = f"the ledger ends at offset {end}, and not at {expected}"
        raise Outdated(f"nothing was changed: {problem}. Preview the change again", "expect_offset")


def refuse_doubts(doubts: Sequence[str]) -> None:
    if doubts:
        problem = "; and ".join(doubts)
        raise Invalid(f"nothing was changed: {problem}. To go on all the same, give --yes")


def is_last_batch(commands: Sequence[Command], ladder: Ladder) -> bool:
    """Says whether these very commands were the last to be committed, and still count."""
    name = _batch_name(commands, _closed_batches(ladder) - 1)
    commit = ladder.intake.committed.get(identity(name.encode()))
    return commit is not None and not ladder.rules_history.is_reverted(commit.position)


def _filled_in(answer: A, **fields: object) -> A:
    return answer._replace(**fields)


def _with_ids(plan: Plan[A], ladder: Ladder, request_id: str | None) -> Plan[A]:
    """Names commands by their request, so that two attempts at once count as one."""
    if not request_id:
        return plan
    start = f"request {request_id} {len(ladder.intake.refused)} {now_ms() // (KEPT_DAYS * DAY_MS)}"
    named = (
        one if one.kind == "adjustment" else one._replace(id=one.id and f"{start} {at}")
        for at, one in enumerate(plan.commands)
    )
    return plan._replace(commands=list(named))


def _as_sent(plan: Plan[A], ladder: Ladder) -> Plan[A]:
    """Returns the plan as it is sent: tied to this ladder, and a batch with its commit."""
    match_ids = [one.body["match_id"] for one in plan.commands if one.kind in MATCH_KINDS]
    of_matches = iter(ladder.latest_changes(pl.Series(match_ids, dtype=pl.String)))
    commands = []
    for command in plan.commands:
        command = command._replace(body=pinned(ladder, command.kind, command.body))
        if command.kind in MATCH_KINDS and plan.is_batch:
            command = command._replace(based_on=next(of_matches).hex())
        elif command.kind in ("review", "ban", "adjustment"):
            command = command._replace(based_on=ladder.latest_change(to_entry(command, 0)).hex())
        commands.append(command)
    if commands and plan.is_batch:
        commands = _as_batch(commands, ladder)
    return plan._replace(commands=commands)


def _as_batch(commands: list[Command], ladder: Ladder) -> list[Command]:
    """Returns the commands and a commit, to take effect together.

    The batch is named by its content and by how many have ended before it, so that running an
    interrupted job again completes the same batch.
    """
    batch = _batch_name(commands, _closed_batches(ladder))
    ids = (one.id or f"{batch}/{at}" for at, one in enumerate(commands))
    named = [one._replace(batch=batch, id=id) for one, id in zip(commands, ids, strict=True)]
    count = Commit(entries=len(named))
    return [*named, named[-1]._replace(kind="commit", body=count, id=batch, based_on=None)]


def _closed_batches(ladder: Ladder) -> int:
    return len(ladder.intake.committed) + len(ladder.intake.refused)


def _batch_name(commands: Sequence[Command], number: int) -> str:
    content = b"".join(identity(command_content(one._replace(actor=None))) for one in commands)
    return f"{number}-{identity(content).hex()}"


def _takes_effect(deployment: Deployment, game: str, plan: Plan[A]) -> bool:
    """Says whether a plan that was just sent counts, or will. Raises if new rules forbid it."""
    ladder = foreseen_ladder(deployment, game, unread_commands(deployment.log))
    last = to_entry(plan.commands[-1], 0)
    if last.batch:
        counts = last.batch in ladder.intake.committed
    else:
        effect = ladder.intake.effects.get(last.id)
        counts = last.kind == "void" or (effect is not None and effect.entry.body == last.body)
    if counts:
        plan.recheck(ladder)
    else:
        for command in plan.commands:
            checked_command(command, ladder.timeline)
    return counts
