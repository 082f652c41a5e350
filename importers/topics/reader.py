"""Reads a source's records as changes: decodes, unwraps, filters and maps each."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ...core.errors import Invalid
from ...core.source import Source
from ...core.timeline import Timeline
from ...log.log import Record
from ...schemas.inbound import Inbound
from ..mapping.cells import ABSENT
from ..mapping.paths import follow
from ..mapping.where import Where
from . import debezium
from .changes import Change
from .debezium import Event
from .fields import Fields
from .transform import Transform, transformed

Read = list[Change] | Invalid  # what one record gives


class Decoding:
    """Turns the bytes of a source's records into plain data, in whatever format they are."""

    def __init__(self, source: Source) -> None:
        self._source, self._message = source, None
        if source.descriptor_set and source.message:
            from ...schemas.protobuf import message_reader

            self._message = message_reader(source.descriptor_set, source.message)

    def value(self, inbound: Inbound, value: bytes | None) -> Any:
        if value is not None and self._message:
            return self._message(value)
        if value and self._source.format == "protobuf" and value[0]:
            raise Invalid("it is not in Confluent's framing, so the source needs a descriptor")
        return inbound.foreign(value)

    def key(self, inbound: Inbound, key: bytes | None) -> Any:
        """A key is a record, or else plain text."""
        if key and key.startswith((b"\0", b"{", b'"')):
            return debezium.payload(inbound.foreign(key))
        return key and key.decode(errors="replace")


class SourceReader:
    def __init__(self, game: str, source: Source, transform: Transform | None) -> None:
        self.game, self.source, self._transform = game, source, transform
        self.fields, self._decoding = Fields(source), Decoding(source)
        self._where = Where(source.where) if source.where else None
        self._key_fields = ["match_id", *["player_id"] * (source.per == "player")]

    def read(self, records: Sequence[Record], inbound: Inbound, timeline: Timeline) -> list[Read]:
        events = [_attempt(self.event, inbound, value) for _, value in records]
        rows = [one.after for one in events if isinstance(one, Event) and one.after is not None]
        answers = iter(self._where.test(rows) if self._where else [True] * len(rows))
        read: list[Read] = []
        for (key, value), one in zip(records, events, strict=True):
            if isinstance(one, Invalid):
                read.append(one)
            elif one.after is None:
                read.append(_attempt(self._deleted, one.before, inbound, key, value is None))
            else:
                read.append(_attempt(self._changed, one, next(answers), timeline))
        return read

    def event(self, inbound: Inbound, value: bytes | None) -> Event:
        """Returns a record as the change of a row, which for a plain one is an insert."""
        if value is None and self.source.changes:
            return Event(None, None)
        record = self._decoding.value(inbound, value)
        if self.source.changes == "debezium":
            return Event(None, None) if debezium.payload(record) is None else debezium.event(record)
        if self.source.changes:
            return Event(None, debezium.payload(record))
        if record is None:
            raise Invalid("the value is null")
        return Event(None, record)

    def _changed(self, event: Event, is_wanted: bool | Invalid, timeline: Timeline) -> list[Change]:
        """A table's row that stops being wanted, or moves to another match, is deleted there."""
        if isinstance(is_wanted, Invalid):
            raise is_wanted
        changes = self._mapped(event.after, timeline) if is_wanted else []
        if not self.source.changes:
            return changes
        old, new = self._delete_of(event.before), self._delete_of(event.after)
        gone = [old if old != new else None, None if changes else new]
        return [*filter(None, gone), *changes]

    def _mapped(self, row: Any, timeline: Timeline) -> list[Change]:
        if self._transform:
            return transformed(self._transform, self.source, self.game, row)
        result = self.fields.result(self.game, row, timeline)
        return [
            Change(
                "upsert" if self.source.revises else "result", result["match"]["match_id"], result
            )
        ]

    def _deleted(
        self, row: Any, inbound: Inbound, key: bytes | None, is_bare: bool
    ) -> list[Change]:
        """Debezium follows each delete with a tombstone, so that one need not name its match."""
        is_upsert = self.source.changes == "upsert"
        if found := self._delete_of(row) or self._delete_of(self._row_in_key(inbound, key)):
            return [found._replace(must_exist=is_upsert and not (self._where or self._transform))]
        if is_bare and not is_upsert:
            return []
        paths = " and ".join(self.source.fields[name] for name in self._key_fields)
        advice = "" if is_upsert else ". In PostgreSQL, give the table REPLICA IDENTITY FULL"
        raise Invalid(f"neither the delete nor its key has {paths}{advice}")

    def _row_in_key(self, inbound: Inbound, key: bytes | None) -> Any:
        """A key that is one value is the match's id. In a record, a path's last step will do."""
        paths = [self.source.fields[name] for name in self._key_fields]
        with suppress(Invalid):
            found = self._decoding.key(inbound, key)
            if not isinstance(found, dict):
                return {paths[0]: found}
            return {path: found.get(path.rpartition(".")[2], follow(found, path)) for path in paths}
        return None

    def _delete_of(self, row: Any) -> Change | None:
        values = {name: follow(row, self.source.fields[name]) for name in self._key_fields}
        if any(one in (None, "", ABSENT) for one in values.values()):
            return None
        match_id, *player_id = self.fields.ids(values)
        return Change("delete", match_id, player_id=player_id[0] if player_id else None)


def _attempt(step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except Invalid as error:  # a plain one can be sent to another worker
        return Invalid(str(error))
