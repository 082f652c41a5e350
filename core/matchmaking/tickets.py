"""Admits a zone's tickets, holds back those whose players are not free, and ends them."""

from collections.abc import Callable, Iterator

from ..errors import Invalid
from ..ids import clean_id
from ..match import MAX_ID_LENGTH
from ..rules import Rules
from .demand import Demand
from .match_states import KnownMatch, MatchStates
from .memory import Recent
from .policy import Policy
from .queue import FREE, OCCUPIED, OFFERED, UNRATED, Queue
from .records import MEMORY_MS, Outbox, Request, TicketState, ended, is_id_free
from .ticket import WaitingTicket, admitted
from .ticket_index import TicketIndex

MEMORY_ENTRIES = 500_000
CACHED_TICKETS = 100  # about as many as fit the processor's cache
LONG_AGO = -(2**62)


class Tickets:
    """Keeps the queue of each mode. Each ticket ends once, in a decision."""

    def __init__(self, rules: Rules, outbox: Outbox, matches: MatchStates, is_only: bool) -> None:
        """`is_only` says that the game has no other zone."""
        self.queues = {name: Queue(Policy(rules, name)) for name in rules.matched_modes}
        only = next(iter(self.queues.values())) if len(self.queues) == 1 else None
        self._by_mode = self.queues | {None: only}  # a ticket may leave out a game's only mode
        self.index = TicketIndex(matches.last_of)
        self.demand: dict[tuple[str, str], Demand] = {}  # by mode and region
        self.endings = Recent[TicketState](MEMORY_MS, MEMORY_ENTRIES)
        self.answered: set[tuple[str, int]] = set()  # cancels that an earlier matchmaker saw lost
        self.restrictions: dict[str, bytes] = {}
        self.rated_until_ms = LONG_AGO  # the store has the results of matches that ended by then
        self._outbox, self._matches, self._is_only = outbox, matches, is_only
        self._held: dict[WaitingTicket, Request] = {}  # whose ratings are to be looked up again
        self._unrated: dict[WaitingTicket, int] = {}  # of those, when their last match ended

    def receive(self, request: Request, is_restored: bool) -> None:
        """Admits or refuses a ticket. Raises `Invalid` if other players wait under its id."""
        ticket_id = clean_id(request.body["ticket_id"])
        waiting, state = self.index.tickets.get(ticket_id), self.endings.get(ticket_id)
        if is_restored or not (waiting or (state and not is_id_free(state))):
            return self._admit(request, not is_restored)
        self._outbox.repeats.append(request.position)
        player_ids = {clean_id(member["player_id"]) for member in request.body["members"]}
        if waiting and player_ids != set(waiting.player_ids):
            raise Invalid(f"the ticket id {ticket_id!r} is in use by other players")
        return None

    def _admit(self, request: Request, is_new: bool) -> None:
        body, position, time_ms = request.body, request.position, request.time_ms
        try:
            if not (queue := self._by_mode.get(mode := body["mode"])):
                problem = "no mode is given" if mode is None else f"unknown mode {mode[:100]!r}"
                raise Invalid(f"{problem}; matches are made for {', '.join(self.queues) or 'none'}")
            policy = queue.policy
            ticket, region, reach, packed = admitted(body, policy, self.restrictions)
            for player in ticket.players:
                if player.id in self.index.players:
                    self._make_way(player.id, time_ms)
                if is_new and player.id in self._matches.lockouts:
                    require_no_lockout(self._matches, player.id, time_ms)
            if is_new and queue.waiting >= policy.max_tickets:
                raise Invalid(f"the queue is full, with {queue.waiting:,} tickets")
        except Invalid as error:
            self.end(clean_id(body["ticket_id"]), position, "refused", str(error), time_ms)
            return
        queue.add(ticket, region, reach, packed, body["fill"], position, time_ms)
        has_played = self.index.add(ticket, queue, time_ms)
        if ticket.id in self._matches.offers:  # an earlier matchmaker found it a match
            queue.hold(ticket, OFFERED)
        elif has_played and policy.rules.one_match_at_a_time:
            self._held[ticket] = request
            self._review(ticket)

    def _make_way(self, player_id: str, time_ms: int) -> None:
        """Expires a player's earlier ticket if it had run out by then, or else refuses this."""
        other = self.index.players[player_id]
        queue = self.queues[other.mode]
        expires_ms = queue["queued_ms"][other.slot] + queue.policy.rules.expire_s * 1000
        if expires_ms > time_ms or other.id in self._matches.offers:
            raise Invalid(f"{player_id!r} is already waiting, on ticket {other.id!r}")
        self._expire(queue, [other.slot], time_ms, queue.policy.everywhere)

    def review(self, player_ids: list[str]) -> None:
        """Looks again at the tickets of players for whom a match is now over."""
        for player_id in player_ids if self._held else ():
            if (ticket := self.index.players.get(player_id)) and ticket in self._held:
                self._review(ticket)

    def _review(self, ticket: WaitingTicket) -> None:
        queue, ended_ms = self.queues[ticket.mode], LONG_AGO
        for player_id in ticket.player_ids:
            match = self._matches.last_of.get(player_id)
            if match and match.occupies(player_id):
                return queue.hold(ticket, OCCUPIED)
            if match and match.state == "ended":
                ended_ms = max(ended_ms, match.since_ms)
        request = self._held[ticket]
        was_looked_up = any("source" in member for member in request.body["members"])
        is_stale = ended_ms > min(self.rated_until_ms, request.time_ms)
        if was_looked_up and is_stale:
            self._unrated[ticket] = ended_ms
            return queue.hold(ticket, UNRATED)
        del self._held[ticket]
        return queue.hold(ticket, FREE)

    def occupation(self, ticket: WaitingTicket) -> tuple[str, KnownMatch] | None:
        """Returns a player of a ticket who is in a live match, and that match."""
        found = ((who, self._matches.occupying(who)) for who in ticket.player_ids)
        return next(((who, match) for who, match in found if match), None)

    def rate_anew(self, now_ms: int, look_up: Callable[[list[Request]], None]) -> None:
        """Frees the tickets whose last results are in the store, or that have waited enough."""
        due = [
            one for one, ended_ms in self._unrated.items() if self._is_due(one, ended_ms, now_ms)
        ]
        look_up([self._held[ticket] for ticket in due])
        for ticket in due:
            del self._unrated[ticket]
            queue, request = self.queues[ticket.mode], self._held.pop(ticket)
            try:
                fresh, _, _, packed = admitted(request.body, queue.policy, self.restrictions)
            except Invalid as error:  # its new ratings break a rule
                self.withdraw(ticket, "refused", str(error), now_ms)
            else:
                queue.rate(ticket, fresh, packed)
                queue.hold(ticket, FREE)

    def _is_due(self, ticket: WaitingTicket, ended_ms: int, now_ms: int) -> bool:
        patience_ms = self.queues[ticket.mode].policy.rules.rating_wait_s * 1000
        since_ms = max(ended_ms, self._held[ticket].time_ms)
        return ended_ms <= self.rated_until_ms or since_ms + patience_ms <= now_ms

    def hear(self, player_ids: list[str], time_ms: int) -> None:
        for player_id in map(clean_id, player_ids):
            if ticket := self.index.players.get(player_id):
                self.queues[ticket.mode].hear(ticket, player_id, time_ms)

    def cancel(self, ticket_id: str, time_ms: int) -> None:
        if ticket := self.index.tickets.get(ticket_id):
            self.withdraw(ticket, "cancelled", "it was cancelled", time_ms)
            return
        state, ticket_id = self.endings.get(ticket_id), ticket_id[:MAX_ID_LENGTH]
        is_repeat = state == "cancelled" or (ticket_id, time_ms) in self.answered
        if not is_repeat and (state or self._is_only):  # another zone may have the ticket
            reason = f"the ticket was already {state}" if state else "no such ticket is waiting"
            self._outbox.add("cancel_lost", time_ms, {"ticket_id": ticket_id, "reason": reason})

    def withdraw(self, ticket: WaitingTicket, state: TicketState, why: str, time_ms: int) -> None:
        queue = self.queues[ticket.mode]
        self.end(ticket.id, int(queue["request"][ticket.slot]), state, why, time_ms)
        self.remove(queue, [ticket.slot])

    def expire(self, now_ms: int, open_regions: Callable[[Policy], int]) -> None:
        for queue in self.queues.values():
            if slots := queue.expired(now_ms):
                self._expire(queue, slots, now_ms, open_regions(queue.policy))
            queue.close_up()
            for region, players in queue.arrivals().items():
                where = queue.policy.mode, region
                self.demand.setdefault(where, Demand(now_ms)).arrived += players
        for demand in self.demand.values():
            demand.advance(now_ms)
        self.endings.forget(now_ms)

    def _expire(self, queue: Queue, slots: list[int], time_ms: int, open_regions: int) -> None:
        rules = queue.policy.rules
        columns = (queue[name][slots].tolist() for name in ("request", "heard_ms", "hold"))
        reaches = queue.reach(open_regions)[slots].tolist()
        for slot, request, heard_ms, hold, reach in zip(slots, *columns, reaches, strict=True):
            why = "no match was found"
            if heard_ms <= time_ms - rules.presence_s * 1000:
                why = "a member had gone silent"
            elif hold == OCCUPIED:
                why = "a member was still in a match"
            elif not reach:
                why = "no server within reach had room"
            reason = f"after {rules.expire_s:g} s, {why}"
            self.end(queue.tickets[slot].id, request, "expired", reason, time_ms)
        self.remove(queue, slots)

    def end(self, ticket_id: str, request: int, state: TicketState, why: str, at_ms: int) -> None:
        decision = ended(self._outbox.game, at_ms, ticket_id, request, state, why)
        self._outbox.decide(decision)
        self.endings.put(decision.body["ticket_id"], state, at_ms)

    def remove(self, queue: Queue, slots: list[int]) -> list[WaitingTicket]:
        tickets = self.index.remove(queue, slots)
        for ticket in tickets if self._held else ():
            if self._held.pop(ticket, None):
                self._unrated.pop(ticket, None)
        return tickets

    def matched(self, queue: Queue, slots: list[int], now_ms: int) -> Iterator[WaitingTicket]:
        """Ends matched tickets a few at a time, so that they are announced while in the cache."""
        for start in range(0, len(slots), CACHED_TICKETS):
            tickets = self.remove(queue, slots[start : start + CACHED_TICKETS])
            self.endings.put_all([one.id for one in tickets], "matched", now_ms)
            yield from tickets


def require_no_lockout(matches: MatchStates, player_id: str, time_ms: int) -> None:
    if left_ms := matches.locked_out_ms(player_id, time_ms):
        left = f"{-(-left_ms // 1000):,} s more"
        raise Invalid(f"{player_id!r} is locked out for {left}, for not accepting a match")
