"""Match tokens: the matchmaker's signed word on who plays, where and when.

A token is `ll1.CLAIMS.SIGNATURE`: the claims as a JSON array, and the HMAC-SHA256 of all that comes
before the last dot, both in URL-safe base64 without padding.
"""

import hmac
from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter

from .address import GLOBAL
from .errors import Invalid
from .ids import BOT, clean_id
from .match import MAX_ID_LENGTH, Match, Participant
from .rating_rules import System
from .rules import Mode, Rules
from .shapes import SIDE
from .times import EARLIEST_MS, LATEST_MS, to_text

CLOCK_SLACK_MS = 60_000  # by which a server's clock may be behind the matchmaker's
_SIGNATURE_BYTES = 32
_URL_SAFE, _STANDARD = bytes.maketrans(b"+/", b"-_"), bytes.maketrans(b"-_", b"+/")


class Claims(NamedTuple):
    game: str
    match_id: str
    server_id: str
    mode: str
    region: str
    started_at: int
    teams: list[list[str]]
    leavers: Sequence[str] = ()  # of those, the players whose seats were refilled


_Start = Annotated[int, Field(ge=EARLIEST_MS, lt=LATEST_MS)]
_Teams = list[list[str]]
_CLAIMS = TypeAdapter(
    tuple[str, str, str, str, str, _Start, _Teams]
)  # without leavers, as most are
_WITH_LEAVERS = TypeAdapter(tuple[str, str, str, str, str, _Start, _Teams, tuple[str, ...]])


class Keyring:
    """The first secret signs, and any of them verifies. That is how a secret is rotated."""

    def __init__(self, secrets: str) -> None:
        """`secrets` are separated by commas."""
        keys = filter(None, map(str.strip, secrets.split(",")))
        self._keys = [hmac.new(key.encode(), None, "sha256") for key in keys]
        if not self._keys:
            raise Invalid("the secret is blank")

    def sign(self, claims: Claims) -> str:
        form, fields = (_WITH_LEAVERS, claims) if claims.leavers else (_CLAIMS, claims[:-1])
        signed = b"ll1." + _encoded(form.serializer.to_json(fields, ensure_ascii=True))
        return (signed + b"." + _encoded(_digest(self._keys[0], signed))).decode()

    def fingerprint(self, text: str | None) -> int:
        """Returns a keyed hash of a device or an address. None gives 0."""
        if not text:
            return 0
        digest = _digest(self._keys[0], b"client " + text.encode())
        return int.from_bytes(digest[:8], signed=True)

    def signatures(self, text: str) -> list[str]:
        """Returns the text's signature under each secret. The first is the one that we give."""
        return [_digest(key, b"name " + text.encode())[:8].hex() for key in self._keys]

    def seal(self, content: bytes) -> bytes:
        """Returns the content, followed by its signature."""
        return content + _digest(self._keys[0], b"item " + content)

    def unseal(self, sealed: bytes) -> bytes | None:
        """Returns the content, if one of the secrets signed it."""
        content, signature = sealed[:-_SIGNATURE_BYTES], sealed[-_SIGNATURE_BYTES:]
        digests = (_digest(key, b"item " + content) for key in self._keys)
        return content if any(hmac.compare_digest(signature, one) for one in digests) else None

    def open(self, token: str) -> Claims:
        """Returns a token's claims. It parses nothing, and raises, unless a secret signed it."""
        signed, _, signature = token.encode(errors="replace").rpartition(b".")
        for key in self._keys:
            if hmac.compare_digest(signature, _encoded(_digest(key, signed))):
                return _claims(signed[4:])
        raise _refusal("it is forged or damaged, or its secret has been retired")


def with_claims(
    claims: Claims, game: str, server_id: str | None, match: Match, rules: Rules
) -> Match:
    """Fills in what a match leaves out from its token. Raises `Invalid` if the two differ."""
    if game != claims.game or clean_id(match["match_id"]) != claims.match_id:
        raise _refusal(f"it is reused from match {claims.match_id!r} of {claims.game}")
    if clean_id(server_id or "") != claims.server_id:
        given = f"the match was given to server {claims.server_id!r}"
        raise _refusal(f"{given}, not {_quoted(server_id)}")
    if match["mode"] not in (None, claims.mode):
        raise _refusal(f"its mode is {claims.mode!r}, not {_quoted(match['mode'])}")
    if match["region"] not in (None, claims.region):
        raise _refusal(f"its region is {claims.region!r}, not {_quoted(match['region'])}")
    whole = match.copy()
    whole["mode"] = claims.mode
    whole["region"] = None if claims.region == GLOBAL else claims.region
    whole["started_at"] = _start(match, claims.started_at, rules.token_hours)
    whole["participants"] = _in_teams(match["participants"], claims.teams, claims.leavers)
    mode = rules.modes.get(claims.mode)
    if mode and mode.sides and isinstance(mode.rating, System) and mode.rating.advantage:
        _add_sides(whole["participants"], claims.teams, mode)
    return whole


def _add_sides(participants: list[Participant], teams: _Teams, mode: Mode) -> None:
    """A token's teams stand in the order of their mode's sides. A side that is reported stays."""
    sides = (kind.side for kind in mode.kinds for _ in range(kind.teams))
    side_of = {who: side for team, side in zip(teams, sides, strict=False) for who in team}
    for at, one in enumerate(participants):
        if side := side_of.get(clean_id(one["player_id"])):
            participants[at] = {**one, "tags": {SIDE: side} | one["tags"]}


def _claims(encoded: bytes) -> Claims:
    """Parses signed claims. They are checked too, since whoever has a secret can sign anything."""
    for form in (_CLAIMS, _WITH_LEAVERS):
        try:
            text = a2b_base64(encoded.translate(_STANDARD) + b"==")
            return Claims(*form.validator.validate_json(text))
        except ValueError:
            continue
    raise _refusal("it is signed, but its claims are not those of a match")


def _start(match: Match, made_ms: int, token_hours: float) -> int:
    started_at, ended_at = match["started_at"], match["ended_at"]
    if started_at is None:
        started_at = min(made_ms, ended_at)
    if min(started_at, ended_at) < made_ms - CLOCK_SLACK_MS:
        raise _refusal(f"the result is dated before the match was made, at {to_text(made_ms)}")
    if ended_at > made_ms + token_hours * 3_600_000:
        raise _refusal(f"it expired {token_hours:g} hours after {to_text(made_ms)}")
    return started_at


def _in_teams(
    participants: list[Participant], teams: _Teams, leavers: Sequence[str]
) -> list[Participant]:
    """Names each team by its number in the token. A player alone has none.

    A result need not name bots, or the `leavers`. Those that it names count as having left.
    """
    team_of = {}
    for at, team in enumerate(teams):
        for player_id in team:
            team_of[player_id] = at
    renamed, seen, named = [], set(), set()
    for one in participants:
        if (player_id := one["player_id"]) not in team_of:
            player_id = clean_id(player_id)
        seen.add(player_id)
        if (at := team_of.get(player_id)) is not None:
            if one["team"]:
                named.add((one["team"], at))
            number = str(at + 1) if len(teams[at]) > 1 else None
            if number != one["team"] or leavers:
                one = one.copy()
                one["team"], one["left"] = number, one["left"] or player_id in leavers
            renamed.append(one)
    if len(seen) != len(team_of) or len(renamed) != len(participants):
        needed = {one for one in team_of if one not in leavers and not one.startswith(BOT)}
        if strays := (seen - team_of.keys()) | (needed - seen):
            raise _refusal(f"the roster was changed; it differs in {_quoted(min(strays))}")
    if named and any(len(set(part)) < len(named) for part in zip(*named, strict=True)):
        raise _refusal("the roster was changed; its teams are not those of the match")
    return renamed


def _quoted(text: str | None) -> str:
    """Quotes any valid id whole, so that it can be masked if its player is erased."""
    return repr(text and text[:MAX_ID_LENGTH])


def _refusal(reason: str) -> Invalid:
    return Invalid(f"token: {reason}")


def _digest(key: hmac.HMAC, message: bytes) -> bytes:
    keyed = key.copy()
    keyed.update(message)
    return keyed.digest()


def _encoded(data: bytes) -> bytes:
    """Returns URL-safe base64 without padding, a third faster than `base64` does."""
    return b2a_base64(data).translate(_URL_SAFE, b"=\n")
