"""Shows a match as gateways, servers and operators see it: without its token or block lists."""

from typing import Any

from ..ids import bot_ids
from ..times import to_text
from .lineups import blank_lineup
from .match_states import KnownMatch


def match_view(match: KnownMatch) -> dict[str, Any]:
    """The match must have its `record`."""
    lineup, is_aborted = match.lineup or blank_lineup(), match.state == "aborted"
    return {
        "match_id": match.id,
        "state": match.state,
        "since": to_text(match.since_ms),
        "reason": match.reason,
        "mode": match.mode,
        "region": match.region,
        "server": match.server_id or None,
        "address": None if is_aborted or match.state == "proposed" else match.record["address"],
        "teams": [[one for one in team if one not in match.replaced] for team in match.teams],
        "sides": lineup["sides"],
        "roles": lineup["roles"],
        "bots": match.bots,
        "bot_ids": bot_ids(match.bots),
        "attributes": lineup["attributes"],
        "parties": [_party(ticket, lineup) for ticket in match.record["tickets"]],
        "accepted": list(match.accepted),
        "gone": list(match.gone),
        "vacant": list(match.vacant),
        "replaced": list(match.replaced),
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
