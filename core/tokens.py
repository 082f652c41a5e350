"""Match tokens: the matchmaker's signed word on who plays, where and when.

A token is `ll1.CLAIMS.SIGNATURE`: the claims as a JSON array, and the HMAC-SHA256 of all that comes
before the last dot, both in URL-safe base64 without padding.
"""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from .address import GLOBAL
from .errors import Invalid
from .ids import clean_id
from .match import Match
from .rules import Rules
from .times import to_text

CLOCK_SLACK_MS = 60_000  # by which a server's clock may be behind the matchmaker's
_to_json = json.JSONEncoder(separators=(",", ":")).encode
_from_json = json.JSONDecoder().raw_decode


class Claims(NamedTuple):
    game: str
    match_id: str
    server_id: str
    mode: str
    region: str
    started_at: int
    teams: list[list[str]]


class Keyring:
    """The first secret signs, and any of them verifies. That is how a secret is rotated."""

    def __init__(self, secrets: str) -> None:
        """`secrets` are separated by commas."""
        self._keys = [
            hmac.new(key.encode(), None, "sha256")
            for key in map(str.strip, secrets.split(","))
            if key
        ]
        if not self._keys:
            raise Invalid("the secret is blank")

    def sign(self, claims: Claims) -> str:
        signed = b"ll1." + _encoded(_to_json(claims).encode())
        return (signed + b"." + _encoded(_digest(self._keys[0], signed))).decode()

    def fingerprint(self, text: str | None) -> int:
        """A keyed hash of a device or an address. None gives 0."""
        if not text:
            return 0
        digest = _digest(self._keys[0], b"client " + text.encode())
        return int.from_bytes(digest[:8], signed=True)

    def open(self, token: str) -> Claims:
        """Raises `Invalid` unless one of the secrets signed it. Nothing is parsed before that."""
        signed, _, signature = token.encode(errors="replace").rpartition(b".")
        for key in self._keys:
            if hmac.compare_digest(signature, _encoded(_digest(key, signed))):
                return Claims(*_from_json(urlsafe_b64decode(signed[4:] + b"==").decode())[0])
        raise Invalid("token: it is forged or damaged, or its secret has been retired")


def vouched(claims: Claims, game: str, server_id: str | None, match: Match, rules: Rules) -> Match:
    """The match, with what it leaves out taken from its token. Raises `Invalid` if they differ."""
    if (game, clean_id(match["match_id"])) != claims[:2]:
        raise Invalid(f"token: it is reused from match {claims.match_id!r} of {claims.game}")
    if clean_id(server_id or "") != claims.server_id:
        raise Invalid(
            f"token: the match was given to server {claims.server_id!r}, not {server_id!r:.200}"
        )
    for field in ("mode", "region"):
        if match[field] not in (None, getattr(claims, field)):
            raise Invalid(
                f"token: its {field} is {getattr(claims, field)!r}, not {match[field]!r:.200}"
            )
    earliest_ms = claims.started_at - CLOCK_SLACK_MS
    if any(at is not None and at < earliest_ms for at in (match["started_at"], match["ended_at"])):
        raise Invalid(
            f"token: the result is dated before the match was made, at {to_text(claims.started_at)}"
        )
    if match["ended_at"] > claims.started_at + rules.token_hours * 3_600_000:
        raise Invalid(
            f"token: it expired {rules.token_hours:g} hours after {to_text(claims.started_at)}"
        )
    started_at = (
        min(claims.started_at, match["ended_at"])
        if match["started_at"] is None
        else match["started_at"]
    )
    region = None if claims.region == GLOBAL else claims.region
    return {
        **_with_teams(match, claims.teams),
        "mode": claims.mode,
        "region": region,
        "started_at": started_at,
    }


def _with_teams(match: Match, teams: list[list[str]]) -> Match:
    team_of = {player_id: at for at, team in enumerate(teams) for player_id in team}
    ids = [clean_id(one["player_id"]) for one in match["participants"]]
    if strays := set(ids) ^ team_of.keys():
        raise Invalid(f"token: the roster was changed; it differs in {min(strays)!r:.200}")
    named = {
        (one["team"], team_of[who])
        for one, who in zip(match["participants"], ids, strict=True)
        if one["team"]
    }
    if len(named) > min(len({name for name, _ in named}), len({at for _, at in named})):
        raise Invalid("token: the roster was changed; its teams are not those of the match")
    participants = [
        one | {"team": str(team_of[who] + 1) if len(teams[team_of[who]]) > 1 else None}
        for one, who in zip(match["participants"], ids, strict=True)
    ]
    return match | {"participants": participants}  # pyright: ignore[reportReturnType]


def _digest(key: hmac.HMAC, message: bytes) -> bytes:
    (keyed := key.copy()).update(message)
    return keyed.digest()


def _encoded(data: bytes) -> bytes:
    return urlsafe_b64encode(data).rstrip(b"=")
