"""Finds what is wrong with a game or with Kafka's brokers, for `status`, `doctor` and metrics."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core.errors import Unsafe
from ...flows.ladder.live import publisher_for
from ...log.kafka import KafkaLog
from ...log.kafka_settings import REPLICAS
from ...log.log import Log, Topic
from ...runtime.deployment import Deployment
from ...runtime.rulebook import Rulebook
from ...runtime.troubles import Part, Troubles, ladder_trouble
from ..moderation.erasures import Erasures

_MENDS: dict[Part, str] = {
    "ladder": "Mend that, and `ladder` goes on by itself",
    "archive": "Mend that. Until then, closed seasons stay in the store",
    "validate": "Mend that, then `ladderlog redrive rejects`",
}


class Fault(NamedTuple):
    part: str
    found: str
    mend: str


def game_faults(deployment: Deployment, rulebook: Rulebook, game: str) -> list[Fault]:
    """What a look at its ledger and store shows, and what the flows have noted."""
    troubles, found = Troubles(rulebook.bookmarks), dict[Part, str]()
    try:
        publisher_for(deployment, game, rulebook.ledger_id(game))
    except Unsafe as error:
        found["ladder"] = str(error)
    else:
        if text := ladder_trouble(deployment, troubles, game):
            found["ladder"] = text
    if archive := troubles.of(game, "archive"):
        found["archive"] = archive.text
    if rejected := troubles.of(game, "validate"):
        found["validate"] = f"results went to rejects: {rejected.text}"
    erasures = Erasures(rulebook.bookmarks, [game])
    return [
        Fault(part, erasures.masked(text, "reason"), _MENDS[part]) for part, text in found.items()
    ]


def replica_faults(log: Log, topics: list[Topic]) -> Iterator[tuple[Topic, Fault]]:
    """Of topics that exist. Kafka lists only live brokers, so the others are known by replicas."""
    if not isinstance(log, KafkaLog):
        return
    facts, live = {topic: log.facts(topic) for topic in topics}, log.live_brokers()
    brokers = len(live.union(*(one.brokers for one in facts.values())))
    for topic, one in facts.items():
        if down := sorted(one.brokers - live):
            found = ", ".join(f"broker {number} is down" for number in down)
            yield topic, Fault("brokers", found, "Bring it back")
        elif one.in_sync < one.replicas:
            found = f"{one.in_sync} of {one.replicas} replicas are in sync"
            yield topic, Fault("brokers", found, "See why a broker is behind")
        if topic.kept == "for ever" and one.replicas < min(brokers, REPLICAS):
            found = f"it has {one.replicas} replica(s), though Kafka has {brokers} brokers"
            mend = f"Raise that to {min(brokers, REPLICAS)} with kafka-reassign-partitions"
            yield topic, Fault("replicas", found, mend)
