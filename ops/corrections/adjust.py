"""Adds to players' scores on a board, or takes from them."""

import json
import logging
import secrets
from collections import Counter
from functools import partial
from typing import NamedTuple

from ...core.address import Address
from ...core.audit.impact import Impact
from ...core.commands import checked_command
from ...core.entries import Adjustment, Command, command_identity
from ...core.errors import Invalid
from ...core.ladder.ladder import Ladder
from ...importers.files.formats import FilesOrFrame
from ...importers.files.options import FileOptions
from ...importers.players import AdjustmentRow, read_adjustments
from ...importers.reading import refuse
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment, Request
from ..writing.actors import actor
from ..writing.plans import Plan, carry_out
from ..writing.prepare import known_players, prepare_change, timeline_of
from ..writing.send import required, send

logger = logging.getLogger("ladderlog")


class Adjusted(NamedTuple):
    board: str
    applied: int
    unchanged: int  # the ledger had them already
    rejected: list[str]
    offset: int | None
    impact: Impact | None = None


def adjust(
    deployment: Deployment, board: str, row: AdjustmentRow, wait: bool, dry_run: bool
) -> Adjusted:
    """Adjusts one player's score. A row without an id counts each time that it is sent."""
    name, (command,) = _commands(deployment, board, [row])
    if not (row.id or dry_run) and deployment.request == Request():  # it depends on no ladder
        prepare_change(deployment, command.game)
        offset = send(deployment, command.game, [command._replace(id=secrets.token_hex(12))], wait)
        return Adjusted(name, 1, 0, [], offset)

    command = command._replace(id=row.id or deployment.request.id or secrets.token_hex(12))

    def plan(ladder: Ladder) -> Plan[Adjusted]:
        new = _not_yet_applied(ladder, [command])
        return Plan(new, Adjusted(name, len(new), 1 - len(new), [], None))

    return carry_out(deployment, command.game, Adjusted, plan, dry_run, wait)


def adjust_from(
    deployment: Deployment,
    board: str,
    source: FilesOrFrame,
    options: FileOptions,
    reason: str,
    skip_bad: bool,
    wait: bool,
    dry_run: bool,
) -> Adjusted:
    """Applies a file of adjustments as one batch.

    A row without an id is known by its content, so the same file counts only once.
    """
    known = partial(known_players, deployment, Address.parse(board).game)
    rows, bad = read_adjustments(source, options, known)
    if not skip_bad:
        refuse(bad, "Nothing was changed", "applies", len(rows))
    changing = [row._replace(reason=row.reason or reason) for row in rows if row.by]
    name, commands = _commands(deployment, board, changing)
    seen = Counter[str]()
    for at, row in enumerate(changing):
        content = json.dumps([name, *row])
        seen[content] += 1
        commands[at] = commands[at]._replace(id=row.id or f"{content} {seen[content]}")
    if twice := [one for one, times in Counter(one.id for one in commands).items() if times > 1]:
        raise Invalid(f"{source} has the id {twice[0]!r} more than once")

    def plan(ladder: Ladder) -> Plan[Adjusted]:
        new = _not_yet_applied(ladder, commands)
        player_ids = dict.fromkeys(one.body["player_id"] for one in new)
        if strangers := [one for one in player_ids if ladder.players.find(one) is None]:
            news = "the file names %s player(s) that the game has never had, such as %r"
            logger.warning(news, f"{len(strangers):,}", strangers[0])
        answer = Adjusted(name, len(new), len(rows) - len(new), list(map(str, bad)), None)
        return Plan(new, answer, is_batch=True)

    return carry_out(deployment, Address.parse(board).game, Adjusted, plan, dry_run, wait)


def _commands(
    deployment: Deployment, board: str, rows: list[AdjustmentRow]
) -> tuple[str, list[Command]]:
    """Returns the board's full address, and a checked command for each row."""
    address = Address.parse(board)
    game = address.game
    timeline = timeline_of(deployment, game)
    who, time_ms = actor(), now_ms()
    board_id = address.resolve(timeline.outlines, time_ms)
    season, region, name = board_id
    commands = []
    for row in rows:
        at_ms = time_ms if row.at_ms is None else row.at_ms
        body = Adjustment(
            season=season,
            region=region,
            board=name,
            player_id=row.player_id,
            by=row.by,
            at=at_ms,
            group=address.group,
        )
        command = Command(game, "adjustment", body, row.id, None, who, required(row.reason or ""))
        commands.append(checked_command(command, timeline))
    return board_id.address(game, address.group), commands


def _not_yet_applied(ladder: Ladder, commands: list[Command]) -> list[Command]:
    """Returns the commands whose ids do not count yet. A reverted one gets a new id."""
    new = []
    for command in commands:
        own_id, attempt = command.id or "", 0
        earlier = ladder.intake.effects.get(command_identity(own_id))
        while earlier and ladder.rules_history.is_reverted(earlier.position):
            attempt += 1
            own_id = f"{command.id} (again {attempt})"
            earlier = ladder.intake.effects.get(command_identity(own_id))
        if earlier is None:
            new.append(command._replace(id=own_id))
        elif {**earlier.entry.body, "at": command.body["at"]} != command.body:
            problem = f"the id {command.id!r} was used for another, at offset {earlier.offset}"
            raise Invalid(problem, "id")
    return new
