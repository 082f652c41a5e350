"""Widens a redrive of players' records to all that their topic has of the same matches.

Alone, an old record would bring back a row that has been replaced or deleted since.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...core.entries import Origin, Redrive
from ...core.errors import Invalid
from ...flows.validate.own_code import source_reader
from ...log.log import Topic, scan, timed
from ...runtime.deployment import Deployment
from ...runtime.games import Games
from ...runtime.rulebook import Rulebook

Run = list[tuple[Redrive, bool]]  # each with whether it is whole


class _Found(NamedTuple):
    match_id: str
    time_ms: int
    place: tuple[int, int]  # its partition and offset
    record: Redrive


def with_whole_matches(deployment: Deployment, games: Games, runs: Iterable[Run]) -> Iterator[Run]:
    """Yields the other records as they come, and then these, by match and in order of time."""
    topics = {one.name: one for one, (_, its) in games.sources.items() if its.per == "player"}
    chosen = defaultdict[Topic, list[Redrive]](list)
    for run in runs:
        others = []
        for record, is_whole in run:
            if is_whole and (topic := topics.get(record["origin"]["topic"])):
                chosen[topic].append(record)
            else:
                others.append((record, is_whole))
        yield others
    for topic, records in chosen.items():
        yield [(one.record, True) for one in _widened(deployment, games, topic, records)]


def _widened(
    deployment: Deployment, games: Games, topic: Topic, chosen: list[Redrive]
) -> list[_Found]:
    log, (game, source) = deployment.log, games.sources[topic]
    reader = source_reader(deployment.settings.config, game, source)
    timeline = Rulebook(log).timeline(game)

    def by_match(records: list[Redrive], times_ms: Iterable[int]) -> Iterator[_Found]:
        """One that cannot be read is of the match ""."""
        pairs = [(one["key"], one["value"]) for one in records]
        read = reader.read(pairs, deployment.framing.inbound(), timeline)
        for record, time_ms, changes in zip(records, times_ms, read, strict=True):
            ids = [] if isinstance(changes, Invalid) else [one.match_id for one in changes]
            place = record["origin"]["partition"], record["origin"]["offset"]
            yield from (_Found(one, time_ms, place, record) for one in ids or [""])

    first = list(by_match(chosen, [0] * len(chosen)))  # the time of those that have expired
    wanted, found = {one.match_id for one in first} - {""}, {one.place: one for one in first}
    info = log.describe(topic)
    for partition in range(info.partitions if info else 0):
        for run in scan(log, timed(topic), partition, *log.bounds(topic, partition)):
            records = [
                Redrive(
                    origin=Origin(topic=topic.name, partition=partition, offset=at),
                    key=key,
                    value=value,
                )
                for at, key, value in zip(run.offsets, run.keys, run.values, strict=True)
            ]
            its = by_match(records, run.times_ms)
            found |= {one.place: one for one in its if one.match_id in wanted}
    return sorted(found.values(), key=lambda one: one[:3])
