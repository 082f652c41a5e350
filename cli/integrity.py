"""`review`, `ban`, `unban` and `calibrate`."""

import json
from typing import Annotated, Any, Literal

from typer import Argument, Option

from ..core.entries import Ban
from ..runtime.deployment import Deployment
from .app import command, command_group
from .impact import show_change
from .options import DryRun, Game, NoWait, Player, Reason
from .output import Format, Style, print_section, show

review = command_group("review", "Held results and flagged players.")

_COLUMNS = ["case", "kind", "state", "match_id", "players", "why"]
CasesOf = Annotated[str | None, Option("--player", help="This player's cases.")]


@command("list", "arena", review)
def list_(
    deployment: Deployment,
    game: Game,
    player: CasesOf = None,
    with_closed: Annotated[bool, Option("--all", help="Those that are decided too.")] = False,
    style: Format = Style.table,
) -> None:
    """List the open cases."""
    from ..ops.moderation.integrity import list_cases

    cases = list_cases(deployment.ledgers, game, player, with_closed)
    show(style, {"cases": cases}, _COLUMNS, cases)


Case = Annotated[str, Argument(metavar="CASE")]


@command("show", "arena 31", review)
def show_(deployment: Deployment, game: Game, case: Case, style: Format = Style.table) -> None:
    """Print a case with its evidence and its reviews."""
    from ..ops.moderation.integrity import show_case

    found = show_case(deployment.ledgers, game, case)
    show(style, found, _COLUMNS)
    if style is Style.table:
        print_section("Evidence", [row for one in found.findings for row in _evidence(one)])
        print_section("As reported", found.reported)
        print_section("As corrected since, which is what would count", found.corrected)
        print_section("Reviews", found.reviews)


def _evidence(finding: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns a row for each limit that was passed, and for each signal that is above zero."""
    whose = {name: finding[name] for name in ("match_id", "player_id")}
    readings = finding["limits"] | finding["signals"] | {"vote": finding["vote"]}
    shown = (name for name, value in readings.items() if value or name in finding["limits"])
    return [whose | {"check": name, "value": readings[name]} for name in shown]


def _register(decision: Literal["approve", "reject", "appeal"], summary: str) -> None:
    def decide(
        deployment: Deployment,
        game: Game,
        reason: Reason,
        cases: Annotated[list[str] | None, Argument(metavar="[CASE]...")] = None,
        player: CasesOf = None,
        everyone: Annotated[bool, Option("--all", help="Every case that it applies to.")] = False,
        dry_run: DryRun = False,
        no_wait: NoWait = False,
        style: Format = Style.table,
    ) -> None:
        from ..ops.moderation.integrity import CaseSelection, review

        which = CaseSelection(cases or (), player, everyone)
        done = review(deployment, game, decision, which, reason, dry_run, not no_wait)
        show_change(style, game, done, ["cases"])

    decide.__doc__ = summary
    example = 'arena 31 --reason "Saw the replay"'
    command(decision, example, review, takes_id=True, takes_offset=True)(decide)


_register("approve", "Let results count, each at its own time, or clear players of their flags.")
_register("reject", "Keep results off the boards, or uphold flags.")
_register("appeal", "Reopen rejected cases, on a player's appeal.")


@command("ban", "arena ann --void-matches --reason Cheating", takes_id=True, takes_offset=True)
def ban(
    deployment: Deployment,
    game: Game,
    player: Player,
    reason: Reason,
    void_matches: Annotated[
        bool, Option("--void-matches", help="As if their matches had not been played.")
    ] = False,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
    style: Format = Style.table,
) -> None:
    """Take a player off every board, and out of the queues."""
    from ..ops.moderation.integrity import ban

    wanted = Ban(player_id=player, banned=True, void_matches=void_matches)
    done = ban(deployment, game, wanted, reason, dry_run, not no_wait)
    show_change(style, game, done, ["player_id", "state"])


@command("unban", "arena ann --reason Cleared", takes_id=True, takes_offset=True)
def unban(
    deployment: Deployment,
    game: Game,
    player: Player,
    reason: Reason,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
    style: Format = Style.table,
) -> None:
    """Restore a banned player, and any matches that the ban voided."""
    from ..ops.moderation.integrity import ban

    wanted = Ban(player_id=player, banned=False, void_matches=False)
    done = ban(deployment, game, wanted, reason, dry_run, not no_wait)
    show_change(style, game, done, ["player_id", "state"])


Margin = Annotated[float, Option(help="Times the 99.9th percentile.")]


@command("calibrate", "arena")
def calibrate(
    deployment: Deployment, game: Game, margin: Margin = 1.5, style: Format = Style.table
) -> None:
    """Propose hard limits from a game's history."""
    from ..core.audit.calibration import Proposal
    from ..ops.moderation.integrity import calibrate

    proposals = calibrate(deployment.ledgers, game, margin)
    show(style, {"proposals": proposals}, Proposal._fields, proposals)
    if style is not Style.table:
        return
    for mode in dict.fromkeys(one.mode for one in proposals):
        print(f"\n[games.{game}.modes.{json.dumps(mode, ensure_ascii=False)}.integrity]")
        print(*(f"{one.limit} = {one.value}" for one in proposals if one.mode == mode), sep="\n")
