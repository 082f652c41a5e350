"""`serve`."""

from typing import Annotated

from typer import Option

from ..runtime.deployment import Deployment
from .app import command, exit_on_sigterm
from .logs import set_up_logging
from .options import Metrics, Port
from .output import note

RateLimit = Annotated[int, Option(min=0, help="For each player; 0 is no limit.")]


@command("serve", "--port 8000")
def serve(
    deployment: Deployment,
    host: Annotated[str, Option(help="Any but loopback needs LADDERLOG_KEYS.")] = "127.0.0.1",
    port: Port = 8000,
    results_per_minute: RateLimit = 10,
    reads_per_minute: RateLimit = 30,
    friends_per_minute: RateLimit = 10,
    metrics: Metrics = None,
) -> None:
    """Serve the HTTP API and the console."""
    from ..api import server
    from ..api.access import Keys
    from ..api.rate_limits import PerMinute

    exit_on_sigterm()
    keys = Keys(deployment.settings.keys)
    with server.listen(host, port, keys) as listener:
        note(f"The API and the console are at {server.address_of(listener)}")
        per_minute = PerMinute(results_per_minute, reads_per_minute, friends_per_minute)
        server.serve(deployment, listener, keys, per_minute, set_up_logging, metrics)
