"""The matchmaker: requests in, decisions out. It reads no clock, but is told the time."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from ..address import BANNED, GLOBAL
from ..errors import Invalid
from ..ids import clean_id
from ..rules import Rules
from .demand import WAITS_KEPT, Waits
from .fleet import Fleet
from .lifecycle import Lifecycle, Signer
from .match_states import KnownMatch, MatchStates
from .matches import described
from .passes import Candidates, find_matches
from .policy import Policy
from .pool import Groups, Pool
from .queue import Queue
from .records import Decision, Outbox, Request, state_after, tickets_of
from .refills import refills
from .seating import Seated, reach_of_servers, seat
from .tickets import CACHED_TICKETS, LONG_AGO, Tickets

TICK_MS = 500


class Matchmaker:
    """Matches the tickets of one zone, and follows the matches. What it decides is in `outbox`."""

    def __init__(
        self, game: str, rules: Rules, sign: Signer | None = None, zone: int = 0, zones: int = 1
    ) -> None:
        """Its `zone` is a number below the count of the game's `zones`."""
        regions = [GLOBAL] * (zone == 0) + [*rules.zones.values()][zone] if rules.zones else None
        self.game, self.outbox, self.fleet = game, Outbox(game), Fleet(rules, regions)
        self.matches = MatchStates(game, keeps_records=False)
        self.tickets = Tickets(rules, self.outbox, self.matches, is_only=zones == 1)
        self.lifecycle = Lifecycle(rules, self.outbox, self.matches, self.tickets, self.fleet, sign)
        self.queues, self.waiting = self.tickets.queues, self.tickets.index.tickets
        self.waits: defaultdict[tuple[str, str], Waits] = defaultdict(Waits)  # by mode and region
        self.awake_ms = 0  # since when it has been ticking without a break
        self._zone, self._zones, self._ticked_ms = zone, zones, 0

    def receive(self, request: Request, is_restored: bool = False) -> None:
        """Raises `Invalid` for a request that cannot be used. A bad ticket is refused instead.

        A ticket that `is_restored` was admitted by an earlier matchmaker, and has not ended.
        """
        if request.kind == "ticket":
            self.tickets.receive(request, is_restored)
            return self._check_offer(request) if self.matches.offers else None
        body, now_ms = request.body, max(request.time_ms, self._ticked_ms + 1)
        match request.kind:
            case "heartbeat":
                self.tickets.hear(
                    body["player_ids"], request.time_ms if body["present"] else LONG_AGO
                )
            case "lease":
                self.fleet.renew(request)
            case "release":
                self.lifecycle.release(body["match_ids"], now_ms)
            case "cancel" | "accept" | "decline":
                self._answer(request, clean_id(body["ticket_id"]), now_ms)
            case _:
                self._change(request, clean_id(body["match_id"]), now_ms)
        return None

    def _check_offer(self, request: Request) -> None:
        """A ticket that an earlier matchmaker found a match may now be refused, as for a ban."""
        ticket_id = clean_id(request.body["ticket_id"])
        if (match := self.matches.offers.get(ticket_id)) and ticket_id not in self.waiting:
            now_ms = max(request.time_ms, self._ticked_ms + 1)
            self.lifecycle.abort(match, "a player may no longer play", now_ms)

    def _answer(self, request: Request, ticket_id: str, now_ms: int) -> None:
        """Takes a ticket's answer to its match. A cancel of one that has a match is a decline."""
        body, match = request.body, self.matches.offers.get(ticket_id)
        if not match and request.kind == "cancel":
            return self.tickets.cancel(ticket_id, request.time_ms)
        if ticket := self.waiting.get(ticket_id):
            self.tickets.hear(ticket.player_ids, request.time_ms)
        if match or ticket:  # so that, after a restart, it is not taken for a later match
            self.outbox.repeats.append(request.position)
        if not match or body.get("match_id") not in (None, match.id):
            return None
        if request.kind == "accept":
            return self.lifecycle.accept(match, ticket_id, now_ms)
        return self.lifecycle.decline(match, ticket_id, body.get("player_ids", []), now_ms)

    def _change(self, request: Request, match_id: str, now_ms: int) -> None:
        body, match = request.body, self.matches.get(match_id)
        if not match and self._zones == 1:  # or else another zone may have it
            raise Invalid(f"there is no match {match_id[:200]!r}, or it is long over")
        if not match:
            return
        self.outbox.repeats.append(request.position)
        if request.kind == "assign":
            self.lifecycle.assign(match, body["server_id"], body["address"], now_ms)
        elif request.kind == "abort":
            if body.get("server_id") not in (None, match.server_id):
                raise Invalid(f"match {match.id!r} has another server")
            self.lifecycle.abort(match, body["reason"], now_ms)
        else:
            self.lifecycle.leave(match, body["player_ids"], request.kind == "refill", now_ms)

    def restrict(self, restrictions: dict[str, bytes], time_ms: int) -> None:
        """Takes on who is banned, and who is a smurf. A banned player's waiting ticket ends."""
        self.tickets.restrictions, waiting = restrictions, self.tickets.index.players
        for player_id in restrictions.keys() & waiting.keys():
            if restrictions[player_id] == BANNED and (ticket := waiting.get(player_id)):
                why = f"{player_id!r} is banned"
                if match := self.matches.offers.get(ticket.id):
                    self.lifecycle.ban(match, ticket.id, why, time_ms)
                else:
                    self.tickets.withdraw(ticket, "refused", why, time_ms)

    def expire(self, now_ms: int) -> None:
        """Ends the leases and the tickets that have run out."""
        self._ticked_ms = now_ms
        self.fleet.expire(now_ms)
        self.tickets.expire(now_ms, self.open_regions)
        self.matches.forget(now_ms)

    def tick(self, now_ms: int) -> None:
        """Makes matches. Their ids are made from the time, so that must rise at each tick."""
        self.fleet.expire(now_ms)
        self.lifecycle.time_out(now_ms, self.awake_ms)
        self.expire(now_ms)
        match_ids = map(f"{now_ms:011x}-%x".__mod__, count(self._zone, self._zones))
        queues = sorted((one for one in self.queues.values() if one.waiting), key=_oldest_ms)
        for queue in queues:
            queue.widen_reach(now_ms)
            self._refill(queue, now_ms)
            pool, groups = self.find(queue, now_ms)
            if len(groups.ends):
                seated = seat(queue, pool, groups, self.fleet, match_ids)
                if seated.match_ids:
                    self._make_matches(queue, pool, seated, now_ms)
            if queue is not queues[-1]:
                self._keep_servers(queue, now_ms)
        self.fleet.kept.clear()

    def find(
        self, queue: Queue, now_ms: int, room: dict[str, int] | None = None
    ) -> tuple[Pool, Groups]:
        """Returns the matches that those who are present and free could make now.

        `room` is the most seats to be had on one server, by region.
        """
        policy = queue.policy
        pool = self.pool(queue, now_ms) if room is None else queue.pool(now_ms, policy.mask(room))
        is_ready, near = queue.is_ready(now_ms) & (pool.reach != 0), pool.reach
        if policy.rules.casual:
            near = near & queue["reach"]
        tickets = Candidates(is_ready, queue.mixes(pool.wait_s), queue["region"], near)
        room = self._room(policy) if room is None else room
        return pool, find_matches(policy, pool, tickets, room, now_ms)

    def pool(self, queue: Queue, now_ms: int) -> Pool:
        """Returns a queue's pool, in which each ticket reaches only servers that can take it."""
        pool = queue.pool(now_ms, self.open_regions(queue.policy))
        return pool._replace(reach=reach_of_servers(queue.policy, pool, self.fleet))

    def open_regions(self, policy: Policy) -> int:
        return policy.mask(self._room(policy))

    def restore(self, decisions: Iterator[Decision]) -> None:
        """Takes in the decisions of earlier matchmakers, before any request."""
        for decision in decisions:
            body, at = decision.body, decision.at
            self._ticked_ms = max(self._ticked_ms, at)
            self.matches.apply(decision)
            for one in tickets_of(decision):
                self.tickets.endings.put(one["ticket_id"], state_after(decision), at)
                if decision.kind == "matched":
                    waited = len(one["members"]), one["rating"], one["wait_s"]
                    self.waits[body["mode"], body["region"]].seen.append(waited)
            if decision.kind == "cancel_lost":
                self.tickets.answered.add((body["ticket_id"], at))
        for match in self.matches.all_open():
            if match.is_leased:
                self.fleet.reserve(match.server_id, match.seats)

    def replay_start(self) -> tuple[list[int], int | None]:
        """Returns what a successor must read again to have these tickets, leases and matches.

        That is some positions, among which is the first in each partition, and the earliest time.
        """
        servers = self.fleet.servers.values()
        positions = [one.request for one in servers]
        times_ms = [one.renewed_ms for one in servers]
        times_ms += (next(iter(its.values())).since_ms for its in self.matches.open.values() if its)
        for queue in self.queues.values():
            slots = queue.first_of_each_partition()
            positions += queue["request"][slots].tolist()
            times_ms += queue["queued_ms"][slots].tolist()
        return positions, min(times_ms, default=None)

    def _room(self, policy: Policy) -> dict[str, int]:
        servers = self.fleet.with_room(policy, policy.least_seats)
        return {region: self.fleet.free(leases[0]) for region, leases in servers.items()}

    def _keep_servers(self, queue: Queue, now_ms: int) -> None:
        """Where a queue lacks only seats, keeps younger modes off the emptiest server."""
        seats = queue.policy.least_seats
        for region, lease in self.fleet.too_full(queue.policy, seats).items():
            if queue.waiting and len(self.find(queue, now_ms, {region: seats})[1].ends):
                self.fleet.kept.add(lease["server_id"])

    def _refill(self, queue: Queue, now_ms: int) -> None:
        """Vacant seats come before new matches."""
        vacant = self.matches.with_vacancies.values()
        matches: list[KnownMatch] = [one for one in vacant if one.mode == queue.policy.mode]
        for match, slot, refill in refills(queue, matches, now_ms) if matches else ():
            next(self.tickets.matched(queue, [slot], now_ms))
            self.lifecycle.refill(match, refill, now_ms)

    def _make_matches(self, queue: Queue, pool: Pool, seated: Seated, now_ms: int) -> None:
        slots, policy = seated.groups.slots, queue.policy
        if policy.starts_at_once:
            make = self.lifecycle.start
            tickets = self.tickets.matched(queue, slots.tolist(), now_ms)
        else:
            make = self.lifecycle.offer
            tickets = iter([queue.tickets[at] for at in slots.tolist()])
        matches = described(queue, pool, seated, tickets, now_ms)
        while some := list(islice(matches, 1 + CACHED_TICKETS // policy.seats)):
            make(some, now_ms)
        regions = queue["region"][slots]
        for region in np.flatnonzero(np.bincount(regions)).tolist():
            latest = slots[regions == region][-WAITS_KEPT:]
            waits = (column[latest].tolist() for column in (pool.size, pool.rating, pool.wait_s))
            self.waits[policy.mode, policy.regions[region]].seen += zip(*waits, strict=True)


def _oldest_ms(queue: Queue) -> int:
    """Modes share servers, so the one with the oldest ticket chooses first."""
    return queue["queued_ms"][queue["is_live"].argmax()]
