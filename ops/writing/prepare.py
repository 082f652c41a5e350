"""Makes a deployment ready for writing."""

import logging
from collections.abc import Collection

import polars as pl

from ...core.errors import Invalid, NotFound
from ...core.rule_changes import differences
from ...core.timeline import Timeline
from ...importers.files.spellings import no_players
from ...log.log import BOOKMARKS
from ...runtime.deployment import Deployment
from ...runtime.inputs import ensure_topics
from ...runtime.ledgers import publisher_for
from ...runtime.rulebook import Rulebook
from ...runtime.settings import Settings
from .settings import move_archive, record_settings, warn_of_other_settings
from .settle import obstacle_to_validating, settle_swaps

logger = logging.getLogger("ladderlog")


def timeline_of(deployment: Deployment, game: str) -> Timeline:
    """Returns the rules by which to write to a game. The file's must be the ledger's latest."""
    rulebook = Rulebook(deployment.log)
    filed = deployment.filed.get(game)
    if game in rulebook.games():
        if problem := how_the_file_differs(deployment, rulebook, game):
            raise Invalid(problem)
        return rulebook.timeline(game)
    if filed:
        return Timeline.of(filed)
    if deployment.filed:
        known = ", ".join(deployment.filed)
        raise NotFound(f"{deployment.settings.config} has no game {game!r}; it has {known}")
    if rulebook.games():
        return rulebook.timeline(game)  # which raises, and names the games of the log
    raise no_rules(deployment.settings)


def how_the_file_differs(deployment: Deployment, rulebook: Rulebook, game: str) -> str | None:
    """Returns a message if both the file and the ledger have a game, with different rules."""
    if game not in rulebook.games() or game not in deployment.filed:
        return None
    if not (changed := differences(rulebook.timeline(game).latest, deployment.filed[game])):
        return None
    return (
        f"the rules of {game} in {deployment.settings.config} differ from its ledger's, in "
        f"{'; '.join(changed[:5])}. Put the file back, or record the change with "
        f"`ladderlog rules apply {game} --from` a season, a time, now or start"
    )


def known_players(deployment: Deployment, game: str) -> pl.Series:
    if game not in Rulebook(deployment.log).games():
        return no_players()
    return deployment.ledgers.current(game).player_ids()


def require_game(deployment: Deployment, game: str) -> None:
    """Accepts a game that is only in the rules file, so that a ban can precede its first match."""
    if game not in deployment.filed:
        deployment.ledgers.end(game)


def no_rules(settings: Settings) -> NotFound:
    path = settings.config
    return NotFound(f"there are no rules in {path}; `ladderlog init` writes some")


def prepare(deployment: Deployment, games: Collection[str], needs_store: bool = True) -> Rulebook:
    """Checks the store and the log, creates topics, and begins the ledgers of new games.

    It records this host's settings only where the log has none.
    """
    if needs_store:
        deployment.store.check()
    deployment.log.ensure(BOOKMARKS)
    if needs_store:
        settle_swaps(deployment)
    rulebook = Rulebook(deployment.log)
    for game in games:
        if game not in rulebook.games() and game in deployment.filed:
            rulebook.begin(game, deployment.filed[game])
        rulebook.copy_amendments(game)
    for game in deployment.filed.keys() & rulebook.readable_games():
        if rulebook.history(game).settings is None:
            record_settings(deployment.settings, rulebook, game, deployment.filed[game])
    if not rulebook.bookmarks.archive_root.get():
        move_archive(deployment.settings, rulebook.bookmarks)
    ensure_topics(deployment.log, deployment.games(rulebook))
    for game in games:
        rulebook.ledger_id(game)
        if needs_store:
            publisher_for(rulebook, deployment.store, game)  # refuses another log's store
    return rulebook


def prepare_change(deployment: Deployment, game: str) -> None:
    """Prepares for a command, which goes by the log's settings whatever this host's are."""
    rulebook = prepare(deployment, [game])
    warn_of_other_settings(deployment.settings, rulebook, game, deployment.filed.get(game))
    if obstacle := obstacle_to_validating(deployment.settings, rulebook):
        logger.warning("servers' results are left to `ladderlog run`: %s", obstacle)
