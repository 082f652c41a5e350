"""A ticket as the matchmaker keeps it, and the checks that admit one."""

import math
from dataclasses import dataclass
from operator import itemgetter
from typing import NoReturn

from ..address import BANNED, GLOBAL
from ..errors import Invalid
from ..ids import BOT
from ..match import checked_id
from .conditions import Wishes
from .policy import Policy
from .records import Member, Source, TicketRequest, queue_region
from .wishes import Packed, packed, wishes_of

MAX_BLOCKED = 1000
MAX_RATING = 1e9
_NO_ONE = frozenset[str]()
_pings_of = itemgetter("pings")
Pings = dict[str, float]  # by region


@dataclass(slots=True)
class Player:
    id: str
    rating: float
    uncertainty: float
    source: Source


class WaitingTicket:
    """A ticket in a queue. Its numbers are in the queue's arrays, at `slot`."""

    __slots__ = (
        "blocked",
        "heard_ms",
        "id",
        "mode",
        "party_id",
        "pings",
        "players",
        "slot",
        "wishes",
    )

    def __init__(self, mode: str) -> None:
        self.id, self.mode, self.slot = "", mode, 0
        self.party_id: str | None = None
        self.players: tuple[Player, ...] = ()
        self.pings: tuple[Pings, ...] = ()  # of each member, if any has some
        self.wishes: tuple[Wishes, ...] = ()  # the same, or if the mode has conditions
        self.blocked = _NO_ONE  # by any member
        self.heard_ms: dict[str, int] | None = None  # for a party, once any of it has been heard

    @property
    def player_ids(self) -> list[str]:
        return [player.id for player in self.players]


def admitted(
    request: TicketRequest, policy: Policy, restrictions: dict[str, bytes]
) -> tuple[WaitingTicket, int, int, Packed | None]:
    """Returns the ticket, its queue's region, the mask of those within reach, and its numbers.

    Raises `Invalid` if it is malformed, could never be matched, or has a banned player.
    """
    ticket, members = WaitingTicket(policy.mode), request["members"]
    has_wishes = policy.has_conditions
    if not 0 < len(members) <= policy.team_size:
        raise Invalid(f"a party of {len(members)} does not fit a team of {policy.team_size}")
    for member in members:
        ticket.players += (_player(member, policy),)
        if member["attributes"]:
            has_wishes = True
        if member["pings"]:
            _check_pings(member["pings"], policy)
            ticket.pings = ticket.pings or tuple(map(_pings_of, members))
        if member["blocked"]:
            ticket.blocked |= _checked_blocks(member["blocked"])
    if len(members) > 1:
        _check_party(ticket.player_ids, request["fill"], policy)
    home = request["region"] or (
        queue_region(request, policy.listed_regions) if ticket.pings else GLOBAL
    )
    region, reach = policy.homes.get(home) or _refuse_region(home, policy)
    if ticket.pings:
        reach = within_reach(ticket.pings, home, policy, policy.least_ping_ms)
        if not reach and not policy.rules.casual:
            _require_reach(ticket.pings, home, policy)
    ticket.party_id = request["party_id"] and checked_id("party_id", request["party_id"])
    ticket.id = checked_id("ticket_id", request["ticket_id"])
    if restrictions:
        _restrict(ticket.players, policy, restrictions)
    if has_wishes:
        pairs = zip(members, ticket.players, strict=True)
        ticket.wishes = tuple(wishes_of(one, it.rating, len(members), policy) for one, it in pairs)
    return ticket, region, reach, packed(ticket.wishes, policy) if policy.has_conditions else None


def _restrict(players: tuple[Player, ...], policy: Policy, restrictions: dict[str, bytes]) -> None:
    """Refuses a banned player, and raises a smurf's rating."""
    for player in players:
        if (restriction := restrictions.get(player.id)) == BANNED:
            raise Invalid(f"{player.id!r} is banned")
        if restriction:
            player.rating, player.source = player.rating + policy.smurf_boost, "raised"


def ping(pings: Pings, region: str, queued_in: str, policy: Policy) -> float:
    """Returns a player's ping. Without one, they just reach their queue's region, and no other."""
    is_assumed = region == queued_in or (queued_in == GLOBAL and not pings)
    return pings.get(region, policy.least_ping_ms if is_assumed else math.inf)


def _player(member: Member, policy: Policy) -> Player:
    rating, uncertainty, source = member["rating"], member["uncertainty"], member.get("source")
    if rating is None:
        rating, uncertainty = policy.ratings.value, policy.ratings.uncertainty
        source = source or "starting"
    if not abs(rating) <= MAX_RATING:  # NaN fails this too
        raise Invalid(f"rating: {rating} is not a number between -10^9 and 10^9")
    if uncertainty and not 0 <= uncertainty <= MAX_RATING:
        raise Invalid(f"uncertainty: {uncertainty} is not a number between 0 and 10^9")
    player_id = checked_id("player_id", member["player_id"])
    if player_id[0] == BOT[0] and player_id.startswith(BOT):
        raise Invalid(f"player_id: {player_id!r} is the id of a bot")
    return Player(player_id, rating, uncertainty or 0.0, source or "request")


def _check_pings(pings: Pings, policy: Policy) -> None:
    for region, ping_ms in pings.items():
        if region not in policy.homes:
            _refuse_region(region, policy)
        if not 0 <= ping_ms < math.inf:
            raise Invalid(f"pings: {ping_ms} is not a number of milliseconds")


def _checked_blocks(player_ids: list[str]) -> frozenset[str]:
    if len(player_ids) > MAX_BLOCKED:
        raise Invalid(f"blocked: a player may block at most {MAX_BLOCKED:,}")
    return frozenset(checked_id("blocked", one) for one in player_ids)


def _check_party(ids: list[str], fill: bool, policy: Policy) -> None:
    if len(set(ids)) < len(ids):
        raise Invalid(f"{max(ids, key=ids.count)!r} is in the party twice")
    may_mix = fill or policy.mixes_after_s is not None
    if not may_mix and not policy.can_play_unmixed(len(ids)):
        problem = f"parties of {len(ids)} alone can never make teams of {policy.team_size}"
        raise Invalid(f"{problem}; set fill")


def _refuse_region(region: str, policy: Policy) -> NoReturn:
    known = ", ".join(policy.regions)
    raise Invalid(f"unknown region {region[:100]!r}; the rules have {known}", "region")


def within_reach(pings: tuple[Pings, ...], queued_in: str, policy: Policy, most_ms: float) -> int:
    """Returns the mask of the regions that all members reach within a ping."""
    reach = policy.everywhere
    for its in pings:
        own = 0 if queued_in in its else 1 << policy.homes[queued_in][0]  # as `ping` assumes
        for region, ping_ms in its.items():
            if ping_ms <= most_ms:
                own |= 1 << policy.homes[region][0]
        if its or queued_in != GLOBAL:
            reach &= own
    return reach


def _require_reach(pings: tuple[Pings, ...], queued_in: str, policy: Policy) -> None:
    if not within_reach(pings, queued_in, policy, policy.most_ping_ms):
        raise Invalid(f"no region is within {policy.most_ping_ms:g} ms of every member")
