"""Makes a deployment ready for writing."""

from collections.abc import Iterable

from ..core.errors import Invalid, NotFound
from ..core.ladder.ladder import Ladder
from ..core.rules import Rules, differences
from ..flows.deployment import Deployment
from ..flows.fold import ladder_at
from ..flows.inputs import inputs
from ..flows.live import publisher_for
from ..flows.rulebook import Rulebook
from ..log.log import ledger
from .settle import settle


def rules_of(deployment: Deployment, game: str) -> Rules:
    """From the rules file, or else from the ledger."""
    if game in deployment.games:
        return deployment.games[game]
    rulebook = Rulebook(deployment.log)
    if game in rulebook.games():
        return rulebook.rules(game)
    if not deployment.games:
        raise no_rules(deployment)
    raise NotFound(
        f"{deployment.settings.config} has no game {game!r}; it has {', '.join(deployment.games)}"
    )


def no_rules(deployment: Deployment) -> NotFound:
    return NotFound(
        f"there are no rules in {deployment.settings.config}; `ladderlog init` writes some"
    )


def prepare(deployment: Deployment, games: Iterable[str]) -> Rulebook:
    """Check the store and the log, create topics, and begin the ledgers of new games."""
    deployment.store.check()
    rulebook = Rulebook(deployment.log)
    inputs(deployment.log)
    for game in games:
        rules = rules_of(deployment, game)
        if game not in rulebook.games():
            rulebook.begin(game, rules)
        publisher_for(deployment, game, rulebook.ledger_id(game))  # refuses another log's store
        if changed := differences(rulebook.rules(game), rules):
            raise Invalid(
                f"the rules of {game} in {deployment.settings.config} differ from its ledger's, in "
                f"{'; '.join(changed[:5])}. Use another --prefix to start over"
            )
    return rulebook


def current_ladder(deployment: Deployment, game: str, wait: bool = True) -> Ladder:
    """A private ladder of the whole ledger. With `wait`, commands on their way are in it too."""
    if wait:
        settle(deployment, ["validate"])
    return ladder_at(deployment, game, deployment.log.bounds(ledger(game))[1])
