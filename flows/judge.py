"""Turns each record that `validate` reads into a ledger entry or a reject."""

from collections import defaultdict
from typing import NamedTuple

from ..core.charter import CHARTER_KINDS
from ..core.commands import checked_command
from ..core.entries import Command, Entry, Origin
from ..core.errors import Invalid, NotFound
from ..core.timeline import Timeline
from ..log.log import RESULTS, Record
from ..log.source import Batch
from ..schemas.records import REJECT, RESULT, decode_command, encode_entry, to_entry
from .deployment import now_ms
from .rulebook import Rulebook

MAX_ENTRY_BYTES = 900_000  # within what a broker takes by default
MAX_REJECTED_BYTES = 3_500_000  # of a key, and of a value; the origin leads to the rest


class Verdicts(NamedTuple):
    batch: Batch
    time_ms: int
    entries: dict[str, list[Record]]  # by game
    amendments: list[tuple[str, Entry]]  # those of them that are rules or reverts
    rejects: list[Record]


class Judge:
    def __init__(self, rulebook: Rulebook, topic_ids: dict[str, str]) -> None:
        self._rulebook, self._topic_ids = rulebook, topic_ids
        self._has_looked_for_games = False

    def judge(self, batch: Batch) -> Verdicts:
        verdicts = Verdicts(batch, now_ms(), defaultdict(list), [], [])
        topic, partition = batch.span.topic.name, batch.span.partition
        self._has_looked_for_games = False
        for offset, key, value in zip(*batch.records[:3], strict=True):
            self._judge(
                verdicts, Origin(topic=topic, partition=partition, offset=offset), key, value
            )
        return verdicts

    def _judge(
        self,
        verdicts: Verdicts,
        origin: Origin,
        key: bytes | None,
        value: bytes | None,
        redrive: Command | None = None,
    ) -> None:
        try:
            command = self._command(origin, value, redrive)
            if command.kind == "redrive" and not redrive:
                self._judge(verdicts, **command.body, redrive=command)
            else:
                self._accept(
                    verdicts, checked_command(command, self._timeline(command.game)), origin
                )
        except (Invalid, NotFound) as error:
            key, value = (part and part[:MAX_REJECTED_BYTES] for part in (key, value))
            reject = {"origin": origin, "reason": str(error)[:1000], "key": key, "value": value}
            verdicts.rejects.append(
                (None, REJECT.encode(reject | {"recorded_at": verdicts.time_ms}))
            )

    def _command(self, origin: Origin, value: bytes | None, redrive: Command | None) -> Command:
        """With an id that is the same each time that the record is read."""
        if origin["topic"] == RESULTS.name:
            result = RESULT.decode(value)
            if self._timeline(result["game"]).latest.tokens:
                raise Invalid(
                    f"{result['game']} takes results from servers only with tokens = false"
                )
            if redrive:  # with an id of its own, it counts even if the original was reverted
                return redrive._replace(game=result["game"], kind="result", body=result["match"])
            return Command(result["game"], "result", result["match"])
        command = decode_command(value)
        if command.id or command.kind == "result":
            return command
        place = self._topic_ids.get(origin["topic"]), origin["partition"], origin["offset"]
        return command._replace(id=repr(place))

    def _accept(self, verdicts: Verdicts, command: Command, origin: Origin) -> None:
        entry = to_entry(command, verdicts.time_ms, origin)
        encoded = encode_entry(entry)
        if len(encoded) > MAX_ENTRY_BYTES:
            raise Invalid(f"the entry would be larger than {MAX_ENTRY_BYTES:,} bytes")
        verdicts.entries[command.game].append((None, encoded))
        if entry.kind in CHARTER_KINDS:
            self._rulebook.expect(command.game, entry)
            verdicts.amendments.append((command.game, entry))

    def _timeline(self, game: str) -> Timeline:
        try:
            return self._rulebook.timeline(game)
        except NotFound:
            if not self._has_looked_for_games:  # it may have begun since; look once for each batch
                self._has_looked_for_games = True
                self._rulebook.bookmarks.refresh()
            return self._rulebook.timeline(game)
