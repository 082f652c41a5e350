"""Finds what is wrong with a game or with Kafka's brokers, for `status`, `doctor` and metrics."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core.errors import Unsafe
from ...core.ids import masked
from ...log.kafka import KafkaLog
from ...log.kafka_settings import REPLICAS
from ...log.log import Log, Topic
from ...runtime.erasures import Erasures
from ...runtime.ledgers import publisher_for
from ...runtime.rulebook import Rulebook
from ...runtime.troubles import Part, ladder_trouble
from ...sinks.store import Store

_MENDS: dict[Part, str] = {
    "ladder": "Mend that, and `ladder` goes on by itself",
    "archive": "Mend that. Until then, closed seasons stay in the store",
    "validate": "Mend that, then `ladderlog redrive rejects`",
}


class Fault(NamedTuple):
    part: str
    found: str
    mend: str


def game_faults(rulebook: Rulebook, store: Store, game: str) -> list[Fault]:
    """Returns the faults found in a game's ledger and store, and those that the flows noted."""
    bookmarks, found = rulebook.bookmarks, dict[Part, str]()
    if text := unusable(rulebook, store, game) or ladder_trouble(bookmarks, store, game):
        found["ladder"] = str(text)
    if archive := bookmarks.troubles.get(game, "archive"):
        found["archive"] = archive.text
    if rejected := bookmarks.troubles.get(game, "validate"):
        found["validate"] = f"results went to rejects: {rejected.text}"
    erased = Erasures(bookmarks, [game])
    return [Fault(part, masked(found[part], erased, "reason"), _MENDS[part]) for part in found]


def unusable(rulebook: Rulebook, store: Store | None, game: str) -> Unsafe | None:
    """Returns why a game's ledger cannot be used, or its ladder in a store if one is given."""
    try:
        _ = publisher_for(rulebook, store, game) if store else rulebook.ledger_id(game)
    except Unsafe as error:
        return error
    return None


def replica_faults(log: Log, topics: list[Topic]) -> Iterator[tuple[Topic, Fault]]:
    """Yields the replication faults of these topics, which must exist.

    Kafka lists only live brokers, so a dead one is known by the replicas that it holds.
    """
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
