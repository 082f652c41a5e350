"""Fits plain data, such as JSON or what another schema gave, to one of our schemas."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from ..core.errors import Invalid
from ..core.times import looks_like_seconds, parse_time, to_ms

_BITS = {"int": 31, "long": 63}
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
    """It gives what the codec would have decoded, so that all that follows is the same."""

    def __init__(self, schema: Any) -> None:
        self._schema = schema
        self._named = {node["name"]: node for node in definitions(schema)}

    def fit(self, value: Any, is_strict: bool) -> Any:
        """Raises `Invalid`. If it is strict, also for an unknown field, which may be a typo."""
        return self._fit(self._schema, value, "", is_strict)

    def _fit(self, node: Any, value: Any, path: str, is_strict: bool) -> Any:
        if isinstance(node, list):
            return self._union(node, value, path, is_strict)
        node = self._named.get(node, {"type": node}) if isinstance(node, str) else node
        if node.get("logicalType") == "timestamp-millis" and isinstance(value, str | datetime):
            value = parse_time(path, value) if isinstance(value, str) else to_ms(value)
        elif "logicalType" in node and isinstance(value, int) and looks_like_seconds(value):
            raise Invalid(f"{path} looks like seconds; give milliseconds, or an ISO 8601 time")
        match kind := node["type"], value:
            case "record", dict():
                return self._record(node, value, f"{path}." if path else "", is_strict)
            case "array", list():
                return [
                    self._fit(node["items"], one, f"{path}.{at}", is_strict)
                    for at, one in enumerate(value)
                ]
            case "map", dict():
                return {
                    self._fit("string", key, path, is_strict): self._fit(
                        node["values"], one, path, is_strict
                    )
                    for key, one in value.items()
                }
            case "string", str() if (
                value.isascii() or value == value.encode(errors="ignore").decode()
            ):
                return value
            case "enum", str() if value in node["symbols"]:
                return value
            case ("boolean", bool()) | ("bytes", bytes()):
                return value
            case _, bool():
                pass
            case "double", int() | float() if isinstance(value, float) or abs(value) < 2**1023:
                return float(value)
            case "double", Decimal():
                return float(value)
            case "int" | "long", int() if abs(value) < 2 ** _BITS[kind]:
                return value
        wanted = _WORDS.get(kind) or f"one of {', '.join(node.get('symbols', [kind]))}"
        raise Invalid(f"{path or 'the value'} should be {wanted}")

    def _record(self, node: Any, value: dict[str, Any], path: str, is_strict: bool) -> Any:
        record = {}
        for field in node["fields"]:
            name = field["name"]
            if (given := value.get(name)) is None and "default" not in field:
                if "null" not in field["type"]:
                    raise Invalid(f"{path}{name} is missing")
            elif given is None:
                given = field["default"]
            record[name] = self._fit(field["type"], given, path + name, is_strict)
        if is_strict and (unknown := value.keys() - record.keys()):
            raise Invalid(f"{path}{min(unknown)!a:.100} is not a field of {node['name']}")
        return record

    def _union(self, nodes: list[Any], value: Any, path: str, is_strict: bool) -> Any:
        """Of several records, the value names its own: `{"Ticket": {...}}`, as in Avro's JSON."""
        if "null" in nodes:
            (other,) = (node for node in nodes if node != "null")
            return None if value is None else self._fit(other, value, path, is_strict)
        names = [node if isinstance(node, str) else node["name"] for node in nodes]
        pairs = (
            [value]
            if isinstance(value, tuple)
            else value.items()
            if isinstance(value, dict)
            else ()
        )
        for full_name, body in pairs if len(pairs) == 1 else ():
            if (name := full_name.rpartition(".")[2]) in names:
                return f"ladderlog.{name}", self._fit(name, body, path, is_strict)
        raise Invalid(f"{path} should be an object with one key, of {', '.join(names)}")


def definitions(node: Any) -> Iterator[Any]:
    if isinstance(node, dict) and node["type"] in ("record", "enum", "fixed"):
        yield node
    if isinstance(node, dict):
        node = [node.get(key) for key in ("type", "items", "values", "fields")]
    for inner in node if isinstance(node, list) else ():
        yield from definitions(inner)
