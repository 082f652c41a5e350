"""Decodes the records that `validate` reads: results in any of their forms, and commands."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from ...core.entries import Command, Entry, Origin
from ...core.errors import Invalid
from ...core.timeline import Timeline
from ...core.tokens import Claims
from ...log.log import COMMANDS, RESULTS
from ...log.source import Batch
from ...runtime.games import Games
from ...runtime.worker import Worker
from ...schemas.inbound import Inbound
from ...schemas.records import RESULT, decode_command


@dataclass(slots=True, eq=False)
class Draft:
    """An entry in the making. Each step fills in more of it, unless one has given an `error`."""

    origin: Origin
    key: bytes | None
    value: bytes | None
    error: Exception | None = None
    redrive: Command | None = None  # that brought the record back from `rejects`
    result: Any = None  # as `result.avsc`, if a game server sent it
    timeline: Timeline = field(init=False)  # of its game
    claims: Claims | None = None  # of its token, if it needs one
    command: Command = field(init=False)
    encoded_match: bytes | None = None
    content: bytes | None = None  # of which a result's id is a hash
    entry: Entry = field(init=False)
    encoded: tuple[bytes, bytes] = field(init=False)  # before and after its verdict


class Decoded(NamedTuple):
    batch: Batch
    topic_id: str
    drafts: list[Draft]


class Decoder:
    def __init__(self, worker: Worker) -> None:
        self._games, self._framing = worker.games, worker.deployment.framing
        self._describe = cache(worker.log.describe)

    def decode(self, batch: Batch) -> Decoded | None:
        """Returns None for a batch that only marks the time."""
        topic, partition, records = batch.range.topic, batch.range.partition, batch.records
        if records.end == batch.start:
            return None
        info, inbound = self._describe(topic), self._framing.inbound()
        name, topic_id, drafts = topic.name, info.id if info else "", []
        for offset, key, value in zip(records.offsets, records.keys, records.values, strict=True):
            draft = Draft({"topic": name, "partition": partition, "offset": offset}, key, value)
            try:
                self._fill(draft, inbound, topic_id)
            except Invalid as error:
                draft.error = error.with_traceback(None)
            drafts.append(draft)
        return Decoded(batch, topic_id, drafts)

    def _fill(self, draft: Draft, inbound: Inbound, topic_id: str) -> None:
        """A command without an id gets one that is the same each time that its record is read."""
        origin = draft.origin
        if origin["topic"] != COMMANDS.name:
            draft.result = decode_result(self._games, inbound, origin["topic"], draft.value)
            return
        draft.command = decode_command(draft.value, inbound)
        if not draft.command.id and draft.command.kind != "result":
            place = topic_id, origin["partition"], origin["offset"]
            draft.command = draft.command._replace(id=repr(place))
        if draft.command.kind == "redrive" and not draft.redrive:
            draft.redrive, original = draft.command, draft.command.body
            draft.origin, draft.key, draft.value = (original[k] for k in ("origin", "key", "value"))
            self._fill(draft, inbound, topic_id)


def decode_result(games: Games, inbound: Inbound, topic: str, value: bytes | None) -> Any:
    """Decodes a record of `results`, or of a team's own topic, as `result.avsc` has it."""
    if topic == RESULTS.name:
        return inbound.decode(RESULT, value)
    for one, game in games.sources.items():
        if one.name == topic and (source := games.rules[game].source):
            return RESULT.shape.fit(source.to_result(game, inbound.plain(value)), is_strict=False)
    raise Invalid(f"no game reads results from {topic[:100]!r}")
