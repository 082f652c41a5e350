"""Foresees what the commands that `validate` has yet to read will do to a ladder."""

from ...core.ladder.ladder import Ladder
from ...flows.validate.checker import Checker
from ...flows.validate.decoder import Decoder
from ...flows.validate.drafts import Decoded
from ...flows.validate.findings import with_verdicts
from ...log.bookmarks import Bookmarks
from ...log.guard import Guard
from ...log.log import COMMANDS, Log, PartitionRange
from ...log.source import batches
from ...runtime.deployment import Deployment
from ...runtime.inputs import inputs
from ...runtime.ledgers import extend
from ...runtime.worker import Worker


def unread_commands(log: Log) -> range:
    """Returns the offsets of the unread commands. All earlier ones are in the ledgers."""
    bookmarks = Bookmarks(log)
    found = (range(one.position(bookmarks), one.end) for one in inputs(log, [COMMANDS]))
    return next(found, range(0))


def foreseen_ladder(deployment: Deployment, game: str, unread: range) -> Ladder:
    """Returns a private ladder of the whole ledger, and then of these commands.

    A command that reaches the ledger meanwhile is applied twice, and counts once.
    """
    ladder = deployment.ledgers.current(game)
    if unread:
        worker = Worker(deployment, Guard())
        decoder, checker = Decoder(worker), Checker(worker)
        found = batches(worker.log, PartitionRange(COMMANDS, 0, unread.start, unread.stop))
        parts = (
            one for batch in found for one in decoder.decode(batch) if isinstance(one, Decoded)
        )
        for checked in map(checker.check, parts):
            if game in checked.games:
                extend(ladder, with_verdicts(worker.rulebook, game, checked.games[game])[0])
    return ladder
