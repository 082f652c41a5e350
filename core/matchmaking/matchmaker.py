"""One game's matchmaker: requests in, decisions out. Time is whatever it is told."""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain, count
from typing import Any

from ..address import BANNED
from ..errors import Invalid
from ..ids import clean_id
from ..rules import Rules
from ..tokens import Claims
from .demand import Demand, Waits
from .fleet import Fleet, Reservation
from .memory import Recent
from .passes import find_matches
from .policy import Policy
from .pool import Groups, Pool
from .queue import Queue
from .records import Decision, Request, teams_of, tickets_of
from .seating import matches, seat
from .ticket import Player, Ticket, admitted

TICK_MS = 500
MEMORY_MS = 3_600_000  # for how each ticket ended, and for each player's last opponents
MEMORY_ENTRIES = 500_000
LONG_AGO = -(2**62)


class Matchmaker:
    """Every ticket ends once, in one of the `decisions`. Whoever records those clears the lists."""

    def __init__(
        self, game: str, rules: Rules, sign: Callable[[Claims], str] | None = None
    ) -> None:
        self.game, self.fleet = game, Fleet(rules)
        self.queues = {name: Queue(Policy(rules, name)) for name in rules.matched_modes}
        self.tickets: dict[str, Ticket] = {}
        self.demand: dict[tuple[str, str], Demand] = {}  # by mode and region
        self.waits: defaultdict[str, Waits] = defaultdict(Waits)
        self.decisions: list[Decision] = []
        self.repeats: list[int] = []  # the offsets of tickets that were sent before
        self.released: list[str] = []  # the matches whose seats are free again
        self._sign = sign
        self._marks: dict[str, bytes] = {}
        self._players: dict[str, Ticket] = {}
        self._blockers: dict[str, set[Ticket]] = {}  # by the player whom they block
        self._endings = Recent[str](MEMORY_MS, MEMORY_ENTRIES)
        self._opponents = Recent[list[str]](MEMORY_MS, MEMORY_ENTRIES)

    def receive(self, request: Request) -> None:
        """Raises `Invalid` for a bad lease or a clash of ids. A bad ticket is refused."""
        body, time_ms = request.body, request.time_ms
        match request.kind:
            case "ticket":
                self._queue(request)
            case "cancel":
                self._cancel(clean_id(body["ticket_id"]), time_ms)
            case "heartbeat":
                for player_id in map(clean_id, body["player_ids"]):
                    if ticket := self._players.get(player_id):
                        self.queues[ticket.mode].hear(
                            ticket, player_id, time_ms if body["present"] else LONG_AGO
                        )
            case "lease":
                self.fleet.renew(request)
            case "release":
                self.released += filter(self.fleet.release, body["match_ids"])

    def heed(self, marks: dict[str, bytes], time_ms: int) -> None:
        """Take on who is banned, and who is a smurf. A banned player's waiting ticket ends."""
        self._marks = marks
        for player_id in marks.keys() & self._players.keys():
            if marks[player_id] == BANNED and (ticket := self._players.get(player_id)):
                queue = self.queues[ticket.mode]
                self._end(
                    ticket.id,
                    int(queue["request"][ticket.slot]),
                    "refused",
                    f"{player_id!r} is banned",
                    time_ms,
                )
                self._remove(queue, [ticket.slot])

    def expire(self, now_ms: int) -> None:
        self.released += self.fleet.expire(now_ms)
        for queue in self.queues.values():
            self._expire(queue, queue.expired(now_ms), now_ms)
            queue.close_up()
        for demand in self.demand.values():
            demand.advance(now_ms)
        self._endings.forget(now_ms)
        self._opponents.forget(now_ms)

    def tick(self, now_ms: int) -> None:
        """The time must be later than at any earlier tick, since match ids are made from it."""
        self.expire(now_ms)
        match_ids = (f"{now_ms:011x}-{number:x}" for number in count())
        queues = sorted(filter(lambda one: one.waiting, self.queues.values()), key=_oldest_ms)
        for queue in queues:
            pool, groups = self.find(queue, now_ms)
            if len(groups.ends):
                groups, seated = seat(queue, pool, groups, self.fleet, match_ids, now_ms)
                for match in matches(queue, pool, groups, seated, now_ms) if seated else ():
                    self._announce(match, now_ms)
                self._remove(queue, groups.slots.tolist())
            if queue is not queues[-1]:
                self._keep_servers(queue, now_ms)
        self.fleet.kept.clear()

    def find(
        self, queue: Queue, now_ms: int, room: dict[str, int] | None = None
    ) -> tuple[Pool, Groups]:
        """The matches that those who are present could make now.

        `room` is the most seats to be had on one server, by region.
        """
        policy, room = queue.policy, self._room(queue.policy) if room is None else room
        pool = queue.pool(now_ms, policy.mask(room))
        ready, mixes = queue.is_present(now_ms) & (pool.reach != 0), queue.mixes(pool.wait_s)
        return pool, find_matches(policy, pool, ready, mixes, queue["region"], room)

    def open_regions(self, policy: Policy) -> int:
        return policy.mask(self._room(policy))

    def _room(self, policy: Policy) -> dict[str, int]:
        servers = self.fleet.with_room(policy.mode, policy.least_teams * policy.least_team_size)
        return {region: self.fleet.free(leases[0]) for region, leases in servers.items()}

    def _keep_servers(self, queue: Queue, now_ms: int) -> None:
        """Where only seats are lacking, younger modes may not take those of the emptiest server."""
        policy = queue.policy
        seats = policy.least_teams * policy.least_team_size
        for region, lease in self.fleet.too_full(policy.mode, seats).items():
            if queue.waiting and len(self.find(queue, now_ms, {region: seats})[1].ends):
                self.fleet.kept.add(lease["server_id"])

    def recall(self, decision: Decision) -> None:
        """Take in a decision of an earlier matchmaker, before any request."""
        if decision.kind == "matched":
            match, teams = decision.body, teams_of(decision.body)
            reservation = Reservation(match["server_id"], sum(map(len, teams)), decision.at)
            self.fleet.reserve(match["mode"], match["match_id"], reservation)
            self._remember(match, teams, decision.at)
        else:
            for ticket in tickets_of(decision):
                self._endings.put(ticket["ticket_id"], ticket["state"], decision.at)

    def resume(self, request: Request) -> None:
        """Take in a ticket that an earlier matchmaker had admitted, and not yet ended."""
        self._admit(request, is_new=False)

    def _queue(self, request: Request) -> None:
        """A ticket that was refused may be sent again under its id. Any other counts once."""
        ticket_id = clean_id(request.body["ticket_id"])
        if ticket_id in self.tickets or self._endings.get(ticket_id) not in (None, "refused"):
            self.repeats.append(request.offset)
            ids = {clean_id(member["player_id"]) for member in request.body["members"]}
            if ticket_id in self.tickets and ids != {
                one.id for one in self.tickets[ticket_id].players
            }:
                raise Invalid(f"the ticket id {ticket_id!r} is in use by other players")
        else:
            self._admit(request)

    def _admit(self, request: Request, is_new: bool = True) -> None:
        body, time_ms = request.body, request.time_ms
        try:
            queue = self._queue_for(body["mode"])
            ticket, region, reach = admitted(body, queue.policy)
            if self._marks:
                ticket.players = tuple(
                    self._heeded(player, queue.policy) for player in ticket.players
                )
            for player in ticket.players:
                if player.id in self._players:
                    self._make_way(player.id, time_ms)
            if is_new and queue.waiting >= queue.policy.rules.max_tickets:
                raise Invalid(f"the queue is full, with {queue.waiting:,} tickets")
        except Invalid as error:
            self._end(
                clean_id(body["ticket_id"])[:200], request.offset, "refused", str(error), time_ms
            )
            return
        queue.add(ticket, region, reach, body["fill"], request.offset, time_ms)
        self.tickets[ticket.id] = ticket
        self._keep_apart(queue, ticket, time_ms)
        for player in ticket.players:
            self._players[player.id] = ticket
        key = ticket.mode, queue.policy.regions[region]
        if key not in self.demand:
            self.demand[key] = Demand(time_ms)
        self.demand[key].arrived += len(ticket.players)

    def _heeded(self, player: Player, policy: Policy) -> Player:
        mark = self._marks.get(player.id)
        if mark == BANNED:
            raise Invalid(f"{player.id!r} is banned")
        return (
            player._replace(rating=player.rating + policy.smurf_boost, source="raised")
            if mark
            else player
        )

    def _queue_for(self, mode: str | None) -> Queue:
        if mode is None and len(self.queues) == 1:
            return next(iter(self.queues.values()))
        if mode is None or mode not in self.queues:
            problem = "no mode is given" if mode is None else f"unknown mode {mode[:100]!r}"
            raise Invalid(f"{problem}; matches are made for {', '.join(self.queues) or 'none'}")
        return self.queues[mode]

    def _make_way(self, player_id: str, time_ms: int) -> None:
        """In a backlog, a player's earlier ticket may have run out before the next was sent."""
        other = self._players[player_id]
        queue = self.queues[other.mode]
        if queue["queued_ms"][other.slot] + queue.policy.rules.expire_s * 1000 > time_ms:
            raise Invalid(f"{player_id!r} is already waiting, on ticket {other.id!r}")
        self._expire(queue, [other.slot], time_ms)

    def _keep_apart(self, queue: Queue, ticket: Ticket, time_ms: int) -> None:
        rematch_ms = time_ms + round(queue.policy.rules.rematch_after_s * 1000)
        for player in ticket.players:
            for other in self._blockers.get(player.id, ()):
                if other.mode == ticket.mode and other is not ticket:
                    queue.keep_apart(ticket, other)
            for other_id in player.blocked:
                self._blockers.setdefault(other_id, set()).add(ticket)
                if (other := self._players.get(other_id)) and other.mode == ticket.mode:
                    queue.keep_apart(ticket, other)
            for other_id in self._opponents.get(player.id) or ():
                if (other := self._players.get(other_id)) and other.mode == ticket.mode:
                    queue.keep_apart(ticket, other, rematch_ms)

    def _cancel(self, ticket_id: str, time_ms: int) -> None:
        if ticket := self.tickets.get(ticket_id):
            queue = self.queues[ticket.mode]
            self._end(
                ticket_id,
                int(queue["request"][ticket.slot]),
                "cancelled",
                "it was cancelled",
                time_ms,
            )
            self._remove(queue, [ticket.slot])
        elif (state := self._endings.get(ticket_id)) != "cancelled":  # else it is the same again
            reason = f"the ticket was already {state}" if state else "no such ticket is waiting"
            lost = {"ticket_id": ticket_id[:200], "reason": reason}
            self.decisions.append(Decision(self.game, "cancel_lost", time_ms, lost))

    def _expire(self, queue: Queue, slots: list[int], time_ms: int) -> None:
        if not slots:
            return
        rules, is_open = queue.policy.rules, self.open_regions(queue.policy)
        columns = (queue[name][slots].tolist() for name in ("request", "heard_ms", "reach"))
        for slot, request, heard_ms, reach in zip(slots, *columns, strict=True):
            why = "no match was found"
            if heard_ms <= time_ms - rules.presence_s * 1000:
                why = "a member had gone silent"
            elif not reach & is_open:
                why = "no server within reach had room"
            self._end(
                queue.tickets[slot].id,
                request,
                "expired",
                f"after {rules.expire_s:g} s, {why}",
                time_ms,
            )
        self._remove(queue, slots)

    def _end(self, ticket_id: str, request: int, state: str, reason: str, time_ms: int) -> None:
        ended = {"ticket_id": ticket_id, "request": request, "state": state, "reason": reason}
        self.decisions.append(Decision(self.game, "ended", time_ms, ended))
        self._endings.put(ticket_id, state, time_ms)

    def _announce(self, match: dict[str, Any], now_ms: int) -> None:
        teams = teams_of(match)
        for at, team in enumerate(teams if len(teams) == 2 else ()):
            if not set(teams[1 - at]).isdisjoint(
                chain(*filter(None, map(self._opponents.get, team)))
            ):
                match["relaxations"].append("rematch")
                break
        if self._sign:
            where = match["server_id"], match["mode"], match["region"]
            match["token"] = self._sign(Claims(self.game, match["match_id"], *where, now_ms, teams))
        self.decisions.append(Decision(self.game, "matched", now_ms, match))
        self._remember(match, teams, now_ms)

    def _remember(self, match: dict[str, Any], teams: list[list[str]], time_ms: int) -> None:
        seen = self.waits[match["mode"]].seen
        for ticket in match["tickets"]:
            self._endings.put(ticket["ticket_id"], "matched", time_ms)
            seen.append((len(ticket["members"]), ticket["rating"], ticket["wait_s"]))
        for at, team in enumerate(teams):
            for player_id in team:
                self._opponents.put(player_id, teams[1 - at] if len(teams) == 2 else [], time_ms)

    def _remove(self, queue: Queue, slots: list[int]) -> None:
        for slot in slots:
            ticket = self.tickets.pop(queue.tickets[slot].id)
            for player in ticket.players:
                del self._players[player.id]
                for other_id in player.blocked:
                    if blockers := self._blockers.get(other_id):
                        blockers.discard(ticket)
                        if not blockers:
                            del self._blockers[other_id]
        queue.remove(slots)


def _oldest_ms(queue: Queue) -> int:
    """Modes share servers, so the one with the oldest ticket chooses first."""
    return queue["queued_ms"][queue.oldest()]
