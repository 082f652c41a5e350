"""Records a host's settings in the log, which is where the flows read them."""

import logging
from pathlib import Path

from ...core.rule_changes import changed_settings
from ...core.rules import Rules
from ...core.rules_history import RulesHistory
from ...flows.validate.own_code import require_loadable
from ...log.bookmarks import Bookmarks
from ...runtime.rulebook import Rulebook
from ...runtime.settings import Settings
from .actors import actor

logger = logging.getLogger("ladderlog")


def record_settings(host: Settings, rulebook: Rulebook, game: str, rules: Rules) -> None:
    """Records the settings of these rules for a game, unless its ledger has the same."""
    old = rulebook.history(game).settings
    if old is None:
        rulebook.record(game, rules.settings, actor(), "the ledger had none")
    elif changed := changed_settings(old, rules.settings):
        require_loadable(host.config, rules)  # or a typo would stop every host
        rulebook.record(game, rules.settings, actor(), "; ".join(changed)[:1000])
        logger.info("%s has new settings: %s", game, "; ".join(changed[:5]))


def is_outdated(config: Path, history: RulesHistory, filed: Rules) -> bool:
    """Says whether the file has settings that were replaced since it was last saved.

    A host that missed an edit would otherwise undo it, for every host, by starting again.
    """
    recorded, saved_ms = history.settings_history(), 1000 * config.stat().st_mtime
    if all(settings != filed.settings for settings, _ in recorded):
        return False
    latest, latest_ms = recorded[-1]
    return latest != filed.settings and saved_ms < latest_ms


def move_archive(host: Settings, bookmarks: Bookmarks) -> None:
    """Records this host's archive location in the log, if it names one."""
    if host.archive and host.archive_root != bookmarks.archive_root.get():
        bookmarks.archive_root.put(value=host.archive_root)


def warn_of_other_settings(
    host: Settings, rulebook: Rulebook, game: str, filed: Rules | None
) -> None:
    recorded, place = rulebook.history(game).settings, rulebook.bookmarks.archive_root.get()
    changed = changed_settings(recorded, filed.settings) if filed else []
    if host.archive and host.archive_root != place:
        changed.append(f"--archive (was {place})")
    if changed:
        advice = "To record these, save the file and restart `run`"
        logger.warning("going by the log's settings. %s: %s", advice, "; ".join(changed[:5]))
