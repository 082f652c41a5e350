"""Fits plain data, such as JSON or what another schema gave, to one of our schemas."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from numbers import Integral, Real
from types import NoneType
from typing import Any
from uuid import UUID

from ..core.errors import Invalid
from ..core.times import looks_like_seconds, parse_time, to_ms

_BITS = {"int": 31, "long": 63}
PLAIN = {str: "string", float: "double", int: "double", list: "array"}  # a plain union's branches
_CLASSES = {"null": NoneType, "boolean": bool, "double": float, "string": str}
_WORDS = {
    "string": "text",
    "boolean": "true or false",
    "double": "a number",
    "int": "a whole number",
    "long": "a whole number",
    "array": "a list",
    "map": "an object",
    "record": "an object",
}


class Shape:
    """Checks data against a schema, and returns what the codec would have decoded from it.

    Data that `is_python` comes from a caller's own code, and not from a parser. It may hold any
    mapping, sequence or real number, and fastavro's hints at a union's branch. In it, None does
    not stand for a field's default.
    """

    def __init__(self, schema: Any, is_python: bool = False) -> None:
        self._schema, self._is_python = schema, is_python
        self._named = {node["name"]: node for node in definitions(schema)}
        self._fields = {
            name: [(one["name"], one, _as_they_are(one["type"])) for one in node.get("fields", ())]
            for name, node in self._named.items()
        }

    def fit(self, value: Any, is_strict: bool) -> Any:
        """Returns the fitted value, or raises `Invalid`. `is_strict` refuses unknown fields."""
        return self._fit(self._schema, value, "", is_strict)

    def _fit(self, node: Any, value: Any, path: str, is_strict: bool) -> Any:
        if isinstance(node, list):
            return self._union(node, value, path, is_strict)
        node = self._named.get(node, {"type": node}) if isinstance(node, str) else node
        if node.get("logicalType") == "timestamp-millis" and isinstance(value, str | datetime):
            value = parse_time(path, value) if isinstance(value, str) else to_ms(value)
        elif "logicalType" in node and isinstance(value, int) and looks_like_seconds(value):
            raise Invalid(f"{path} looks like seconds; give milliseconds, or an ISO 8601 time")
        kind = node["type"]
        match kind, value:
            case "record", dict():
                return self._record(node, value, f"{path}." if path else "", is_strict)
            case "array", list():
                items, fit = node["items"], self._fit
                return [fit(items, one, f"{path}.{at}", is_strict) for at, one in enumerate(value)]
            case "map", dict():
                return self._map(node, value, path, is_strict)
            case "string", str() if value.isascii() or _is_encodable(value):
                return value
            case "string", UUID():
                return str(value)
            case "enum", str() if value in node["symbols"]:
                return value
            case ("boolean", bool()) | ("bytes", bytes()):
                return value
            case _, bool():  # which Python would take for a number below
                pass
            case "double", int() | float() if isinstance(value, float) or abs(value) < 2**1023:
                return float(value)
            case "double", Decimal() if not self._is_python:
                return float(value)
            case "int" | "long", int() if abs(value) < 2 ** _BITS[kind]:
                return value
            case _ if not self._is_python:
                pass
            case "record" | "map", Mapping():
                return self._fit(node, dict(value), path, is_strict)
            case "array", Sequence() if not isinstance(value, str):
                return self._fit(node, list(value), path, is_strict)
            case "double", Real():
                return float(value)
            case "int" | "long", Integral() if -(2 ** _BITS[kind]) <= int(value) < 2 ** _BITS[kind]:
                return int(value)
            case "bytes", bytearray():
                return bytes(value)
        wanted = _WORDS.get(kind) or f"one of {', '.join(node.get('symbols', [kind]))}"
        raise Invalid(f"{path or 'the value'} should be {wanted}")

    def _record(self, node: Any, value: dict[str, Any], path: str, is_strict: bool) -> Any:
        record = {}
        for name, field, as_it_is in self._fields[node["name"]]:
            given = value.get(name)
            if given is None and not (self._is_python and name in value):
                if "default" not in field and "null" not in field["type"]:
                    raise Invalid(f"{path}{name} is missing")
                given = field.get("default")
                record[name] = given.copy() if type(given) in (dict, list) else given
            elif type(given) in as_it_is and (type(given) is not str or given.isascii()):
                record[name] = given
            else:
                record[name] = self._fit(field["type"], given, path + name, is_strict)
        if is_strict and (unknown := value.keys() - record.keys()):
            if self._is_python and unknown == {"-type"} and value["-type"] == branch_name(node):
                return record
            raise Invalid(f"{path}{min(unknown)!a:.100} is not a field of {node['name']}")
        return record

    def _map(self, node: Any, value: dict[Any, Any], path: str, is_strict: bool) -> Any:
        """Fits a map. A key whose value is null is left out."""
        fitted = {}
        for key, one in value.items():
            name = self._fit("string", key, f"a name in {path}", is_strict)
            if one is not None:
                fitted[name] = self._fit(node["values"], one, f"{path}.{name:.100}", is_strict)
        return fitted

    def _union(self, nodes: list[Any], value: Any, path: str, is_strict: bool) -> Any:
        """Fits a union. A value names its record as in Avro's JSON: `{"Ticket": {...}}`."""
        if "null" in nodes:
            (other,) = (node for node in nodes if node != "null")
            if self._is_python and isinstance(value, tuple) and len(value) == 2:
                hint, body = value
                value = body if hint == ("null" if body is None else branch_name(other)) else value
            return None if value is None else self._fit(other, value, path, is_strict)
        if is_plain_union(nodes):
            return self._plain_union(nodes, value, path)
        names = [node if isinstance(node, str) else node["name"] for node in nodes]
        if isinstance(value, dict) and len(value) == 1:
            (value,) = value.items()
        if isinstance(value, tuple):
            full_name, body = value
            name = full_name.rpartition(".")[2]
            if name in names:
                return f"ladderlog.{name}", self._fit(name, body, path, is_strict)
        raise Invalid(f"{path} should be an object with one key, of {', '.join(names)}")

    def _plain_union(self, nodes: list[Any], value: Any, path: str) -> Any:
        for node in nodes:
            with suppress(Invalid):
                fitted = self._fit(node, value, path, is_strict=True)
                return str(fitted) if isinstance(fitted, str) else fitted  # and not a subclass
        raise Invalid(f"{path} should be text, a number or a list of texts")


def is_plain_union(nodes: list[Any]) -> bool:
    """Tells whether a value's own type says which branch it is of, so that it needs no name."""
    return all(branch_name(node) in PLAIN.values() for node in nodes)


def branch_name(node: Any) -> str:
    """Returns the name of a branch in one of our unions: a named type's full name, or its type."""
    name = node if isinstance(node, str) else node.get("name", node["type"])
    return f"ladderlog.{name}" if name[0].isupper() else name


def definitions(node: Any) -> Iterator[Any]:
    """Yields the named types anywhere in a schema."""
    if isinstance(node, list):
        for inner in node:
            yield from definitions(inner)
    elif isinstance(node, dict):
        if node["type"] in ("record", "enum", "fixed"):
            yield node
        for key in ("type", "items", "values", "fields"):
            yield from definitions(node.get(key))


def _is_encodable(text: str) -> bool:
    """Tells whether UTF-8 can hold the text. JSON can also carry half of a surrogate pair."""
    return text == text.encode(errors="ignore").decode()


def _as_they_are(node: Any) -> set[type]:
    """Returns the classes whose values fit a field's type unchanged, text only if it is ASCII."""
    branches = node if isinstance(node, list) else [node]
    return {_CLASSES[one] for one in branches if isinstance(one, str) and one in _CLASSES}
