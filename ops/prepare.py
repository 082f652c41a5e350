"""Makes a deployment ready for writing."""

import logging
from collections.abc import Iterable

from ..core.errors import Invalid, NotFound
from ..core.ladder.intake import Entries
from ..core.ladder.ladder import Ladder
from ..core.rules import differences
from ..core.timeline import Timeline
from ..flows.deployment import Deployment
from ..flows.fold import advance, checkpoints, new_shelf, restored
from ..flows.gauges import gauges
from ..flows.inputs import ensure_topics
from ..flows.live import publisher_for
from ..flows.rulebook import Rulebook, first_entry
from ..log.log import COMMANDS, ledger
from ..schemas.columnar import decode_entries
from .settle import settle

logger = logging.getLogger("ladderlog")

WORTH_A_CHECKPOINT = 200_000  # entries


def timeline_of(deployment: Deployment, game: str) -> Timeline:
    """The rules by which to write to a game. Those in the file must be the ledger's latest."""
    rulebook = Rulebook(deployment.log)
    filed = deployment.games.get(game)
    if game in rulebook.games():
        timeline = rulebook.timeline(game)
        if changed := differences(timeline.latest, filed or timeline.latest):
            raise Invalid(
                f"the rules of {game} in {deployment.settings.config} differ from its ledger's, in "
                f"{'; '.join(changed[:5])}. Put the file back, or record the change with "
                f"`ladderlog rules apply {game} --from` a season, a time, now or start"
            )
        return timeline
    if filed:
        return Timeline.of(filed)
    if not deployment.games:
        raise no_rules(deployment)
    known = ", ".join(deployment.games)
    raise NotFound(f"{deployment.settings.config} has no game {game!r}; it has {known}")


def no_rules(deployment: Deployment) -> NotFound:
    path = deployment.settings.config
    return NotFound(f"there are no rules in {path}; `ladderlog init` writes some")


def prepare(deployment: Deployment, games: Iterable[str], needs_store: bool = True) -> Rulebook:
    """Check the store and the log, create topics, and begin the ledgers of new games."""
    if needs_store:
        deployment.store.check()
    ensure_topics(deployment)
    rulebook = Rulebook(deployment.log)
    for game in games:
        if game not in rulebook.games() and game in deployment.games:
            rulebook.begin(game, deployment.games[game])
        if needs_store:
            publisher_for(deployment, game, rulebook.ledger_id(game))  # refuses another log's store
    return rulebook


def ladder_to_change(
    deployment: Deployment, game: str, wait: bool, dry_run: bool = False
) -> Ladder:
    """With `wait`, commands on their way are in it too. A dry run writes nothing at all."""
    if not dry_run:
        prepare(deployment, [game])
        if wait:
            settle(deployment, ["validate"])
    elif game in deployment.games and game not in Rulebook(deployment.log).games():
        ladder = Ladder(new_shelf(deployment))
        rules = [(0, first_entry(deployment.games[game]))]
        ladder.apply(Entries(decode_entries([], [], 0).reports, rules, 1))
        return ladder
    elif _has_unread_commands(deployment):
        logger.warning("some commands have not reached the ledger yet, and are not in this preview")
    return current_ladder(deployment, game)


def current_ladder(deployment: Deployment, game: str) -> Ladder:
    """A private ladder of the whole ledger."""
    end = ledger_end(deployment, game)
    ladder = restored(deployment, checkpoints(deployment, game), end)
    unread = end - ladder.offset
    advance(deployment, game, ladder, end)
    if unread >= WORTH_A_CHECKPOINT:
        checkpoints(deployment, game).save(ladder)
    return ladder


def ledger_end(deployment: Deployment, game: str) -> int:
    """Raises if the game is unknown, or its ledger is not whole."""
    Rulebook(deployment.log).ledger_id(game)
    return deployment.log.bounds(ledger(game))[1]


def _has_unread_commands(deployment: Deployment) -> bool:
    of_commands = (one for one in gauges(deployment, "validate") if one.topic is COMMANDS)
    return any(one.position() < one.end for one in of_commands)
