"""The matchmaker: requests in, decisions out. It reads no clock, but is told the time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from ..address import BANNED
from ..errors import Invalid
from ..ids import clean_id
from ..match import MAX_ID_LENGTH
from ..rules import Rules
from ..tokens import Claims
from .demand import WAITS_KEPT, Demand, Waits
from .fleet import Fleet, Reservation
from .matches import described
from .memory import Recent
from .passes import find_matches
from .policy import Policy
from .pool import Groups, Pool
from .queue import Queue
from .records import Decision, Request, TicketState, ended, is_id_free, teams_of, tickets_of
from .seating import Seated, seat
from .ticket import Player, WaitingTicket, admitted
from .ticket_index import TicketIndex

TICK_MS = 500
MEMORY_MS = 3_600_000  # for how each ticket ended, and for each player's last opponents
MEMORY_ENTRIES = 500_000
CACHED_TICKETS = 500  # about as many as fit the processor's cache
LONG_AGO = -(2**62)
Signer = Callable[[Claims], str]


class Matchmaker:
    """Matches the tickets of one zone. Each ticket ends once, in a call of `decide`.

    By default that adds to `decided`. Whoever records decisions clears the lists.
    """

    def __init__(
        self, game: str, rules: Rules, sign: Signer | None = None, zone: int = 0, zones: int = 1
    ) -> None:
        """Its `zone` is a number below the count of the game's `zones`."""
        self.game, self.fleet = game, Fleet(rules)
        self.queues = {name: Queue(Policy(rules, name)) for name in rules.matched_modes}
        only = next(iter(self.queues.values())) if len(self.queues) == 1 else None
        self._by_mode = self.queues | {None: only}  # a ticket may leave out a game's only mode
        self.demand: dict[tuple[str, str], Demand] = {}  # by mode and region
        self.waits: defaultdict[str, Waits] = defaultdict(Waits)
        self.decided: list[Decision] = []
        self.decide: Callable[[Decision], None] = self.decided.append
        self.repeats: list[int] = []  # the positions of tickets that were sent before
        self.released: list[str] = []  # the matches whose seats are free again
        self._sign, self._zone, self._zones = sign, zone, zones
        self._with_tokens = set(filter(rules.needs_token, rules.matched_modes))
        self._restrictions: dict[str, bytes] = {}
        self._endings = Recent[TicketState](MEMORY_MS, MEMORY_ENTRIES)
        self._answered: set[tuple[str, int]] = set()  # cancels that an earlier matchmaker saw lost
        self._index = TicketIndex(Recent(MEMORY_MS, MEMORY_ENTRIES))
        self.tickets = self._index.tickets  # that wait

    def receive(self, request: Request, is_restored: bool = False) -> None:
        """Raises `Invalid` for a bad lease or a clash of ids. A bad ticket is refused.

        A ticket that `is_restored` was admitted by an earlier matchmaker, and has not ended.
        """
        body, time_ms = request.body, request.time_ms
        match request.kind:
            case "ticket" if is_restored:
                self._admit(request, False)
            case "ticket":
                ticket_id = clean_id(body["ticket_id"])
                if ticket_id not in self.tickets and is_id_free(self._endings.get(ticket_id)):
                    self._admit(request, True)
                else:
                    self._repeat(ticket_id, request)
            case "cancel":
                self._cancel(clean_id(body["ticket_id"]), time_ms)
            case "heartbeat":
                self._hear(body["player_ids"], time_ms if body["present"] else LONG_AGO)
            case "lease":
                self.fleet.renew(request)
            case "release":
                self.released += filter(self.fleet.release, body["match_ids"])

    def restrict(self, restrictions: dict[str, bytes], time_ms: int) -> None:
        """Takes on who is banned, and who is a smurf. A banned player's waiting ticket ends."""
        self._restrictions, waiting = restrictions, self._index.players
        for player_id in restrictions.keys() & waiting.keys():
            if restrictions[player_id] == BANNED and (ticket := waiting.get(player_id)):
                self._withdraw(ticket, "refused", f"{player_id!r} is banned", time_ms)

    def expire(self, now_ms: int) -> None:
        self.released += self.fleet.expire(now_ms)
        for queue in self.queues.values():
            self._expire(queue, queue.expired(now_ms), now_ms)
            queue.close_up()
        for demand in self.demand.values():
            demand.advance(now_ms)
        self._endings.forget(now_ms)
        self._index.opponents.forget(now_ms)

    def tick(self, now_ms: int) -> None:
        """Makes matches. Their ids are made from the time, so that must rise at each tick."""
        self.expire(now_ms)
        match_ids = map(f"{now_ms:011x}-%x".__mod__, count(self._zone, self._zones))
        queues = sorted((one for one in self.queues.values() if one.waiting), key=_oldest_ms)
        for queue in queues:
            pool, groups = self.find(queue, now_ms)
            if len(groups.ends):
                seated = seat(queue, pool, groups, self.fleet, match_ids, now_ms)
                if seated.match_ids:
                    self._make_matches(queue, pool, seated, now_ms)
            if queue is not queues[-1]:
                self._keep_servers(queue, now_ms)
        self.fleet.kept.clear()

    def find(
        self, queue: Queue, now_ms: int, room: dict[str, int] | None = None
    ) -> tuple[Pool, Groups]:
        """Returns the matches that those who are present could make now.

        `room` is the most seats to be had on one server, by region.
        """
        policy = queue.policy
        room = self._room(policy) if room is None else room
        pool = queue.pool(now_ms, policy.mask(room))
        ready = queue.is_present(now_ms) & (pool.reach != 0)
        mixes = queue.mixes(pool.wait_s)
        return pool, find_matches(policy, pool, ready, mixes, queue["region"], room)

    def open_regions(self, policy: Policy) -> int:
        return policy.mask(self._room(policy))

    def restore(self, decision: Decision) -> None:
        """Takes in a decision of an earlier matchmaker, before any request."""
        body, at = decision.body, decision.at
        if decision.kind == "matched":
            teams, waits = teams_of(body), self.waits[body["mode"]].seen
            reservation = Reservation(body["server_id"], sum(map(len, teams)), at)
            self.fleet.reserve(body["mode"], body["match_id"], reservation)
            self._index.remember(teams, at)
            for one in body["tickets"]:
                self._endings.put(one["ticket_id"], "matched", at)
                waits.append((len(one["members"]), one["rating"], one["wait_s"]))
        elif decision.kind == "ended":
            self._endings.put(body["ticket_id"], body["state"], at)
        elif decision.kind == "cancel_lost":
            self._answered.add((body["ticket_id"], at))

    def call_off(self, match: Decision, reason: str) -> None:
        """Frees the seats of a match that cannot be announced, and refuses its tickets instead."""
        self.fleet.release(match.body["match_id"])
        for one in tickets_of(match):
            self._end(one["ticket_id"], one["request"], "refused", reason, match.at)

    def replay_start(self) -> tuple[list[int], int | None]:
        """Returns what a successor must read again to have these tickets, leases and seats.

        That is some positions, among which is the first in each partition, and the earliest time.
        """
        servers = self.fleet.servers.values()
        positions = [one.request for one in servers]
        times_ms = [*self.fleet.oldest_ms(), *(one.renewed_ms for one in servers)]
        for queue in self.queues.values():
            slots = queue.first_of_each_partition()
            positions += queue["request"][slots].tolist()
            times_ms += queue["queued_ms"][slots].tolist()
        return positions, min(times_ms, default=None)

    def _room(self, policy: Policy) -> dict[str, int]:
        servers = self.fleet.with_room(policy.mode, policy.least_seats)
        return {region: self.fleet.free(leases[0]) for region, leases in servers.items()}

    def _keep_servers(self, queue: Queue, now_ms: int) -> None:
        """Where a queue lacks only seats, keeps younger modes off the emptiest server."""
        seats = queue.policy.least_seats
        for region, lease in self.fleet.too_full(queue.policy.mode, seats).items():
            if queue.waiting and len(self.find(queue, now_ms, {region: seats})[1].ends):
                self.fleet.kept.add(lease["server_id"])

    def _repeat(self, ticket_id: str, request: Request) -> None:
        self.repeats.append(request.position)
        if waiting := self.tickets.get(ticket_id):
            player_ids = {clean_id(member["player_id"]) for member in request.body["members"]}
            if player_ids != set(waiting.player_ids):
                raise Invalid(f"the ticket id {ticket_id!r} is in use by other players")

    def _admit(self, request: Request, is_new: bool) -> None:
        body, position, time_ms = request.body, request.position, request.time_ms
        try:
            if not (queue := self._by_mode.get(mode := body["mode"])):
                problem = "no mode is given" if mode is None else f"unknown mode {mode[:100]!r}"
                raise Invalid(f"{problem}; matches are made for {', '.join(self.queues) or 'none'}")
            policy = queue.policy
            ticket, region, reach = admitted(body, policy)
            if self._restrictions:
                self._restrict(ticket.players, policy)
            for player in ticket.players:
                if player.id in self._index.players:
                    self._make_way(player.id, time_ms)
            if is_new and queue.waiting >= policy.rules.max_tickets:
                raise Invalid(f"the queue is full, with {queue.waiting:,} tickets")
        except Invalid as error:
            self._end(clean_id(body["ticket_id"]), position, "refused", str(error), time_ms)
            return
        queue.add(ticket, region, reach, body["fill"], position, time_ms)
        self._index.add(ticket, queue, time_ms)
        where = policy.mode, policy.regions[region]
        demand = self.demand.get(where) or self.demand.setdefault(where, Demand(time_ms))
        demand.arrived += len(ticket.players)

    def _restrict(self, players: tuple[Player, ...], policy: Policy) -> None:
        """Refuses a banned player, and raises a smurf's rating."""
        for player in players:
            if (restriction := self._restrictions.get(player.id)) == BANNED:
                raise Invalid(f"{player.id!r} is banned")
            if restriction:
                player.rating, player.source = player.rating + policy.smurf_boost, "raised"

    def _make_way(self, player_id: str, time_ms: int) -> None:
        """Expires a player's earlier ticket if it had run out by then, or else refuses this."""
        other = self._index.players[player_id]
        queue = self.queues[other.mode]
        if queue["queued_ms"][other.slot] + queue.policy.rules.expire_s * 1000 > time_ms:
            raise Invalid(f"{player_id!r} is already waiting, on ticket {other.id!r}")
        self._expire(queue, [other.slot], time_ms)

    def _hear(self, player_ids: list[str], time_ms: int) -> None:
        for player_id in map(clean_id, player_ids):
            if ticket := self._index.players.get(player_id):
                self.queues[ticket.mode].hear(ticket, player_id, time_ms)

    def _cancel(self, ticket_id: str, time_ms: int) -> None:
        if ticket := self.tickets.get(ticket_id):
            self._withdraw(ticket, "cancelled", "it was cancelled", time_ms)
            return
        state, ticket_id = self._endings.get(ticket_id), ticket_id[:MAX_ID_LENGTH]
        is_repeat = state == "cancelled" or (ticket_id, time_ms) in self._answered
        if not is_repeat and (state or self._zones == 1):  # another zone may have the ticket
            reason = f"the ticket was already {state}" if state else "no such ticket is waiting"
            lost = {"ticket_id": ticket_id, "reason": reason}
            self.decide(Decision(self.game, "cancel_lost", time_ms, lost))

    def _withdraw(self, ticket: WaitingTicket, state: TicketState, why: str, time_ms: int) -> None:
        queue = self.queues[ticket.mode]
        self._end(ticket.id, int(queue["request"][ticket.slot]), state, why, time_ms)
        self._index.remove(queue, [ticket.slot])

    def _expire(self, queue: Queue, slots: list[int], time_ms: int) -> None:
        if not slots:
            return
        rules, open_regions = queue.policy.rules, self.open_regions(queue.policy)
        columns = (queue[name][slots].tolist() for name in ("request", "heard_ms", "reach"))
        for slot, request, heard_ms, reach in zip(slots, *columns, strict=True):
            why = "no match was found"
            if heard_ms <= time_ms - rules.presence_s * 1000:
                why = "a member had gone silent"
            elif not reach & open_regions:
                why = "no server within reach had room"
            reason = f"after {rules.expire_s:g} s, {why}"
            self._end(queue.tickets[slot].id, request, "expired", reason, time_ms)
        self._index.remove(queue, slots)

    def _end(self, ticket_id: str, request: int, state: TicketState, why: str, at_ms: int) -> None:
        decision = ended(self.game, at_ms, ticket_id, request, state, why)
        self.decide(decision)
        self._endings.put(decision.body["ticket_id"], state, at_ms)

    def _make_matches(self, queue: Queue, pool: Pool, seated: Seated, now_ms: int) -> None:
        leaving = self._leaving(queue, seated.groups.slots.tolist(), now_ms)
        for match in described(queue, pool, seated, leaving, now_ms):
            self._announce(match, now_ms)
        latest = seated.groups.slots[-WAITS_KEPT:]
        waits = (column[latest].tolist() for column in (pool.size, pool.rating, pool.wait_s))
        self.waits[queue.policy.mode].seen += zip(*waits, strict=True)

    def _leaving(self, queue: Queue, slots: list[int], now_ms: int) -> Iterator[WaitingTicket]:
        """Ends matched tickets a few at a time, so that they are announced while in the cache."""
        for start in range(0, len(slots), CACHED_TICKETS):
            tickets = self._index.remove(queue, slots[start : start + CACHED_TICKETS])
            self._endings.put_all([one.id for one in tickets], "matched", now_ms)
            yield from tickets

    def _announce(self, match: Any, now_ms: int) -> None:
        teams = teams_of(match)
        if self._index.remember(teams, now_ms):
            match["relaxations"].append("rematch")
        if self._sign and match["mode"] in self._with_tokens:
            where = match["match_id"], match["server_id"], match["mode"], match["region"]
            match["token"] = self._sign(Claims(self.game, *where, now_ms, teams))
        self.decide(Decision(self.game, "matched", now_ms, match))


def _oldest_ms(queue: Queue) -> int:
    """Modes share servers, so the one with the oldest ticket chooses first."""
    return queue["queued_ms"][queue["is_live"].argmax()]
