"""Gives results their players' clans, and whether they are verified, from the profiles topic."""

import time

from ...core.entries import Entry
from ...core.ids import profile_key
from ...log.framing import Framing
from ...log.log import PROFILES, Log
from ...runtime.clock import now_ms
from ...runtime.profiles import Progress, profile_changes


class Memberships:
    """Keeps each player's clan in memory, and whether they are verified."""

    def __init__(self, log: Log, framing: Framing) -> None:
        self._log, self._framing = log, framing
        self._progress = Progress(0, now_ms())
        self._refreshed_s = 0.0
        self._known: dict[bytes, tuple[str | None, bool]] = {}

    def refresh(self, until_s: float) -> None:
        """Takes in at least all that was set before a time."""
        if self._refreshed_s > until_s:
            return
        self._refreshed_s = time.time()
        if not self._log.describe(PROFILES):
            return
        changes = profile_changes(self._log, self._framing, self._progress, self._known.keys)
        for progress, profiles in changes:
            self._progress = progress
            for key, profile in profiles.items():
                if profile and (profile["clan"] or profile["verified"]):
                    self._known[key] = profile["clan"], profile["verified"]
                else:
                    self._known.pop(key, None)

    def stamped(self, game: str, entry: Entry) -> Entry:
        """Returns a result with those filled in where it leaves them out. Its id stays."""
        if not self._known:
            return entry
        players = []
        for one in entry.body["participants"]:
            clan, verified = self._known.get(profile_key(game, one["player_id"]), (None, None))
            is_verified = verified if one["verified"] is None else one["verified"]
            players.append(one | {"clan": one["clan"] or clan, "verified": is_verified})
        is_same = players == entry.body["participants"]
        return entry if is_same else entry._replace(body=entry.body | {"participants": players})
