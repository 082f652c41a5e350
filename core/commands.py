"""Checks of a command's structure."""

import re

from .address import Address, outline_of
from .entries import Adjustment, Command, RulesChange, Seed, Seeded
from .errors import Invalid
from .ids import clean_id
from .match import (
    MAX_PARTICIPANTS,
    BadMatch,
    check_time,
    checked,
    checked_id,
    checked_mode,
    checked_score,
)
from .rating_rules import Unrated
from .rules import parse_recorded
from .rules_history import RULES_HISTORY_KINDS
from .timeline import Timeline

MATCH_KINDS = ("result", "correction", "void")
CONDITIONAL_KINDS = (*MATCH_KINDS, "review", "ban", "adjustment")
_SEED_BOUNDS = {
    "rating": (-1e9, 1e9),
    "uncertainty": (0, 1e6),
    "volatility": (1e-3, 1),
    "games": (0, 1e9),
}


def checked_command(command: Command, timeline: Timeline) -> Command:
    """Returns the command with its body as the ledger keeps it. Raises `Invalid` or `NotFound`.

    Checking it again changes nothing.
    """
    game, kind, body, own_id, batch, actor, reason, based_on = command
    if batch and kind in (*RULES_HISTORY_KINDS, "erasure"):
        raise Invalid("rules, reverts and erasures cannot be part of a batch")
    if based_on is not None:
        _check_base(based_on, command)
    match kind:
        case "result" | "correction":
            body = checked(body, timeline.at(body["ended_at"]))
        case "void":
            body = {**body, "match_id": checked_id("match_id", body["match_id"])}
        case "ban" | "erasure":
            body = {**body, "player_id": checked_id("player_id", body["player_id"])}
        case "merge":
            body = {name: checked_id(name, body[name]) for name in ("player_id", "into")}
        case "review" if not re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,4})?", body["case"]):
            raise Invalid(f"{body['case'][:50]!r} is not the id of a case")
        case "day":
            check_time("at", body["at"])
            if timeline.day_at(body["at"]).start_ms != body["at"]:
                raise Invalid("a day begins at midnight in the game's time zone")
        case "adjustment":
            body = _adjustment(game, body, timeline)
        case "seed":
            body = _seed(body, timeline)
        case "rules":
            if body["since"] is not None:
                check_time("since", body["since"])
            rules = parse_recorded(body["rules"]).recorded()
            body = RulesChange(
                rules=rules, since=body["since"], settings=None, boards=body["boards"]
            )
        case "revert" if not 0 < body["start"] < body["end"]:
            raise Invalid("a revert takes a range that is not empty, from offset 1 or later")
        case "commit" if not batch:
            raise Invalid("a commit needs a batch")
        case "redrive":
            raise Invalid("a redrive cannot be redriven")
    return Command(game, kind, body, own_id, batch, actor, reason, based_on)


def checked_seeded(one: Seeded) -> Seeded:
    for field, (least, most) in _SEED_BOUNDS.items():
        if one[field] is not None and not least <= one[field] <= most:
            raise BadMatch(field, f"{one[field]:g} is not between {least:g} and {most:g}")
    return {**one, "player_id": checked_id("player_id", one["player_id"])}


def rated_mode(mode: str, at_ms: int, timeline: Timeline) -> str:
    check_time("at", at_ms)
    rules = timeline.at(at_ms)
    mode = checked_mode(mode, rules)
    if isinstance(rules.modes[mode].rating, Unrated):
        raise BadMatch("mode", f"{mode!r} has no rating system")
    return mode


def _check_base(based_on: str, command: Command) -> None:
    if not re.fullmatch(r"([0-9a-f]{24})?", based_on):
        raise Invalid("based_on should be an id as `explain` shows it, or empty")
    if command.kind not in CONDITIONAL_KINDS:
        raise Invalid(f"a {command.kind} cannot have based_on")
    if command.kind in MATCH_KINDS and not command.batch:
        raise Invalid(f"a {command.kind} with based_on needs a batch")


def _seed(seed: Seed, timeline: Timeline) -> Seed:
    players = list(map(checked_seeded, seed["players"]))
    if not 0 < len({one["player_id"] for one in players}) == len(players) <= MAX_PARTICIPANTS:
        raise Invalid(f"a seed has 1 to {MAX_PARTICIPANTS:,} players, each once")
    return Seed(mode=rated_mode(seed["mode"], seed["at"], timeline), at=seed["at"], players=players)


def _adjustment(game: str, adjustment: Adjustment, timeline: Timeline) -> Adjustment:
    player_id = checked_id("player_id", adjustment["player_id"])
    check_time("at", adjustment["at"])
    address = Address.of_span(game, adjustment["season"], adjustment["region"], adjustment["board"])
    board = address.resolve(timeline.outlines, adjustment["at"])
    outline, group = outline_of(timeline.outlines, board), adjustment["group"]
    address._replace(group=group).require_fit(outline)
    if outline.divisions:
        raise BadMatch(
            "board", "one by rank cannot be adjusted, since tiers and shields go by its points"
        )
    if outline.group_by and not group:
        raise BadMatch("group", "this board needs one")
    by = checked_score("by", adjustment["by"])
    if not by:
        raise BadMatch("by", "to three decimals it is zero, which changes nothing")
    where = {
        "season": board.span,
        "board": board.name,
        "group": clean_id(group) if outline.group_by and group else None,
    }
    return adjustment | where | {"player_id": player_id, "by": by}  # pyright: ignore[reportReturnType]
