"""Lets one blocking call serve many requests."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
Q = TypeVar("Q")  # a question
A = TypeVar("A")  # its answer
THREADS = 8


class Batcher(Generic[K, Q, A]):
    """Answers concurrent questions in batches, with one blocking call at a time for each key.

    A call takes all that was asked before it began. So an answer is never older than its question,
    a lone request waits for no one, and many requests share a round trip. Each batcher has its own
    threads: a server that is down holds up only the requests that need it.
    """

    def __init__(self, answer: Callable[[K, list[Q]], Sequence[A]]) -> None:
        self._answer = answer
        self._threads = ThreadPoolExecutor(THREADS, "api")
        self._waiting: dict[K, list[tuple[Q, asyncio.Future[A]]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def ask(self, key: K, question: Q) -> asyncio.Future[A]:
        loop = asyncio.get_running_loop()
        if key not in self._waiting:
            self._waiting[key] = []
            task = loop.create_task(self._serve(key))
            self._tasks.add(task)  # the loop itself keeps only a weak reference
            task.add_done_callback(self._tasks.discard)
        future = loop.create_future()
        self._waiting[key].append((question, future))
        return future

    async def _serve(self, key: K) -> None:
        run = asyncio.get_running_loop().run_in_executor
        while batch := self._waiting[key]:
            self._waiting[key] = []
            try:
                answers = await run(self._threads, self._answer, key, [one for one, _ in batch])
                for (_, future), answer in zip(batch, answers, strict=True):
                    if not future.done():
                        future.set_result(answer)
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
        del self._waiting[key]
