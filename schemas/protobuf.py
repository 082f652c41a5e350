"""Reads Protobuf messages as plain data, by a descriptor set or by a registry's schemas."""

import re
import subprocess
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from fastavro import schemaless_reader

from ..core.errors import Invalid, needing_extra
from .codec import CONFLUENT_BYTES
from .compiler import Reader

with needing_extra("protobuf", "reading Protobuf"):
    from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
    from google.protobuf.descriptor_pool import DescriptorPool
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError, Message
    from google.protobuf.message_factory import GetMessageClass

COMPILE_S = 30
_DAMAGE = (DecodeError, ValueError, EOFError, LookupError, OverflowError, RecursionError)


def packed_descriptors(content: bytes, message: str) -> str:
    """Returns as base64 the files of a descriptor set that a message needs, without comments."""
    try:
        files = {one.name: one for one in FileDescriptorSet.FromString(content).file}
    except DecodeError:
        files = {}
    if not files:
        raise Invalid("it is not a descriptor set, as `protoc --descriptor_set_out` writes one")
    needed = _with_imports(files, [_find(_pool(files), message).file.name])
    for one in needed.values():
        one.ClearField("source_code_info")
    return b64encode(
        FileDescriptorSet(file=needed.values()).SerializeToString(deterministic=True)
    ).decode()


def message_reader(descriptor_set: str, message: str) -> Callable[[bytes], Any]:
    """Returns what reads one type of message. Confluent's framing, if there is one, is skipped."""
    files = {one.name: one for one in FileDescriptorSet.FromString(b64decode(descriptor_set)).file}
    descriptor = _find(_pool(files), message)

    def read(value: bytes) -> Any:
        is_framed = value[:1] == b"\0"  # which no message starts with
        return _read(value, CONFLUENT_BYTES if is_framed else None, lambda _: descriptor)

    return read


def registry_reader(schemas: Iterable[tuple[str, str]]) -> Reader:
    """Takes each file's name and text, those that are imported first, and reads the last one's."""
    files: dict[str, FileDescriptorProto] = {}
    name = ""
    for name, text in schemas:
        files |= _compiled(name, text, files)
    pool, last = _pool(files), files[name]

    def choose(indexes: list[int]) -> Any:
        names, messages = [last.package], last.message_type
        for at in indexes:
            names.append(messages[at].name)
            messages = messages[at].nested_type
        return _find(pool, ".".join(filter(None, names)))

    return lambda value, at: (_read(value, at, choose), len(value))


def _read(value: bytes, indexes_at: int | None, choose: Callable[[list[int]], Any]) -> Any:
    """In Confluent's framing, a list of indexes leads to the message among those of its file."""
    body = BytesIO(value[indexes_at:])
    try:
        count: Any = 0 if indexes_at is None else schemaless_reader(body, "int")
        indexes: Any = [schemaless_reader(body, "int") for _ in range(count)]
        message = GetMessageClass(descriptor := choose(indexes or [0])).FromString(body.read())
        return _fields(message) | {"_type": descriptor.name}
    except _DAMAGE:
        raise Invalid("the value is not a whole Protobuf message of its type") from None


def _fields(message: Message) -> dict[str, Any]:
    """A field that is not sent has its default, or is null if Protobuf can tell the two apart."""
    fields = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            of_values = field.message_type.fields_by_name["value"]
            fields[field.name] = {str(key): _plain(value[key], of_values) for key in sorted(value)}
        elif field.is_repeated:
            fields[field.name] = [_plain(one, field) for one in value]
        else:
            is_unset = field.has_presence and not message.HasField(field.name)
            fields[field.name] = (
                None if is_unset and not field.has_default_value else _plain(value, field)
            )
    return fields


def _plain(value: Any, field: Any) -> Any:
    if field.enum_type:
        return found.name if (found := field.enum_type.values_by_number.get(value)) else value
    if field.type == field.TYPE_FLOAT:
        return float(str(np.float32(value)))  # so that 0.1 is not 0.10000000149
    match field.message_type and field.message_type.file.name.removeprefix("google/protobuf/"):
        case None:
            return value
        case "timestamp.proto":
            return value.ToDatetime(UTC)
        case "duration.proto":
            return value.ToTimedelta()
        case "wrappers.proto":
            return _fields(value)["value"]
        case "struct.proto":
            return MessageToDict(value)
    return _fields(value)


def _compiled(
    name: str, text: str, known: dict[str, FileDescriptorProto]
) -> dict[str, FileDescriptorProto]:
    """Returns a schema's descriptor under this name, and those that it imports.

    A registry holds the text of a .proto file, or from some clients its descriptor in base64.
    """
    if "{" not in text and ";" not in text:
        imported, own = [], FileDescriptorProto.FromString(b64decode(text))
    else:
        *imported, own = _protoc(text, FileDescriptorSet(file=known.values())).file
    own.name = name
    return {one.name: one for one in (*imported, own)}


def _protoc(text: str, known: FileDescriptorSet) -> FileDescriptorSet:
    with TemporaryDirectory(prefix="ladderlog-") as folder:
        Path(folder, "the schema.proto").write_text(text, "utf-8")
        Path(folder, "in").write_bytes(known.SerializeToString())
        flags = "-I.", "--descriptor_set_in=in", "--descriptor_set_out=out", "--include_imports"
        command = [sys.executable, "-m", "grpc_tools.protoc", *flags, "the schema.proto"]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=COMPILE_S)
        if ran.returncode:
            raise Invalid(f"{ran.stderr.strip():.300}")
        return FileDescriptorSet.FromString(Path(folder, "out").read_bytes())


def _with_imports(
    files: dict[str, FileDescriptorProto], names: Iterable[str]
) -> dict[str, FileDescriptorProto]:
    """Returns these files, each after those that it imports. Google's own need not be given."""
    ordered: dict[str, FileDescriptorProto] = {}

    def add(name: str, within: tuple[str, ...]) -> None:
        if name not in ordered and name not in within:
            file = files.get(name) or _well_known(name)
            for imported in file.dependency:
                add(imported, (*within, name))
            ordered[name] = file

    for name in names:
        add(name, ())
    return ordered


def _well_known(name: str) -> FileDescriptorProto:
    if found := re.fullmatch(r"google/protobuf/([a-z_]+)\.proto", name):
        with suppress(ImportError):
            module = import_module(f"google.protobuf.{found[1]}_pb2")
            return FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    raise Invalid(f"it lacks {name:.200}, which it imports; give protoc --include_imports")


def _pool(files: dict[str, FileDescriptorProto]) -> Any:
    pool = DescriptorPool()
    try:
        for one in _with_imports(files, files).values():
            pool.Add(one)
    except TypeError as error:
        raise Invalid(f"{error!s:.300}") from None
    return pool


def _find(pool: Any, message: str) -> Any:
    try:
        return pool.FindMessageTypeByName(message)
    except KeyError:
        raise Invalid(f"it has no message {message!r}; give the name with its package") from None
