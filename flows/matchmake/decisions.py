"""Turns what the matchmaker has decided into records that fit their topics."""

import logging
from typing import Any

from ...core.errors import TooLarge
from ...core.matchmaking.matches import Matches
from ...core.matchmaking.records import Decision
from ...core.matchmaking.zone import Zone
from ...log.log import FORECASTS, MATCHES, Record
from ...log.sizes import Sizes, record_bytes
from ...schemas.decisions import encode_decided
from ...schemas.matchmaking import OUTLOOK, decode_decision, encode_decision

logger = logging.getLogger("ladderlog")


def decision_records(sizes: Sizes, zone: Zone, decided: Decision | Matches) -> list[Record]:
    """A tick is split. A match that does not fit is called off, and its tickets are told why."""
    key = decided.game.encode()
    if isinstance(decided, Decision):
        return _ticks(sizes, decided) if decided.kind == "tick" else [_record(decided)]
    values = encode_decided(decided)
    if len(key) + max(map(len, values)) <= sizes.room(MATCHES):
        return [(key, value) for value in values]
    records: list[Record] = []
    for value in values:
        try:
            sizes.require(MATCHES, len(key) + len(value))
            records.append((key, value))
        except TooLarge as error:
            reason = f"its match could not be announced: {error}"
            logger.warning("%s: a match is called off: %s", decided.game, error)
            refusals = zone.matchmakers[decided.game].call_off(decode_decision(value), reason)
            records += map(_record, refusals)
    return records


def forecast_record(sizes: Sizes, outlook: dict[str, Any]) -> Record:
    """Its list of servers is cut until it fits, and then that of queues."""
    for listed in ("servers", "queues"):
        while outlook[listed]:
            record = outlook["game"].encode(), OUTLOOK.encode(outlook)
            if record_bytes(record) <= sizes.room(FORECASTS):
                return record
            outlook = outlook | {listed: outlook[listed][: len(outlook[listed]) * 3 // 4]}
    return outlook["game"].encode(), OUTLOOK.encode(outlook)


def _ticks(sizes: Sizes, tick: Decision) -> list[Record]:
    """A tick lists either repeats or the releases of one game."""

    def listing(**fields: Any) -> Record:
        return _record(tick._replace(body=tick.body | fields))

    if tick.body["released"]:
        ((game, match_ids),) = tick.body["released"].items()
        return sizes.split(MATCHES, match_ids, lambda part: listing(released={game: part}))
    return sizes.split(MATCHES, tick.body["repeats"], lambda part: listing(repeats=part))


def _record(decision: Decision) -> Record:
    return decision.game.encode(), encode_decision(decision)
