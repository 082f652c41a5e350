"""Sets players' profiles."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ...core.errors import Invalid
from ...core.ids import profile_key
from ...core.match import checked_id
from ...importers.files.formats import FilesOrFrame
from ...importers.files.options import FileOptions
from ...importers.players import read_profiles
from ...importers.reading import refuse
from ...log.bookmarks import Bookmarks
from ...log.log import PROFILES, Record
from ...runtime.deployment import Deployment
from ...runtime.erasures import Erasures
from ...runtime.profiles import checked_profile, copy_to_store
from ...schemas.records import PROFILE
from ..writing.prepare import timeline_of


class ProfileWriter:
    """Writes profiles. It keeps its bookmarks, so a write reads only those made since the last."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment

    def write(self, game: str, profiles: Mapping[str, Mapping[str, Any] | None]) -> None:
        """Leaves out an erased player's profile, so that a routine sync does not bring it back."""
        self._bookmarks.refresh()
        erased = Erasures(self._bookmarks, [game])
        records: list[Record] = []
        for given_id, profile in profiles.items():
            value = None if profile is None else _encoded(given_id, profile)
            player_id = checked_id("player_id", given_id)
            records.append((profile_key(game, player_id), None if player_id in erased else value))
        (deployment := self._deployment).append(PROFILES, records)
        copy_to_store(deployment.log, deployment.framing, deployment.store)

    @cached_property
    def _bookmarks(self) -> Bookmarks:
        return Bookmarks(self._deployment.log)


def set_profiles(
    deployment: Deployment, game: str, profiles: Mapping[str, Mapping[str, Any] | None]
) -> None:
    """Sets profiles, and returns once they can be read. If one is bad, none is set."""
    timeline_of(deployment, game)
    ProfileWriter(deployment).write(game, profiles)


def import_profiles(
    deployment: Deployment, game: str, source: FilesOrFrame, options: FileOptions
) -> int:
    rows, bad = read_profiles(source, options)
    refuse(bad, "No profile was set")
    if twice := [who for who, times in Counter(who for who, _ in rows).items() if times > 1]:
        raise Invalid(f"{source} has the player {twice[0]!r} more than once. No profile was set")
    set_profiles(deployment, game, dict(rows))
    return len(rows)


def _encoded(player_id: str, profile: Mapping[str, Any]) -> bytes:
    try:
        value = PROFILE.encode(dict(profile), strict=True)
        checked_profile(PROFILE.decode(value))
    except (ValueError, Invalid) as error:
        raise Invalid(f"the profile of {player_id!r}: {error}") from None
    return value
