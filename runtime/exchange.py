"""Makes it safe for items to cross between the processes of a cluster.

Bytewax unpickles whatever arrives on its port, from anyone. So it is allowed no class there, and an
item travels as bytes that are signed with the secret, and unpickled only once they are verified.
"""

import logging
import pickle
import sys
from typing import Any

from bytewax.dataflow import Dataflow
from bytewax.run import cli_main

from ..core.errors import Unavailable
from .deployment import Deployment

logger = logging.getLogger("ladderlog")

_UNSIGNED = "a process on the cluster's port sent an unsigned object"


class Exchange:
    """Seals items before a step that is keyed, and opens them in it. One process needs neither."""

    def __init__(self, deployment: Deployment) -> None:
        self._keyring = deployment.keyring if deployment.settings.cluster else None

    def seal(self, item: Any) -> Any:
        return self._keyring.seal(pickle.dumps(item)) if self._keyring else item

    def open(self, sealed: Any) -> Any:
        if self._keyring is None:
            return sealed
        content = self._keyring.unseal(sealed) if isinstance(sealed, bytes) else None
        if content is None:
            raise Unavailable("a process on the cluster's port does not have our LADDERLOG_SECRET")
        return pickle.loads(content)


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
