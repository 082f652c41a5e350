"""Keeps a process running for each flow."""

import atexit
import gc
import logging
import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from ..core.errors import LadderlogError, Unavailable
from ..runtime import metrics
from ..runtime.deployment import Deployment
from ..runtime.lease import new_holder
from ..runtime.settings import Settings
from ..runtime.threads import end_with_parent
from .runner import FLOWS, try_run

logger = logging.getLogger("ladderlog")

RESTART_PAUSE_S = 1
STOP_WITHIN_S = 15


Job = Callable[[Deployment], None]  # it must be picklable


def supervise(
    settings: Settings, jobs: Mapping[str, Job], set_up_logging: Callable[[], None]
) -> None:
    """Runs until it is interrupted, or a job fails in a way that starting again would not mend.

    One that ends, is killed, or loses a server or its disk starts again. None outlives us.
    """
    context = multiprocessing.get_context("spawn")
    running: dict[str, BaseProcess] = {}
    failures, report = context.Pipe(duplex=False)
    try:
        while True:
            for name, job in jobs.items():
                if name in running and running[name].is_alive():
                    continue
                restarts = metrics.RESTARTS.labels(name)  # which shows as 0 from the first start
                if name in running and name in FLOWS:
                    restarts.inc()
                arguments = settings, name, job, report, set_up_logging
                process = context.Process(target=_run, name=name, args=arguments)
                process.start()
                running[name] = process
                logger.info("%s started as process %d", name, process.pid)
            wait([failures, *(process.sentinel for process in running.values())])
            if failures.poll():
                raise LadderlogError(failures.recv())
            time.sleep(RESTART_PAUSE_S)
    finally:
        _stop(list(running.values()))


def following(name: str) -> Job:
    """Returns the job of a flow. Each process that runs it inherits the lease of the one before."""
    return partial(_follow, name, new_holder())


def _follow(name: str, holder: str, deployment: Deployment) -> None:
    """Stands by while another process has the flow."""
    attempt = partial(try_run, deployment, name, until_idle=False, holder=holder)
    if not attempt():
        logger.info("%s stands by, and takes over if the process that runs it stops", name)
        while not attempt():
            time.sleep(0.2)


def _stop(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_WITHIN_S
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()


def _run(
    settings: Settings, name: str, job: Job, report: Connection, set_up_logging: Callable[[], None]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor ends us
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    end_with_parent()
    set_up_logging()
    atexit.register(gc.freeze)  # the collections at exit would hold up a restart
    try:
        job(Deployment(settings))
    except (Unavailable, OSError) as error:
        logger.warning("%s will start again: %s", name, error)
    except LadderlogError as error:
        report.send(str(error))
    except Exception as error:
        logger.debug("%s failed", name, exc_info=True)
        report.send(f"{name} failed unexpectedly: {error!r}")
