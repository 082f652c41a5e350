"""Runs one flow in this process, under a lease that keeps a second copy from starting."""

from contextlib import ExitStack
from importlib import import_module

from bytewax.run import cli_main

from ..core.errors import Unavailable
from ..log.guard import Guard
from ..log.log import BOOKMARKS, Log, Only
from ..runtime.cluster import Membership, bytewax_options
from ..runtime.deployment import Deployment
from ..runtime.garbage import little_collecting
from ..runtime.lease import StoreLease, is_held, new_holder
from ..runtime.rulebook import Rulebook
from ..runtime.settings import Cluster
from ..runtime.threads import each_second
from ..runtime.worker import Worker, run_in_cluster
from .swap import finish_swaps
from .tasks import PeriodicTask, tasks_of_first, watching_topics

FLOWS = ("matchmake", "validate", "ladder")


def try_run(
    deployment: Deployment, name: str, until_idle: bool, only: Only = None, holder: str = ""
) -> bool:
    """Runs a flow, or returns False at once if another process is running it.

    With `until_idle` the flow reads what is there now. Without, it ends only by raising. The lease
    saves work but is not needed for safety: entry ids, the store's fence and the fenced writers
    of `matches` make a second copy harmless.

    With the `holder` of a process that has died, it need not wait for that one's lease to lapse.
    In a cluster it must, so that the other processes notice the death.
    """
    cluster = _cluster_for(deployment, name)
    holder = holder if holder and not cluster else new_holder()
    lease = StoreLease(deployment.store, _lease_name(deployment.log, name), holder)
    membership = cluster and Membership(deployment.store, lease.name, cluster, deployment.keyring)
    if membership:
        membership.gather(name)
    is_first = cluster is None or cluster.process_id == 0  # which holds the lease for them all
    if is_first and not _take(lease, name):
        return False

    guard = Guard()
    try:
        if name == "validate" and is_first:
            with each_second(guard(_renewing(lease, name, until_idle=False))):
                finish_swaps(deployment)
        deployment.ledgers.drop_purged_caches(Rulebook(deployment.log))
        tasks = [] if until_idle else [watching_topics(deployment, name)]
        worker = Worker(deployment, guard, cluster, until_idle, only)
        chores = tasks_of_first(worker, name) if is_first else []
        tasks += [*chores, _renewing(lease, name, until_idle)] if is_first else []
        with ExitStack() as meanwhile:
            for task in tasks:  # a thread each, so that a slow one holds up no other
                meanwhile.enter_context(each_second(guard(task)))
            if membership:
                meanwhile.enter_context(each_second(guard(membership.keep)))
                meanwhile.enter_context(membership.leaving(name, guard))
            _run_dataflow(worker, name, cluster)
        for task in chores:  # once more, since the flow may have ended within a second
            guard(task)()
    finally:
        lease.give_up()
    if guard.failure:
        raise guard.failure
    return True


def is_running(deployment: Deployment, name: str) -> bool:
    return is_held(deployment.store, _lease_name(deployment.log, name))


def _cluster_for(deployment: Deployment, flow: str) -> Cluster | None:
    """One zone cannot be shared, so then one process runs `matchmake` and the others stand by."""
    cluster = deployment.settings.cluster
    if cluster is None or len(cluster.places) == 1:
        return None
    return None if flow == "matchmake" and len(deployment.games().zoning.zones) < 2 else cluster


def _lease_name(log: Log, flow: str) -> str:
    """Names the log too, so that no one waits for a flow that is reading another."""
    info = log.describe(BOOKMARKS)
    return f"{flow}.{info and info.id}"


def _take(lease: StoreLease, flow: str) -> bool:
    """Only `matchmake` can start without the store."""
    return not lease.is_lost() if flow == "matchmake" else lease.take()


def _renewing(lease: StoreLease, flow: str, until_idle: bool) -> PeriodicTask:
    def renew() -> None:
        if lease.is_lost() and not until_idle:
            raise Unavailable(f"another process has taken over {flow}")

    return renew


def _run_dataflow(worker: Worker, name: str, cluster: Cluster | None) -> None:
    """A flow is imported only now, since a command that need not run it should start fast."""
    source = import_module(f"..flows.{name}.source", __package__).source(worker)
    flow = import_module(f"..flows.{name}.flow", __package__).dataflow(worker, source)
    with little_collecting(), worker.guard.over_signals():
        if cluster:
            run_in_cluster(flow, bytewax_options(cluster, name))
        else:
            cli_main(flow)
