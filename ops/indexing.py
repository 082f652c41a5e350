"""Writes a game's history index outside the `ladder` flow."""

import time

from ..flows.ladder.indexer import Indexer
from ..runtime.deployment import Deployment
from ..runtime.ledgers import index_files
from ..runtime.rulebook import Rulebook


def update_index(deployment: Deployment, game: str) -> None:
    """Brings a game's index up to date, where no running flow does."""
    files, began_s = index_files(deployment.settings, Rulebook(deployment.log), game), time.time()
    Indexer(files, game, until_idle=True).update(deployment.ledgers.current(game), began_s)
