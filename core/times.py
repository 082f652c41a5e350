"""Times are whole milliseconds since 1970-01-01 UTC. Earlier ones are negative."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)

DAY_MS = 86_400_000


def to_ms(moment: datetime) -> int:
    """A moment without a zone is UTC, whatever the host's zone."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND


def to_datetime(time_ms: int) -> datetime:
    return _EPOCH + time_ms * _MILLISECOND


def to_text(time_ms: int) -> str:
    precision = "milliseconds" if time_ms % 1000 else "seconds"
    return to_datetime(time_ms).isoformat(timespec=precision).replace("+00:00", "Z")


# Every time lies in [EARLIEST_MS, LATEST_MS), so that its season has bounds in any zone.
EARLIEST_MS = to_ms(datetime(100, 1, 1))
LATEST_MS = to_ms(datetime(9000, 1, 1))
