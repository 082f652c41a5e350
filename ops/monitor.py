"""Serves metrics, health and readiness. Some figures are read from the log and store on demand."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from ..core.errors import Invalid, LadderlogError, NotFound, Unavailable
from ..flows.deployment import Deployment
from ..flows.gauges import gauges
from ..flows.runner import FLOWS, is_running
from ..log.bookmarks import Bookmarks, verified_mark
from ..sinks.redis import RedisStore
from .tickets import queues

Reading = tuple[str, dict[str, str], float]
MEANINGS = {
    "up": "Whether the log or the store answered.",
    "running": "Whether any process is running a flow.",
    "lag": "Offsets that a flow has yet to deal with.",
    "age_seconds": "A game's boards take in all that its ledger held so long ago.",
    "waiting_players": "Players in a queue.",
    "free_seats": "Seats that a queue could have.",
    "verify_ok": "Whether the last scheduled `verify` passed.",
    "verify_age_seconds": "How long ago that was.",
    "redis_memory_bytes": "Used by a primary.",
    "redis_memory_limit_bytes": "Its maxmemory, or zero.",
    "redis_replica_lag_bytes": "By which a replica is behind its primary.",
}


class Probe:
    """A collector."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment, self._games = deployment, list(deployment.games)

    def collect(self) -> Iterator[Metric]:
        found: defaultdict[str, list[Reading]] = defaultdict(list)
        for part, read in {"log": self._of_the_log, "store": self._of_the_store}.items():
            is_up = False
            with suppress(LadderlogError):
                for reading in read():
                    found[reading[0]].append(reading)
                is_up = True
            found["up"].append(("up", {"part": part}, is_up))
        for name, readings in found.items():
            family = GaugeMetricFamily(
                f"ladderlog_{name}", MEANINGS[name], labels=list(readings[0][1])
            )
            for _, labels, value in readings:
                family.add_metric(list(labels.values()), value)
            yield family

    def _of_the_log(self) -> Iterator[Reading]:
        deployment, bookmarks = self._deployment, Bookmarks(self._deployment.log)
        self._games = bookmarks.games()
        for game in self._games:
            if mark := bookmarks.number(verified_mark(game)):
                yield "verify_ok", {"game": game}, mark > 0
                yield "verify_age_seconds", {"game": game}, time.time() - abs(mark) / 1000
        for flow in FLOWS:
            with suppress(*[Unavailable] * (flow == "ladder")):  # whose place is in the store
                for topic, partition, end, position in gauges(deployment, flow):
                    where = {"flow": flow, "topic": topic.name, "partition": str(partition)}
                    yield "lag", where, max(end - position(), 0)
        for flow in FLOWS if deployment.matched_games else FLOWS[1:]:
            with suppress(Unavailable):
                yield "running", {"flow": flow}, is_running(deployment, flow)
        for game in deployment.matched_games:
            with suppress(NotFound):
                for queue in queues(deployment, game)["queues"]:
                    where = {"game": game, "mode": queue["mode"], "region": queue["region"]}
                    yield "waiting_players", where, queue["waiting"]
                    yield "free_seats", where, queue["seats_free"]

    def _of_the_store(self) -> Iterator[Reading]:
        store = self._deployment.store
        for game in self._games:
            if as_of_s := store.confirmed(game):
                yield "age_seconds", {"game": game}, time.time() - as_of_s
        for address, info in store.servers.infos().items() if isinstance(store, RedisStore) else ():
            yield "redis_memory_bytes", {"server": address}, info["used_memory"]
            yield "redis_memory_limit_bytes", {"server": address}, info["maxmemory"]
            for one in filter(
                None, (info.get(f"slave{at}") for at in range(info["connected_slaves"]))
            ):
                where = {"replica": f"{one['ip']}:{one['port']}"}
                yield "redis_replica_lag_bytes", where, info["master_repl_offset"] - one["offset"]


@contextmanager
def monitoring(
    place: str, registry: CollectorRegistry, require_ready: Callable[[], object]
) -> Iterator[None]:
    """At `[HOST:]PORT`, by default on loopback. It is not ready while `require_ready` raises."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, text = 200, b"ok\n"
            try:
                match self.path.partition("?")[0]:
                    case "/metrics":
                        text = generate_latest(registry)
                    case "/readyz":
                        require_ready()
                    case path if path != "/healthz":
                        status, text = 404, b"there are /metrics, /healthz and /readyz\n"
            except LadderlogError as error:
                status, text = 503, f"{error}\n".encode()
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(text)

        def log_message(self, format: str, *args: object) -> None:
            pass

    host, _, port = place.rpartition(":")
    try:
        server = ThreadingHTTPServer((host or "127.0.0.1", int(port)), Handler)
    except (OSError, ValueError, OverflowError) as error:
        raise Invalid(f"--metrics takes a free [HOST:]PORT; {place} gives: {error}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server:
        try:
            yield
        finally:
            server.shutdown()
