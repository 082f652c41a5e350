"""Reports whether each flow is running, and how far behind it is."""

from collections import defaultdict
from typing import NamedTuple

from ...core.errors import NotFound
from ...log.log import Topic, ledger
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.games import Games
from ...runtime.rulebook import Rulebook
from ...supervision.positions import positions
from ...supervision.runner import FLOWS, is_running
from .health import game_faults, replica_faults


class Status(NamedTuple):
    flow: str
    running: bool
    topic: str
    partition: int
    offset: int | None  # this and the lag are unknown for a ledger that cannot be used
    lag: int | None  # in offsets, which may be more than the records
    last_record_age_s: float | None  # of the last one that it has dealt with
    trouble: str | None  # with the topic's brokers, or with a ledger's game


def status(deployment: Deployment) -> list[Status]:
    log, rulebook = deployment.log, Rulebook(deployment.log)
    measured = [(flow, one) for flow in FLOWS for one in positions(deployment, flow)]
    topics = list(dict.fromkeys(one.topic for _, one in measured))
    troubles = defaultdict[Topic, list[str]](list)
    for game in rulebook.games():
        faults = game_faults(rulebook, deployment.store, game)
        troubles[ledger(game)] += [one.found for one in faults]
    for topic, fault in replica_faults(log, topics):
        troubles[topic].append(fault.found)
    running = {flow: is_running(deployment, flow) for flow in FLOWS}

    def row(flow: str, topic: Topic, partition: int) -> Status:
        trouble = "; ".join(troubles.get(topic, ())) or None
        return Status(flow, running[flow], topic.name, partition, None, None, None, trouble)

    rows = []
    for flow, (topic, partition, end, position) in measured:
        offset = position()
        time_ms = log.time_before(topic, partition, offset)
        age_s = None if time_ms is None else round((now_ms() - time_ms) / 1000, 1)
        figures = {"offset": offset, "lag": max(end - offset, 0), "last_record_age_s": age_s}
        rows.append(row(flow, topic, partition)._replace(**figures))
    rows += [row("ladder", topic, 0) for topic in troubles if topic not in topics]
    if not rows:
        raise NotFound(f"the log has nothing under the prefix {deployment.settings.prefix}")
    return rows


def needed_flows(games: Games) -> list[str]:
    return [name for name in FLOWS if name != "matchmake" or games.with_matchmaking]
