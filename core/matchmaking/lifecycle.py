"""Takes each match through its states: proposed, allocating, live, and then ended or aborted."""

from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any

from ..errors import Invalid, TooLarge
from ..ids import bot_ids, clean_id
from ..match import checked_id
from ..rules import Rules
from ..tokens import Claims
from .fleet import OUTSIDE, Fleet, check_address
from .match_states import FORGIVEN_AFTER_MS, KnownMatch, MatchStates
from .queue import FREE, OFFERED
from .records import MEMORY_MS, Decision, DecisionKind, Outbox, TicketState, teams_of
from .rules import Matchmaking
from .tickets import Tickets

Signer = Callable[[Claims], str]
MAX_REASON_LENGTH = 1000


class Lifecycle:
    """Decides each change of a match, and carries out what follows for its tickets and seats.

    A request that does not suit its match's state raises `Invalid`. A repeat changes nothing.
    """

    def __init__(
        self,
        rules: Rules,
        outbox: Outbox,
        matches: MatchStates,
        tickets: Tickets,
        fleet: Fleet,
        sign: Signer | None,
    ) -> None:
        self._outbox, self._matches, self._tickets, self._fleet = outbox, matches, tickets, fleet
        self._sign, self._with_tokens = sign, set(filter(rules.needs_token, rules.matched_modes))

    def start(self, matches: list[Any], now_ms: int) -> None:
        """Announces matches that have their servers, and whose tickets have left their queue.

        Each step takes all of them in turn, which is faster than taking each through all steps.
        """
        with_teams, announced = [(made, teams_of(made)) for made in matches], []
        for made, teams in with_teams:
            if len(teams) == 2 and self._is_rematch(teams[0], teams[1]):
                made["relaxations"].append("rematch")
        for made, teams in with_teams:
            where = made["match_id"], made["server_id"], made["mode"], made["region"]
            bots = made["lineup"] and made["lineup"]["bots"]
            made["token"] = self._token(where, now_ms, teams, bots, ())
        for made, teams in with_teams:
            try:
                self._outbox.decide(Decision(self._outbox.game, "matched", now_ms, made))
            except TooLarge as error:
                self._call_off(made, error, now_ms)
            else:
                announced.append((made, teams))
        for made, teams in announced:
            self._matches.begin("live", now_ms, made, teams)

    def offer(self, matches: list[Any], now_ms: int) -> None:
        """Proposes matches to their players, or to the allocator. Their tickets stay queued."""
        for made in matches:
            kind = "proposed" if self._rules_of(made["mode"]).accept_s else "allocating"
            try:
                self._record(kind, now_ms, made)
            except TooLarge as error:
                self._call_off(made, error, now_ms)
            else:
                self._hold([one["ticket_id"] for one in made["tickets"]], OFFERED)

    def accept(self, match: KnownMatch, ticket_id: str, now_ms: int) -> None:
        if match.state != "proposed" or ticket_id in match.accepted:
            return
        self._record("accepted", now_ms, {"match_id": match.id, "ticket_id": ticket_id})
        if len(match.accepted) < match.tickets:
            return
        if match.is_leased:
            self._go_live(match, {}, now_ms)
        else:
            self._record("allocating", now_ms, match.record)

    def decline(
        self, match: KnownMatch, ticket_id: str, player_ids: list[str], now_ms: int
    ) -> None:
        """Locks out those of the ticket's players who are named, or all of them."""
        why = "it declined its match"
        self._drop_tickets(match, [ticket_id], "cancelled", why, now_ms)
        members = _members(match, [ticket_id])
        named = set(map(clean_id, player_ids))
        self._lock_out(match, [one for one in members if one in named] or members, now_ms)
        self.abort(match, f"ticket {ticket_id!r} declined", now_ms)

    def ban(self, match: KnownMatch, ticket_id: str, why: str, now_ms: int) -> None:
        self._drop_tickets(match, [ticket_id], "refused", why, now_ms)
        self.abort(match, "a player may no longer play", now_ms)

    def assign(self, match: KnownMatch, server_id: str, address: str | None, now_ms: int) -> None:
        server_id = checked_id("server_id", server_id)
        check_address(address)
        if match.is_leased or match.server_id != server_id:
            require_state(match, "allocating")
            self._go_live(match, {"server_id": server_id, "address": address}, now_ms)

    def leave(self, match: KnownMatch, player_ids: list[str], refill: bool, now_ms: int) -> None:
        """Frees some players. With `refill` it opens their seats, or those of all who have left."""
        require_state(match, "live")
        if new := new_leavers(match, player_ids, refill):
            left = {"match_id": match.id, "player_ids": new, "refill": refill}
            self._record("left", now_ms, left)
            self._tickets.review(new)

    def refill(self, match: KnownMatch, refill: Any, now_ms: int) -> None:
        """Announces substitutes whose ticket has left its queue, with a new token."""
        (ticket,), teams = refill["tickets"], list(match.teams)
        substitutes = [one["player_id"] for one in ticket["members"]]
        teams[ticket["team"]] = teams[ticket["team"]] + substitutes
        where = match.id, match.server_id, match.mode, match.region
        leavers = *match.replaced, *refill["replaced"]
        refill["token"] = self._token(where, match.since_ms, teams, match.bots, leavers)
        try:
            self._record("refilled", now_ms, refill)
        except TooLarge as error:
            self._refuse([ticket], error, now_ms)

    def release(self, match_ids: Iterable[str], now_ms: int) -> None:
        """Ends those of the matches that are live."""
        for match_id in match_ids:
            if match := self._matches.end(match_id, now_ms):
                self._outbox.released.append(match_id)
                self._free(match)

    def abort(
        self, match: KnownMatch, reason: str, now_ms: int, after_ms: int | None = None
    ) -> None:
        """The tickets of a match that was not yet live go back, with their waits kept.

        A live one is voided, but for a result that ends by `after_ms`.
        """
        if match.state == "aborted":
            return
        require_state(match, "proposed", "allocating", "live")
        waiting, has_ended = self._tickets.index.tickets, self._tickets.endings.get
        was_live = match.state == "live"
        offered = [] if was_live else match.ticket_ids
        returned = [one for one in offered if one in waiting or not has_ended(one)]
        aborted = {"match_id": match.id, "reason": reason[:MAX_REASON_LENGTH], "returned": returned}
        self._record("aborted", now_ms, aborted | {"was_live": was_live, "after": after_ms})
        self._hold(returned, FREE)
        self._free(match)

    def time_out(self, now_ms: int, awake_ms: int) -> None:
        """Deals with lapsed leases and missed deadlines. None counts from before `awake_ms`."""
        if lapsed := self._fleet.lapsed(now_ms, awake_ms):
            for match in [it for it in self._matches.all_open() if it.server_id in lapsed]:
                end_ms = lapsed[match.server_id]
                if match.is_leased and (end_ms is not None or match.state != "live"):
                    how = "was given up" if end_ms is None else "ran out"
                    self.abort(match, f"its server's lease {how}", now_ms, end_ms)
        for (mode, state), matches in list(self._matches.open.items()):
            rules = self._rules_of(mode)
            limits_s = {"proposed": rules.accept_s or 0, "allocating": rules.allocate_s}
            limit_s = limits_s.get(state, rules.seat_timeout_s)
            due_ms = now_ms - 1000 * limit_s
            if state == "live" or awake_ms <= due_ms:
                for match in [*takewhile(lambda it: it.since_ms <= due_ms, matches.values())]:  # noqa: B023
                    self._time_out(match, limit_s, now_ms)
        self._carry_lockouts(now_ms)

    def _time_out(self, match: KnownMatch, limit_s: float, now_ms: int) -> None:
        if match.state == "live":
            self.release([match.id], now_ms)
        elif match.state == "allocating":
            self.abort(match, f"no server was assigned within {limit_s:g} s", now_ms)
        elif not limit_s:
            self.abort(match, "its mode no longer has a ready check", now_ms)
        else:
            silent = [one for one in match.ticket_ids if one not in match.accepted]
            why = f"it did not accept its match within {limit_s:g} s"
            self._drop_tickets(match, silent, "expired", why, now_ms)
            if match.accepted:  # if no one has, it may be the way to them that is down
                self._lock_out(match, _members(match, silent), now_ms)
            self.abort(match, f"ticket {silent[0]!r} did not accept in time", now_ms)

    def _go_live(self, match: KnownMatch, server: dict[str, Any], now_ms: int) -> None:
        self._remove_tickets(match.ticket_ids)
        self._tickets.endings.put_all(match.ticket_ids, "matched", now_ms)
        self.start([match.record | server], now_ms)

    def _call_off(self, made: Any, error: TooLarge, now_ms: int) -> None:
        """Drops a match whose record is too large, and tells its tickets why."""
        self._remove_tickets([one["ticket_id"] for one in made["tickets"]])
        self._refuse(made["tickets"], error, now_ms)
        if offered := self._matches.get(made["match_id"]):
            self.abort(offered, "it could not be announced", now_ms)
        elif made["server_id"] != OUTSIDE:
            bots = made["lineup"]["bots"] if made["lineup"] else []
            self._fleet.release(made["server_id"], sum(map(len, teams_of(made))) + sum(bots))

    def _refuse(self, tickets: list[Any], error: TooLarge, now_ms: int) -> None:
        why = f"its match could not be announced: {error}"
        for one in tickets:
            self._tickets.end(one["ticket_id"], one["request"], "refused", why, now_ms)

    def _drop_tickets(
        self, match: KnownMatch, ticket_ids: list[str], state: TicketState, why: str, now_ms: int
    ) -> None:
        for one in match.record["tickets"]:
            if one["ticket_id"] in ticket_ids:
                self._tickets.end(one["ticket_id"], one["request"], state, why, now_ms)
        self._remove_tickets(ticket_ids)

    def _remove_tickets(self, ticket_ids: list[str]) -> None:
        """After a restart, a ticket may have its match before it has been read again."""
        for ticket in filter(None, map(self._tickets.index.tickets.get, ticket_ids)):
            self._tickets.remove(self._tickets.queues[ticket.mode], [ticket.slot])

    def _hold(self, ticket_ids: list[str], hold: int) -> None:
        for ticket in filter(None, map(self._tickets.index.tickets.get, ticket_ids)):
            self._tickets.queues[ticket.mode].hold(ticket, hold)

    def _free(self, match: KnownMatch) -> None:
        if match.is_leased:
            self._fleet.release(match.server_id, match.seats)
        for team in match.teams:
            self._tickets.review(team)

    def _lock_out(self, match: KnownMatch, player_ids: list[str], now_ms: int) -> None:
        lengths_s = self._rules_of(match.mode).lockout_s
        for player_id in player_ids if lengths_s else ():
            last = self._matches.lockouts.get(player_id)
            earlier = last.dodges if last and now_ms < last.until_ms + FORGIVEN_AFTER_MS else 0
            until_ms = now_ms + round(1000 * lengths_s[min(earlier, len(lengths_s) - 1)])
            lockout = {"player_id": player_id, "dodges": earlier + 1, "until": until_ms}
            self._record("locked_out", now_ms, lockout | {"is_new": True})

    def _carry_lockouts(self, now_ms: int) -> None:
        """Records each again twice an hour, since a successor reads back only an hour."""
        lockouts, due_ms = self._matches.lockouts, now_ms - MEMORY_MS // 2
        for who, its in [*takewhile(lambda pair: pair[1].recorded_ms <= due_ms, lockouts.items())]:
            del lockouts[who]
            if now_ms < its.until_ms + FORGIVEN_AFTER_MS:
                lockout = {"player_id": who, "dodges": its.dodges, "until": its.until_ms}
                self._record("locked_out", now_ms, lockout | {"is_new": False})

    def _record(self, kind: DecisionKind, at_ms: int, body: Any) -> None:
        self._matches.apply(self._outbox.add(kind, at_ms, body))

    def _is_rematch(self, team: list[str], other: list[str]) -> bool:
        """Tells whether the last match of any player had one of their opponents as such too."""
        last_of = self._matches.last_of
        for player_id in team + other:
            if last := last_of.get(player_id):
                opponents = other if player_id in team else team
                if not set(last.rivals_of(player_id)).isdisjoint(opponents):
                    return True
        return False

    def _token(
        self,
        where: tuple[str, str, str, str],
        start_ms: int,
        teams: list[list[str]],
        bots: list[int] | None,
        leavers: tuple[str, ...],
    ) -> str | None:
        """`where` has the ids of the match, its server, its mode and its region."""
        if not self._sign or where[2] not in self._with_tokens:
            return None
        roster = [a + b for a, b in zip(teams, bot_ids(bots), strict=True)] if bots else teams
        return self._sign(Claims(self._outbox.game, *where, start_ms, roster, leavers))

    def _rules_of(self, mode: str) -> Matchmaking:
        """A mode may have lost its matchmaking since a match was made."""
        queue = self._tickets.queues.get(mode)
        return queue.policy.rules if queue else Matchmaking()


def require_state(match: KnownMatch, *states: str) -> None:
    if match.state not in states:
        wanted = f", and not {states[0]}" if len(states) == 1 else ""
        raise Invalid(f"match {match.id!r} is {match.state}{wanted}")


def new_leavers(match: KnownMatch, player_ids: list[str], refill: bool) -> list[str]:
    """Returns those about whom a request says anything new. Raises `Invalid` for a stranger."""
    named = list(dict.fromkeys(map(clean_id, player_ids))) or list(match.gone)
    if strangers := set(named) - set(match.player_ids):
        raise Invalid(f"player_ids: {min(strangers)[:200]!r} is not in the match", "player_ids")
    known = match.vacant + match.replaced if refill else match.gone
    return [one for one in named if one not in known]


def _members(match: KnownMatch, ticket_ids: list[str]) -> list[str]:
    tickets = (one for one in match.record["tickets"] if one["ticket_id"] in ticket_ids)
    return [member["player_id"] for ticket in tickets for member in ticket["members"]]
