"""Runs one flow in this process, under a lease that keeps a second copy from starting."""

import gc
import os
import secrets
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module

from bytewax.run import cli_main

from ..core.errors import LadderlogError, Unavailable
from ..log.bookmarks import Bookmarks
from ..log.guard import Guard
from ..log.log import BOOKMARKS, MATCHES, REQUESTS, ledger
from .cluster import LEASE_S, Company, bytewax_options, cluster_for
from .deployment import Deployment
from .gauges import gauges
from .inputs import input_topics
from .profiles import copy_to_store

FLOWS = ("matchmake", "validate", "ladder")


def try_run(deployment: Deployment, name: str, until_idle: bool) -> bool:
    """Returns False at once if another process is running the flow.

    With `until_idle` the flow reads what is there now. Without, it ends only by raising. The lease
    saves work but is not needed for safety: entry ids, the store's fence and the fenced writer
    of `matches` make a second copy harmless.
    """
    store, holder, guard = deployment.store, f"{os.getpid()}.{secrets.token_hex(8)}", Guard()
    lease, cluster = _lease_name(deployment, name), cluster_for(deployment.settings, name)
    is_first = cluster is None or cluster.process_id == 0  # which holds the lease for them all
    if company := cluster and Company(store, lease, cluster):
        company.gather(name)
    with suppress(*[Unavailable] * (name == "matchmake")):  # it can do without the store
        if is_first and not store.lease(lease, holder, LEASE_S):
            return False

    def renew() -> None:
        is_held = True
        with suppress(Unavailable):  # a flow may be able to go on without the store
            is_held = store.lease(lease, holder, LEASE_S)
        if not is_held and not until_idle:
            raise Unavailable(f"another process has taken over {name}")

    try:
        with ExitStack() as checks:
            show_offsets = _offset_shower(deployment, name)
            duties = [renew, show_offsets] if is_first else []
            if name == "ladder" and is_first:
                copy_to_store(deployment)
                duties.append(partial(copy_to_store, deployment))
            if not until_idle:
                duties.append(_watcher(deployment, name))
            for duty in duties:
                checks.enter_context(_each_second(guard(duty)))
            if company:
                checks.enter_context(_each_second(guard(company.keep)))
                checks.enter_context(company.leaving(name, guard))
            flow = import_module(f".{name}", __package__).build(deployment, guard, until_idle)
            gc.freeze()  # or each full collection would walk through Numba and Polars
            checks.callback(gc.unfreeze)
            if name == "matchmake" and not until_idle:  # it collects at each tick
                gc.disable()
            checks.enter_context(_signals_tripping(guard))
            cli_main(flow, **bytewax_options(cluster, name))
        guard(show_offsets)()
    finally:
        with suppress(Unavailable):
            store.lease(lease, holder, 0)
    if guard.failure:
        raise guard.failure
    return True


def is_running(deployment: Deployment, name: str) -> bool:
    return not deployment.store.lease(_lease_name(deployment, name), "no one", 0)


def _lease_name(deployment: Deployment, flow: str) -> str:
    """It names the log too, so that no one waits for a flow that is reading another."""
    info = deployment.log.describe(BOOKMARKS)
    return f"{flow}.{info and info.id}"


def _offset_shower(deployment: Deployment, flow: str) -> Callable[[], None]:
    """Commits the flow's offsets to its consumer group. That is for display, so it may fail."""
    meters, shown = [] if deployment.settings.rebuild_prefix else gauges(deployment, flow), {}

    def show() -> None:
        with suppress(LadderlogError):
            offsets = {(one.topic, one.partition): one.position() for one in meters}
            if offsets != shown:
                deployment.log.commit(flow, offsets)
                shown.update(offsets)

    return show


def _watcher(deployment: Deployment, flow: str) -> Callable[[], None]:
    """A dataflow's inputs are fixed, so it has to start again when topics come, go or grow.

    The matchmaker starts again at a change of rules too, to read them.
    """
    log, bookmarks = deployment.log, Bookmarks(deployment.log)

    def look() -> list[object]:
        bookmarks.refresh()
        if flow == "matchmake":
            return [log.describe(REQUESTS), log.describe(MATCHES), bookmarks.under("charter/")]
        topics = *input_topics(deployment), *map(ledger, bookmarks.games())
        return [*map(log.describe, topics)]

    at_start = look()

    def watch() -> None:
        if look() != at_start:
            raise Unavailable("its topics or rules have changed")

    return watch


@contextmanager
def _signals_tripping(guard: Guard) -> Iterator[None]:
    """A signal's handler raises, and Bytewax would panic on that. So it runs under the guard."""
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {one: signal.getsignal(one) for one in (signal.SIGINT, signal.SIGTERM) if is_main}
    handlers = {one: handler for one, handler in handlers.items() if callable(handler)}
    for one, handler in handlers.items():
        signal.signal(one, guard(handler))
    try:
        yield
    finally:
        for one, handler in handlers.items():
            signal.signal(one, handler)


@contextmanager
def _each_second(check: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(1):
            check()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
