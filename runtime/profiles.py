"""Follows the profiles topic, and copies it into the store for readers."""

import json
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from zlib import crc32

from ..core.errors import Invalid
from ..core.ids import profile_key, without_ids
from ..core.match import checked_id
from ..log.framing import Framing
from ..log.log import PROFILES, Log, Records, kept_bounds, scan
from ..schemas.records import PROFILE
from ..sinks.stamp import STATE_VERSION
from ..sinks.store import PROFILE_ROWS, WRITE_ENTRIES, Store, Write
from .clock import now_ms

logger = logging.getLogger("ladderlog")

MAX_FRIENDS, MAX_TEXT = 5000, 2000
RUN_PROFILES = WRITE_ENTRIES - 1
Profiles = dict[bytes, dict[str, Any] | None]  # by `profile_key`


class Progress(NamedTuple):
    """Says how far a copy of the topic has come."""

    offset: int
    caught_up_at: int  # when it last had every removal; `IN_DOUBT` if it may have missed one


IN_DOUBT = 0


def checked_profile(profile: dict[str, Any]) -> dict[str, Any]:
    longest = max(len(profile[name] or "") for name in ("name", "avatar"))
    if len(profile["friends"]) > MAX_FRIENDS or longest > MAX_TEXT:
        raise Invalid(
            f"a profile has at most {MAX_FRIENDS:,} friends, and texts of {MAX_TEXT:,} characters"
        )
    return profile | {"clan": checked_id("clan", profile["clan"]) if profile["clan"] else None}


def copy_to_store(log: Log, framing: Framing, store: Store) -> None:
    """Brings the store up to the topic's end, from wherever it is. Anyone may, at any time."""
    while info := log.describe(PROFILES):
        if _copied(log, framing, store, info.id):
            return


def _copied(log: Log, framing: Framing, store: Store, topic_id: str) -> bool:
    """Returns False if another process wrote meanwhile.

    A version names its topic and our state version too. Under any other, the copy starts again.
    """
    suffix = f"+{STATE_VERSION}.{crc32(topic_id.encode())}"
    base = store.versions(store.profiles)[0] or ""
    if base.endswith(suffix):
        start = Progress(*map(int, base.removesuffix(suffix).split("+")))
    else:
        start = Progress(0, IN_DOUBT if base else now_ms())

    def held() -> Iterable[bytes]:
        return store.dump(store.profiles, 0, PROFILE_ROWS)[1]

    for progress, profiles in profile_changes(log, framing, start, held):
        rows = [json.dumps(one).encode() if one else b"" for one in profiles.values()]
        version = f"{progress.offset}+{progress.caught_up_at}{suffix}"
        write = Write(0, base, version, [(PROFILE_ROWS, list(profiles), rows)])
        if not store.write(store.profiles, [write]):
            return False
        base = version
    return True


def remove_profiles(log: Log, game: str, player_ids: list[str]) -> None:
    if log.describe(PROFILES):
        log.append(PROFILES, [(profile_key(game, one), None) for one in player_ids])


def profile_changes(
    log: Log, framing: Framing, start: Progress, held: Callable[[], Iterable[bytes]]
) -> Iterator[tuple[Progress, Profiles]]:
    """Yields what brings a copy to the topic's end, and where the copy is after each part.

    Kafka drops a tombstone after a while, and leaves only a gap in the offsets. So a copy that
    meets a gap after that long compares the keys that it has `held` with the whole topic. A gap
    alone is not enough, since each transaction leaves one too.
    """
    began = now_ms()
    first, end = log.bounds(PROFILES)
    offset, caught_up_at = start
    for run in scan(log, PROFILES, 0, max(first, offset), end, RUN_PROFILES):
        has_gap = len(run.offsets) < run.end - offset
        # Half of the time is a margin for the differences between hosts' clocks.
        if has_gap and now_ms() - caught_up_at >= _tombstone_life_ms(log) / 2:
            caught_up_at = IN_DOUBT
        offset = run.end
        if offset == end and caught_up_at != IN_DOUBT:
            caught_up_at = began
        yield Progress(offset, caught_up_at), _decoded(framing, run)
    if caught_up_at == IN_DOUBT:
        removed = list(set(held()) - _live_keys(log, framing))
        for at in range(0, len(removed), RUN_PROFILES):
            yield Progress(offset, IN_DOUBT), dict.fromkeys(removed[at : at + RUN_PROFILES])
        yield Progress(offset, began), {}


def _tombstone_life_ms(log: Log) -> float:
    """The embedded log keeps its tombstones."""
    from ..log.kafka import KafkaLog

    if not isinstance(log, KafkaLog):
        return math.inf
    return int(log.facts(PROFILES).config.get("delete.retention.ms", 0))


def profile_runs(log: Log, framing: Framing) -> Iterator[Profiles]:
    """Yields the whole topic, if there is one. A later run outranks an earlier one."""
    bounds = kept_bounds(log, PROFILES)
    return (_decoded(framing, run) for run in scan(log, PROFILES, 0, *bounds, RUN_PROFILES))


def _live_keys(log: Log, framing: Framing) -> set[bytes]:
    is_live = dict[bytes, bool]()
    for profiles in profile_runs(log, framing):
        is_live |= {key: bool(profile) for key, profile in profiles.items()}
    return {key for key in is_live if is_live[key]}


def _decoded(framing: Framing, run: Records) -> Profiles:
    profiles: Profiles = {}
    inbound = framing.inbound()
    for offset, key, value in zip(run.offsets, run.keys, run.values, strict=True):
        try:
            profile = None if value is None else checked_profile(inbound.decode(PROFILE, value))
            profiles[key or b""] = profile
        except Invalid as error:
            logger.warning("offset %d of profiles is not used: %s", offset, without_ids(str(error)))
    return profiles
