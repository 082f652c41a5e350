"""How each flow is doing."""

from typing import NamedTuple

from ..core.errors import NotFound
from ..flows.deployment import Deployment, now_ms
from ..flows.gauges import gauges
from ..flows.runner import FLOWS, is_running


class Status(NamedTuple):
    flow: str
    running: bool
    topic: str
    partition: int
    offset: int
    lag: int  # in offsets, which may be more than the records
    last_record_age_s: float | None  # of the last one that it has dealt with


def status(deployment: Deployment) -> list[Status]:
    rows = []
    for flow in FLOWS:
        for topic, partition, end, position in gauges(deployment, flow):
            offset = position()
            lag = max(end - offset, 0)
            time_ms = deployment.log.time_before(topic, partition, offset)
            age_s = None if time_ms is None else round((now_ms() - time_ms) / 1000, 1)
            running = is_running(deployment, flow)
            rows.append(Status(flow, running, topic.name, partition, offset, lag, age_s))
    if not rows:
        raise NotFound(f"the log has nothing under the prefix {deployment.settings.prefix}")
    return rows


def needed_flows(deployment: Deployment) -> list[str]:
    return [name for name in FLOWS if name != "matchmake" or deployment.matched_games]
