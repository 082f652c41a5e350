"""Waits until what is in the log can be read, running the flows here if no one else is."""

import logging
import math
import time
from collections.abc import Sequence

from ..core.errors import Unavailable
from ..flows.deployment import Deployment
from ..flows.gauges import gauges
from ..flows.runner import FLOWS, try_run

logger = logging.getLogger("ladderlog")

QUIET_S = 10


def settle(
    deployment: Deployment, names: Sequence[str] = ("validate", "ladder"), always_run: bool = False
) -> None:
    """Take the named flows, in order, to where their inputs end now.

    With `always_run`, a flow that no one is running is run even if it has nothing to read.
    """
    deadline = time.monotonic() + deployment.patience_s
    for name in (name for name in FLOWS if name in names):
        behind = gauges(deployment, name)
        quiet_until = time.monotonic() + QUIET_S
        if always_run and try_run(deployment, name, until_idle=True):
            continue
        while behind := [one for one in behind if one.position() < one.end]:
            if try_run(deployment, name, until_idle=True):
                break
            time.sleep(0.02)
            if time.monotonic() > deadline:
                raise Unavailable(f"{name} is behind. What is in the log will take effect later")
            if time.monotonic() > quiet_until:
                logger.info("waiting for %s, which another process is running", name)
                quiet_until = math.inf
