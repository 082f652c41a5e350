"""Compiles one of our own schemas to a Python function that writes it, and one that reads it.

fastavro walks the schema for each record, and validates each union's branches in turn. On a result
that took longer than all our checks together. A test holds these functions to fastavro's bytes.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

from .conform import definitions

Writer = Callable[[Any, bytearray], None]
Reader = Callable[[bytes, int], tuple[Any, int]]  # from a position, to the one after the record
DAMAGE = (IndexError, KeyError, ValueError, struct.error)  # what a reader raises for bad bytes


def compile_writer(schema: Any) -> Writer:
    """A missing field takes its default. A union's record comes as `(full name, record)`."""
    return _function("def run(record, out):", _Source(schema).write(schema, "record"))


def compile_reader(schema: Any) -> Reader:
    return _function(
        "def run(data, at):", [*_Source(schema).read(schema, "record"), "return record, at"]
    )


class _Source:
    def __init__(self, schema: Any) -> None:
        self._named = {node["name"]: node for node in definitions(schema)}
        self._variables = (f"v{number}" for number in count())

    def write(self, node: Any, value: str) -> Iterator[str]:
        """Lines that append the variable `value` to `out`."""
        node, inner = self._resolved(node), next(self._variables)
        match node["type"]:
            case "record":
                for field in node["fields"]:
                    name, is_optional = field["name"], "default" in field or "null" in field["type"]
                    found = (
                        f".get({name!r}, {field.get('default')!r})"
                        if is_optional
                        else f"[{name!r}]"
                    )
                    yield f"{inner} = {value}{found}"
                    yield from self.write(field["type"], inner)
            case ["null", other]:
                yield f"if {value} is None: out.append(0)"
                yield from _block("else:", "out.append(2)", *self.write(other, value))
            case [*branches]:
                yield f"{inner} = {value}[1]"
                for at, branch in enumerate(branches):
                    test = f"{'el' * bool(at)}if {value}[0] == {self._full_name(branch)!r}:"
                    yield from _block(test, f"out.append({2 * at})", *self.write(branch, inner))
                yield f"else: raise KeyError({value}[0])"
            case "array":
                loop = _block(f"for {inner} in {value}:", *self.write(node["items"], inner))
                yield from (
                    *_block(f"if {value}:", f"put(len({value}), out)", *loop),
                    "out.append(0)",
                )
            case "map":
                lines = *self.write("string", f"{inner}k"), *self.write(node["values"], inner)
                loop = _block(f"for {inner}k, {inner} in {value}.items():", *lines)
                yield from (
                    *_block(f"if {value}:", f"put(len({value}), out)", *loop),
                    "out.append(0)",
                )
            case "string" | "bytes":
                yield f"text = {value}" + ".encode()" * (node["type"] == "string")
                yield from (
                    "if len(text) < 64: out.append(2 * len(text))",
                    "else: put(len(text), out)",
                    "out += text",
                )
            case "enum":
                yield f"out.append(2 * {tuple(node['symbols'])!r}.index({value}))"
            case kind:
                yield _WRITES[kind].format(value)

    def read(self, node: Any, target: str) -> Iterator[str]:
        """Lines that read `data` from `at` into the variable `target`."""
        node, inner = self._resolved(node), next(self._variables)
        match node["type"]:
            case "record":
                names = {field["name"]: f"{inner}_{field['name']}" for field in node["fields"]}
                for field in node["fields"]:
                    yield from self.read(field["type"], names[field["name"]])
                yield f"{target} = {{{', '.join(f'{k!r}: {v}' for k, v in names.items())}}}"
            case [*branches]:
                yield "branch = data[at]; at += 1"
                for at, branch in enumerate(branches):
                    lines = [*self.read(branch, target)]
                    if "null" not in branches:
                        lines.append(f"{target} = {self._full_name(branch)!r}, {target}")
                    yield from _block(f"{'el' * bool(at)}if branch == {2 * at}:", *lines)
                yield "else: raise KeyError(branch)"
            case "array" | "map":
                if node["type"] == "array":
                    item = *self.read(node["items"], inner), f"{target}.append({inner})"
                else:
                    item = (
                        *self.read("string", f"{inner}k"),
                        *self.read(node["values"], inner),
                        f"{target}[{inner}k] = {inner}",
                    )
                yield f"{target} = {'[]' if node['type'] == 'array' else '{}'}"
                yield from _block(
                    "while data[at]:",
                    "size, at = block(data, at)",
                    *_block("for _ in range(size):", *item),
                )
                yield "at += 1"
            case "string" | "bytes":
                yield from (
                    "size = data[at]",
                    "if size & 129: size, at = length(data, at)",
                    "else: size >>= 1; at += 1",
                )
                yield f"{target} = data[at : (at := at + size)]" + ".decode()" * (
                    node["type"] == "string"
                )
            case "enum":
                yield from (
                    "size, at = length(data, at)",
                    f"{target} = {tuple(node['symbols'])!r}[size]",
                )
            case "fixed":
                yield f"{target} = data[at : (at := at + {node['size']})]"
            case kind:
                yield _READS[kind].format(target)

    def _resolved(self, node: Any) -> Any:
        return node if isinstance(node, dict) else self._named.get(str(node), {"type": node})

    def _full_name(self, node: Any) -> str:
        return f"ladderlog.{self._resolved(node)['name']}"


_WRITES = {
    "boolean": "out.append(1 if {} else 0)",
    "int": "put({}, out)",
    "long": "put({}, out)",
    "double": "out += pack({})",
    "fixed": "out += {}",
}
_READS = {
    "null": "{} = None",
    "boolean": "{} = data[at] != 0; at += 1",
    "int": "{}, at = take(data, at, 32)",
    "long": "{}, at = take(data, at, 64)",
    "double": "({},) = unpack(data, at); at += 8",
}


def _put(number: int, out: bytearray) -> None:
    """Zigzag, then seven bits a byte, the lowest first."""
    rest = (number << 1) ^ (number >> 63)
    while rest > 127:
        out.append(rest & 127 | 128)
        rest >>= 7
    out.append(rest)


def _take(data: bytes, at: int, bits: int) -> tuple[int, int]:
    number = shift = 0
    while (byte := data[at]) > 127 and shift < bits:
        number |= (byte & 127) << shift
        at, shift = at + 1, shift + 7
    if (number := number | byte << shift) >> bits:
        raise ValueError("a number is too large")
    return (number >> 1) ^ -(number & 1), at + 1


def _length(data: bytes, at: int) -> tuple[int, int]:
    if (found := _take(data, at, 32))[0] < 0:
        raise ValueError("a length is negative")
    return found


def _block_size(data: bytes, at: int) -> tuple[int, int]:
    """A negative count of items is followed by their size in bytes."""
    items, at = _take(data, at, 32)
    return (items, at) if items > 0 else (-items, _length(data, at)[1])


def _block(head: str, *lines: str) -> list[str]:
    return [head, *(f" {line}" for line in lines)]


def _function(head: str, lines: Iterable[str]) -> Any:
    double = struct.Struct("<d")
    names: dict[str, Any] = {"put": _put, "take": _take, "length": _length, "block": _block_size}
    names |= {"pack": double.pack, "unpack": double.unpack_from}
    exec("\n".join(_block(head, *lines)), names)
    return names["run"]
