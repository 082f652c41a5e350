"""Checks of a command's structure."""

from .address import Address
from .entries import Adjustment, Command
from .errors import Invalid
from .match import BadMatch, check_time, checked, checked_id, checked_score
from .rules import Rules


def checked_command(command: Command, rules: Rules) -> Command:
    """The command with its body as the ledger keeps it. Raises `Invalid` or `NotFound`."""
    body = command.body
    match command.kind:
        case "result" | "correction":
            body = checked(body, rules)
        case "void":
            body = {"match_id": checked_id("match_id", body["match_id"])}
        case "adjustment":
            body = _adjustment(command.game, body, rules)
        case "commit":
            if not command.batch:
                raise Invalid("a commit needs a batch")
        case "rules":
            raise Invalid("a game's rules cannot be changed")
    return command._replace(body=body)


def _adjustment(game: str, adjustment: Adjustment, rules: Rules) -> Adjustment:
    player_id = checked_id("player_id", adjustment["player_id"])
    check_time("at", adjustment["at"])
    address = Address(game, adjustment["season"], adjustment["region"], adjustment["board"])
    board = address.resolve(rules.outline, adjustment["at"])
    by = checked_score("by", adjustment["by"])
    if not by:
        raise BadMatch("by", "to three decimals it is zero, which changes nothing")
    return {
        **adjustment,
        "season": board.season,
        "board": board.name,
        "player_id": player_id,
        "by": by,
    }
