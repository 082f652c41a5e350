"""Unwraps the change events of Debezium, with or without Kafka Connect's envelope."""

from base64 import b64decode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from ...core.errors import Invalid
from ..mapping.paths import opened

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NANOSECONDS = {
    "Date": 86_400 * 10**9,
    "Timestamp": 10**6,
    "MicroTimestamp": 1000,
    "NanoTimestamp": 1,
}


class Event(NamedTuple):
    """A row before and after a change. Either may be None, and `before` may have only its key."""

    before: Any
    after: Any


def is_event(record: Any) -> bool:
    record = payload(record)
    return isinstance(record, dict) and "op" in record and bool({"before", "after"} & record.keys())


def event(record: Any) -> Event:
    record = payload(record)
    if isinstance(record, dict) and record.get("op") == "t":
        raise Invalid("the table was truncated, which voids nothing; use `backfill --void-missing`")
    if not is_event(record) or record["op"] not in ("c", "r", "u", "d"):
        advice = 'If the events are flattened to rows, give changes = "upsert"'
        raise Invalid(f"it is not a change event, with an op of c, r, u or d. {advice}")
    before, after = opened(record.get("before")), opened(record.get("after"))
    if record["op"] != "d" and not isinstance(after, dict):
        raise Invalid("the change event has no row in `after`")
    return Event(before, None if record["op"] == "d" else after)


def payload(record: Any) -> Any:
    """Returns what is in an envelope, with the times and decimals that its schema declares."""
    if not (
        isinstance(record, dict) and "payload" in record and record.keys() <= {"schema", "payload"}
    ):
        return record
    try:
        return _typed(record["payload"], record.get("schema") or {})
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise Invalid(f"the payload does not fit its schema: {error!r:.200}") from None


def _typed(value: Any, schema: dict[str, Any]) -> Any:
    name = schema.get("name", "").rpartition(".")[2]
    match value:
        case int() if name in _NANOSECONDS:
            with suppress(OverflowError):  # such as infinity, perhaps in a column that is not used
                return _EPOCH + timedelta(microseconds=value * _NANOSECONDS[name] // 1000)
        case str() if name == "Decimal":
            return _decimal(value, int(schema["parameters"]["scale"]))
        case dict() if name == "VariableScaleDecimal":
            return _decimal(value["value"], value["scale"])
        case dict():
            schemas = {one["field"]: one for one in schema.get("fields", ())}
            return {key: _typed(one, schemas.get(key, {})) for key, one in value.items()}
        case list():
            return [_typed(one, schema.get("items", {})) for one in value]
    return value


def _decimal(text: str, scale: int) -> Decimal:
    return Decimal(f"{int.from_bytes(b64decode(text), signed=True)}e{-scale:d}")
