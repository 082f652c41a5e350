"""Lets one request at a time, in any API process, queue a player in a game with several zones."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from ..core.entries import identity
from ..runtime.lease import StoreLease, new_holder
from ..sinks.store import Store


@asynccontextmanager
async def locking(store: Store, game: str, player_ids: Iterable[str]) -> AsyncIterator[None]:
    """Holds a lease for each player. While the store is down it holds none, so queuing goes on."""
    async with AsyncExitStack() as held:
        for player_id in sorted(player_ids):  # in one order, so that two parties cannot deadlock
            name = f"queue/{game}/{identity(player_id.encode()).hex()}"
            lease = StoreLease(store, name, new_holder())
            while await asyncio.to_thread(lease.is_lost):
                await asyncio.sleep(0.01)
            held.push_async_callback(asyncio.to_thread, lease.give_up)
        yield
