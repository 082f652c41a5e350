"""Bytewax's cluster mode: where each process listens, and how they all stop together."""

import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from ..core.errors import Invalid, LadderlogError, Unavailable
from ..log.guard import Guard
from .deployment import Cluster, Deployment, Settings, now_ms

logger = logging.getLogger("ladderlog")
# A source waits for the slowest worker only between epochs. So `validate`, whose workers feed one,
# has short ones. The workers of `ladder` share nothing, and must not wait for each other's repairs.
EPOCHS = {"validate": timedelta(milliseconds=250), "ladder": timedelta(days=365)}
PATIENCE_S = 10  # with the others, once this process has to stop


class Restart(Unavailable):
    """For a reason that every process of a cluster sees for itself."""


def parse_cluster(settings: Settings, text: str, process_id: int | None) -> Cluster:
    found = [re.fullmatch(r"(\S+):(\d{1,5})", one.strip()) for one in text.split(",")]
    places = [(one[1], int(one[2])) for one in found if one and 0 < int(one[2]) < 65535]
    if len(set(places)) < len(found) or process_id is None or not 0 <= process_id < len(places):
        raise Invalid(
            "--cluster takes each process's HOST:PORT, and --process-id which one this is"
        )
    if not (settings.kafka and settings.redis):
        raise Invalid("--cluster needs --kafka and --redis")
    return Cluster(places, process_id)


def cluster_for(settings: Settings, flow: str) -> Cluster | None:
    """A zone has one writer, so `matchmake` is never shared: its other processes stand by."""
    cluster = settings.cluster
    return cluster if cluster and len(cluster.places) > 1 and flow in EPOCHS else None


def bytewax_options(cluster: Cluster | None, flow: str) -> dict[str, Any]:
    """`validate` listens on each process's port, and `ladder` on the next."""
    if cluster is None:
        return {}
    addresses = [f"{host}:{port + list(EPOCHS).index(flow)}" for host, port in cluster.places]
    return {
        "addresses": addresses,
        "process_id": cluster.process_id,
        "epoch_interval": EPOCHS[flow],
    }


@contextmanager
def stopping_together(deployment: Deployment, flow: str, guard: Guard) -> Iterator[None]:
    """A dataflow ends only when the sources of all its processes have. So we tell the others."""
    from ..log.bookmarks import Bookmarks, stop_mark

    has_ended = threading.Event()

    def tell() -> None:
        while not guard.has_tripped:
            if has_ended.wait(0.05):
                return
        with suppress(LadderlogError):
            if not isinstance(guard.failure, Restart):
                Bookmarks(deployment.log).put(stop_mark(flow), now_ms())
        if not has_ended.wait(PATIENCE_S):
            logger.warning("%s stops without the rest of its cluster: %r", flow, guard.failure)
            os._exit(1)

    threading.Thread(target=tell, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()
