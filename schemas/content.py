"""Encodes a record's content: the bytes that its id is a hash of, alike in every release."""

from collections.abc import Set
from typing import Any, NamedTuple

from .compiler import FieldName, compile_marking_writer
from .conform import definitions


class Encoded(NamedTuple):
    avro: bytes  # in today's schema, without framing
    content: bytes


class ContentWriter:
    """Encodes a record and its content, which is its bytes in the first release's schema.

    A field that was added since takes no bytes at its default, and otherwise follows its name.
    """

    def __init__(self, today: Any, first: Any, left_out: Set[str] = frozenset()) -> None:
        """`left_out` names added fields that are never part of the content."""
        old, new = _field_names(first), _field_names(today)
        old_records = {record for record, _ in old}
        added = {(record, field) for record, field in new - old if record in old_records}
        self._write, self._left_out = compile_marking_writer(today, added), left_out

    def encode(self, record: Any) -> Encoded:
        """Returns both forms from one pass, since a second would cost `validate` an eighth."""
        pieces, defaults, marks = self._write(record)
        avro = b"".join(pieces)
        for at in defaults:
            pieces[at] = b""
        for name, start, end in reversed(marks):
            if name in self._left_out:
                del pieces[start:end]
            else:
                pieces.insert(start, name.encode())
        return Encoded(avro, b"".join(pieces))


def _field_names(schema: Any) -> set[FieldName]:
    records = (node for node in definitions(schema) if node["type"] == "record")
    return {(record["name"], field["name"]) for record in records for field in record["fields"]}
