"""Purges ids from what lies beside a ledger: profiles, and the embedded log's other topics."""

from contextlib import suppress
from typing import Any

from ...core.errors import Invalid
from ...core.ids import profile_key, profile_owner
from ...core.purging import Purge
from ...log import log as topics
from ...log.bookmarks import Bookmarks
from ...log.log import Log, Record, Topic, scan
from ...log.sqlite import SqliteLog
from ...runtime.deployment import Deployment
from ...runtime.inputs import inputs
from ...runtime.profiles import copy_to_store, profile_runs
from ...schemas import matchmaking, records
from ...schemas.codec import Codec
from ...schemas.inbound import NO_REGISTRY
from ...sinks.sqlite import SqliteStore

_CODECS = {
    topics.RESULTS: records.RESULT,
    topics.COMMANDS: records.COMMAND,
    topics.REJECTS: records.REJECT,
    topics.EVENTS: records.EVENT,
    topics.REQUESTS: matchmaking.REQUEST,
    topics.MATCHES: matchmaking.DECISION,
}
EXPIRING = tuple(_CODECS)
_BY_NAME = {topic.name: codec for topic, codec in _CODECS.items()}


def purge_profiles(deployment: Deployment, game: str, player_ids: set[str]) -> None:
    """Removes their profiles, and takes them out of others' friends."""
    log, start, due = deployment.log, profile_key(game, ""), dict[bytes, Any]()
    own = {profile_key(game, one) for one in player_ids}
    for profiles in profile_runs(log, deployment.framing):
        for key, profile in profiles.items():
            due.pop(key, None)
            if profile and key in own:
                due[key] = None
            elif profile and key.startswith(start) and player_ids & {*profile["friends"]}:
                friends = [one for one in profile["friends"] if one not in player_ids]
                due[key] = records.PROFILE.encode(profile | {"friends": friends})
    if due:
        log.append(topics.PROFILES, due.items())
    copy_to_store(log, deployment.framing, deployment.store)


def purge_embedded_topics(log: Log, game: str, purge: Purge) -> bool:
    """Rewrites what Kafka would let expire. Returns whether it has changed anything.

    What `validate` has yet to read is left for the next purge.
    """
    if not isinstance(log, SqliteLog):
        return False
    bookmarks, has_changed = Bookmarks(log), False
    read = {
        one.topic: one.position(bookmarks) for one in inputs(log, [topics.RESULTS, topics.COMMANDS])
    }
    for topic in filter(log.describe, (*_CODECS, topics.PROFILES)):
        for run in scan(log, topic, 0, 0, read.get(topic, log.bounds(topic)[1])):
            old = zip(run.offsets, zip(run.keys, run.values, strict=True), strict=True)
            new = ((at, one, _purged(topic, game, one, purge)) for at, one in old)
            if changed := {at: its for at, one, its in new if its != one}:
                log.rewrite(topic, changed)
                has_changed = True
    return has_changed


def vacuum(deployment: Deployment) -> None:
    for part in (deployment.log, deployment.store):
        if isinstance(part, SqliteLog | SqliteStore):
            part.vacuum()


def _purged(topic: Topic, game: str, record: Record, purge: Purge) -> Record | None:
    key, value = record
    if topic is topics.PROFILES:
        whose, player_id = profile_owner(key or b"")
        return None if whose == game and purge.data(player_id, "player_id") != player_id else record
    with suppress(Invalid):
        return _purged_record(_CODECS[topic], game, record, purge)
    return None if purge.is_in((key or b"") + (value or b"")) else record


def _purged_record(codec: Codec, game: str, record: Record, purge: Purge) -> Record:
    """A token spells out its players, and a client's device is theirs, so those go too."""
    key, value = record
    old = NO_REGISTRY.decode(codec, value)
    if codec is records.REJECT and (inner := _BY_NAME.get(old["origin"]["topic"])):
        with suppress(Invalid):
            if _purged_record(inner, game, (None, old["value"]), purge)[1] != old["value"]:
                return None, codec.encode(purge.data(old) | {"key": None, "value": None})
    if old.get("game", game) != game or (new := purge.data(old)) == old:
        return record
    if codec is records.RESULT:
        new |= {"token": None, "clients": []}
    return (None if purge.is_in(key or b"") else key), codec.encode(new)
