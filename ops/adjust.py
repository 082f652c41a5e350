"""Adds to a player's score on a board, or takes from it."""

import secrets
from typing import NamedTuple

from ..core.address import Address
from ..core.commands import checked_command
from ..core.entries import Adjustment, Command, command_identity
from ..core.errors import Invalid
from ..flows.deployment import Deployment, now_ms
from .prepare import current_ladder, prepare, rules_of
from .send import actor, send


class Adjusted(NamedTuple):
    board: str
    player_id: str
    by: float
    id: str
    applied: bool  # False if the ledger had it already


def adjust(
    deployment: Deployment,
    board: str,
    player_id: str,
    by: float,
    reason: str,
    command_id: str | None = None,
    at_ms: int | None = None,
    wait: bool = True,
) -> Adjusted:
    address = Address.parse(board)
    game, rules = address.game, rules_of(deployment, address.game)
    board_id = address.resolve(rules.outline, now_ms())
    adjustment = Adjustment(
        season=board_id.season,
        region=board_id.region,
        board=board_id.name,
        player_id=player_id,
        by=by,
        at=now_ms() if at_ms is None else at_ms,
    )
    own_id = command_id or secrets.token_hex(12)
    command = Command(game, "adjustment", adjustment, own_id, None, actor(), required(reason))
    command = checked_command(command, rules)
    prepare(deployment, [game])
    earlier = command_id and current_ladder(deployment, game, wait).intake.effects.get(
        command_identity(own_id)
    )
    if earlier and {**earlier.entry.body, "at": adjustment["at"]} != command.body:
        raise Invalid(f"the id {own_id!r} was used for something else, at offset {earlier.offset}")
    send(deployment, [] if earlier else [command], wait)
    return Adjusted(f"{game}:{board_id}", player_id, command.body["by"], own_id, not earlier)


def required(reason: str) -> str:
    if not reason.strip():
        raise Invalid("give a reason: it is recorded in the ledger")
    return reason
