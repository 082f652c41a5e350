"""Records to bytes and back, in Avro's single-object framing."""

import io
import json
from functools import cached_property
from importlib import resources
from typing import Any

import fastavro
from fastavro.schema import fingerprint, to_parsing_canonical_form
from fastavro.validation import ValidationError

from ..core.errors import Invalid
from .compiler import DAMAGE, Reader, Writer, compile_reader, compile_writer
from .conform import Shape

MARKER = b"\xc3\x01"
CONFLUENT_BYTES = 5  # a zero, and the id of the schema


def schema(name: str, defined: set[str] | None = None) -> Any:
    """The schema in `name.avsc`, with the schemas that it names written out in place."""
    defined = set() if defined is None else defined

    def expand(node: Any) -> Any:
        if isinstance(node, list):
            return [expand(one) for one in node]
        if isinstance(node, dict):
            defined.add(node.get("name", ""))
            return {
                k: expand(v) if k in ("type", "items", "values", "fields") else v
                for k, v in node.items()
            }
        return schema(node.lower(), defined) if node[0].isupper() and node not in defined else node

    return expand(
        json.loads(resources.files(str(__package__)).joinpath(f"{name}.avsc").read_bytes())
    )


class Codec:
    """Times stay milliseconds both ways, so that no zone ever touches them."""

    def __init__(self, name: str, is_outbound: bool = False) -> None:
        """Only we write what is outbound, so in Confluent's framing too it has this schema."""
        self.name, self._is_outbound = name, is_outbound
        self.plain_schema = json.loads(json.dumps(schema(name)), object_hook=_without_logical_type)
        self._parsed = fastavro.parse_schema(self.plain_schema)
        canonical = to_parsing_canonical_form(self._parsed)
        self.header = MARKER + bytes.fromhex(fingerprint(canonical, "CRC-64-AVRO"))

    def encode(self, record: Any, strict: bool = False) -> bytes:
        """A union's record is given as `(full name, record)`. `strict` checks every field."""
        if strict:  # the writer would take a text for a list, and anything for a truth value
            try:
                fastavro.validate(record, self._parsed)
            except ValidationError as error:
                mistakes = (one for one in error.errors if one.schema != "null")
                raise ValueError(str(next(mistakes, error.errors[0]))[:300]) from None
            buffer = io.BytesIO()
            fastavro.schemaless_writer(buffer, self._parsed, record, strict_allow_default=True)
            return self.header + buffer.getvalue()
        self._write(record, out := bytearray(self.header))
        return bytes(out)

    def decode(self, value: bytes | None) -> Any:
        """Raises `Invalid` for anything but one whole record of this schema."""
        if value is None:
            raise Invalid("the value is null")
        if value.startswith(self.header):
            return read_whole(value, len(self.header), self._read, self.name)
        if value.startswith(MARKER):
            raise Invalid(
                f"the schema fingerprint {value[2:10].hex()} is not that of {self.name}.avsc"
            )
        if self._is_outbound and value[:1] == b"\0":
            return read_whole(value, CONFLUENT_BYTES, self._read, self.name)
        raise Invalid("the value is not in Avro's single-object framing")

    @cached_property
    def _write(self) -> Writer:
        return compile_writer(self.plain_schema)

    @cached_property
    def _read(self) -> Reader:
        return compile_reader(self.plain_schema)

    @cached_property
    def shape(self) -> Shape:
        return Shape(schema(self.name))


def read_whole(value: bytes, start: int, read: Reader, name: str) -> Any:
    try:
        record, end = read(value, start)
    except DAMAGE:
        record, end = None, len(value) + 1
    if end > len(value):
        raise Invalid(f"the value is not a whole {name}")
    if end < len(value):
        raise Invalid(f"{len(value) - end} stray bytes follow the {name}")
    return record


def foreign_reader(parsed: Any) -> Reader:
    """Of any schema that fastavro has parsed."""

    def read(value: bytes, start: int) -> tuple[Any, int]:
        (buffer := io.BytesIO(value)).seek(start)
        try:
            options: Any = {"return_record_name": True, "return_record_name_override": True}
            return fastavro.schemaless_reader(buffer, parsed, None, **options), buffer.tell()
        except Exception as error:  # it raises whatever the bad bytes lead it to
            raise ValueError from error

    return read


def _without_logical_type(node: dict[str, Any]) -> Any:
    return node["type"] if "logicalType" in node else node
