"""Turns what a zone has decided into records that fit their topics."""

import logging
from typing import Any

from ...core.errors import TooLarge
from ...core.matchmaking.matchmaker import Matchmaker
from ...core.matchmaking.records import Decision
from ...core.matchmaking.zones import Zone
from ...log.bookmarks import ZoneProgress
from ...log.log import FORECASTS, MATCHES, Record
from ...log.sizes import Sizes, record_bytes
from ...schemas.matchmaking import OUTLOOK, encode_decision

logger = logging.getLogger("ladderlog")


def decision_records(sizes: Sizes, zone: Zone, matchmaker: Matchmaker) -> list[Record]:
    """Takes all that is decided. A match that does not fit is called off, and its tickets told."""
    records, room = list[Record](), sizes.room(MATCHES)
    for decision in matchmaker.decided:  # to which calling off a match adds
        key = zone.key if decision.game == zone.game else decision.game.encode()
        value = encode_decision(decision)
        try:
            if len(key) + len(value) > room:
                sizes.require(MATCHES, len(key) + len(value))
            records.append((key, value))
        except TooLarge as error:
            logger.warning("%s: a match is called off: %s", zone.game, error)
            matchmaker.call_off(decision, f"its match could not be announced: {error}")
    matchmaker.decided.clear()
    return records


def tick_records(
    sizes: Sizes, zone: Zone, matchmaker: Matchmaker, progress: ZoneProgress, at_ms: int
) -> list[Record]:
    """Takes the repeats and the releases, in as many ticks as they need. There is at least one."""
    place = {"read": progress.read[0], "resume": progress.resume[0], "since": progress.since_ms}
    blank = place | {"requests_id": progress.requests_id, "repeats": [], "released": {}}

    def tick(**fields: Any) -> Record:
        return zone.key, encode_decision(Decision("", "tick", at_ms, blank | fields))

    repeats, released = matchmaker.repeats, matchmaker.released
    matchmaker.repeats, matchmaker.released = [], []
    records = sizes.split(MATCHES, repeats, lambda part: tick(repeats=part)) if repeats else []
    if released:
        records += sizes.split(MATCHES, released, lambda part: tick(released={zone.game: part}))
    return records or [tick()]


def forecast_record(sizes: Sizes, zone: Zone, outlook: dict[str, Any]) -> Record:
    """Cuts the list of servers until the record fits, and then that of queues."""
    while record_bytes(record := (zone.key, OUTLOOK.encode(outlook))) > sizes.room(FORECASTS):
        listed = "servers" if outlook["servers"] else "queues"
        outlook = outlook | {listed: outlook[listed][: len(outlook[listed]) * 3 // 4]}
    return record
