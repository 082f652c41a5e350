"""Follows the profiles topic: into the store for readers, and into memory for `validate`."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from zlib import crc32

from ..core.entries import Entry
from ..core.errors import Invalid
from ..core.ids import without_ids
from ..core.match import checked_id
from ..log.bookmarks import Bookmarks, erasure_mark
from ..log.log import PROFILES, Log, Records, scan
from ..schemas.records import PROFILE
from ..sinks.stamp import STATE_VERSION
from ..sinks.store import PROFILE_ROWS, Write
from .deployment import Deployment, now_ms

logger = logging.getLogger("ladderlog")

MAX_FRIENDS, MAX_TEXT = 5000, 2000
RUN_PROFILES = 2000
Profiles = dict[bytes, dict[str, Any] | None]  # by `game:player_id`


class Position(NamedTuple):
    """How far a copy of the topic has come."""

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


def copy_to_store(deployment: Deployment) -> None:
    """Bring the store up to the topic's end, from wherever it is. Anyone may, at any time."""
    while info := deployment.log.describe(PROFILES):
        if _copied(deployment, info.id):
            return


def _copied(deployment: Deployment, topic_id: str) -> bool:
    """Returns False if another process wrote meanwhile.

    A version names its topic and our state version too. Under any other, the copy starts again.
    """
    store = deployment.store
    suffix = f"+{STATE_VERSION}.{crc32(topic_id.encode())}"
    base = store.versions(store.profiles)[0] or ""
    if base.endswith(suffix):
        start = Position(*map(int, base.removesuffix(suffix).split("+")))
    else:
        start = Position(0, IN_DOUBT if base else now_ms())

    def held() -> Iterable[bytes]:
        return store.dump(store.profiles, 0, PROFILE_ROWS)[1]

    for position, profiles in _changes(deployment, start, held):
        rows = [json.dumps(one).encode() if one else b"" for one in profiles.values()]
        version = f"{position.offset}+{position.caught_up_at}{suffix}"
        write = Write(0, base, version, [(PROFILE_ROWS, list(profiles), rows)])
        if not store.write(store.profiles, [write]):
            return False
        base = version
    return True


def forget_player(deployment: Deployment, bookmarks: Bookmarks, game: str, player_id: str) -> None:
    """What an erasure does outside the ledger: it takes the profile away, and bars another."""
    bookmarks.put(erasure_mark(game, player_id), 1)
    if deployment.log.describe(PROFILES):
        deployment.append(PROFILES, [(f"{game}:{player_id}".encode(), None)])


class Memberships:
    """Each player's clan, and whether they are verified."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._position = Position(0, now_ms())
        self._refreshed_s = 0.0
        self._known: dict[bytes, tuple[str | None, bool]] = {}

    def refresh(self, until_s: float) -> None:
        """Take in at least all that was set before a time."""
        if self._refreshed_s > until_s:
            return
        self._refreshed_s = time.time()
        if not self._deployment.log.describe(PROFILES):
            return
        for position, profiles in _changes(self._deployment, self._position, self._known.keys):
            self._position = position
            for key, profile in profiles.items():
                if profile and (profile["clan"] or profile["verified"]):
                    self._known[key] = profile["clan"], profile["verified"]
                else:
                    self._known.pop(key, None)

    def stamped(self, game: str, entry: Entry) -> Entry:
        """A result with those filled in, where it leaves them out. Its id stays the same."""
        if not self._known:
            return entry
        players = []
        for one in entry.body["participants"]:
            clan, verified = self._known.get(f"{game}:{one['player_id']}".encode(), (None, None))
            is_verified = verified if one["verified"] is None else one["verified"]
            players.append(one | {"clan": one["clan"] or clan, "verified": is_verified})
        is_same = players == entry.body["participants"]
        return entry if is_same else entry._replace(body=entry.body | {"participants": players})


def _changes(
    deployment: Deployment, start: Position, held: Callable[[], Iterable[bytes]]
) -> Iterator[tuple[Position, Profiles]]:
    """Yields what brings a copy to the topic's end, and where the copy is after each part.

    Kafka drops a tombstone after a while, and leaves only a gap in the offsets. So a copy that
    meets a gap after that long compares the keys that it has `held` with the whole topic. A gap
    alone is not enough, since each transaction leaves one too.
    """
    log, began = deployment.log, now_ms()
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
        yield Position(offset, caught_up_at), _decoded(deployment, run)
    if caught_up_at == IN_DOUBT:
        removed = list(set(held()) - _live_keys(deployment))
        for at in range(0, len(removed), RUN_PROFILES):
            yield Position(offset, IN_DOUBT), dict.fromkeys(removed[at : at + RUN_PROFILES])
        yield Position(offset, began), {}


def _tombstone_life_ms(log: Log) -> float:
    """The embedded log keeps its tombstones."""
    from ..log.kafka import KafkaLog

    if not isinstance(log, KafkaLog):
        return math.inf
    return int(log.facts(PROFILES).config.get("delete.retention.ms", 0))


def _live_keys(deployment: Deployment) -> set[bytes]:
    log, is_live = deployment.log, dict[bytes, bool]()
    for run in scan(log, PROFILES, 0, *log.bounds(PROFILES), RUN_PROFILES):
        is_live |= {key: bool(profile) for key, profile in _decoded(deployment, run).items()}
    return {key for key in is_live if is_live[key]}


def _decoded(deployment: Deployment, run: Records) -> Profiles:
    profiles: Profiles = {}
    inbound = deployment.inbound()
    for offset, key, value in zip(run.offsets, run.keys, run.values, strict=True):
        try:
            profile = None if value is None else checked_profile(inbound.decode(PROFILE, value))
            profiles[key or b""] = profile
        except Invalid as error:
            logger.warning("offset %d of profiles is not used: %s", offset, without_ids(str(error)))
    return profiles
