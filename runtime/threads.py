"""Threads that run beside a block of code or a child process, and end with it."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


@contextmanager
def beside(work: Callable[[threading.Event], None]) -> Iterator[None]:
    """The event is set when the block ends, which then waits for the work to return."""
    has_ended = threading.Event()
    thread = threading.Thread(target=work, args=[has_ended], daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def each_second(task: Callable[[], object]) -> AbstractContextManager[None]:
    def repeat(has_ended: threading.Event) -> None:
        while not has_ended.wait(1):
            task()

    return beside(repeat)


def end_with_parent() -> None:
    """Makes this child process end as soon as its parent does."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
