"""Runs calls to a slow outside service beside a flow, which waits only so long for each."""

import math
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")


class NotYet(Exception):
    """A call is still running."""


class BackgroundCalls:
    """Runs one call at a time. The answer of one that came late is kept for `late_answer`."""

    def __init__(self) -> None:
        self._name: Hashable = None
        self._late: Future[Any] | None = None

    def run(self, name: Hashable, work: Callable[[], T], patience_s: float) -> T:
        """Raises `NotYet` if the work takes longer. Call `late_answer` first."""
        future = Future[T]()

        def attempt() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()  # a pool's would hold up an exit
        if not wait([future], None if patience_s == math.inf else patience_s).done:
            self._name, self._late = name, future
            raise NotYet
        return future.result()

    def late_answer(self, name: Hashable) -> Any:
        """What the last call gave, if it came late and has this name.

        Raises `NotYet` while it runs, and its error if it failed, whatever its name.
        """
        if self._late and not self._late.done():
            raise NotYet
        late, self._late = self._late, None
        answer = late and late.result()
        return answer if name == self._name else None

    def wait(self) -> bool:
        """Waits for a call that is late. False if there is none."""
        return bool(self._late and wait([self._late]))
