"""Who is waiting on which ticket, and who must not meet whom."""

from collections.abc import Iterable, Iterator
from itertools import chain

from .memory import Recent
from .queue import Queue
from .ticket import WaitingTicket

Teams = list[list[str]]  # of one match


class TicketIndex:
    """Finds waiting tickets by id and by player, across the modes of a zone."""

    def __init__(self, opponents: Recent[list[str]]) -> None:
        self.tickets: dict[str, WaitingTicket] = {}
        self.players: dict[str, WaitingTicket] = {}
        self.opponents = opponents  # of each player's last match, if that had two teams
        self._blockers: dict[str, set[WaitingTicket]] = {}  # by the player whom they block

    def add(self, ticket: WaitingTicket, queue: Queue, time_ms: int) -> None:
        """Adds a ticket that is in the queue, and tells the queue whom to keep it from."""
        self.tickets[ticket.id] = ticket
        for player in ticket.players:
            if player.blocked or player.id in self._blockers:
                for other in self._blocks(ticket, player.id, player.blocked):
                    queue.keep_apart(ticket, other)
            if last := self.opponents.get(player.id):
                rematch_ms = time_ms + round(queue.policy.rules.rematch_after_s * 1000)
                for other in self._waiting(last):
                    queue.keep_apart(ticket, other, rematch_ms)
            self.players[player.id] = ticket

    def remove(self, tickets: Iterable[WaitingTicket]) -> None:
        for ticket in tickets:
            del self.tickets[ticket.id]
            for player in ticket.players:
                del self.players[player.id]
                for other_id in player.blocked:
                    self._unblock(ticket, other_id)

    def is_rematch(self, teams: Teams) -> bool:
        for team, rivals in (teams, teams[::-1]) if len(teams) == 2 else ():
            for player_id in team:
                last = self.opponents.get(player_id)
                if last and not set(last).isdisjoint(rivals):
                    return True
        return False

    def remember(self, teams: Teams, time_ms: int) -> None:
        for at, team in enumerate(teams):
            rivals = teams[1 - at] if len(teams) == 2 else []
            for player_id in team:
                self.opponents.put(player_id, rivals, time_ms)

    def _blocks(
        self, ticket: WaitingTicket, player_id: str, blocked: Iterable[str]
    ) -> Iterator[WaitingTicket]:
        """Notes whom a player blocks. Returns their tickets, and those that block the player."""
        for other_id in blocked:
            self._blockers.setdefault(other_id, set()).add(ticket)
        return chain(self._blockers.get(player_id, ()), self._waiting(blocked))

    def _unblock(self, ticket: WaitingTicket, other_id: str) -> None:
        if blockers := self._blockers.get(other_id):
            blockers.discard(ticket)
            if not blockers:
                del self._blockers[other_id]

    def _waiting(self, player_ids: Iterable[str]) -> Iterator[WaitingTicket]:
        return filter(None, map(self.players.get, player_ids))
