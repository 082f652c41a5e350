"""The steps that take one record of `validate`'s input to a ledger entry.

They check all that the record itself shows. What takes a player's history is the cheat scorer's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...core.commands import checked_command
from ...core.entries import Command, Entry, Fingerprint, Origin
from ...core.errors import Invalid, Unsafe
from ...core.ids import clean_id
from ...core.integrity.verdict import judged
from ...core.rules_history import RULES_HISTORY_KINDS
from ...core.timeline import Timeline
from ...core.tokens import Claims, with_claims
from ...log.log import BOOKMARKS, COMMANDS, RESULTS, ledger
from ...runtime.deployment import Deployment, now_ms
from ...runtime.profiles import Memberships
from ...runtime.rulebook import Rulebook
from ...schemas.inbound import Inbound
from ...schemas.records import RESULT, decode_command, encode_entry, encode_match, to_entry
from .findings import NOTE_BYTES, encode_judged

BOOKMARK_BYTES = 1000  # at most, beside the copy of an entry that it holds


@dataclass(slots=True, eq=False)
class Draft:
    """An entry in the making. Each step fills in more of it, unless one has given an `error`."""

    origin: Origin
    key: bytes | None
    value: bytes | None
    error: Exception | None = None
    redrive: Command | None = None  # that brought the record back from `rejects`
    result: Any = None  # as `result.avsc`, if a game server sent it
    timeline: Timeline = field(init=False)  # of its game
    claims: Claims | None = None  # of its token, if it needs one
    command: Command = field(init=False)
    encoded_match: bytes | None = None
    content: bytes | None = None  # of which a result's id is a hash
    entry: Entry = field(init=False)
    encoded: bytes = b""


Step = Callable[[Draft], None]  # raises `Invalid` or `NotFound`


class Parser:
    """`decode` comes first, and needs no rules. The later `steps` may be run again."""

    def __init__(
        self, deployment: Deployment, rulebook: Rulebook, topic_ids: dict[str, str]
    ) -> None:
        self._deployment, self._rulebook, self._topic_ids = deployment, rulebook, topic_ids
        self._memberships = Memberships(deployment)
        self._inbound = Inbound()
        self._fitting: dict[str, float] = {}  # by game, the bytes of an entry that is sure to fit
        self.time_ms = 0
        self.steps: list[Step] = [
            self._open_token,
            self._vouch,
            self._check,
            self._encode_match,
            self._enter,
            self._encode_entry,
        ]

    def begin(self, read_s: float) -> None:
        """Before each batch, given the time at which it was read."""
        self._inbound, self.time_ms = self._deployment.inbound(), now_ms()
        self._memberships.refresh(read_s)

    def decode(self, draft: Draft) -> None:
        """A command gets an id that is the same each time that its record is read."""
        origin = draft.origin
        if origin["topic"] != COMMANDS.name:
            draft.result = decode_result(
                self._deployment, self._inbound, origin["topic"], draft.value
            )
            return
        draft.command = decode_command(draft.value, self._inbound)
        if not draft.command.id and draft.command.kind != "result":
            place = self._topic_ids.get(origin["topic"]), origin["partition"], origin["offset"]
            draft.command = draft.command._replace(id=repr(place))
        if draft.command.kind == "redrive" and not draft.redrive:
            draft.redrive, original = draft.command, draft.command.body
            draft.origin, draft.key, draft.value = (original[k] for k in ("origin", "key", "value"))
            self.decode(draft)

    def _open_token(self, draft: Draft) -> None:
        """The latest rules say whether a token is needed, so that no date can get round them."""
        draft.claims, result = None, draft.result
        game = result["game"] if result else draft.command.game
        try:
            draft.timeline = self._rulebook.timeline(game)
        except Unsafe as error:  # which must not stop the other games
            raise Invalid(str(error)) from None
        if result and draft.timeline.latest.tokens:
            if not result["token"]:
                problem = f"there is none, and {result['game']} does not have tokens = false"
                raise Invalid(f"token: {problem}")
            draft.claims = self._deployment.keyring.open(result["token"])

    def _vouch(self, draft: Draft) -> None:
        if not (result := draft.result):
            return
        game, match = result["game"], result["match"]
        if draft.claims:
            match = with_claims(
                draft.claims, game, result["server_id"], match, draft.timeline.latest
            )
        if draft.redrive:  # with an id of its own, it counts even if the original was reverted
            draft.command = draft.redrive._replace(game=game, kind="result", body=match)
        else:
            draft.command = Command(game, "result", match)

    def _check(self, draft: Draft) -> None:
        command = checked_command(draft.command, draft.timeline)
        if command.kind == "day" and command.body["at"] > self.time_ms:
            raise Invalid("that day has not begun")
        draft.command = command

    def _encode_match(self, draft: Draft) -> None:
        if draft.command.kind == "result":
            draft.encoded_match, draft.content = encode_match(draft.command.body)

    def _enter(self, draft: Draft) -> None:
        command, result, content = draft.command, draft.result, draft.content
        if result and result["is_time_assumed"]:  # each retry has another
            content = encode_match(command.body | {"started_at": None, "ended_at": 0}).content
        entry = to_entry(command, self.time_ms, draft.origin, content)
        if result:
            entry = self._memberships.stamped(command.game, entry)
        if result and result["clients"]:
            entry = entry._replace(fingerprints=self._fingerprints(result["clients"]))
        if command.kind == "result":
            mode = self._rulebook.rules_history(command.game).mode_settings(command.body["mode"])
            entry = judged(entry, mode, {}, {})
        draft.entry = entry

    def _encode_entry(self, draft: Draft) -> None:
        is_unchanged = draft.entry.body is draft.command.body
        draft.encoded = encode_entry(draft.entry, draft.encoded_match if is_unchanged else None)
        log, game = self._deployment.log, draft.command.game
        if draft.entry.kind in RULES_HISTORY_KINDS:
            log.sizes.require(BOOKMARKS, len(draft.encoded) + BOOKMARK_BYTES)
        if game not in self._fitting and not log.describe(ledger(game)):
            self._fitting[game] = math.inf  # it is gone, for which the appender rejects this
        if len(draft.encoded) > self._fitting.get(game, 0):
            draft.encoded = encode_judged(log, game, draft.entry)
            is_noted = bool(draft.entry.findings)
            log.sizes.require(ledger(game), len(draft.encoded) + NOTE_BYTES * (not is_noted))
            self._fitting[game] = log.sizes.room(ledger(game)) - NOTE_BYTES

    def _fingerprints(self, clients: list[Any]) -> list[Fingerprint]:
        settings = self._deployment.settings
        if settings.kafka and not settings.secret:
            raise Invalid(
                "a device or address is kept as a keyed hash, which needs LADDERLOG_SECRET"
            )
        hashed = self._deployment.keyring.fingerprint
        return [
            Fingerprint(
                player_id=clean_id(one["player_id"]),
                device=hashed(one["device"]),
                address=hashed(one["address"]),
            )
            for one in clients
        ]


def decode_result(deployment: Deployment, inbound: Inbound, topic: str, value: bytes | None) -> Any:
    """Of `results`, or of a team's own topic."""
    if topic == RESULTS.name:
        return inbound.decode(RESULT, value)
    for one, game in deployment.sources.items():
        if one.name == topic and (source := deployment.games[game].source):
            return RESULT.shape.fit(source.to_result(game, inbound.plain(value)), is_strict=False)
    raise Invalid(f"no game reads results from {topic[:100]!r}")
