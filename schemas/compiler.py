"""Compiles a schema to a Python function that reads its records, or for ours, writes them.

fastavro walks the schema for each record, and validates each union's branches in turn. On a result
that took longer than all our checks together. A test holds these functions to fastavro's bytes.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Set
from functools import cache
from itertools import count, groupby, islice
from typing import Any
from uuid import UUID

from fastavro.read import LOGICAL_READERS
from fastavro.schema import is_single_record_union

from ..core.errors import Invalid
from .conform import PLAIN, branch_name, definitions, is_plain_union

Writer = Callable[[Any], bytes]
Reader = Callable[[bytes, int], tuple[Any, int]]  # from a position, to the one after the record
DAMAGE = (IndexError, KeyError, ValueError, struct.error)  # what a reader raises for bad bytes
MAX_EMPTY_VALUES = 100_000  # in one record. They take no bytes, so its size does not bound them

Lines = Iterator[str]
FieldName = tuple[str, str]  # the record's name, and the field's
Mark = tuple[str, int, int]  # a field's name, and its range of pieces
MarkingWriter = Callable[[Any], tuple[list[bytes], list[int], list[Mark]]]


def compile_writer(schema: Any, header: bytes = b"", by_attribute: bool = False) -> Writer:
    """Compiles a function that returns a record's bytes, after a header.

    A missing field takes its default. A union's record is given as `(full name, record)`. A record
    is a mapping, but `by_attribute` the outermost one is an object.
    """
    generator = _WriterGenerator(schema, frozenset(), schema["name"] if by_attribute else None)
    lines = f"out = [{header!r}]", *generator.lines(schema, "record")
    return _function(_block("def run(record):", *lines, "return b''.join(out)"), _tables())


def compile_marking_writer(schema: Any, marked: Set[FieldName]) -> MarkingWriter:
    """Compiles a writer that returns the bytes in pieces, and where each `marked` field is.

    First come the single pieces of those that have their defaults, and then the marks of the rest.
    """
    lines = (
        "out, defaults, marks = [], [], []",
        *_WriterGenerator(schema, marked).lines(schema, "record"),
    )
    return _function(_block("def run(record):", *lines, "return out, defaults, marks"), _tables())


def compile_reader(written: Any, wanted: Any) -> Reader:
    """Compiles a function that reads bytes in the `written` schema as a `wanted` record.

    A field that only `wanted` has takes its default.
    """
    lines = *_ReaderGenerator(written, wanted).lines(written, "record"), "return record, at"
    return _function(_block("def run(data, at):", *lines), {})


def compile_foreign_reader(parsed: Any, named: dict[str, Any], names_branches: bool) -> Reader:
    """Compiles a reader for any schema that fastavro has parsed, given the types that it names.

    The reader gives what fastavro would, logical types included. With `names_branches`, a union of
    several records gives `(full name, record)`. It raises `Invalid` for a record that would exhaust
    the stack or the memory, and `ValueError` for any other bad bytes.
    """
    run = _ForeignReaderGenerator(named, names_branches).compile(parsed)
    budget = range(MAX_EMPTY_VALUES)

    def read(data: bytes, at: int) -> tuple[Any, int]:
        try:
            return run(data, at, iter(budget))
        except RecursionError:
            raise Invalid("the record is nested too deeply") from None
        except StopIteration:
            raise Invalid(f"the record has over {MAX_EMPTY_VALUES:,} values of no bytes") from None
        except Exception as error:  # a logical type's conversion may raise anything
            raise ValueError("a record is damaged") from error

    return read


class _Generator:
    """Names most variables by their depth, since a call takes longer the more a function has."""

    def __init__(self, schema: Any) -> None:
        self._named = {node["name"]: node for node in definitions(schema)}
        self._variables = (f"v{number}" for number in count())

    def _resolved(self, node: Any) -> Any:
        if isinstance(node, list):
            return {"type": node}
        return node if isinstance(node, dict) else self._named.get(node, {"type": node})


class _WriterGenerator(_Generator):
    def __init__(self, schema: Any, marked: Set[FieldName], an_object: str | None = None) -> None:
        super().__init__(schema)
        self._marked, self._an_object = marked, an_object

    def lines(self, node: Any, value: str) -> Lines:
        """Yields the lines of code that append the variable `value` to the list `out`."""
        node, inner = self._resolved(node), f"{value}_"
        match node["type"]:
            case "record":
                for are_doubles, fields in groupby(node["fields"], _is_plain_double):
                    if are_doubles:  # one call packs them all
                        values = [f"{value}{_lookup(one)}" for one in fields]
                        yield f"out.append(PACK[{len(values)}]({', '.join(values)}))"
                    for field in () if are_doubles else fields:
                        yield from self._field(node["name"], field, value)
            case ["null", other]:
                yield f"if {value} is None: {_append(0)}"
                yield from _block("else:", _append(1), *self.lines(other, value))
            case [*branches] if is_plain_union(branches):
                yield f"{inner} = PLAIN[type({value})]"
                for at, one in enumerate(branches):
                    is_it = f"{'elif' if at else 'if'} {inner} == {branch_name(one)!r}:"
                    yield from _block(is_it, _append(at), *self.lines(one, value))
            case [*branches]:
                yield f"branch, {inner} = {value}"
                yield from _choice(
                    (repr(branch_name(one)), _append(at), *self.lines(one, inner))
                    for at, one in enumerate(branches)
                )
            case "array":
                item = self.lines(node["items"], inner)
                yield from self._items(value, f"for {inner} in {value}:", *item)
            case "map":
                item = *self.lines("string", "key"), *self.lines(node["values"], inner)
                yield from self._items(value, f"for key, {inner} in {value}.items():", *item)
            case "string":
                yield f"text = {value}.encode()"
                yield from self.lines("bytes", "text")
            case "bytes":
                yield from self._size(value)
                yield f"out.append({value})"
            case "int" | "long":
                yield f"if 0 <= {value} < 8192: out.append(SMALL[{value}])"
                yield from _block("else:", *self._varint(f"{value} << 1 ^ {value} >> 63"))
            case "enum":
                yield f"out.append(SMALL[{tuple(node['symbols'])!r}.index({value})])"
            case kind:
                yield _WRITES[kind].format(value)

    def _field(self, record: str, field: Any, value: str) -> Lines:
        inner = f"{value}_"
        lookup = f".{field['name']}" if record == self._an_object else _lookup(field)
        yield f"{inner} = {value}{lookup}"
        lines = self.lines(field["type"], inner)
        if (record, field["name"]) not in self._marked:
            yield from lines
            return
        default, start = field["default"], f"{inner}_start"
        piece = compile_writer(field["type"])(default)
        test = f"not {inner}" if default in ({}, []) else f"{inner} == {default!r}"
        yield f"if {test}: defaults.append(len(out)); out.append({piece!r})"
        mark = f"marks.append(({field['name']!r}, {start}, len(out)))"
        yield from _block("else:", f"{start} = len(out)", *lines, mark)

    def _items(self, value: str, loop: str, *item: str) -> Lines:
        yield from _block(f"if {value}:", *self._size(value), *_block(loop, *item))
        yield _append(0)

    def _size(self, value: str) -> Lines:
        yield f"try: out.append(SMALL[len({value})])"
        yield from _block("except IndexError:", *self._varint(f"2 * len({value})"))

    def _varint(self, zigzag: str) -> Lines:
        yield f"number = {zigzag}"
        yield "while number > 16383: out.append(INNER[number & 16383]); number >>= 14"
        yield "out.append(LAST[number])"


class _ReaderGenerator(_Generator):
    def __init__(self, written: Any, wanted: Any) -> None:
        super().__init__(written)
        self._wanted = {node["name"]: node for node in definitions(wanted)}

    def lines(self, node: Any, target: str) -> Lines:
        """Yields the lines of code that read `data` from `at` into the variable `target`."""
        node, inner = self._resolved(node), f"{target}_"
        match node["type"]:
            case "record" | "error":
                names = {field["name"]: f"{inner}{at}" for at, field in enumerate(node["fields"])}
                for field in node["fields"]:
                    yield from self.lines(field["type"], names[field["name"]])
                pairs = (
                    f"{one['name']!r}: {names.get(one['name']) or repr(one['default'])}"
                    for one in self._wanted.get(node["name"], node)["fields"]
                )
                yield f"{target} = {{{', '.join(pairs)}}}"
            case [*branches]:
                is_named = "null" not in branches and not is_plain_union(branches)
                yield "branch = data[at]; at += 1"
                yield from _choice(
                    (str(2 * at), *self._branch(one, target, is_named))
                    for at, one in enumerate(branches)
                )
            case "array":
                yield f"{target} = []"
                item = self.lines(node["items"], inner)
                yield from self._items(*item, f"{target}.append({inner})")
            case "map":
                item = *self.lines("string", f"{inner}k"), *self.lines(node["values"], inner)
                yield f"{target} = {{}}"
                yield from self._items(*item, f"{target}[{inner}k] = {inner}")
            case "string" | "bytes":
                yield from self._size()
                decode = ".decode()" if node["type"] == "string" else ""
                yield f"{target} = data[at : (at := at + (number >> 1))]{decode}"
            case "int" | "long":
                yield from self._varint(32 if node["type"] == "int" else 64)
                yield f"{target} = number >> 1 ^ -(number & 1)"
            case "enum":
                yield from self._size()
                yield f"{target} = {tuple(node['symbols'])!r}[number >> 1]"
            case "fixed":
                yield f"{target} = data[at : (at := at + {node['size']!r})]"
            case kind:
                yield _READS[kind].format(target)

    def _branch(self, node: Any, target: str, is_named: bool) -> Lines:
        yield from self.lines(node, target)
        if is_named:
            yield f"{target} = {branch_name(node)!r}, {target}"

    def _items(self, *item: str) -> Lines:
        """Yields the loop over the items of an array or a map.

        Items come in blocks. A negative count of items is followed by the block's size in bytes.
        """
        left = next(self._variables)
        head = *self._varint(32), f"{left} = number + 1 >> 1"
        size = _block("if number & 1:", *self._size())
        loop = _block(f"while {left}:", f"{left} -= 1", *item)
        yield from _block("while data[at]:", *head, *size, *loop)
        yield "at += 1"

    def _size(self) -> Lines:
        check = "if number & 1: raise ValueError('a size is negative')"
        yield "if not (number := data[at]) & 129: at += 1"
        yield from _block("else:", *self._varint(32), check)

    def _varint(self, bits: int) -> Lines:
        yield "number = data[at]; at += 1"
        yield from _block(
            "if number > 127:",
            "if data[at] < 128: number = number & 127 | data[at] << 7; at += 1",
            f"else: number, at = long_tail(data, at, number & 127, {bits})",
        )


class _ForeignReaderGenerator(_ReaderGenerator):
    """Generates the reader of a schema that someone else wrote.

    Each record, array and map gets a function of its own, since a type may contain itself, and
    Python limits how deeply blocks nest. Text from the schema enters the code only through `repr`.
    """

    def __init__(self, named: dict[str, Any], names_branches: bool) -> None:
        super().__init__(None, None)
        self._named, self._names_branches = named, names_branches
        self._called: set[int] = set()  # the `id` of each node that has a function, or awaits it
        self._pending: list[Any] = []
        self._scope: dict[str, Any] = {"islice": islice}

    def compile(self, schema: Any) -> Any:
        """Returns `run(data, at, budget)`. Each value of no bytes takes an item of `budget`."""
        last = "if at > len(data): raise ValueError", "return value, at"
        source = _block("def run(data, at, budget):", *self.lines(schema, "value"), *last)
        while self._pending:
            node = self._pending.pop()
            body = _budgeted(super().lines(node, "value"), len(node.get("fields", ())))
            source += _block(f"def read{id(node)}(data, at, budget):", *body, "return value, at")
        return _function(source, self._scope)

    def lines(self, node: Any, target: str) -> Lines:
        node, inner = self._resolved(node), next(self._variables)
        match node["type"]:
            case "record" | "error" | "array" | "map":
                if id(node) not in self._called:
                    self._called.add(id(node))
                    self._pending.append(node)
                yield f"{target}, at = read{id(node)}(data, at, budget)"
            case [*branches]:  # without `elif`, a long chain of which Python cannot compile
                is_named = self._names_branches and not is_single_record_union(branches)
                yield from self._size()
                yield f"if ({inner} := number >> 1) >= {len(branches)}: raise KeyError({inner})"
                for at, one in enumerate(branches):
                    yield from _block(f"if {inner} == {at}:", *self._branch(one, target, is_named))
            case kind:
                yield from super().lines(node, target)
                if kind == "fixed":
                    yield "data[at - 1]"  # raises past the end, which a slice does not
                if convert := _LOGICAL_READERS.get(f"{kind}-{node.get('logicalType')}"):
                    self._scope |= {f"{inner}_convert": convert, f"{inner}_schema": node}
                    yield f"{target} = {inner}_convert({target}, {inner}_schema, None)"

    def _branch(self, node: Any, target: str, is_named: bool) -> Lines:
        """As in fastavro, a branch is named if it is a record or refers to any type by name."""
        yield from self.lines(node, target)
        has_name = node["type"] == "record" if isinstance(node, dict) else node in self._named
        if is_named and has_name:
            yield f"{target} = {self._resolved(node)['name']!r}, {target}"

    def _items(self, *item: str) -> Lines:
        return super()._items(*_budgeted(item, 0))

    def _varint(self, bits: int) -> Lines:
        return super()._varint(64)  # some writers put a long where their schema says int


def _budgeted(lines: Iterable[str], fields: int) -> tuple[str, ...]:
    """Wraps the lines that read a value: if it takes no bytes, it and its fields use up budget."""
    return "start = at", *lines, f"if at <= start: next(islice(budget, {fields}, None))"


def _read_nanos(nanoseconds: int, *_: object) -> Any:
    return LOGICAL_READERS["long-timestamp-micros"](nanoseconds // 1000, None, None)


_LOGICAL_READERS = {
    **dict.fromkeys(("long-timestamp-nanos", "long-local-timestamp-nanos"), _read_nanos),
    "fixed-uuid": lambda value, *_: UUID(bytes=value),
    **LOGICAL_READERS,
}
_WRITES = {
    "boolean": r"out.append(b'\1' if {} else b'\0')",
    "double": "out.append(PACK[1]({}))",
    "fixed": "out.append({})",
}
_READS = {
    "null": "{} = None",
    "boolean": "{} = data[at] != 0; at += 1",
    "float": "({},) = unpack_float(data, at); at += 4",
    "double": "({},) = unpack(data, at); at += 8",
}


@cache
def _tables() -> dict[str, list[Any]]:
    """Returns tables for writing several doubles at once, and a varint fourteen bits at a time.

    A varint has seven bits in each byte, the lowest first. `SMALL` has whole numbers from 0.
    """
    pairs = [(number & 127, number >> 7) for number in range(2**14)]
    inner = [bytes((low | 128, high | 128)) for low, high in pairs]
    last = [bytes((low | 128, high) if high else (low,)) for low, high in pairs]
    pack = [struct.Struct(f"<{doubles}d").pack for doubles in range(64)]
    return {"INNER": inner, "LAST": last, "SMALL": last[::2], "PACK": pack}


def _append(number: int) -> str:
    return f"out.append({_tables()['SMALL'][number]!r})"


def _long_tail(data: bytes, at: int, number: int, bits: int) -> tuple[int, int]:
    """Reads the rest of a varint whose lowest seven bits are `number`. Returns it and its end."""
    shift = 7
    for byte in data[at : at + 9]:
        number |= (byte & 127) << shift
        if byte < 128:
            if number >> bits:
                break
            return number, at + shift // 7
        shift += 7
    raise ValueError("a number is too large, or cut short")


def _is_plain_double(field: dict[str, Any]) -> bool:
    return field["type"] == "double" and "default" not in field  # a marked field has a default


def _lookup(field: dict[str, Any]) -> str:
    if field.get("default") is None and "null" in field["type"]:
        return f".get({field['name']!r})"
    if "default" in field:
        return f".get({field['name']!r}, {field['default']!r})"
    return f"[{field['name']!r}]"


def _choice(cases: Iterable[tuple[str, ...]]) -> Lines:
    """Yields an `if` chain on `branch`. Each case is a value of `branch`, and then its lines."""
    for at, (value, *lines) in enumerate(cases):
        yield from _block(f"{'elif' if at else 'if'} branch == {value}:", *lines)
    yield "else: raise KeyError(branch)"


def _block(head: str, *lines: str) -> list[str]:
    return [head, *(f" {line}" for line in lines)]


def _function(source: list[str], names: dict[str, Any]) -> Any:
    """Runs the source with these names in scope, and returns the function `run` that it defines."""
    scope = names | {"unpack": struct.Struct("<d").unpack_from, "long_tail": _long_tail}
    scope |= {"unpack_float": struct.Struct("<f").unpack_from, "PLAIN": PLAIN}
    exec("\n".join(source), scope)
    return scope["run"]
