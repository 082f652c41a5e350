"""What a ledger's rules and reverts say about its other entries."""

from collections.abc import Iterable
from operator import itemgetter

from .entries import Entry
from .rules import Rules, parse_recorded
from .timeline import Timeline

CHARTER_KINDS = ("rules", "revert")


class Charter:
    """Which positions are reverted, and which rules hold when. The first rules always stand."""

    def __init__(self, entries: Iterable[tuple[int, Entry]] = ()) -> None:
        """The entries come with their positions."""
        self.entries = sorted(entries, key=itemgetter(0))
        self.reverted: list[range] = []
        changes: list[tuple[int | None, Rules]] = []
        for position, entry in reversed(self.entries):  # a revert is undone only by a later one
            if self.is_reverted(position):
                continue
            if entry.kind == "revert":
                start = max(entry.body["start"], self.entries[0][0] + 1)
                self.reverted.append(range(start, min(entry.body["end"], position)))
            else:
                changes.append((entry.body["since"], parse_recorded(entry.body["rules"])))
        self.timeline = Timeline(changes[::-1] or [(None, Rules())])

    def is_reverted(self, position: int) -> bool:
        return any(position in one for one in self.reverted)
