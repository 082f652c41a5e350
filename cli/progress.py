"""Progress bars on standard error, for work that takes long enough to need them."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..core.progress import Progress, silent

QUIET_S = 0.5


class _Bars:
    def __init__(self) -> None:
        self._began: dict[str, float] = {}
        self._tasks: dict[str, Any] = {}
        self._display: Any = None

    def update(self, task: str, done: int, total: int) -> None:
        began = self._began.setdefault(task, time.monotonic())
        if done >= total:
            del self._began[task]
            if task in self._tasks:
                self._display.remove_task(self._tasks.pop(task))
                if not self._tasks:  # so that results never print under a bar
                    self.stop()
        elif task in self._tasks:
            self._display.update(self._tasks[task], completed=done, total=total)
        elif time.monotonic() - began >= QUIET_S:
            self._show(task, done, total)

    def stop(self) -> None:
        if self._display:
            self._display.stop()
        self._display = None

    def _show(self, task: str, done: int, total: int) -> None:
        from rich import console, markup, progress

        if self._display is None:
            self._display = progress.Progress(
                console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._display.start()
        self._tasks[task] = self._display.add_task(markup.escape(task), completed=done, total=total)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    bars = _Bars()
    try:
        yield bars.update if sys.stderr.isatty() else silent
    finally:
        bars.stop()
