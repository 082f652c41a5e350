"""Runs one flow in this process, under a lease that keeps a second copy from starting."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from bytewax.run import cli_main

from ..core.errors import Unavailable
from ..log.guard import Guard
from ..log.log import BOOKMARKS, Only
from ..runtime.cluster import Membership, bytewax_options, cluster_for
from ..runtime.deployment import Deployment
from ..runtime.exchange import run_in_cluster
from ..runtime.lease import FlowLease, is_held, new_holder
from ..runtime.threads import each_second
from .tasks import PeriodicTask, copying_profiles, showing_offsets, watching_topics

FLOWS = ("matchmake", "validate", "ladder")
YOUNG_OBJECTS = 50_000  # between collections


def try_run(
    deployment: Deployment, name: str, until_idle: bool, only: Only = None, holder: str = ""
) -> bool:
    """Returns False at once if another process is running the flow.

    With `until_idle` the flow reads what is there now. Without, it ends only by raising. The lease
    saves work but is not needed for safety: entry ids, the store's fence and the fenced writer
    of `matches` make a second copy harmless.

    With the `holder` of a process that has died, it need not wait for that one's lease to lapse.
    In a cluster it must, so that the other processes notice the death.
    """
    cluster = cluster_for(deployment.settings, name)
    holder = holder if holder and not cluster else new_holder()
    lease = FlowLease(deployment.store, _lease_name(deployment, name), holder)
    membership = cluster and Membership(deployment.store, lease.name, cluster)
    if membership:
        membership.gather(name)
    is_first = cluster is None or cluster.process_id == 0  # which holds the lease for them all
    if is_first and not _take(lease, name):
        return False

    guard = Guard()
    try:
        show_offsets = showing_offsets(deployment, name, only)
        tasks: list[PeriodicTask] = []
        if is_first:
            tasks += [show_offsets, *_tasks_of_first(deployment, name, lease, until_idle)]
        if not until_idle:
            tasks.append(watching_topics(deployment, name))
        with ExitStack() as meanwhile:
            for task in tasks:  # a thread each, so that a slow one holds up no other
                meanwhile.enter_context(each_second(guard(task)))
            if membership:
                meanwhile.enter_context(each_second(guard(membership.keep)))
                meanwhile.enter_context(membership.leaving(name, guard))
            _run_dataflow(deployment, name, guard, until_idle, only)
        guard(show_offsets)()
    finally:
        lease.give_up()
    if guard.failure:
        raise guard.failure
    return True


def is_running(deployment: Deployment, name: str) -> bool:
    return is_held(deployment.store, _lease_name(deployment, name))


def _lease_name(deployment: Deployment, flow: str) -> str:
    """It names the log too, so that no one waits for a flow that is reading another."""
    info = deployment.log.describe(BOOKMARKS)
    return f"{flow}.{info and info.id}"


def _take(lease: FlowLease, flow: str) -> bool:
    """Only `matchmake` can start without the store."""
    return not lease.is_lost() if flow == "matchmake" else lease.take()


def _tasks_of_first(
    deployment: Deployment, flow: str, lease: FlowLease, until_idle: bool
) -> list[PeriodicTask]:
    def renew() -> None:
        if lease.is_lost() and not until_idle:
            raise Unavailable(f"another process has taken over {flow}")

    if flow != "ladder":
        return [renew]
    copy = copying_profiles(deployment)
    copy()  # now as well, since the flow may end within a second
    return [renew, copy]


def _run_dataflow(
    deployment: Deployment, name: str, guard: Guard, until_idle: bool, only: Only
) -> None:
    flow = import_module(f"..flows.{name}.flow", __package__).build(
        deployment, guard, until_idle, only
    )
    options = bytewax_options(cluster_for(deployment.settings, name), name)
    with _little_collecting(by_itself=name == "matchmake" and not until_idle), guard.over_signals():
        if options:
            run_in_cluster(flow, options)
        else:
            cli_main(flow)


@contextmanager
def _little_collecting(by_itself: bool) -> Iterator[None]:
    """Keeps Python's collector from Numba's and Polars' objects, and from those of one batch.

    A flow that collects `by_itself` gets none of Python's collections.
    """
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(0 if by_itself else YOUNG_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
