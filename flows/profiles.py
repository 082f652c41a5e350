"""Follows the profiles topic: into the store for readers, and into memory for `validate`."""

import json
import logging
import time
from collections.abc import Iterator
from typing import Any
from zlib import crc32

from ..core.entries import Entry
from ..core.errors import Invalid
from ..core.match import checked_id
from ..log.bookmarks import Bookmarks, erasure_mark
from ..log.log import PROFILES, scan
from ..schemas.records import PROFILE
from ..sinks.store import PROFILE_ROWS, Write, offset_of
from .deployment import Deployment

logger = logging.getLogger("ladderlog")

MAX_FRIENDS, MAX_TEXT = 5000, 2000
Profiles = dict[bytes, dict[str, Any] | None]  # by `game:player_id`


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
    """False if another process wrote meanwhile.

    A version names its topic too, so that the rows of one that was made anew are dropped.
    """
    store = deployment.store
    suffix = f"+{crc32(topic_id.encode())}"
    base = store.versions(store.profiles)[0] or ""
    start = offset_of(base) if base.endswith(suffix) else 0
    if base and not start:
        store.drop(store.profiles, [PROFILE_ROWS])
    for end, profiles in _runs(deployment, start):
        rows = [json.dumps(one).encode() if one else b"" for one in profiles.values()]
        write = Write(0, base, f"{end}{suffix}", [(PROFILE_ROWS, list(profiles), rows)])
        if not store.write(store.profiles, [write]):
            return False
        base = write.version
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
        self._end = 0
        self._refreshed_s = 0.0
        self._known: dict[bytes, tuple[str | None, bool]] = {}

    def refresh(self, until_s: float) -> None:
        """Take in at least all that was set before a time."""
        if self._refreshed_s > until_s:
            return
        self._refreshed_s = time.time()
        if not self._deployment.log.describe(PROFILES):
            return
        for end, profiles in _runs(self._deployment, self._end):
            self._end = end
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


def _runs(deployment: Deployment, start: int) -> Iterator[tuple[int, Profiles]]:
    first, end = deployment.log.bounds(PROFILES)
    for run in scan(deployment.log, PROFILES, 0, max(first, start), end, run=2000):
        profiles: Profiles = {}
        inbound = deployment.inbound()
        for offset, key, value in zip(run.offsets, run.keys, run.values, strict=True):
            try:
                profile = None if value is None else checked_profile(inbound.decode(PROFILE, value))
                profiles[key or b""] = profile
            except Invalid as error:
                logger.warning("offset %d of profiles is not used: %s", offset, error)
        yield run.end, profiles
