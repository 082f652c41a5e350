"""Foresees what the commands that `validate` has yet to read will do to a ladder."""

from collections.abc import Sequence

from ...core.ladder.ladder import Ladder
from ...flows.validate.validator import Validator
from ...log.bookmarks import Bookmarks
from ...log.log import COMMANDS, scan
from ...log.source import Batch, PartitionRange
from ...runtime.deployment import Deployment
from ...runtime.fold import current_ladder
from ...runtime.inputs import inputs
from ...runtime.rulebook import Rulebook
from ...schemas.columnar import decode_entries


def unread_commands(deployment: Deployment) -> range:
    """Their offsets. All that lies before them is in the ledgers."""
    bookmarks = Bookmarks(deployment.log)
    found = (range(one.position(bookmarks), one.end) for one in inputs(deployment, [COMMANDS]))
    return next(found, range(0))


def foreseen_ladder(deployment: Deployment, game: str, unread: range) -> Ladder:
    """A private ladder of the whole ledger, and then of these commands.

    One that reaches the ledger meanwhile is there twice, and counts once.
    """
    ladder, log = current_ladder(deployment, game), deployment.log
    if unread and (info := log.describe(COMMANDS)):
        validator = Validator(deployment, Rulebook(log), {COMMANDS.name: info.id})
        for run in scan(log, COMMANDS, 0, unread.start, unread.stop):
            verdicts = validator.validate(
                Batch(PartitionRange(COMMANDS, 0, None), run, True, True, 0, 0)
            )
            extend(ladder, [value for value, *_ in verdicts.entries[game]])
    return ladder


def extend(ladder: Ladder, values: Sequence[bytes]) -> None:
    """Apply entries as if they were the next in the ledger."""
    end = ladder.offset + len(values)
    ladder.apply(decode_entries(range(ladder.offset, end), values, end))
