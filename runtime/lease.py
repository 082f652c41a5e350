"""A name in the store that one process at a time may hold, for some seconds."""

import os
import secrets
from contextlib import suppress
from typing import NamedTuple

from ..core.errors import Unavailable
from ..sinks.store import Store

LEASE_S = 5


class StoreLease(NamedTuple):
    store: Store
    name: str
    holder: str

    def take(self) -> bool:
        """Or renew it. False if another holds it."""
        return self.store.lease(self.name, self.holder, LEASE_S)

    def is_lost(self) -> bool:
        """Renews it. A store that is down loses no lease, since a flow may go on without."""
        try:
            return not self.take()
        except Unavailable:
            return False

    def give_up(self) -> None:
        with suppress(Unavailable):  # then it lapses
            self.store.lease(self.name, self.holder, 0)


def new_holder() -> str:
    return f"{os.getpid()}.{secrets.token_hex(8)}"


def is_held(store: Store, name: str) -> bool:
    return not store.lease(name, "no one", 0)
