"""Sends records of `results` or `rejects` through validation again."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ...core.entries import Command, Origin, Redrive
from ...core.errors import Invalid, NotFound
from ...flows.validate.parser import decode_result
from ...log.log import COMMANDS, REJECTS, REQUESTS, RESULTS, Topic, scan
from ...runtime.deployment import Deployment
from ...runtime.fold import ledger_end
from ...runtime.troubles import Troubles
from ...schemas.records import REJECT, decode_command, encode_command
from ..audits.ranges import Bounds
from ..audits.rejects import rejects_since, whole_reject
from ..writing.actors import actor
from ..writing.prepare import prepare
from ..writing.send import append, required
from ..writing.settle import obstacle_to_validating, settle


class Redriven(NamedTuple):
    ranges: dict[int, tuple[int, int]]  # by partition
    sent: int
    too_large: int
    rejected: int | None  # again; None unless it was waited for


def redrive(
    deployment: Deployment,
    name: str,
    offsets: Mapping[int, tuple[int | None, int | None]],
    since_ms: int | None,
    until_ms: int | None,
    game: str | None,
    reason: str,
    dry_run: bool,
    wait: bool,
) -> Redriven:
    """Without `offsets` by partition, it takes all. With a `game`, only its records go."""
    who, why = actor(), required(reason)
    topic = _topic(deployment, name)
    if game:
        ledger_end(deployment, game)
    ranges = _resolve(deployment, topic, offsets, since_ms, until_ms)
    if not dry_run:
        rulebook = prepare(deployment, [])
        if obstacle := obstacle_to_validating(deployment, rulebook):
            raise Invalid(f"nothing was sent: {obstacle}")
        for its in ([game] if game else rulebook.games()) if topic is REJECTS else ():
            Troubles(rulebook.bookmarks).clear(its, "validate")  # it is noted anew if it lasts
    rejects_before = deployment.log.bounds(REJECTS)[1]
    command_id = secrets.token_hex(8)
    sent: set[tuple[str, int, int]] = set()
    too_large = 0
    for run in _runs(deployment, topic, ranges):
        commands = []
        for record, is_whole in run:
            its_game, place = _game_of(deployment, record), _place(record["origin"])
            is_request = record["origin"]["topic"] == REQUESTS.name
            if (is_whole and game not in (None, its_game)) or place in sent or is_request:
                continue
            command = Command(its_game[:100], "redrive", record, command_id, None, who, why)
            if is_whole and _fits(deployment, command):
                sent.add(place)
                commands.append(command)
            else:
                too_large += 1
        if not dry_run:
            append(deployment, commands)
    rejected = None
    if wait and not dry_run:
        settle(deployment)
        again = {_place(one["origin"]) for one in rejects_since(deployment, rejects_before)}
        rejected = len(sent & again)
    ends = {partition: (its.start, its.stop) for partition, its in ranges.items()}
    return Redriven(ends, len(sent), too_large, rejected)


def _fits(deployment: Deployment, command: Command) -> bool:
    size = len(command.game.encode()) + len(encode_command(command))
    return size <= deployment.log.sizes.room(COMMANDS, size)


def _topic(deployment: Deployment, name: str) -> Topic:
    known = {one.foreign_name or one.name: one for one in (RESULTS, REJECTS, *deployment.sources)}
    if name not in known:
        raise Invalid(f"only {' and '.join(known)} can be redriven, not {name!r}")
    return known[name]


def _place(origin: Origin) -> tuple[str, int, int]:
    return origin["topic"], origin["partition"], origin["offset"]


def _resolve(
    deployment: Deployment,
    topic: Topic,
    offsets: Mapping[int, tuple[int | None, int | None]],
    since_ms: int | None,
    until_ms: int | None,
) -> dict[int, range]:
    info = deployment.log.describe(topic)
    if info is None:
        raise NotFound(f"there is no topic {topic.name} yet")
    offsets = offsets or dict.fromkeys(range(info.partitions), (None, None))
    if unknown := set(offsets) - set(range(info.partitions)):
        raise Invalid(
            f"{topic.name} has no partition {min(unknown)}; it has {info.partitions}, from 0"
        )
    return {
        partition: Bounds(*ends, since_ms, until_ms).resolve(deployment.log, topic, partition)
        for partition, ends in sorted(offsets.items())
    }


def _runs(
    deployment: Deployment, topic: Topic, ranges: dict[int, range]
) -> Iterator[list[tuple[Redrive, bool]]]:
    for partition, offsets in ranges.items():
        for run in scan(deployment.log, topic, partition, offsets.start, offsets.stop):
            records = zip(run.offsets, run.keys, run.values, strict=True)
            yield [_original(deployment, topic, partition, *record) for record in records]


def _original(
    deployment: Deployment,
    topic: Topic,
    partition: int,
    offset: int,
    key: bytes | None,
    value: bytes | None,
) -> tuple[Redrive, bool]:
    """The record to send again, and whether it is whole."""
    if topic is REJECTS:
        whole = whole_reject(deployment, (key, value))
        one = whole or REJECT.decode(value)
        return Redrive(origin=one["origin"], key=one["key"], value=one["value"]), bool(whole)
    origin = Origin(topic=topic.name, partition=partition, offset=offset)
    return Redrive(origin=origin, key=key, value=value), True


def _game_of(deployment: Deployment, record: Redrive) -> str:
    topic, inbound = record["origin"]["topic"], deployment.inbound()
    with suppress(Invalid):
        if topic == COMMANDS.name:
            return decode_command(record["value"], inbound).game
        return decode_result(deployment, inbound, topic, record["value"])["game"]
    return ""
