"""Who is waiting on which ticket, and who must not meet whom."""

from .match_states import KnownMatch
from .memory import large_dict
from .queue import Queue
from .ticket import WaitingTicket


class TicketIndex:
    """Finds waiting tickets by id and by player, across the modes of a zone."""

    def __init__(self, last_matches: dict[str, KnownMatch]) -> None:
        self.tickets: dict[str, WaitingTicket] = large_dict()
        self.players: dict[str, WaitingTicket] = large_dict()
        self._last_matches = last_matches  # by player
        self._blockers: dict[str, set[WaitingTicket]] = {}  # by the player whom they block

    def add(self, ticket: WaitingTicket, queue: Queue, time_ms: int) -> bool:
        """Adds a ticket that is in the queue, and tells the queue whom to keep it from.

        Returns whether any of its players has lately been in a match.
        """
        self.tickets[ticket.id], has_played = ticket, False
        if ticket.blocked or self._blockers:
            self._add_blocks(ticket, queue)
        for player in ticket.players:
            self.players[player.id] = ticket
            if player.id in self._last_matches:
                has_played, last = True, self._last_matches[player.id]
                rematch_ms = time_ms + round(queue.policy.rules.rematch_after_s * 1000)
                for other in filter(None, map(self.players.get, last.rivals_of(player.id))):
                    queue.keep_apart(ticket, other, rematch_ms)
        return has_played

    def _add_blocks(self, ticket: WaitingTicket, queue: Queue) -> None:
        for other_id in ticket.blocked:
            self._blockers.setdefault(other_id, set()).add(ticket)
            if other := self.players.get(other_id):
                queue.keep_apart(ticket, other)
        for player in ticket.players:
            for other in self._blockers.get(player.id, ()):
                queue.keep_apart(ticket, other)

    def remove(self, queue: Queue, slots: list[int]) -> list[WaitingTicket]:
        """Takes tickets out of their queue too, and returns them."""
        for ticket in (tickets := queue.remove(slots)):
            del self.tickets[ticket.id]
            for player in ticket.players:
                del self.players[player.id]
        for ticket in tickets if self._blockers else ():
            for other_id in ticket.blocked:
                self._blockers[other_id].remove(ticket)
                if not self._blockers[other_id]:
                    del self._blockers[other_id]
        return tickets
