"""Sets players' profiles."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..core.errors import Invalid
from ..core.match import checked_id
from ..flows.deployment import Deployment
from ..flows.profiles import checked_profile, copy_to_store
from ..log.bookmarks import Bookmarks, erasure_mark
from ..log.files.fields import FileOptions, refuse
from ..log.files.players import read_profiles
from ..log.files.table import Source
from ..log.log import PROFILES, Record
from ..schemas.records import PROFILE
from .prepare import timeline_of


def set_profiles(
    deployment: Deployment, game: str, profiles: Mapping[str, Mapping[str, Any] | None]
) -> None:
    """Returns once they can be read. If one is bad, none is set."""
    timeline_of(deployment, game)
    write_profiles(deployment, game, profiles)


def write_profiles(
    deployment: Deployment, game: str, profiles: Mapping[str, Mapping[str, Any] | None]
) -> None:
    """An erased player's is left out, so that a routine sync does not bring it back."""
    records: list[Record] = []
    bookmarks = Bookmarks(deployment.log)
    for player_id, profile in profiles.items():
        try:
            value = None if profile is None else PROFILE.encode(dict(profile), strict=True)
            if value:
                checked_profile(PROFILE.decode(value))
        except (ValueError, Invalid) as error:
            raise Invalid(f"the profile of {player_id!r}: {error}") from None
        player_id = checked_id("player_id", player_id)
        is_erased = bookmarks.number(erasure_mark(game, player_id))
        records.append((f"{game}:{player_id}".encode(), None if is_erased else value))
    deployment.log.ensure(PROFILES)
    deployment.log.append(PROFILES, records)
    copy_to_store(deployment)


def import_profiles(deployment: Deployment, game: str, path: Source, options: FileOptions) -> int:
    rows, bad = read_profiles(path, options)
    refuse(bad, "No profile was set")
    if twice := [who for who, times in Counter(who for who, _ in rows).items() if times > 1]:
        raise Invalid(f"{path} has the player {twice[0]!r} more than once. No profile was set")
    set_profiles(deployment, game, dict(rows))
    return len(rows)
