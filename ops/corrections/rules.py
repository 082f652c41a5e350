"""Records a change of a game's rules in its ledger."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from ...core.audit.impact import Impact
from ...core.errors import Invalid, NotFound
from ...core.ladder.ladder import Ladder
from ...core.match import check_time
from ...core.rule_changes import changed_settings, differences
from ...core.rules import Rules
from ...core.timeline import Timeline
from ...core.times import EARLIEST_MS, parse_time, to_text
from ...flows.validate.own_code import require_loadable
from ...log.log import Log
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.rulebook import Rulebook
from ..writing.plans import Plan, carry_out
from ..writing.prepare import no_rules
from ..writing.preview import ladder_to_preview, preview
from ..writing.send import single
from ..writing.settings import record_settings


class RulesApplied(NamedTuple):
    since: str  # a time, or "the start"
    changes: list[str]  # empty if the ledger has these rules from then on
    offset: int | None
    impact: Impact | None  # None for a retry


class RecordedRules(NamedTuple):
    since: str
    changes: list[str]  # from the rules version before
    rules: dict[str, Any]


def apply_rules(
    deployment: Deployment,
    game: str | None,
    since: str,
    reason: str,
    dry_run: bool,
    wait: bool,
    show: Callable[[RulesApplied], None] | None = None,
    if_changed: bool = False,
) -> RulesApplied:
    """Applies the file's rules from a season, a time, `now` or `start`. `show` gets a preview.

    With `if_changed`, rules that are the ledger's latest already are not applied to earlier times.
    """
    if not deployment.filed:
        raise no_rules(deployment.settings)
    if game is None and len(deployment.filed) == 1:
        (game,) = deployment.filed
    if game is None or game not in deployment.filed:
        known = ", ".join(deployment.filed)
        raise NotFound(f"name a game of {deployment.settings.config}: {known}")
    deployment.ledgers.end(game)
    rules, rulebook = deployment.filed[game], Rulebook(deployment.log)
    _start_of(since, rules, rulebook.timeline(game))  # raises before anything is recorded
    settings = changed_settings(rulebook.history(game).settings, rules.settings)

    def plan(ladder: Ladder) -> Plan[RulesApplied]:
        since_ms = _start_of(since, rules, ladder.timeline)
        replaced = [one.rules for one in ladder.timeline.versions if one.end_ms > since_ms]
        if if_changed and not differences(ladder.timeline.latest, rules):
            replaced = []
        change = ladder.timeline.change_to(rules, None if since_ms == EARLIEST_MS else since_ms)
        boards = change["boards"]
        pairs = ((old, old.with_boards_of(rules, boards) if boards else rules) for old in replaced)
        changed = list(dict.fromkeys(line for pair in pairs for line in differences(*pair)))
        commands = [single(game, "rules", change, reason)] if changed else []
        impact = preview(game, ladder, commands, of_rules=True)
        applied = RulesApplied(_since_text(since_ms), changed + settings, None, impact)
        if show:
            show(applied)
        return Plan(commands, applied)

    if dry_run:
        return plan(ladder_to_preview(deployment, game)).answer
    # The settings go first, so that a new mode has its limits from its first result.
    record_settings(deployment.settings, rulebook, game, rules)
    return carry_out(deployment, game, RulesApplied, plan, False, wait)


def check_rules(deployment: Deployment) -> list[str]:
    """Raises whatever about the file would stop the flows. Returns its games."""
    if not deployment.filed:
        raise no_rules(deployment.settings)
    for rules in deployment.filed.values():
        require_loadable(deployment.settings.config, rules)
    return list(deployment.filed)


def recorded_rules(log: Log, game: str) -> list[RecordedRules]:
    recorded, old = [], None
    for one in Rulebook(log).timeline(game).versions:
        since, changed = _since_text(one.start_ms), differences(old, one.rules)
        recorded.append(RecordedRules(since, changed, json.loads(one.rules.recorded())))
        old = one.rules
    return recorded


def recorded_settings(log: Log, game: str) -> dict[str, Any] | None:
    """Returns the settings that are not at their defaults, or None if the ledger has none yet."""
    rules = Rulebook(log).history(game).rules
    return rules and rules.settings.model_dump(exclude_defaults=True)


def _since_text(since_ms: int) -> str:
    return "the start" if since_ms == EARLIEST_MS else to_text(since_ms)


def _start_of(since: str, rules: Rules, timeline: Timeline) -> int:
    if since == "start":
        return EARLIEST_MS
    if since == "now":
        return now_ms()
    current = timeline.season_at(now_ms())
    name = current if since == "current" else since
    if versions := timeline.versions_of(name) or Timeline.of(rules).versions_of(name):
        return versions[0].start_ms
    try:
        since_ms = parse_time("--from", since)
        check_time("--from", since_ms)
    except Invalid:
        choices = f"a season such as {current}, a time such as 2026-03-31T18:00Z, now or start"
        raise Invalid(f"--from takes {choices}, not {since!r}") from None
    return since_ms
