"""Long headers and slow clients, on the API's port and on that of the metrics."""

import asyncio
import gc
import json
import re
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress

import pytest
from fastapi import FastAPI, Request, Response
from prometheus_client import CollectorRegistry

from ladderlog.api.server import server_for
from ladderlog.ops.monitoring.monitor import monitoring
from support.deployment import eventually
from support.http import serve

PATIENCE_S = 0.5
GET = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
POST = b"POST /healthz HTTP/1.1\r\nHost: localhost\r\n"
LARGE = 30_000_000  # more than the kernel's buffers hold


@pytest.fixture
def impatient(monkeypatch):
    for name in ("ladderlog.api.connection", "ladderlog.ops.monitoring.monitor"):
        if module := sys.modules.get(name):
            monkeypatch.setattr(module, "CLIENT_PATIENCE_S", PATIENCE_S, raising=False)


@pytest.fixture
def api():
    """The port of the API's server, around routes that need no ladder."""
    app = FastAPI()

    @app.api_route("/healthz", methods=["GET", "POST"])
    async def answer(request: Request, wait: float = 0, size: int = 0):
        with suppress(Exception):  # the client was dropped
            await request.body()
        await asyncio.sleep(wait)
        return Response(bytes(size))

    interval = sys.getswitchinterval()
    server = server_for(app)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        eventually(lambda: server.started)
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()
    sys.setswitchinterval(interval)
    gc.unfreeze()


@pytest.fixture
def metrics(free_port):
    with monitoring(str(free_port), CollectorRegistry(), lambda: None):
        yield free_port


@pytest.fixture(params=["api", "metrics"])
def port(request):
    return request.getfixturevalue(request.param)


def connect(port, seconds=10):
    return socket.create_connection(("127.0.0.1", port), timeout=seconds)


def rest_of(client):
    """All that comes until the server ends the connection."""
    parts = []
    with suppress(ConnectionError):
        while part := client.recv(2**20):
            parts.append(part)
    return b"".join(parts)


def head_of(size):
    head = GET + b"Connection: close\r\n" + b"A: %s\r\n" % (b"a" * 30_000) * 2 + b"B: "
    return head.ljust(size - 4, b"b") + b"\r\n\r\n"


def test_headers_up_to_the_limit_are_taken_and_longer_ones_refused(port):
    for size, status in ((65_536, b"200"), (65_537, b"431")):
        with connect(port) as client:
            client.sendall(head_of(size))
            assert rest_of(client).split()[1] == status


@pytest.mark.parametrize(
    "start",
    [
        b"GET /",
        GET + b"A: ",
        GET + b"\r\n" + GET + b"A: ",
        POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\nA: ",
    ],
    ids=["path", "header", "second request", "trailer"],
)
def test_an_endless_head_is_cut_off(api, start):
    with connect(api) as client, pytest.raises(ConnectionError):
        client.sendall(start + b"a" * LARGE)


@pytest.mark.usefixtures("impatient")
class TestSlowClients:
    def test_a_silent_one_is_dropped(self, port):
        with connect(port) as client:
            assert rest_of(client) == b""

    @pytest.mark.parametrize(
        ("start", "drop"),
        [
            (GET + b"A: ", b"a"),
            (GET + b"\r\n", b"\r\n"),
            (POST + b"Content-Length: 999\r\n\r\n", b"a"),
        ],
        ids=["header", "blank lines", "body"],
    )
    def test_one_that_drips_is_dropped(self, port, start, drop):
        with connect(port) as client, pytest.raises(ConnectionError):
            client.sendall(start)
            for _ in range(200):
                time.sleep(0.05)
                client.sendall(drop)

    def test_one_that_takes_no_reply_is_dropped(self, api):
        with connect(api) as client:
            client.sendall(GET.replace(b"z", b"z?size=%d" % LARGE) + b"\r\n")
            time.sleep(4 * PATIENCE_S)
            assert len(rest_of(client)) < LARGE

    def test_a_long_poll_is_not_and_its_connection_can_be_used_again(self, api):
        with connect(api) as client:
            for wait in (3 * PATIENCE_S, 0):
                client.sendall(GET.replace(b"z", b"z?wait=%f" % wait) + b"\r\n")
                assert client.recv(1000).startswith(b"HTTP/1.1 200")


@pytest.mark.long
def test_a_body_that_is_cut_short_counts_as_the_callers_mistake(embedded, free_port):
    embedded.rules("[games.arena]")
    http = serve(embedded, f"--metrics={free_port}")
    with connect(http.base_url.port) as client:
        client.sendall(POST.replace(b"healthz", b"v1/results") + b"Content-Length: 99\r\n\r\n{")

    def failures():
        text = http.get(f"http://127.0.0.1:{free_port}/metrics").text
        return re.findall(r'http_errors_total{\w+="(\d+)"}', text)

    eventually(failures)
    assert failures() == ["400"] and "Traceback" not in embedded.messages


@pytest.mark.long
def test_serve_holds_both_of_its_ports_to_the_stated_limits(embedded, free_port):
    embedded.rules("[games.arena]")
    http = serve(embedded, f"--metrics={free_port}")
    assert http.get("/healthz").status_code == 200
    with connect(http.base_url.port) as client:
        client.sendall(head_of(65_537))
        assert json.loads(rest_of(client).partition(b"\r\n\r\n")[2])["error"]["code"] == "too_large"
    with ExitStack() as stack:
        silent = [stack.enter_context(connect(one, 40)) for one in (http.base_url.port, free_port)]
        assert [rest_of(client) for client in silent] == [b"", b""]
