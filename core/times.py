"""Times are whole milliseconds since 1970-01-01 UTC. Earlier ones are negative."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from .errors import Invalid

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)

DAY_MS = 86_400_000


def to_ms(moment: datetime) -> int:
    """Converts a moment to milliseconds. One without a zone is UTC, whatever the host's zone."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND


def parse_time(name: str, text: str) -> int:
    """Parses an ISO 8601 date or time. It refuses a bare number, which could mean an offset."""
    if re.match(r"\d{4}-\d\d-\d\d(?!.\d\d(:\d\d)?[.,])", text):
        with suppress(ValueError):
            return to_ms(datetime.fromisoformat(text))
    raise Invalid(f"{name} takes a time such as 2026-03-31 or 2026-03-31T18:00Z, not {text!r}")


def to_datetime(time_ms: int) -> datetime:
    return _EPOCH + time_ms * _MILLISECOND


def to_text(time_ms: int) -> str:
    precision = "milliseconds" if time_ms % 1000 else "seconds"
    return to_datetime(time_ms).isoformat(timespec=precision).replace("+00:00", "Z")


# Every time lies in [EARLIEST_MS, LATEST_MS), so that its season has bounds in any zone.
EARLIEST_MS = to_ms(datetime(100, 1, 1))
LATEST_MS = to_ms(datetime(9000, 1, 1))


def looks_like_seconds(time_ms: float) -> bool:
    """Tells whether a time is early in 1970 as milliseconds, but in 2001 to 2286 as seconds."""
    return 1e9 <= time_ms < 1e10
