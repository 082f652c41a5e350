"""Keeps a process running for each flow."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from ..core.errors import LadderlogError, Unavailable
from .deployment import Deployment, Settings

logger = logging.getLogger("ladderlog")

RESTART_PAUSE_S = 1


def supervise(settings: Settings, names: Sequence[str], set_up_logging: Callable[[], None]) -> None:
    """Runs until it is interrupted, or a flow fails in a way that starting again would not mend.

    A flow that was killed, or that lost a server, starts again. No flow outlives this process.
    """
    context = multiprocessing.get_context("spawn")
    failures, report = context.Pipe(duplex=False)
    running: dict[str, BaseProcess] = {}
    try:
        while True:
            for name in names:
                if name not in running or not running[name].is_alive():
                    running[name] = context.Process(
                        target=_run, args=(settings, name, report, set_up_logging)
                    )
                    running[name].start()
                    logger.info("%s started as process %d", name, running[name].pid)
            wait([failures, *(process.sentinel for process in running.values())])
            if failures.poll():
                raise LadderlogError(failures.recv())
            time.sleep(RESTART_PAUSE_S)
    finally:
        for process in running.values():
            process.terminate()
        for process in running.values():
            process.join(10)
            process.kill()


def _run(
    settings: Settings, name: str, report: Connection, set_up_logging: Callable[[], None]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor ends us
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    set_up_logging()
    from .runner import try_run

    deployment = Deployment(settings)
    try:
        while not try_run(deployment, name, until_idle=False):
            time.sleep(0.2)
    except Unavailable as error:
        logger.warning("%s will start again: %s", name, error)
    except LadderlogError as error:
        report.send(str(error))
    except Exception as error:
        logger.debug("%s failed", name, exc_info=True)
        report.send(f"{name} failed unexpectedly: {error!r}")


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
