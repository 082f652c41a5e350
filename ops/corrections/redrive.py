"""Sends records of `results` or `rejects` through validation again."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ...core.entries import Command, Origin, Redrive
from ...core.errors import Invalid, NotFound
from ...log.log import COMMANDS, REJECTS, REQUESTS, RESULTS, Log, Record, Topic, scan
from ...runtime.deployment import Deployment
from ...runtime.games import Games
from ...runtime.troubles import note_trouble
from ...schemas.inbound import Inbound
from ...schemas.records import RESULT, decode_command, encode_command
from ..audits.ranges import Bounds
from ..audits.rejects import rejects_since, whole_reject
from ..writing.actors import actor
from ..writing.prepare import prepare
from ..writing.send import append, required
from ..writing.settle import obstacle_to_validating, settle
from .whole_matches import Run, with_whole_matches

Offsets = Mapping[int, tuple[int | None, int | None]]  # a start and an end, by partition


class Redriven(NamedTuple):
    ranges: dict[int, tuple[int, int]]  # by partition
    sent: int
    too_large: int
    rejected: int | None  # again; None unless it was waited for


def redrive(
    deployment: Deployment,
    name: str,
    offsets: Offsets,
    since_ms: int | None,
    until_ms: int | None,
    game: str | None,
    reason: str,
    dry_run: bool,
    wait: bool,
) -> Redriven:
    """Sends the records at `offsets` by partition, or all. With a `game`, only its records go."""
    who, why = actor(), required(reason)
    games = deployment.games()
    topic = _topic(games, name)
    if game:
        deployment.ledgers.end(game)
    ranges = _ranges(deployment.log, topic, offsets, Bounds(since_ms=since_ms, until_ms=until_ms))
    if not dry_run:
        rulebook = prepare(deployment, [])
        if obstacle := obstacle_to_validating(deployment.settings, rulebook):
            raise Invalid(f"nothing was sent: {obstacle}")
        for its in ([game] if game else rulebook.games()) if topic is REJECTS else ():
            note_trouble(rulebook.bookmarks, its, "validate", None)  # it is noted anew if it lasts
    rejects_before = deployment.log.bounds(REJECTS)[1]
    command_id = deployment.request.id or secrets.token_hex(8)  # so that a retry is a duplicate
    sent: set[tuple[str, int, int]] = set()
    too_large = 0
    originals = _originals(deployment.log, games, topic, ranges)
    for run in with_whole_matches(deployment, games, originals):
        commands, inbound = [], deployment.framing.inbound()
        for record, is_whole in run:
            its_game, place = _game_of(games, inbound, record), _origin_key(record["origin"])
            is_request = record["origin"]["topic"] == REQUESTS.name
            if (is_whole and game not in (None, its_game)) or place in sent or is_request:
                continue
            command = Command(its_game[:100], "redrive", record, command_id, None, who, why)
            if is_whole and _fits(deployment.log, command):
                sent.add(place)
                commands.append(command)
            else:
                too_large += 1
        if not dry_run:
            append(deployment, commands)
    rejected = None
    if wait and not dry_run:
        settle(deployment)
        again = {_origin_key(one["origin"]) for one in rejects_since(deployment, rejects_before)}
        rejected = len(sent & again)
    ends = {partition: (its.start, its.stop) for partition, its in ranges.items()}
    return Redriven(ends, len(sent), too_large, rejected)


def _fits(log: Log, command: Command) -> bool:
    size = len(command.game.encode()) + len(encode_command(command))
    return size <= log.sizes.room(COMMANDS, size)


def _topic(games: Games, name: str) -> Topic:
    known = {one.foreign_name or one.name: one for one in (RESULTS, REJECTS, *games.sources)}
    if name not in known:
        raise Invalid(f"only {' and '.join(known)} can be redriven, not {name!r}")
    return known[name]


def _origin_key(origin: Origin) -> tuple[str, int, int]:
    return origin["topic"], origin["partition"], origin["offset"]


def _ranges(log: Log, topic: Topic, offsets: Offsets, times: Bounds) -> dict[int, range]:
    info = log.describe(topic)
    if info is None:
        raise NotFound(f"there is no topic {topic.name} yet")
    offsets = offsets or dict.fromkeys(range(info.partitions), (None, None))
    if unknown := set(offsets) - set(range(info.partitions)):
        problem = f"{topic.name} has no partition {min(unknown)}"
        raise Invalid(f"{problem}; it has {info.partitions}, from 0")
    return {
        partition: times._replace(from_offset=start, to_offset=end).resolve(log, topic, partition)
        for partition, (start, end) in sorted(offsets.items())
    }


def _originals(log: Log, games: Games, topic: Topic, ranges: dict[int, range]) -> Iterator[Run]:
    """Yields runs of the records to send again."""

    def original(partition: int, offset: int, record: Record) -> tuple[Redrive, bool]:
        if topic is REJECTS:
            one, is_whole = whole_reject(log, lambda: games.inputs, record)
            return Redrive(origin=one["origin"], key=one["key"], value=one["value"]), is_whole
        key, value = record
        origin = Origin(topic=topic.name, partition=partition, offset=offset)
        return Redrive(origin=origin, key=key, value=value), True

    for partition, offsets in ranges.items():
        for run in scan(log, topic, partition, offsets.start, offsets.stop):
            records = zip(run.offsets, run.keys, run.values, strict=True)
            yield [original(partition, offset, (key, value)) for offset, key, value in records]


def _game_of(games: Games, inbound: Inbound, record: Redrive) -> str:
    topic = record["origin"]["topic"]
    with suppress(Invalid):
        if topic == COMMANDS.name:
            return decode_command(record["value"], inbound).game
        if topic == RESULTS.name:
            return inbound.decode(RESULT, record["value"])["game"]
    return next((game for one, (game, _) in games.sources.items() if one.name == topic), "")
