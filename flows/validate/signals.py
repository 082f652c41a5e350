"""Loads a team's own cheat signals, which the settings name as `module:function`."""

import sys
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from ...core.errors import Invalid
from ...core.integrity.verdict import Signal
from ...core.rules import Rules
from ...runtime.rulebook import Rulebook


def own_signals(config: Path, rules: Rules | None) -> dict[str, dict[str, Signal]]:
    """Returns them by mode and name. A module may lie beside the rules file."""
    return {
        name: {its: _load(config.resolve().parent, target) for its, target in signals.items()}
        for name, mode in (rules.modes if rules else {}).items()
        if (signals := mode.integrity.signals)
    }


def require_signals(config: Path, rulebook: Rulebook) -> None:
    """Raises `Invalid` if this host lacks one, since its verdicts would then differ."""
    for game in rulebook.readable_games():
        own_signals(config, rulebook.history(game).rules)


@cache
def _load(folder: Path, target: str) -> Signal:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        return resolve_name(target)
    except Exception as error:
        raise Invalid(f"cannot load the signal {target}: {error!r}") from error
