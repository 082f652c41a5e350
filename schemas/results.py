"""Sorts a match, as programs hand one over, into the fields of `result.avsc`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..core.shapes import CLIENT_FIELDS, NEUTRAL, PROOF_FIELDS, SIDE


def as_result(game: str, match: Mapping[str, Any]) -> dict[str, Any]:
    """Takes the proof out of the match's fields, and devices and addresses out of its players'."""
    fields = dict(with_side_tags(match))
    result = {name: fields.pop(name, None) for name in PROOF_FIELDS}
    result["is_time_assumed"] = fields.pop("is_time_assumed", False)
    fields["participants"], clients = list(map(dict, fields["participants"])), []
    for one in fields["participants"]:
        if not one.keys().isdisjoint(CLIENT_FIELDS):
            client = {name: one.pop(name, None) for name in CLIENT_FIELDS}
            clients += [client | {"player_id": one["player_id"]}] * any(client.values())
    return {"game": game, "match": fields, "clients": clients, **result}


def with_side_tags(match: Any) -> Any:
    """Moves a match's `neutral`, and each player's `side`, into their tags. It checks nothing."""
    with suppress(AttributeError, KeyError, TypeError):  # the schema's own check names a mistake
        if NEUTRAL in match or any(SIDE in one for one in match["participants"]):
            players = [_as_a_tag(one, SIDE) for one in match["participants"]]
            return _as_a_tag({**match, "participants": players}, NEUTRAL)
    return match


def _as_a_tag(record: Mapping[str, Any], name: str) -> dict[str, Any]:
    rest, value = {key: one for key, one in record.items() if key != name}, record.get(name)
    tag = {name: "true" if value is True else value}
    return rest | {"tags": (record.get("tags") or {}) | tag} if value else rest
