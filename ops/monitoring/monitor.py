"""Serves metrics, health and readiness."""

import io
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from ...core.errors import Invalid, LadderlogError

# The API holds its clients to these too.
MAX_HEAD_BYTES = 65_536  # of a request's line and headers
CLIENT_PATIENCE_S = 20  # for a whole request to arrive, or for a reply to be taken


class _BoundedHandler(BaseHTTPRequestHandler):
    """Serves one request without a body, if its headers come soon enough and are not too long."""

    def handle(self) -> None:
        deadline_s, head = time.monotonic() + CLIENT_PATIENCE_S, b""
        with suppress(ConnectionError, TimeoutError):
            while not re.search(rb"\n\r?\n", head):
                if len(head) >= MAX_HEAD_BYTES:
                    self.requestline, self.command, self.request_version = "", "", "HTTP/1.0"
                    self.send_error(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)
                    return
                left_s = deadline_s - time.monotonic()
                self.connection.settimeout(max(left_s, 0.001))
                if left_s <= 0 or not (more := self.connection.recv(MAX_HEAD_BYTES - len(head))):
                    return
                head += more
            self.connection.settimeout(CLIENT_PATIENCE_S)
            self.rfile.close()
            self.rfile = io.BytesIO(head)
            self.handle_one_request()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def monitoring(
    place: str, registry: CollectorRegistry, require_ready: Callable[[], object]
) -> Iterator[None]:
    """Serves `/metrics`, `/healthz` and `/readyz` at `[HOST:]PORT`, by default on loopback.

    `/readyz` fails while `require_ready` raises.
    """

    class Handler(_BoundedHandler):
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
            self.wfile.write(text)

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
