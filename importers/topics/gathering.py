"""Puts a match together from the records of its players."""

from typing import Any

from ...core.errors import Invalid
from ...core.ids import clean_id
from ...core.match import Match
from ...core.shapes import PROOF_FIELDS
from ...core.source import Source
from .changes import Change


def gathered(old: Match | None, changes: list[Change], source: Source) -> Any:
    """Returns the result that these changes leave of a match, or None if they leave none.

    A player's later record replaces their earlier one.
    """
    if source.per == "match" or changes[-1].kind not in ("upsert", "delete"):
        return changes[-1].result
    players = _players(old) if old else {}
    results: dict[str, Any] = {}  # the latest of each player
    for change in changes:
        if change.result:
            own = _players(change.result["match"])
            players, results = players | own, results | dict.fromkeys(own, change.result)
        else:
            players.pop(change.player_id or "", None)
            results.pop(change.player_id or "", None)
    if not players:
        return None
    latest = [one.result for one in changes if any(one.result is its for its in results.values())]
    matches = [one["match"] for one in latest]
    if old and not (source.changes and matches):  # in a table, the rows say what holds now
        matches.insert(0, old)
    proof = {name: next((one[name] for one in latest if one[name]), None) for name in PROOF_FIELDS}
    match = _header(matches, is_a_table=bool(source.changes)) | {
        "participants": [*players.values()]
    }
    clients = [client for one in latest for client in one["clients"]]
    return {"match": match, "clients": clients, "is_time_assumed": False, **proof}


def _players(match: Any) -> dict[str, Any]:
    """Returns the players by id, each with the match's tags among their own."""
    players = (one | {"tags": match["tags"] | one["tags"]} for one in match["participants"])
    return {clean_id(one["player_id"]): one for one in players}


def _header(matches: list[Any], is_a_table: bool) -> dict[str, Any]:
    """A match lasts from its players' first start to their last end."""
    header = {"match_id": matches[0]["match_id"], "tags": {}}
    for name, pick in (
        ("started_at", min),
        ("ended_at", max),
        ("sequence", max),
        ("team_scores", max),
    ):
        header[name] = pick((one[name] for one in matches if one[name] is not None), default=None)
    for name in ("mode", "region"):
        given = [one[name] for one in matches if one[name]]
        if len(set(given)) > 1 and not is_a_table:
            raise Invalid(
                f"{name}: the players' records of match {header['match_id']!r} differ in it"
            )
        header[name] = given[-1] if given else None
    return header
