"""Gives a name to the present end of a ledger."""

from ...core.errors import Invalid
from ...log.bookmarks import Bookmarks
from ...runtime.deployment import Deployment
from ..audits.marks import Mark, checked_name
from ..writing.answers import answered_once
from ..writing.plans import require_expected
from ..writing.prepare import prepare_change, require_game
from ..writing.settle import settle_game


def mark(deployment: Deployment, game: str, name: str) -> Mark:
    """Marks the ledger once it has all that was sent before. A mark never moves."""

    def put() -> Mark:
        prepare_change(deployment, game)
        settle_game(deployment, game)
        table, end = Bookmarks(deployment.log).marks, deployment.ledgers.end(game)
        require_expected(deployment, game, end)
        if (earlier := table.get(game, name)) not in (None, end):
            raise Invalid(f"{name!r} marks offset {earlier} already; choose another name")
        table.put(game, name, value=end)
        return Mark(name, end)

    checked_name(name)
    require_game(deployment, game)
    return answered_once(deployment, game, Mark, put)
