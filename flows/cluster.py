"""Bytewax's cluster mode: where each process listens, and how they all stop together."""

import logging
import os
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from ..core.errors import Invalid, LadderlogError, Unavailable
from ..log.guard import Guard
from ..sinks.store import Store
from .deployment import Cluster, Settings

logger = logging.getLogger("ladderlog")
# A source waits for the slowest worker only between epochs. So `validate`, whose workers feed one,
# has short ones. The workers of `ladder` share nothing, and must not wait for each other's repairs.
EPOCHS = {"validate": timedelta(milliseconds=250), "ladder": timedelta(days=365)}
PATIENCE_S = 10  # with the other processes
LEASE_S = 5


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


class Company:
    """Each process of a cluster holds a lease while it is there, and stops when another's lapses.

    A dataflow ends only once the sources of all its processes have, so they must stop together.
    """

    def __init__(self, store: Store, name: str, cluster: Cluster) -> None:
        self._store, self._cluster = store, cluster
        self._name, self._holder = name, f"{socket.gethostname()}.{os.getpid()}"

    def gather(self, flow: str) -> None:
        """Waits here, and not in Bytewax, which could not be stopped meanwhile."""
        quiet_until = time.monotonic() + PATIENCE_S
        while absent := self._absent():
            if time.monotonic() > quiet_until:
                logger.warning("%s is waiting for %s", flow, absent)
                quiet_until += 6 * PATIENCE_S
            time.sleep(0.1)

    def keep(self) -> None:
        absent = None
        with suppress(Unavailable):  # `validate` can go on without the store
            absent = self._absent()
        if absent:
            raise Unavailable(f"{absent} has left the cluster")

    @contextmanager
    def leaving(self, flow: str, guard: Guard) -> Iterator[None]:
        """Leaves once the guard trips. If the others do not follow, it ends the process."""
        has_ended = threading.Event()

        def leave() -> None:
            while not (guard.has_tripped or has_ended.wait(0.05)):
                pass
            for _ in range(10 * PATIENCE_S):
                with suppress(LadderlogError):
                    self._lease(self._cluster.process_id, self._holder, 0)
                if has_ended.wait(0.1):
                    return
            logger.warning("%s stops without the rest of its cluster: %r", flow, guard.failure)
            os._exit(1)

        (thread := threading.Thread(target=leave, daemon=True)).start()
        try:
            yield
        finally:
            has_ended.set()
            thread.join()

    def _absent(self) -> str | None:
        places, own = self._cluster
        self._lease(own, self._holder, LEASE_S)
        free = (at for at in range(len(places)) if at != own and self._lease(at, "no one", 0))
        return next((f"{places[at][0]}:{places[at][1]}" for at in free), None)

    def _lease(self, process_id: int, holder: str, seconds: float) -> bool:
        return self._store.lease(f"{self._name}/{process_id}", holder, seconds)
