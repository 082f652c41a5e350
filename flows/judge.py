"""Turns each record that `validate` reads into a ledger entry or a reject."""

from collections import defaultdict
from typing import NamedTuple

from ..core.commands import checked_command
from ..core.entries import Command, Entry, Origin, command_identity, identity
from ..core.errors import Invalid, NotFound
from ..core.rules import Rules
from ..log.log import RESULTS, Record
from ..log.source import Batch
from ..schemas.records import REJECT, RESULT, decode_command, encode_entry, result_identity
from .deployment import now_ms
from .rulebook import Rulebook

MAX_ENTRY_BYTES = 900_000  # within what a broker takes by default
MAX_REJECTED_BYTES = 3_500_000  # of a key, and of a value; the origin leads to the rest


class Verdicts(NamedTuple):
    batch: Batch
    entries: dict[str, list[Record]]  # by game
    rejects: list[Record]


class Judge:
    def __init__(self, rulebook: Rulebook, topic_ids: dict[str, str]) -> None:
        self._rulebook, self._topic_ids = rulebook, topic_ids
        self._has_looked_for_games = False

    def judge(self, batch: Batch) -> Verdicts:
        verdicts, time_ms = Verdicts(batch, defaultdict(list), []), now_ms()
        self._has_looked_for_games = False
        for offset, key, value in zip(*batch.records[:3], strict=True):
            origin = Origin(
                topic=batch.span.topic.name, partition=batch.span.partition, offset=offset
            )
            try:
                game, entry = self._entry(value, origin, time_ms)
                verdicts.entries[game].append((None, entry))
            except (Invalid, NotFound) as error:
                verdicts.rejects.append((None, _reject(origin, str(error), time_ms, key, value)))
        return verdicts

    def _entry(self, value: bytes | None, origin: Origin, time_ms: int) -> tuple[str, bytes]:
        is_result = origin["topic"] == RESULTS.name
        if is_result:
            result = RESULT.decode(value)
            command = Command(result["game"], "result", result["match"])
        else:
            command = decode_command(value)
        rules = self._rules(command.game)
        if is_result and rules.tokens:
            raise Invalid(f"{command.game} takes results from servers only with tokens = false")
        command = checked_command(command, rules)
        batch = identity(command.batch.encode()) if command.batch else None
        entry_id = self._identity(command, origin)
        entry = Entry(
            command.kind,
            command.body,
            entry_id,
            time_ms,
            batch,
            origin,
            command.actor,
            command.reason,
        )
        encoded = encode_entry(entry)
        if len(encoded) > MAX_ENTRY_BYTES:
            raise Invalid(f"the entry would be larger than {MAX_ENTRY_BYTES:,} bytes")
        return command.game, encoded

    def _rules(self, game: str) -> Rules:
        try:
            return self._rulebook.rules(game)
        except NotFound:
            if not self._has_looked_for_games:  # it may have begun since; look once for each batch
                self._has_looked_for_games = True
                self._rulebook.bookmarks.refresh()
            return self._rulebook.rules(game)

    def _identity(self, command: Command, origin: Origin) -> bytes:
        """The same each time that the record is read."""
        if command.id:
            return command_identity(command.id)
        if command.kind == "result":
            return result_identity(command.body)
        place = self._topic_ids[origin["topic"]], origin["partition"], origin["offset"]
        return identity(repr(place).encode())


def _reject(
    origin: Origin, reason: str, time_ms: int, key: bytes | None, value: bytes | None
) -> bytes:
    key, value = (part and part[:MAX_REJECTED_BYTES] for part in (key, value))
    reject = {
        "origin": origin,
        "reason": reason[:1000],
        "recorded_at": time_ms,
        "key": key,
        "value": value,
    }
    return REJECT.encode(reject)
