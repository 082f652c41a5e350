"""Sends records of `results` or `rejects` through validation again."""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..core.entries import Command, Origin, Redrive
from ..core.errors import Invalid, NotFound
from ..core.times import to_text
from ..flows.deployment import Deployment
from ..flows.drafts import MAX_ENTRY_BYTES, decode_result
from ..log.log import COMMANDS, REJECTS, REQUESTS, RESULTS, Topic, scan
from ..schemas.records import REJECT, decode_command
from .prepare import ledger_end, prepare
from .ranges import Bounds
from .send import actor, append, rejects_since, required
from .settle import settle


class Redriven(NamedTuple):
    ranges: dict[int, tuple[int, int]]  # by partition
    sent: int
    too_large: int
    rejected: int | None  # again; None unless it was waited for


class Reject(NamedTuple):
    offset: int
    recorded_at: str
    origin: str
    reason: str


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
    who, why, log = actor(), required(reason), deployment.log
    known = {RESULTS.name: RESULTS, REJECTS.name: REJECTS} | {
        one.foreign_name: one for one in deployment.sources
    }
    topic = known.get(name)
    if topic is None:
        raise Invalid(f"only {' and '.join(known)} can be redriven, not {name!r}")
    if game:
        ledger_end(deployment, game)
    ranges = _resolve(deployment, topic, offsets, Bounds(None, None, since_ms, until_ms))
    if not dry_run:
        prepare(deployment, [])
    rejects_before, token = log.bounds(REJECTS)[1], secrets.token_hex(8)
    sent: set[tuple[object, ...]] = set()
    too_large = 0
    for run in _runs(deployment, topic, ranges):
        commands = []
        for record in run:
            owner, origin = _game_of(deployment, record), tuple(record["origin"].values())
            if game not in (None, owner) or origin in sent or origin[0] == REQUESTS.name:
                continue
            if len(record["key"] or b"") + len(record["value"] or b"") > MAX_ENTRY_BYTES:
                too_large += 1
                continue
            sent.add(origin)
            commands.append(Command(owner[:100], "redrive", record, token, None, who, why))
        append(deployment, [] if dry_run else commands)
    rejected = None
    if wait and not dry_run:
        settle(deployment)
        origins = (
            tuple(one["origin"].values()) for one in rejects_since(deployment, rejects_before)
        )
        rejected = len(sent.intersection(origins))
    return Redriven(
        {at: (r.start, r.stop) for at, r in ranges.items()}, len(sent), too_large, rejected
    )


def rejects(deployment: Deployment, count: int) -> list[Reject]:
    """The latest ones."""
    log = deployment.log
    first, end = log.bounds(REJECTS) if log.describe(REJECTS) else (0, 0)
    return [
        Reject(offset, to_text(one["recorded_at"]), origin_text(one["origin"]), one["reason"])
        for run in scan(log, REJECTS, 0, max(first, end - count), end)
        for offset, one in zip(run.offsets, map(REJECT.decode, run.values), strict=True)
    ]


def origin_text(origin: Origin) -> str:
    return f"{origin['topic']} {origin['partition']}:{origin['offset']}"


def _resolve(
    deployment: Deployment,
    topic: Topic,
    offsets: Mapping[int, tuple[int | None, int | None]],
    times: Bounds,
) -> dict[int, range]:
    info = deployment.log.describe(topic)
    if info is None:
        raise NotFound(f"there is no topic {topic.name} yet")
    offsets = offsets or dict.fromkeys(range(info.partitions), (None, None))
    bounds = {at: Bounds(*ends, *times[2:]) for at, ends in offsets.items()}
    if unknown := set(bounds) - set(range(info.partitions)):
        raise Invalid(
            f"{topic.name} has no partition {min(unknown)}; it has {info.partitions}, from 0"
        )
    return {at: bounds[at].resolve(deployment.log, topic, at) for at in sorted(bounds)}


def _runs(
    deployment: Deployment, topic: Topic, ranges: dict[int, range]
) -> Iterator[list[Redrive]]:
    for partition, offsets in ranges.items():
        for run in scan(deployment.log, topic, partition, offsets.start, offsets.stop):
            if topic is REJECTS:
                originals = map(REJECT.decode, run.values)
                yield [
                    Redrive(origin=one["origin"], key=one["key"], value=one["value"])
                    for one in originals
                ]
            else:
                yield [
                    Redrive(
                        origin=Origin(topic=topic.name, partition=partition, offset=offset),
                        key=key,
                        value=value,
                    )
                    for offset, key, value in zip(*run[:3], strict=True)
                ]


def _game_of(deployment: Deployment, record: Redrive) -> str:
    topic, inbound = record["origin"]["topic"], deployment.inbound()
    with suppress(Invalid):
        if topic == COMMANDS.name:
            return decode_command(record["value"], inbound).game
        return decode_result(deployment, inbound, topic, record["value"])["game"]
    return ""
