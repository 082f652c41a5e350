"""Encodes records to bytes and decodes them, in Avro's single-object framing.

A record is written in today's schema. One in a schema of `released/` is found by its fingerprint,
and upgraded as it is read. So a schema may gain fields that have defaults, and unions and enums may
gain members at their end.
"""

import json
from contextlib import suppress
from functools import cached_property
from importlib import resources
from typing import Any

from fastavro.schema import fingerprint, to_parsing_canonical_form

from ..core.errors import Invalid
from .compiler import DAMAGE, Reader, Writer, compile_reader, compile_writer
from .conform import Shape

MARKER = b"\xc3\x01"
HEADER_BYTES = 10  # the marker, and the schema's fingerprint
CONFLUENT_BYTES = 5  # a zero, and the id of the schema
_FOLDER = resources.files(str(__package__))


def released(name: str) -> list[Any]:
    """Returns the schema of a topic as each release had it, oldest first."""
    folders = _FOLDER.joinpath("released").iterdir()
    in_turn = sorted(folders, key=lambda folder: [*map(int, folder.name.split("."))])
    files = (folder.joinpath(f"{name}.avsc") for folder in in_turn)
    return [json.loads(file.read_bytes()) for file in files if file.is_file()]


def schema(name: str, defined: set[str] | None = None) -> Any:
    """Returns the schema in `name.avsc`, with the schemas that it names written out in place."""
    defined = set() if defined is None else defined

    def expand(node: Any) -> Any:
        if isinstance(node, list):
            return [expand(one) for one in node]
        if isinstance(node, dict):
            defined.add(node.get("name", ""))
            inner = ("type", "items", "values", "fields")
            return node | {key: expand(one) for key, one in node.items() if key in inner}
        return schema(node.lower(), defined) if node[0].isupper() and node not in defined else node

    return expand(json.loads(_FOLDER.joinpath(f"{name}.avsc").read_bytes()))


class Codec:
    """Encodes and decodes the records of one schema.

    Times stay milliseconds both ways, so that no time zone ever touches them.
    """

    def __init__(self, name: str, is_outbound: bool = False) -> None:
        """`is_outbound` says that only we write the topic, so its schema is ours in any framing."""
        self.name, self._is_outbound = name, is_outbound
        self.shape = Shape(with_times := schema(name))
        self.plain_schema = _plain(with_times)
        self._python_shape = Shape(self.plain_schema, is_python=True)
        self.header = _header(self.plain_schema)
        self._readers: dict[bytes, Reader] = {}  # by header

    @cached_property
    def versions(self) -> dict[bytes, Any]:
        """Maps the header of each schema that a record may have to that schema, newest first."""
        earlier = map(_plain, reversed(released(self.name)))
        return {self.header: self.plain_schema} | {_header(one): one for one in earlier}

    def encode(self, record: Any, strict: bool = False) -> bytes:
        """Returns the framed record. A union's record is given as `(full name, record)`.

        `strict` is for users' data: it raises `Invalid` for a wrong type or an unknown field.
        """
        if strict:  # the writer would take a text for a list, and anything for a truth value
            record = self._python_shape.fit(record, is_strict=True)
        return self._write(record)

    def decode(self, value: bytes | None) -> Any:
        """Returns a record with today's fields. Raises `Invalid` unless it is exactly one."""
        if value is None:
            raise Invalid("the value is null")
        read = self._readers.get(header := value[:HEADER_BYTES])
        if read or header.startswith(MARKER):
            return read_whole(value, HEADER_BYTES, read or self._new_reader(header), self.name)
        if self._is_outbound and value[:1] == b"\0":
            for header in self.versions:  # its id is the registry's, so see which version fits
                with suppress(Invalid):
                    return self.decode(header + value[CONFLUENT_BYTES:])
            raise Invalid(f"the value is not a whole {self.name}")
        raise Invalid("the value is not in Avro's single-object framing")

    def _new_reader(self, header: bytes) -> Reader:
        if header not in self.versions:
            raise Invalid(
                f"the schema fingerprint {header[2:].hex()} is not that of {self.name}.avsc, in "
                "this release or an earlier one"
            )
        self._readers[header] = compile_reader(self.versions[header], self.plain_schema)
        return self._readers[header]

    @cached_property
    def _write(self) -> Writer:
        return compile_writer(self.plain_schema, self.header)


def read_whole(value: bytes, start: int, read: Reader, name: str) -> Any:
    try:
        record, end = read(value, start)
    except DAMAGE:
        record, end = None, len(value) + 1
    if end == len(value):
        return record
    if end > len(value):
        raise Invalid(f"the value is not a whole {name}")
    raise Invalid(f"{len(value) - end} stray bytes follow the {name}")


def _plain(schema: Any) -> Any:
    return json.loads(json.dumps(schema), object_hook=_without_logical_type)


def _header(schema: Any) -> bytes:
    return MARKER + bytes.fromhex(fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO"))


def _without_logical_type(node: dict[str, Any]) -> Any:
    return node["type"] if "logicalType" in node else node
