"""Sorts a match, as programs hand one over, into the fields of `result.avsc`."""

from collections.abc import Mapping
from typing import Any

from ..core.shapes import CLIENT_FIELDS, PROOF_FIELDS


def as_result(game: str, match: Mapping[str, Any]) -> dict[str, Any]:
    """Takes the proof out of the match's fields, and devices and addresses out of its players'."""
    fields = dict(match)
    result = {name: fields.pop(name, None) for name in PROOF_FIELDS}
    result["is_time_assumed"] = fields.pop("is_time_assumed", False)
    fields["participants"], clients = list(map(dict, fields["participants"])), []
    for one in fields["participants"]:
        client = {name: one.pop(name, None) for name in CLIENT_FIELDS}
        clients += [client | {"player_id": one["player_id"]}] * any(client.values())
    return {"game": game, "match": fields, "clients": clients, **result}
