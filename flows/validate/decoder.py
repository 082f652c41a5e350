"""Decodes the records that `validate` reads: results in any of their forms, and commands."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import repeat

from ...core.errors import Invalid, Unsafe
from ...importers.topics.reader import SourceReader
from ...log.log import COMMANDS, RESULTS, Records
from ...log.source import Batch
from ...runtime.worker import Worker
from ...schemas.inbound import Inbound
from ...schemas.records import RESULT, decode_command
from .drafts import Decoded, Draft, Piece, Unassembled
from .own_code import source_reader
from .receipts import Receipt


class Decoder:
    def __init__(self, worker: Worker) -> None:
        self._framing, self._rulebook = worker.deployment.framing, worker.rulebook
        self._config = worker.deployment.settings.config
        self._sources = {topic.name: its for topic, its in worker.games.sources.items()}
        self._describe, self._reader = cache(worker.log.describe), cache(self._new_reader)

    def decode(self, batch: Batch) -> list[Decoded | Unassembled]:
        """Returns the parts of a batch. One that only marks the time is of use only to a window."""
        topic, partition, records = batch.range.topic, batch.range.partition, batch.records
        is_windowed = topic.name in self._sources and self._sources[topic.name][1].per == "player"
        if records.end == batch.start and not is_windowed:
            return []
        info, inbound = self._describe(topic), self._framing.inbound()
        name, topic_id, drafts = topic.name, info.id if info else "", []
        of_sources = defaultdict[str, list[Draft]](list, {name: []} if is_windowed else {})
        for offset, key, value in zip(records.offsets, records.keys, records.values, strict=True):
            draft = Draft({"topic": name, "partition": partition, "offset": offset}, key, value)
            try:
                if not self._fill(draft, inbound, topic_id):
                    of_sources[draft.origin["topic"]].append(draft)
                    continue
            except Invalid as error:
                draft.error = error.with_traceback(None)
            drafts.append(draft)
        revising = {}
        for source, its in of_sources.items():
            pieces = list(self._pieces(source, its, inbound, records if source == name else None))
            unread = [one for one in its if one.error]
            if self._sources[source][1].revises:
                revising[source] = unread, pieces
            else:
                drafts += unread + [replace(one.record, result=one.change.result) for one in pieces]
        has_plain = bool(drafts or not revising)
        receipt = Receipt.of(batch, topic_id).split(has_plain + len(revising))
        whole, bare = Decoded(name, batch.read_s, receipt, drafts), _without_records(batch)
        return [whole] * has_plain + [
            Unassembled(
                source, whole._replace(drafts=unread), pieces, bare if source == name else None
            )
            for source, (unread, pieces) in revising.items()
        ]

    def _fill(self, draft: Draft, inbound: Inbound, topic_id: str) -> bool:
        """Decodes a record, or returns False if it is a source's. Those are read together.

        A command without an id gets one that is the same each time that its record is read.
        """
        origin = draft.origin
        if origin["topic"] == RESULTS.name:
            draft.result = inbound.decode(RESULT, draft.value)
            return True
        if origin["topic"] != COMMANDS.name:
            if origin["topic"] not in self._sources:
                raise Invalid(f"no game reads results from {origin['topic'][:100]!r}")
            return False
        draft.command = decode_command(draft.value, inbound)
        if not draft.command.id and draft.command.kind != "result":
            place = topic_id, origin["partition"], origin["offset"]
            draft.command = draft.command._replace(id=repr(place))
        if draft.command.kind == "redrive" and not draft.redrive:
            draft.redrive, original = draft.command, draft.command.body
            draft.origin, draft.key, draft.value = (original[k] for k in ("origin", "key", "value"))
            return self._fill(draft, inbound, topic_id)
        return True

    def _pieces(
        self, source: str, drafts: list[Draft], inbound: Inbound, records: Records | None
    ) -> Iterator[Piece]:
        """Yields the changes in a source's records. One that cannot be read gets an error."""
        try:
            reader = self._reader(source)
            timeline = self._rulebook.timeline(reader.game)
        except (Invalid, Unsafe) as error:  # which must not stop the other games
            read = [Invalid(str(error))] * len(drafts)
        else:
            read = reader.read([(one.key, one.value) for one in drafts], inbound, timeline)
        for draft, changes, time_ms in zip(
            drafts, read, records.times_ms if records else repeat(0), strict=False
        ):
            if isinstance(changes, Invalid):
                draft.error = changes
            else:
                yield from (Piece(one, draft, time_ms) for one in changes)

    def _new_reader(self, source: str) -> SourceReader:
        return source_reader(self._config, *self._sources[source])


def _without_records(batch: Batch) -> Batch:
    """Keeps only the latest of their times."""
    latest_ms = [max(batch.records.times_ms)] if batch.records.times_ms else []
    return batch._replace(records=Records([], [], [], batch.records.end, latest_ms))
