"""Shows a match as gateways, servers and operators see it: without its token or block lists."""

from functools import lru_cache
from typing import Any

from ..ids import bot_ids
from ..times import to_text
from .lineups import blank_lineup
from .match_states import KnownMatch

_ON_A_TICKET = (
    "match_id",
    "mode",
    "region",
    "reason",
    "teams",
    "sides",
    "roles",
    "bots",
    "attributes",
)


def match_view(match: KnownMatch) -> dict[str, Any]:
    """The match must have its `record`. Views share their lists, so the caller changes none."""
    has_address = match.state not in ("proposed", "aborted")
    return {
        "match_id": match.id,
        "state": match.state,
        "since": to_text(match.since_ms),
        "reason": match.reason,
        "mode": match.mode,
        "region": match.region,
        "server": match.server_id or None,
        "address": match.record["address"] if has_address else None,
        **_roster(match, match.replaced),
        "accepted": list(match.accepted),
        "gone": list(match.gone),
        "vacant": list(match.vacant),
        "replaced": list(match.replaced),
    }


def ticket_view(match: KnownMatch) -> dict[str, Any]:
    """Returns what a ticket shows of its match. It names no server that players cannot go to."""
    view, has_server = match_view(match), match.state in ("live", "ended")
    where = {name: view[name] if has_server else None for name in ("server", "address")}
    players = [player_id for team in view["teams"] for player_id in team]
    shown = {name: view[name] for name in _ON_A_TICKET}
    return shown | where | {"match_state": match.state, "players": players}


@lru_cache(1024)
def _roster(match: KnownMatch, replaced: tuple[str, ...]) -> dict[str, Any]:
    """Returns who plays. Only a refill changes that, but the feed shows it with every ticket."""
    lineup = match.lineup or blank_lineup()
    return {
        "teams": [[one for one in team if one not in replaced] for team in match.teams],
        "sides": lineup["sides"],
        "roles": lineup["roles"],
        "bots": match.bots,
        "bot_ids": bot_ids(match.bots),
        "attributes": lineup["attributes"],
        "parties": [_party(ticket, lineup) for ticket in match.record["tickets"]],
    }


def _party(ticket: Any, lineup: Any) -> dict[str, Any]:
    members = [
        {name: one[name] for name in ("player_id", "rating", "uncertainty")}
        | {"role": lineup["roles"].get(one["player_id"])}
        | {"attributes": lineup["member_attributes"].get(one["player_id"], {})}
        for one in ticket["members"]
    ]
    return {name: ticket[name] for name in ("ticket_id", "party_id", "team")} | {"members": members}


def offer_state(match: KnownMatch, ticket_id: str) -> str:
    """Returns the state of a ticket whose match is not yet live."""
    return "accepted" if ticket_id in match.accepted else match.state
