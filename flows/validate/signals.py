"""Loads a team's own cheat signals, which the settings name as `module:function`."""

import sys
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from ...core.errors import Invalid
from ...core.integrity.verdict import Signal
from ...core.rules import Rules
from ...runtime.deployment import Deployment
from ...runtime.rulebook import Rulebook


def own_signals(config: Path, rules: Rules | None) -> dict[str, dict[str, Signal]]:
    """By mode and name. A module may lie beside the rules file. Raises `Invalid` without it."""
    return {
        name: {its: _load(config.resolve().parent, target) for its, target in signals.items()}
        for name, mode in (rules.modes if rules else {}).items()
        if (signals := mode.integrity.signals)
    }


def require_signals(deployment: Deployment, rulebook: Rulebook) -> None:
    """A host that lacks one must not validate results, or its verdicts would differ."""
    for game in rulebook.readable_games():
        own_signals(deployment.settings.config, rulebook.rules_history(game).rules)


@cache
def _load(folder: Path, target: str) -> Signal:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return resolve_name(target)
    except Exception as error:
        raise Invalid(f"cannot load the signal {target}: {error!r}") from error
