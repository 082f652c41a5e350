"""A publisher's memory of what it has sent to a store."""

from typing import Any
from weakref import WeakKeyDictionary

from ..core.address import BoardId
from ..core.arrays import Ints
from ..core.ladder.ratings import Ratings
from ..core.ladder.tally import Tally
from .histogram import Histogram

Table = dict[bytes, bytes]


class SentRows:
    """The rows that a store was last sent, so that a publisher sends only those that differ.

    No checkpoint holds this, so a rating row that it does not know counts as different. Hashes and
    histograms last only as long as the part of the ladder that they describe.
    """

    def __init__(self) -> None:
        self.hashes = WeakKeyDictionary[Ratings, Ints]()  # of rating rows, by player; 0 if unknown
        self.histograms = WeakKeyDictionary[Tally, Histogram]()
        self.tables: dict[BoardId, Table] = {}
        self.cached: dict[BoardId, tuple[Any, Table]] = {}  # some tables, each after its source
