"""Waits until what is in the log can be read, running the flows here if no one else is."""

import logging
import math
import time
from collections.abc import Sequence

from ...core.errors import LadderlogError, Unavailable
from ...flows.validate.own_code import require_own_code
from ...log.bookmarks import Bookmarks
from ...log.log import COMMANDS, Log, Only, ledger
from ...runtime.deployment import Deployment
from ...runtime.rulebook import Rulebook
from ...runtime.settings import Settings
from ...runtime.troubles import ladder_trouble
from ...sinks.store import Store
from ...supervision.positions import InputPosition, positions
from ...supervision.runner import try_run

logger = logging.getLogger("ladderlog")

QUIET_S = 10
LOOK_EVERY_S = 2  # for trouble with a ladder that another process is running
WRITING_FLOWS = ("validate", "ladder")
_IN_TURN = *WRITING_FLOWS, "matchmake"  # which so has the latest results and ratings


def settle_game(deployment: Deployment, game: str, names: Sequence[str] = WRITING_FLOWS) -> None:
    """Settles what a command needs: one game's ladder, and what `validate` has to read.

    Results are left waiting if this host could not give them the verdicts that `run` would.
    """
    rulebook = Rulebook(deployment.log)
    obstacle = obstacle_to_validating(deployment.settings, rulebook)
    inputs = [COMMANDS] if obstacle else deployment.games(rulebook).inputs
    settle(deployment, names, only=[*inputs, ledger(game)])


def settle_swaps(deployment: Deployment) -> None:
    """Waits until no purge is between two ledgers. A start of `validate` sees to that."""
    rulebook, deadline = Rulebook(deployment.log), time.monotonic() + deployment.patience_s
    while any(map(rulebook.is_being_swapped, rulebook.games())):
        if not try_run(deployment, "validate", until_idle=True, only=[]):
            time.sleep(0.05)
        if time.monotonic() > deadline:
            raise Unavailable("a ledger is being purged")
        rulebook.refresh()


def obstacle_to_validating(settings: Settings, rulebook: Rulebook) -> str | None:
    try:
        require_own_code(settings.config, rulebook)
    except LadderlogError as error:
        return str(error)
    bare = [game for game in rulebook.readable_games() if not rulebook.history(game).settings]
    return f"the ledger of {bare[0]} has no settings, which its rules file gives" if bare else None


def settle(
    deployment: Deployment,
    names: Sequence[str] = WRITING_FLOWS,
    always_run: bool = False,
    only: Only = None,
) -> None:
    """Takes the named flows, in order, to where their inputs end now.

    With `always_run`, a flow that no one is running is run even if it has nothing to read.
    """
    deadline = time.monotonic() + deployment.patience_s
    for name in (name for name in _IN_TURN if name in names):
        behind = positions(deployment, name, only)
        quiet_until, look_at = time.monotonic() + QUIET_S, time.monotonic() + LOOK_EVERY_S
        if always_run and try_run(deployment, name, until_idle=True):
            continue
        while behind := [one for one in behind if one.position() < one.end]:
            if try_run(deployment, name, until_idle=True, only=only):
                break
            time.sleep(0.02)
            if name == "ladder" and time.monotonic() > look_at:
                _require_one_running(deployment.log, deployment.store, behind)
                look_at = time.monotonic() + LOOK_EVERY_S
            if time.monotonic() > deadline:
                raise Unavailable(f"{name} is behind. What is in the log will take effect later")
            if time.monotonic() > quiet_until:
                logger.info("waiting for %s, which another process is running", name)
                quiet_until = math.inf


def _require_one_running(log: Log, store: Store, behind: list[InputPosition]) -> None:
    """Raises if all the ladders that are behind have stopped, since waiting would not help."""
    bookmarks, topics = Bookmarks(log), {one.topic for one in behind}
    games = [game for game in bookmarks.ledgers.names() if ledger(game) in topics]
    found = [ladder_trouble(bookmarks, store, game) for game in games]
    if all(found):
        raise Unavailable(f"the ladder of {games[0]} has stopped: {found[0]}")
