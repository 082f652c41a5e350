"""The operator for sources whose records change each other's matches. It has one game's."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from ...core.errors import Invalid, Unsafe
from ...core.source import Source
from ...runtime.worker import Keyed, Operator, Worker
from .drafts import Decoded, Draft, Piece, Unassembled
from .reviser import Reviser
from .sessions import Window

logger = logging.getLogger("ladderlog")


def to_its_game(worker: Worker, part: Unassembled) -> list[Keyed[Unassembled]]:
    (game,) = (
        game for topic, (game, _) in worker.games.sources.items() if topic.name == part.source
    )
    return [Keyed(game, worker.game_numbers[game], part)]


class Assembler(Operator[Unassembled, Decoded]):
    def __init__(self, worker: Worker, game: str) -> None:
        its = [
            (topic, one) for topic, (whose, one) in worker.games.sources.items() if whose == game
        ]
        self._sources = {topic.name: one for topic, one in its}
        self._windows = {
            topic.name: Window(worker, topic, one) for topic, one in its if one.per == "player"
        }
        self._reviser = Reviser(worker, game)

    def process(self, values: Iterable[Unassembled]) -> Iterator[Decoded]:
        for part in values:
            source, decoded = self._sources[part.source], part.decoded
            if source.per == "match":
                groups, receipt = [[one] for one in part.pieces], decoded.receipt
            elif part.batch:
                groups, receipt = self._windows[part.source].take(part, part.batch)
            else:
                groups, receipt = _by_match(part.pieces), decoded.receipt
            if receipt:
                drafts = self._revised(source, groups, decoded.read_s) if groups else []
                yield decoded._replace(receipt=receipt, drafts=decoded.drafts + drafts)

    def finish(self) -> Iterable[Decoded]:
        self._reviser.close()
        for name, window in self._windows.items():
            if matches := len({one.change.match_id for one in window.sessions.held()}):
                message = "%d match(es) of %s may gain players, and wait for a later run"
                logger.warning(message, matches, name)
        return ()

    def _revised(self, source: Source, groups: list[list[Piece]], read_s: float) -> list[Draft]:
        try:
            runs = (run for group in groups for run in _runs(group))
            return self._reviser.revise(source, list(runs), read_s)
        except Unsafe as error:  # its ledger is broken, which must not stop the other games
            records = list(dict.fromkeys(one.record for group in groups for one in group))
            for one in records:
                one.error = Invalid(str(error))
            return records


def _by_match(pieces: list[Piece]) -> list[list[Piece]]:
    """Redriven records wait for no others."""
    groups = defaultdict(list)
    for one in pieces:
        groups[one.change.match_id].append(one)
    return list(groups.values())


def _runs(session: list[Piece]) -> Iterator[list[Piece]]:
    """Sets apart a transform's corrections and voids, which are about the whole match."""
    for is_a_players, run in groupby(session, lambda one: one.change.kind in ("upsert", "delete")):
        pieces = list(run)
        yield from [pieces] if is_a_players else ([one] for one in pieces)
