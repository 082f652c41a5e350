"""A ticket as the matchmaker keeps it, and the checks that admit one."""

import math
from dataclasses import dataclass
from typing import Any

from ..address import GLOBAL
from ..errors import Invalid
from ..match import checked_id
from .policy import Policy
from .records import Member, Source, TicketRequest, queue_region

MAX_BLOCKED = 1000
MAX_RATING = 1e9
NO_PINGS: dict[str, float] = {}


@dataclass(slots=True)
class Player:
    id: str
    rating: float
    uncertainty: float
    source: Source
    pings: dict[str, float]
    blocked: tuple[str, ...]

    def rated(self) -> dict[str, Any]:
        """Returns the player as `rated.avsc` has them."""
        return {
            "player_id": self.id,
            "rating": self.rating,
            "uncertainty": self.uncertainty,
            "source": self.source,
        }


class WaitingTicket:
    """A ticket in a queue. Its numbers are in the queue's arrays, at `slot`."""

    __slots__ = ("heard_ms", "id", "mode", "party_id", "players", "slot")

    def __init__(
        self, ticket_id: str, mode: str, party_id: str | None, players: tuple[Player, ...]
    ) -> None:
        self.id, self.mode, self.party_id, self.players = ticket_id, mode, party_id, players
        self.slot = 0
        self.heard_ms: dict[str, int] | None = None  # for a party, once any of it has been heard


def admitted(request: TicketRequest, policy: Policy) -> tuple[WaitingTicket, int, int]:
    """Returns the ticket, the region that it queues in, and the mask of those that it may play in.

    Raises `Invalid` if it is malformed, or could never be matched.
    """
    members = request["members"]
    if not 0 < len(members) <= policy.team_size:
        raise Invalid(f"a party of {len(members)} does not fit a team of {policy.team_size}")
    players, has_pings = (), False
    for member in members:
        players += (_player(member, policy),)
        has_pings = has_pings or bool(member["pings"])
    if len(players) > 1:
        _check_party(players, request["fill"], policy)
    region = _require_region(queue_region(request, policy.regions[1:]), policy)
    reach = _reach(region, players if has_pings else (), policy)
    if not reach:
        raise Invalid(f"no region is within {policy.rules.max_ping_ms:g} ms of every member")
    party_id = request["party_id"] and checked_id("party_id", request["party_id"])
    ticket_id = checked_id("ticket_id", request["ticket_id"])
    return (
        WaitingTicket(ticket_id, policy.mode, party_id, players),
        policy.regions.index(region),
        reach,
    )


def ping(player: Player, region: str, queued_in: str, policy: Policy) -> float:
    """Returns a player's ping. Without one, they just reach their queue's region, and no other."""
    if region in player.pings:
        return player.pings[region]
    is_assumed = region == queued_in or (queued_in == GLOBAL and not player.pings)
    return policy.rules.max_ping_ms if is_assumed else math.inf


def _player(member: Member, policy: Policy) -> Player:
    rating, uncertainty, source = member["rating"], member["uncertainty"], member.get("source")
    if rating is None:
        rating, uncertainty = policy.ratings.value, policy.ratings.uncertainty
        source = source or "starting"
    if not abs(rating) <= MAX_RATING:  # NaN fails this too
        raise Invalid(f"rating: {rating} is not a number between -10^9 and 10^9")
    if uncertainty and not 0 <= uncertainty <= MAX_RATING:
        raise Invalid(f"uncertainty: {uncertainty} is not a number between 0 and 10^9")
    return Player(
        checked_id("player_id", member["player_id"]),
        rating,
        uncertainty or 0.0,
        source or "request",
        _checked_pings(member["pings"], policy) if member["pings"] else NO_PINGS,
        _checked_blocks(member["blocked"]) if member["blocked"] else (),
    )


def _checked_pings(pings: dict[str, float], policy: Policy) -> dict[str, float]:
    for region, ping_ms in pings.items():
        _require_region(region, policy)
        if not 0 <= ping_ms < math.inf:
            raise Invalid(f"pings: {ping_ms} is not a number of milliseconds")
    return pings


def _checked_blocks(player_ids: list[str]) -> tuple[str, ...]:
    if len(player_ids) > MAX_BLOCKED:
        raise Invalid(f"blocked: a player may block at most {MAX_BLOCKED:,}")
    return tuple(checked_id("blocked", one) for one in player_ids)


def _check_party(players: tuple[Player, ...], fill: bool, policy: Policy) -> None:
    ids = [player.id for player in players]
    if len(set(ids)) < len(ids):
        raise Invalid(f"{max(ids, key=ids.count)!r} is in the party twice")
    may_mix = fill or policy.rules.merge_parties_after_s is not None
    if not may_mix and not policy.can_play_unmixed(len(ids)):
        problem = f"parties of {len(ids)} alone can never make teams of {policy.team_size}"
        raise Invalid(f"{problem}; set fill")


def _require_region(region: str, policy: Policy) -> str:
    if region not in policy.regions:
        known = ", ".join(policy.regions)
        raise Invalid(f"unknown region {region[:100]!r}; the rules have {known}", "region")
    return region


def _reach(queued_in: str, players: tuple[Player, ...], policy: Policy) -> int:
    """Returns the mask of regions within reach. With no `players`, nothing is known of pings."""
    everywhere = (1 << len(policy.regions)) - 1
    if policy.rules.casual:
        return everywhere
    if not players:
        return everywhere if queued_in == GLOBAL else 1 << policy.regions.index(queued_in)
    return sum(
        1 << bit
        for bit, region in enumerate(policy.regions)
        if all(ping(p, region, queued_in, policy) <= policy.rules.max_ping_ms for p in players)
    )
