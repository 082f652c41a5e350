"""`run`, `rebuild`, `status`, `doctor`, `register` and `compile`."""

import os
import sys
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Argument, Option

from ..core.errors import Invalid
from ..runtime.deployment import Deployment
from .app import app, command, exit_on_sigterm
from .help import example_of
from .logs import set_up_logging
from .options import Metrics
from .output import Format, Style, show

UntilIdle = Annotated[bool, Option("--until-idle", help="Read what is in the log now, then stop.")]


@command("run", "--metrics 9100")
def run(
    deployment: Deployment,
    flows: Annotated[
        list[str] | None,
        Argument(metavar="[FLOW]...", help="matchmake, validate, ladder. [default: all]"),
    ] = None,
    until_idle: UntilIdle = False,
    accept_loss: Annotated[
        bool, Option("--accept-loss", help="Go on past records that expired unread.")
    ] = False,
    metrics: Metrics = None,
    verify_every: Annotated[
        float | None, Option(min=1e-4, metavar="HOURS", help="Run `verify` so often.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="HOST:PORT,...", help="The processes that share the work.")
    ] = None,
    process_id: Annotated[int | None, Option(help="Which of them this is, from 0.")] = None,
) -> None:
    """Run the flows."""
    if until_idle and (metrics or verify_every or cluster):
        raise Invalid("--metrics, --verify-every and --cluster cannot go with --until-idle")
    if cluster or process_id is not None:
        from ..runtime.cluster import parse_cluster

        shared = parse_cluster(deployment.settings, cluster or "", process_id)
        deployment.settings = replace(deployment.settings, cluster=shared)
    with TemporaryDirectory(prefix="ladderlog-metrics-") as folder:
        if metrics:  # the client reads this as it is imported
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        from ..ops.run import run_for_ever, run_until_idle

        if until_idle:
            run_until_idle(deployment, flows or (), accept_loss)
        else:
            exit_on_sigterm()
            every_s = verify_every and 3600 * verify_every
            run_for_ever(deployment, flows or (), accept_loss, set_up_logging, metrics, every_s)


ToRedis = Annotated[str | None, Option(metavar="URL", help="[default: the usual store]")]
ToPrefix = Annotated[str | None, Option(help="For its keys. [default: the log's prefix]")]


@command("rebuild", "--to-redis redis://spare:6379")
def rebuild(
    deployment: Deployment,
    to_redis: ToRedis = None,
    to_prefix: ToPrefix = None,
    follow: Annotated[bool, Option("--follow", help="Then go on following the log.")] = False,
    style: Format = Style.table,
) -> None:
    """Fill a store from the log alone, with no rules file."""
    from ..ops.rebuild import follow_log, rebuild

    offsets = rebuild(deployment, to_redis, to_prefix)
    rows = [{"game": game, "offset": offset} for game, offset in offsets.items()]
    show(style, {"games": rows}, ["game", "offset"], rows)
    if follow:
        sys.stdout.flush()
        exit_on_sigterm()
        follow_log(deployment, to_redis, to_prefix, set_up_logging)


@command("status", "")
def status(deployment: Deployment, style: Format = Style.table) -> None:
    """Print each flow's offset and lag, the age of its last record, and any trouble."""
    from ..ops.monitoring.status import Status, status

    rows = status(deployment)
    is_troubled = any(one.trouble for one in rows)
    columns = [name for name in Status._fields if name != "trouble" or is_troubled]
    show(style, {"flows": rows}, columns, rows)


@command("doctor", "")
def doctor(deployment: Deployment, style: Format = Style.table) -> None:
    """Check the topics, Redis and versions, and say how to mend what is amiss."""
    from ..ops.monitoring.doctor import Check, examine

    checks = examine(deployment)
    is_sound = all(one.state != "fail" for one in checks)
    show(style, {"ok": is_sound, "checks": checks}, Check._fields, checks)
    if not is_sound:
        sys.exit(1)


@app.command("compile", epilog=example_of("compile", ""))
def compile_kernels() -> None:
    """Compile the kernels now, so that no later start has to."""
    from ..ops.compiling import compile_kernels

    compile_kernels()


@command("register", "--registry https://registry.example:8081")
def register(deployment: Deployment, style: Format = Style.table) -> None:
    """Register our schemas with the Schema Registry."""
    if deployment.framing.registry is None:
        raise Invalid("name a Schema Registry with --registry")
    ids = deployment.framing.registry.register()
    rows = [{"subject": subject, "id": schema_id} for subject, schema_id in ids.items()]
    show(style, {"subjects": rows}, ["subject", "id"], rows)
