"""Reads what others wrote: Avro in our framing or in Confluent's, or JSON."""

import json
from collections.abc import Callable
from typing import Any

from ..core.errors import Invalid
from .codec import CONFLUENT_BYTES, MARKER, Codec, read_whole
from .compiler import Reader
from .results import with_side_tags

# Gives the reader compiled from the schema with an id, or None if that is a JSON Schema.
# It raises `Invalid` for an unknown id, and `Unavailable` in an outage.
WriterSchema = Callable[[int], Reader | None]


class Inbound:
    """Decodes one run of records, and remembers which schema ids the registry lacks.

    That is safe within a run: an id that is unknown now was unknown when its records were written.
    """

    def __init__(self, writer_schema: WriterSchema | None = None) -> None:
        self._writer_schema = writer_schema
        self._unknown: dict[int, str] = {}

    def decode(self, codec: Codec, value: bytes | None) -> Any:
        if value is None or value[:2] == MARKER:
            return codec.decode(value)
        record = self.plain(value)
        record = record[1] if isinstance(record, tuple) else record  # a subject may hold a union
        if isinstance(record, dict) and "match" in record:
            record = record | {"match": with_side_tags(record["match"])}
        return codec.shape.fit(record, is_strict=value[:1] != b"\0")

    def plain(self, value: bytes | None) -> Any:
        """Returns the record as its writer had it, without fitting it to a schema of ours."""
        if value is None:
            raise Invalid("the value is null")
        if value[:1] == b"\0" and len(value) >= CONFLUENT_BYTES:
            if read := self._reader(int.from_bytes(value[1:CONFLUENT_BYTES], signed=True)):
                return read_whole(value, CONFLUENT_BYTES, read, "record of its schema")
            value = value[CONFLUENT_BYTES:]
        try:
            return json.loads(value)
        except (ValueError, RecursionError) as error:
            problem = "the value is in no Avro framing that we know, and is not JSON"
            raise Invalid(f"{problem}: {error}") from None

    def foreign(self, value: bytes | None) -> Any:
        """Returns the same without the names of unions' branches, but for that of the whole."""
        record = self.plain(value)
        if value and value[0]:
            return record  # JSON has none
        if isinstance(record, tuple) and isinstance(record[1], dict):
            record = record[1] | {"_type": record[0].rpartition(".")[2]}
        try:
            return _unnamed(record)
        except RecursionError:
            raise Invalid("the record is nested too deeply") from None

    def _reader(self, schema_id: int) -> Reader | None:
        if self._writer_schema is None:
            raise Invalid("the value seems to be in Confluent's framing, which needs --registry")
        if schema_id < 0:  # registries answer these in ways of their own, which look like outages
            raise Invalid(f"the value starts with 0, but no schema can have the id {schema_id}")
        if schema_id not in self._unknown:
            try:
                return self._writer_schema(schema_id)
            except Invalid as error:
                self._unknown[schema_id] = str(error)
        raise Invalid(self._unknown[schema_id])


def _unnamed(value: Any) -> Any:
    match value:
        case tuple():
            return _unnamed(value[1])
        case dict():
            return {key: _unnamed(one) for key, one in value.items()}
        case list():
            return list(map(_unnamed, value))
    return value


NO_REGISTRY = Inbound()
