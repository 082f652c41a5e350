"""`rules apply`, `rules check` and `rules show`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..runtime.deployment import Deployment
from . import options as shared
from .app import command, command_group
from .impact import print_impact
from .output import Format, Style, show

if TYPE_CHECKING:
    from ..ops.corrections.rules import RulesApplied

rules = command_group("rules", "Show or change the rules in a ledger.")


@command("apply", "arena --from now", rules, takes_id=True, takes_offset=True)
def apply(
    deployment: Deployment,
    since: Annotated[str, Option("--from", help="A season, a time, now or start.")],
    game: Annotated[str | None, Argument(metavar="[GAME]", help="[default: the only one]")] = None,
    reason: shared.Reason = "rules apply",
    if_changed: Annotated[
        bool, Option("--if-changed", help="Only if they differ from the ledger's latest.")
    ] = False,
    dry_run: shared.DryRun = False,
    no_wait: shared.NoWait = False,
    style: Format = Style.table,
) -> None:
    """Preview and record the rules file's rules. Earlier matches keep theirs."""
    from ..ops.corrections.rules import apply_rules

    on_preview = _print_preview if style is Style.table else None
    done = apply_rules(
        deployment, game, since, reason, dry_run, not no_wait, on_preview, if_changed
    )
    if style is not Style.table:
        show(style, done, ["since", "offset"])
    elif done.offset is not None:
        print(f"\nRecorded at offset {done.offset}.")


@command("check", "", rules)
def check(deployment: Deployment) -> None:
    """Read the rules file, and load the functions that it names. It needs no server."""
    from ..ops.corrections.rules import check_rules

    print("The rules are valid, for", ", ".join(check_rules(deployment)))


@command("show", "arena", rules)
def show_rules(deployment: Deployment, game: shared.Game, style: Format = Style.table) -> None:
    """Print the rules that a ledger holds, from when, and its settings."""
    from ..core.rule_changes import dotted
    from ..ops.corrections.rules import recorded_rules, recorded_settings

    versions = recorded_rules(deployment.log, game)
    settings = recorded_settings(deployment.log, game)
    rows = [{"since": one.since, "setting": line} for one in versions for line in one.changes]
    rows += [{"since": "now", "setting": f"{key} = {text}"} for key, text in dotted(settings)]
    show(style, {"eras": versions, "settings": settings}, ["since", "setting"], rows)


def _print_preview(applied: "RulesApplied") -> None:
    lines = applied.changes or ["no rule changes"]
    print(f"From {applied.since}:", *lines, sep="\n  ")
    if applied.impact:
        print_impact(applied.impact)
