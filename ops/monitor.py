"""Serves metrics, health and readiness."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from ..core.errors import Invalid, LadderlogError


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
                    case "/healthz":
                        pass
                    case _:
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
