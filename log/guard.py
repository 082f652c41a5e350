"""Ends a dataflow cleanly when one of its steps fails."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Guard:
    """Bytewax turns an exception into a Rust panic, and with several workers may hang on it.

    So each step runs under a guard. After the first failure the sources end and no guarded step
    runs again, and whoever ran the flow raises the failure.
    """

    def __init__(self) -> None:
        self.failure: BaseException | None = None

    @property
    def has_tripped(self) -> bool:
        return self.failure is not None

    def trip(self, failure: BaseException) -> None:
        self.failure = self.failure or failure

    def __call__(self, step: Callable[P, R]) -> Callable[P, R | None]:
        @wraps(step)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R | None:
            try:
                return None if self.has_tripped else step(*args, **kwargs)
            except BaseException as failure:
                self.trip(failure)
                return None

        return guarded

    @contextmanager
    def over_signals(self) -> Iterator[None]:
        """The handlers of SIGINT and SIGTERM raise too. Only the main thread can replace them."""
        handlers = {}
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.getsignal(number)
                if callable(handler):
                    handlers[number] = signal.signal(number, self(handler))
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
