"""`ladderlog run`, as a benchmark starts and watches it."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from ladderlog.runtime.deployment import Deployment

from .measure import memory_mb
from .season import flags_of

FIRST_PORT = 22101


class Flows(NamedTuple):
    messages: Path
    processes: int

    def peak_mb(self) -> float:
        """The sum of their peaks."""
        return sum(memory_mb("VmHWM", pid) for pid in self.pids())

    def processor_s(self) -> list[float]:
        """Returns the processor time of each process so far."""
        fields = (Path(f"/proc/{pid}/stat").read_text().split()[13:15] for pid in self.pids())
        return [sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") for ticks in fields]

    @contextmanager
    def paused(self) -> Iterator[None]:
        """So that a backlog can be laid before flows that have started."""
        for pid in self.pids():
            os.kill(int(pid), signal.SIGSTOP)
        try:
            yield
        finally:
            for pid in self.pids():
                os.kill(int(pid), signal.SIGCONT)

    def wait(self, seconds: float) -> None:
        """Sleeps. It stops the benchmark if a flow has had to start again."""
        time.sleep(seconds)
        if self.messages.read_text().count("as process") > self.processes:
            self.pids()

    def pids(self) -> list[str]:
        pids = re.findall(r"as process (\d+)", self.messages.read_text())
        if len(pids) != self.processes:
            raise SystemExit(f"a flow was started again:\n{self.messages.read_text()}")
        return pids


@contextmanager
def running(deployment: Deployment, names: list[str], workers: int = 1) -> Iterator[Flows]:
    settings = deployment.settings
    places = ",".join(f"127.0.0.1:{FIRST_PORT + 3 * at}" for at in range(workers))
    command = [sys.executable, "-m", "ladderlog", "run", *names, f"--cluster={places}"]
    command += flags_of(settings)
    environment = os.environ | {"LADDERLOG_SECRET": settings.secret}
    flows = Flows(settings.config.with_name("-".join(["messages", *names])), len(names) * workers)
    with ExitStack() as stack:
        errors = stack.enter_context(flows.messages.open("a"))
        for at in range(workers):
            its = [*command, f"--process-id={at}"]
            process = stack.enter_context(
                subprocess.Popen(its, stdout=errors, stderr=errors, env=environment)
            )
            stack.callback(process.terminate)
        yield flows
