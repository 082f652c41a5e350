"""One process's part in a dataflow: the keys that it has, and how items cross to the others.

Bytewax unpickles whatever arrives on its port, from anyone. So it is allowed no class there, and an
item travels as bytes that are signed with the secret, and unpickled only once they are verified.
"""

import _imp
import logging
import pickle
import sys
from collections.abc import Callable, Iterable
from functools import cache
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

from bytewax.dataflow import Dataflow
from bytewax.operators import StatefulBatchLogic
from bytewax.run import cli_main

from ..core.errors import Unavailable
from ..log.guard import Guard
from ..log.log import Only
from .deployment import Deployment
from .rulebook import Rulebook
from .settings import Cluster

logger = logging.getLogger("ladderlog")

V = TypeVar("V")
W = TypeVar("W")
_UNSIGNED = "a process on the cluster's port sent an unsigned object"


class Keyed(NamedTuple, Generic[V]):
    """A value for the operator that has a key, such as a game or a zone."""

    key: str
    number: int  # of the key among its kind; keys go to the workers in turn
    value: V


class Operator(Generic[V, W]):
    """Holds the state of one key. It comes back from the log, so Bytewax saves none of it."""

    def process(self, values: Iterable[V]) -> Iterable[W]:
        raise NotImplementedError

    def finish(self) -> Iterable[W]:
        """Is called once the input has ended."""
        return ()


class Worker:
    """Holds what a flow is built from in one process. The rules are read once, as it starts."""

    def __init__(
        self,
        deployment: Deployment,
        guard: Guard,
        cluster: Cluster | None = None,
        until_idle: bool = False,
        only: Only = None,
    ) -> None:
        self.deployment, self.log, self.guard = deployment, deployment.log, guard
        self.until_idle, self.only = until_idle, only
        self.rulebook = Rulebook(self.log)
        self.games = deployment.games(self.rulebook)
        self.number, self.count = (cluster.process_id, len(cluster.places)) if cluster else (0, 1)
        self.game_numbers = {game: at for at, game in enumerate(self.rulebook.games())}

    def owns(self, number: int) -> bool:
        """Says whether the key or the partition of this number is this worker's."""
        return number % self.count == self.number

    def key_by(self, split: Callable[[V], Iterable[Keyed[Any]]]) -> Callable[[V], list[Any]]:
        """Returns the step that splits an item by key, and addresses each part to its worker."""
        addressed = self.guard(lambda item: list(map(self._addressed, split(item))))
        return lambda item: addressed(item) or []

    def per_key(
        self, operator_for: Callable[[str], Operator[Any, V]]
    ) -> Callable[[None], StatefulBatchLogic[Any, V, None]]:
        """Returns the step that follows a `key_by`. It makes an operator for each key."""
        return lambda _: _Logic(self, operator_for)

    def _addressed(self, item: Keyed[Any]) -> tuple[str, Keyed[Any] | bytes]:
        address = routing_key(item.key, item.number % self.count, self.count)
        if self.owns(item.number):
            return address, item
        return address, self.deployment.keyring.seal(pickle.dumps(item))

    def verified(self, sent: object) -> Keyed[Any]:
        """Returns an item that `key_by` has sent. Raises for one from anyone else."""
        if isinstance(sent, Keyed):  # no class gets through the port, so it is this process's
            return sent
        content = self.deployment.keyring.unseal(sent) if isinstance(sent, bytes) else None
        if content is None:
            raise Unavailable("a process on the cluster's port does not have our LADDERLOG_SECRET")
        return pickle.loads(content)


class _Logic(StatefulBatchLogic[Any, V, None]):
    def __init__(self, worker: Worker, operator_for: Callable[[str], Operator[Any, V]]) -> None:
        self._guard, self._worker, self._operator_for = worker.guard, worker, operator_for
        self._operator: Operator[Any, V] | None = None

    def on_batch(self, values: list[Any]) -> tuple[Iterable[V], bool]:
        return self._guard(self._process)(values) or (), self.RETAIN

    def on_eof(self) -> tuple[Iterable[V], bool]:
        last = self._guard(self._operator.finish)() if self._operator else None
        return last or (), self.DISCARD

    def snapshot(self) -> None:
        return None

    def _process(self, values: list[Any]) -> list[V]:
        items = list(map(self._worker.verified, values))
        self._operator = self._operator or self._operator_for(items[0].key)
        return list(self._operator.process([item.value for item in items]))


@cache
def routing_key(key: str, worker: int, workers: int) -> str:
    """Adds to a key a suffix with which Bytewax sends it to this worker.

    Bytewax goes by a key's SipHash-1-3, which would spread a few keys unevenly, and apart from the
    partitions that feed them. Python has that hash only as `source_hash`.
    """
    candidates = (f"{key}#{suffix}" for suffix in count())
    hashed = ((one, _imp.source_hash(0, one.encode() + b"\xff")) for one in candidates)
    return next(one for one, its in hashed if int.from_bytes(its, "little") % workers == worker)


def run_in_cluster(flow: Dataflow, options: dict[str, Any]) -> None:
    sys.addaudithook(_refuse_classes_from_the_port)
    cli_main(flow, **options)


def _refuse_classes_from_the_port(event: str, arguments: tuple[Any, ...]) -> None:
    """Bytewax unpickles from Rust, so no Python function but `run_in_cluster` is calling."""
    if event == "pickle.find_class":
        caller = sys._getframe().f_back
        if caller is None or caller.f_code is run_in_cluster.__code__:
            logger.error(_UNSIGNED)  # Bytewax turns the error into a panic that does not name it
            raise pickle.UnpicklingError(_UNSIGNED)
