"""Threads that run beside a block of code, and end with it."""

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
