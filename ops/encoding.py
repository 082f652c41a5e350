"""Encodes and decodes records, for programs that have their own producer or consumer."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any, get_args

from ..core.entries import Command, Kind
from ..core.errors import Invalid
from ..core.matchmaking.records import Decision, Request, RequestKind
from ..core.times import to_ms
from ..schemas.results import as_result


def encode_result(game: str, match: Mapping[str, Any]) -> bytes:
    """Encodes a record's value for the `results` topic. Times are datetimes or milliseconds.

    The match's `token` and `server_id` stand among its other fields, and a player's `device` and
    `address` among theirs.
    """
    from ..schemas.records import RESULT

    with _fitting("match.avsc"):
        return RESULT.encode(as_result(game, _in_ms(match)), strict=True)


def encode_command(game: str, kind: Kind, body: Mapping[str, Any], **more: str) -> bytes:
    """Encodes a value for the `commands` topic. `more` takes `id`, `batch`, `actor`, `reason`."""
    from ..schemas import records

    with _fitting("command.avsc"):
        return records.encode_command(Command(game, kind, _in_ms(body), **more), strict=True)


def encode_request(game: str, kind: RequestKind, body: Mapping[str, Any]) -> bytes:
    """Encodes a record's value for the `requests` topic."""
    from ..schemas import matchmaking

    if kind not in get_args(RequestKind):
        raise Invalid(f"a request is one of {', '.join(get_args(RequestKind))}, not {kind!r}")
    with _fitting(f"{kind}.avsc"):
        return matchmaking.encode_request(Request(game, kind, dict(body)), strict=True)


def decode_decision(value: bytes) -> Decision:
    """Decodes a record of the `matches` topic. Skip those whose `kind` is `tick`."""
    from ..schemas import matchmaking

    return matchmaking.decode_decision(value)


@contextmanager
def _fitting(schema: str) -> Iterator[None]:
    try:
        yield
    except (Invalid, ValueError, TypeError, OverflowError, AttributeError, KeyError) as error:
        raise Invalid(f"it does not fit {schema}: {error}") from None


def _in_ms(record: Mapping[str, Any]) -> dict[str, Any]:
    return {k: to_ms(v) if isinstance(v, datetime) else v for k, v in record.items()}
