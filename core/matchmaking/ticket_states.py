"""Derives the state of each ticket from the requests and the decisions, for those who read both."""

from collections.abc import Collection
from typing import Any, NamedTuple

from ..ids import clean_id
from .memory import Recent
from .records import (
    MEMORY_MS,
    Decision,
    Request,
    TicketState,
    is_id_free,
    split_position,
    state_after,
    tickets_of,
)

KEPT = 100  # of a player's earlier tickets


class KnownTicket(NamedTuple):
    position: int  # of its request
    state: TicketState
    player_ids: Collection[str]  # none, if its request was not seen
    request: Request | None = None  # while it waits
    ending: Any = None  # what the caller keeps of the decision that ended it


class TicketStates:
    """Remembers tickets for an hour. A decision may come before its request."""

    def __init__(self, most: int) -> None:
        self._tickets = Recent[KnownTicket](MEMORY_MS, most)  # these by `game:id`
        self._of_player = Recent[tuple[str, ...]](MEMORY_MS, most)  # the ids of their tickets

    def get(self, game: str, ticket_id: str) -> KnownTicket | None:
        return self._tickets.get(f"{game}:{ticket_id}")

    def waiting(self, game: str, player_id: str) -> Request | None:
        """Returns the request of the ticket that a player is waiting on. Later ones get refused."""
        ids = self._of_player.get(f"{game}:{clean_id(player_id)}") or ()
        known = filter(None, (self.get(game, ticket_id) for ticket_id in ids))
        return next((one.request for one in known if one.request), None)

    def open(self, request: Request, now_ms: int) -> None:
        game, ticket_id = request.game, clean_id(request.body["ticket_id"])
        known = self.get(game, ticket_id)
        if known and not (is_id_free(known.state) and _is_later(request.position, known.position)):
            return
        player_ids = [clean_id(one["player_id"]) for one in request.body["members"]]
        for key in (f"{game}:{one}" for one in player_ids):
            self._of_player.put(key, (*(self._of_player.get(key) or ())[-KEPT:], ticket_id), now_ms)
        waiting = KnownTicket(request.position, "waiting", player_ids, request)
        self._tickets.put(f"{game}:{ticket_id}", waiting, now_ms)

    def end(self, decision: Decision, ending: Any, now_ms: int) -> None:
        state = state_after(decision)
        for one in tickets_of(decision):
            known = self.get(decision.game, one["ticket_id"])
            if not (known and is_id_free(state) and _is_later(known.position, one["request"])):
                player_ids = known.player_ids if known else ()
                ended = KnownTicket(one["request"], state, player_ids, None, ending)
                self._tickets.put(f"{decision.game}:{one['ticket_id']}", ended, now_ms)

    def forget(self, now_ms: int) -> None:
        self._tickets.forget(now_ms)
        self._of_player.forget(now_ms)


def _is_later(position: int, other: int) -> bool:
    """A request of another partition counts as later, since the two have no order."""
    return position > other or split_position(position)[0] != split_position(other)[0]
