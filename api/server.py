"""Starts the HTTP server, after checking that its address and keys are safe."""

import gc
import socket
import sys
from collections.abc import Callable
from contextlib import nullcontext

import uvicorn
from fastapi import FastAPI
from prometheus_client import REGISTRY

from ..core.errors import Invalid, Unavailable
from ..ops.monitoring.monitor import monitoring
from ..runtime.deployment import Deployment
from .access import Keys, is_loopback
from .app import build_app
from .connection import BoundedConnection
from .rate_limits import PerMinute
from .service import Service

STOP_WITHIN_S = 5


def listen(host: str, port: int, keys: Keys) -> socket.socket:
    if not (keys or is_loopback(host)):
        raise Invalid(f"without LADDERLOG_KEYS, anyone who reaches {host} could change the ladders")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        problem = f"cannot listen on {host}, port {port}: {error.strerror}"
        raise Unavailable(f"{problem}; --host and --port choose another address") from None


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def serve(
    deployment: Deployment,
    listener: socket.socket,
    keys: Keys,
    per_minute: PerMinute,
    set_up_logging: Callable[[], None],
    metrics_at: str | None = None,
) -> None:
    service = Service(deployment, per_minute, set_up_logging)  # from the file, if the log is down
    deployment.check_secret(service.games.in_force)
    with monitoring(metrics_at, REGISTRY, service.require_store) if metrics_at else nullcontext():
        server_for(build_app(service, keys)).run([listener])


def server_for(app: FastAPI) -> uvicorn.Server:
    sys.setswitchinterval(0.0005)  # or a batch would wait 5 ms for the loop at each round trip
    gc.freeze()  # or each full collection would walk through Numba and Polars
    config = uvicorn.Config(
        app,
        http=BoundedConnection,
        ws="none",
        log_config=None,
        timeout_graceful_shutdown=STOP_WITHIN_S,
        access_log=False,
        server_header=False,
        proxy_headers=False,
    )
    return uvicorn.Server(config)
