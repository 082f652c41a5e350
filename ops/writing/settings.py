"""Records a host's settings in the log, which is where the flows read them."""

import logging

from ...core.rules import Rules, changed_settings
from ...flows.validate.signals import own_signals
from ...runtime.archives import archive_root, record_archive_root, recorded_archive_root
from ...runtime.deployment import Deployment
from ...runtime.rulebook import Rulebook
from .actors import actor

logger = logging.getLogger("ladderlog")


def record_settings(deployment: Deployment, rulebook: Rulebook, game: str, rules: Rules) -> None:
    """Make a game's settings those of these rules, unless they are already."""
    old = rulebook.rules_history(game).settings
    if old is None:
        rulebook.record(game, rules.settings, actor(), "the ledger had none")
    elif changed := changed_settings(old, rules.settings):
        own_signals(deployment.settings.config, rules)  # or a typo would stop every host
        rulebook.record(game, rules.settings, actor(), "; ".join(changed)[:1000])
        logger.info("%s has new settings: %s", game, "; ".join(changed[:5]))


def is_outdated(deployment: Deployment, rulebook: Rulebook, game: str) -> bool:
    """Whether the file has settings that were replaced since it was last saved.

    A host that missed an edit would otherwise undo it, for every host, by starting again.
    """
    recorded, filed = (
        rulebook.rules_history(game).settings_history(),
        deployment.filed[game].settings,
    )
    saved_ms = 1000 * deployment.settings.config.stat().st_mtime
    was_in_force = any(settings == filed for settings, _ in recorded)
    return was_in_force and recorded[-1][0] != filed and saved_ms < recorded[-1][1]


def record_missing_settings(deployment: Deployment, rulebook: Rulebook) -> None:
    """Give the log those of this host's settings that it has none of, and change no other."""
    for game in rulebook.readable_games():
        if game in deployment.filed and rulebook.rules_history(game).settings is None:
            record_settings(deployment, rulebook, game, deployment.filed[game])
    if not recorded_archive_root(rulebook.bookmarks):
        move_archive(deployment, rulebook)


def move_archive(deployment: Deployment, rulebook: Rulebook) -> None:
    """Make the archive's place the one that this host names, if it names one."""
    if deployment.settings.archive:
        record_archive_root(rulebook.bookmarks, archive_root(deployment.settings))


def warn_of_other_settings(deployment: Deployment, rulebook: Rulebook, game: str) -> None:
    filed, recorded = deployment.filed.get(game), rulebook.rules_history(game).settings
    changed = changed_settings(recorded, filed.settings) if filed else []
    place = recorded_archive_root(rulebook.bookmarks)
    if deployment.settings.archive and archive_root(deployment.settings) != place:
        changed.append(f"--archive (was {place})")
    if changed:
        message = (
            "going by the log's settings. To record these, save the file and restart `run`: %s"
        )
        logger.warning(message, "; ".join(changed[:5]))
