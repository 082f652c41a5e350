"""Who is waiting on which ticket, and who must not meet whom."""

from .memory import Recent, large_dict
from .queue import Queue
from .ticket import WaitingTicket

Teams = list[list[str]]  # of one match


class TicketIndex:
    """Finds waiting tickets by id and by player, across the modes of a zone."""

    def __init__(self, opponents: Recent[list[str]]) -> None:
        self.tickets: dict[str, WaitingTicket] = large_dict()
        self.players: dict[str, WaitingTicket] = large_dict()
        self.opponents = opponents  # of each player's last match, if that had two teams
        self._blockers: dict[str, set[WaitingTicket]] = {}  # by the player whom they block

    def add(self, ticket: WaitingTicket, queue: Queue, time_ms: int) -> None:
        """Adds a ticket that is in the queue, and tells the queue whom to keep it from."""
        self.tickets[ticket.id] = ticket
        for other_id in ticket.blocked:
            self._blockers.setdefault(other_id, set()).add(ticket)
            if other := self.players.get(other_id):
                queue.keep_apart(ticket, other)
        for player in ticket.players:
            self.players[player.id] = ticket
            for other in self._blockers.get(player.id, ()):
                queue.keep_apart(ticket, other)
            if last := self.opponents.get(player.id):
                rematch_ms = time_ms + round(queue.policy.rules.rematch_after_s * 1000)
                for other in filter(None, map(self.players.get, last)):
                    queue.keep_apart(ticket, other, rematch_ms)

    def remove(self, queue: Queue, slots: list[int]) -> list[WaitingTicket]:
        """Takes tickets out of their queue too, and returns them."""
        for ticket in (tickets := queue.remove(slots)):
            del self.tickets[ticket.id]
            for player in ticket.players:
                del self.players[player.id]
            for other_id in ticket.blocked:
                self._blockers[other_id].remove(ticket)
                if not self._blockers[other_id]:
                    del self._blockers[other_id]
        return tickets

    def remember(self, teams: Teams, time_ms: int) -> bool:
        """Notes each player's opponents. Returns whether any met one of them last time too."""
        is_rematch = False
        for at, team in enumerate(teams):
            rivals = teams[1 - at] if len(teams) == 2 else []
            for player_id in team:
                if last := self.opponents.put(player_id, rivals, time_ms):
                    is_rematch = is_rematch or not set(last).isdisjoint(rivals)
        return is_rematch
