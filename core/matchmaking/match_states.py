"""Derives the state of each match from the decisions.

The matchmaker, its successor, the API and `explain` all learn it here, so they cannot disagree.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .lineups import blank_lineup
from .memory import large_dict
from .records import MEMORY_MS, Decision, teams_of

MatchState = Literal["proposed", "allocating", "live", "ended", "aborted"]
PLAYERS_REMEMBERED = 500_000  # of matches that are over
FORGIVEN_AFTER_MS = 86_400_000  # from the end of a player's lockout
_STATES: dict[str, MatchState] = {
    "proposed": "proposed",
    "allocating": "allocating",
    "matched": "live",
}


@dataclass(slots=True, eq=False)
class KnownMatch:
    id: str
    state: MatchState
    since_ms: int  # in that state
    mode: str
    region: str
    server_id: str
    teams: list[list[str]]  # with all who have played in it, but without bots
    low: float  # this and the next are the ends of its band
    high: float
    lowest: float  # this and the next are of its tickets' ratings
    highest: float
    tickets: int
    lineup: Any  # as `lineup.avsc`, or None
    record: Any  # as `matched.avsc`; the matchmaker drops it once the match is live
    reason: str | None = None  # why it was aborted
    voided_after_ms: int | None = None  # if its lease lapsed, a result from before that counts
    accepted: tuple[str, ...] = ()  # tickets
    gone: tuple[str, ...] = ()  # players for whom it is over
    vacant: tuple[str, ...] = ()  # those of them whose seats are to be refilled
    replaced: tuple[str, ...] = ()  # those whose seats have been

    @property
    def player_ids(self) -> list[str]:
        return [player_id for team in self.teams for player_id in team]

    @property
    def ticket_ids(self) -> list[str]:
        return [one["ticket_id"] for one in self.record["tickets"]]

    @property
    def bots(self) -> list[int]:
        """How many each team has."""
        return (self.lineup and self.lineup["bots"]) or [0] * len(self.teams)

    @property
    def seats(self) -> int:
        bots = sum(self.lineup["bots"]) if self.lineup else 0
        return sum(map(len, self.teams)) - len(self.replaced) + bots

    @property
    def is_leased(self) -> bool:
        """Whether its seats are reserved under a lease."""
        return not (self.lineup and self.lineup["is_external"])

    @property
    def is_exclusive(self) -> bool:
        return not (self.lineup and self.lineup["is_parallel"])

    def occupies(self, player_id: str) -> bool:
        """Tells whether it keeps one of its players out of other matches."""
        return self.state == "live" and player_id not in self.gone and self.is_exclusive

    def rivals_of(self, player_id: str) -> list[str]:
        """Returns a player's opponents, if the match has two teams."""
        return self.teams[player_id in self.teams[0]] if len(self.teams) == 2 else []


class Lockout(NamedTuple):
    dodges: int
    until_ms: int
    recorded_ms: int


class MatchStates:
    """Holds one game's matches: all that are open, and for an hour those that are over."""

    def __init__(self, game: str, keeps_records: bool = True) -> None:
        self.game, self.ended_ms = game, 0  # when the latest match ended
        self.open = defaultdict[tuple[str, MatchState], dict[str, KnownMatch]](large_dict)
        self.offers: dict[str, KnownMatch] = {}  # by ticket, those that are not yet live
        self.last_of: dict[str, KnownMatch] = large_dict()  # by player
        self.with_vacancies: dict[str, KnownMatch] = {}
        self.lockouts: dict[str, Lockout] = {}  # by player, the longest ago recorded first
        self._keeps_records = keeps_records
        self._over: dict[str, KnownMatch] = large_dict()
        self._in_turn, self._players = deque[KnownMatch](), 0  # of those that are over

    def get(self, match_id: str) -> KnownMatch | None:
        for matches in self.open.values():
            if match := matches.get(match_id):
                return match
        return self._over.get(match_id)

    def all_open(self) -> Iterator[KnownMatch]:
        return (match for matches in self.open.values() for match in matches.values())

    def occupying(self, player_id: str) -> KnownMatch | None:
        match = self.last_of.get(player_id)
        return match if match and match.occupies(player_id) else None

    def locked_out_ms(self, player_id: str, time_ms: int) -> int:
        """Returns for how much longer a player is locked out."""
        lockout = self.lockouts.get(player_id)
        return max(lockout.until_ms - time_ms, 0) if lockout else 0

    def apply(self, decision: Decision) -> list[KnownMatch]:
        """Returns the matches that a decision changes. It ignores one about an unknown match."""
        _, kind, at, body = decision
        if kind in _STATES:
            return [self.begin(_STATES[kind], at, body, teams_of(body))]
        if kind == "tick":
            released = body["released"].get(self.game, ())
            return [match for one in released if (match := self.end(one, at))]
        if kind == "locked_out":
            self.lockouts.pop(body["player_id"], None)
            self.lockouts[body["player_id"]] = Lockout(body["dodges"], body["until"], at)
        match = self.get(body["match_id"]) if "match_id" in body else None
        if not match or match.id in self._over:
            return []
        match kind:
            case "accepted":
                match.accepted += (body["ticket_id"],)
            case "left":
                self._note_leavers(match, tuple(body["player_ids"]), body["refill"])
            case "refilled" if body["replaced"][0] in match.vacant:
                self._note_substitutes(match, body)
            case "aborted":
                match.reason, match.voided_after_ms = body["reason"], body["after"]
                self._close(match, "aborted", at)
        return [match]

    def begin(self, state: MatchState, at_ms: int, made: Any, teams: list[list[str]]) -> KnownMatch:
        """Notes a match that has come to one of the states before its end."""
        match_id, mode, tickets = made["match_id"], made["mode"], made["tickets"]
        if self.offers and (earlier := self.offers.get(tickets[0]["ticket_id"])):
            self._drop(earlier)
        (low, high), lowest = made["band"], math.inf
        for one in tickets:
            lowest = one["rating"] if one["rating"] < lowest else lowest
        record = made if self._keeps_records or state != "live" else None
        match = KnownMatch(
            match_id,
            state,
            at_ms,
            mode,
            made["region"],
            made["server_id"],
            teams,
            low,
            high,
            lowest,
            lowest + made["spread"],
            len(tickets),
            made["lineup"],
            record,
        )
        self.open[mode, state][match_id] = match
        if state != "live":
            self.offers |= dict.fromkeys(match.ticket_ids, match)
            return match
        self._note_players(match, teams)
        return match

    def end(self, match_id: str, at_ms: int) -> KnownMatch | None:
        """Ends a match, if it is live."""
        if (match := self.get(match_id)) and match.state == "live":
            self._close(match, "ended", at_ms)
            self.ended_ms = max(self.ended_ms, at_ms)
            return match
        return None

    def forget(self, now_ms: int) -> None:
        over = self._in_turn
        while over and (
            self._players > PLAYERS_REMEMBERED or over[0].since_ms < now_ms - MEMORY_MS
        ):
            match = over.popleft()
            self._over.pop(match.id, None)
            for player_id in match.player_ids:
                self._players -= 1
                if self.last_of.get(player_id) is match:
                    del self.last_of[player_id]
        while self.lockouts:  # the matchmaker records anew each one that still matters
            player_id, lockout = next(iter(self.lockouts.items()))
            if max(lockout.recorded_ms, lockout.until_ms) + FORGIVEN_AFTER_MS > now_ms:
                break
            del self.lockouts[player_id]

    def _note_players(self, match: KnownMatch, teams: list[list[str]]) -> None:
        is_exclusive = match.lineup is None or match.is_exclusive
        for team in teams:
            for player_id in team:
                if is_exclusive or not self.occupying(player_id):
                    self.last_of[player_id] = match

    def _note_leavers(self, match: KnownMatch, player_ids: tuple[str, ...], refill: bool) -> None:
        match.gone = tuple(dict.fromkeys(match.gone + player_ids))
        if refill:
            match.vacant += tuple(one for one in player_ids if one not in match.vacant)
            self.with_vacancies[match.id] = match

    def _note_substitutes(self, match: KnownMatch, refill: Any) -> None:
        (ticket,), lineup = refill["tickets"], match.lineup or blank_lineup()
        player_ids = [one["player_id"] for one in ticket["members"]]
        match.teams = [
            team + player_ids * (at == ticket["team"]) for at, team in enumerate(match.teams)
        ]
        match.replaced += tuple(refill["replaced"])
        match.vacant = tuple(one for one in match.vacant if one not in refill["replaced"])
        (match.low, match.high), match.tickets = refill["band"], match.tickets + 1
        match.lowest = min(match.lowest, ticket["rating"])
        match.highest = max(match.highest, ticket["rating"])
        added = {name: lineup[name] | refill[name] for name in ("roles", "member_attributes")}
        match.lineup = lineup | added | {"blocked": lineup["blocked"] + refill["blocked"]}
        if match.record:
            tickets = [*match.record["tickets"], ticket]
            match.record = match.record | {"tickets": tickets, "token": refill["token"]}
        if not match.vacant:
            self.with_vacancies.pop(match.id, None)
        self._note_players(match, [player_ids])

    def _close(self, match: KnownMatch, state: MatchState, at_ms: int) -> None:
        self._drop(match)
        match.state, match.since_ms = state, at_ms
        self._over[match.id] = match
        self._in_turn.append(match)
        self._players += sum(map(len, match.teams))

    def _drop(self, match: KnownMatch) -> None:
        del self.open[match.mode, match.state][match.id]
        if match.vacant:
            self.with_vacancies.pop(match.id, None)
        for ticket_id in match.ticket_ids if match.state != "live" else ():
            self.offers.pop(ticket_id, None)
