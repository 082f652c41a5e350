"""Turns each record that `validate` reads into a ledger entry or a reject."""

import time
from collections import defaultdict
from typing import Any, NamedTuple

from ..core.charter import CHARTER_KINDS
from ..core.commands import checked_command
from ..core.entries import Command, Entry, Fingerprint, Origin, Verdict
from ..core.errors import Invalid, NotFound
from ..core.ids import clean_id
from ..core.integrity.verdict import judged
from ..core.match import Match
from ..core.tokens import vouched
from ..log.log import COMMANDS, RESULTS, Record
from ..log.source import Batch, Span
from ..schemas.inbound import Inbound
from ..schemas.records import (
    RESULT,
    decode_command,
    encode_entry,
    encode_reject,
    match_bytes,
    to_entry,
)
from .deployment import Deployment, now_ms
from .inspector import integrity_of
from .profiles import Memberships
from .rulebook import Rulebook

MAX_ENTRY_BYTES = 900_000  # within what a broker takes by default
REFRESH_S = 1


class Verdicts(NamedTuple):
    """It may cross to another worker, so entries are bytes."""

    span: Span
    end: int | None  # of the records, if there were any
    entries: defaultdict[str, list[tuple[bytes, Verdict, bool]]]  # by game; and if a server sent it
    amendments: list[tuple[str, Entry]]  # those of them that are rules or reverts
    served: defaultdict[str, list[str]]  # by game, the matches that a server has reported
    rejects: list[Record]


class Judge:
    """Checks all that one record shows. What takes a player's history is the inspector's."""

    def __init__(
        self, deployment: Deployment, rulebook: Rulebook, topic_ids: dict[str, str]
    ) -> None:
        self._deployment, self._rulebook, self._topic_ids = deployment, rulebook, topic_ids
        self._memberships, self._integrity = Memberships(deployment), integrity_of(deployment)
        self._inbound, self._time_ms, self._refreshed_s = Inbound(), 0, 0.0

    def judge(self, batch: Batch) -> Verdicts:
        span, records = batch.span, batch.records
        end = records.end if batch.is_news else None
        verdicts = Verdicts(span, end, defaultdict(list), [], defaultdict(list), [])
        self._inbound, self._time_ms, is_fresh = self._deployment.inbound(), now_ms(), False
        if records.offsets:
            self._memberships.refresh(batch.read_s)
        if self._deployment.settings.cluster and time.monotonic() > self._refreshed_s + REFRESH_S:
            self._refresh()
        for offset, key, value in zip(*records[:3], strict=True):
            origin = Origin(topic=span.topic.name, partition=span.partition, offset=offset)
            reject = self._judge(verdicts, origin, key, value)
            if (
                reject and not is_fresh
            ):  # a game may have begun, or another worker changed its rules
                self._refresh()
                reject, is_fresh = self._judge(verdicts, origin, key, value), True
            if reject:
                verdicts.rejects.append((None, reject))
        return verdicts

    def _refresh(self) -> None:
        self._rulebook.refresh()
        self._refreshed_s = time.monotonic()

    def _judge(
        self,
        verdicts: Verdicts,
        origin: Origin,
        key: bytes | None,
        value: bytes | None,
        redrive: Command | None = None,
    ) -> bytes | None:
        """Returns the reject, if it is one."""
        try:
            command, result = self._command(origin, value, redrive)
            if command.kind == "redrive" and not redrive:
                return self._judge(verdicts, **command.body, redrive=command)
            command = checked_command(command, self._rulebook.timeline(command.game))
            return self._accept(verdicts, command, origin, result)
        except (Invalid, NotFound) as error:
            return encode_reject(origin, key, value, error, self._time_ms)

    def _command(
        self, origin: Origin, value: bytes | None, redrive: Command | None
    ) -> tuple[Command, Any]:
        """With an id that is the same each time that the record is read. And a result's record."""
        if origin["topic"] != COMMANDS.name:
            result = decode_result(self._deployment, self._inbound, origin["topic"], value)
            game, match = result["game"], self._match_of(result)
            if redrive:  # with an id of its own, it counts even if the original was reverted
                return redrive._replace(game=game, kind="result", body=match), result
            return Command(game, "result", match), result
        command = decode_command(value, self._inbound)
        if command.id or command.kind == "result":
            return command, None
        place = self._topic_ids.get(origin["topic"]), origin["partition"], origin["offset"]
        return command._replace(id=repr(place)), None

    def _match_of(self, result: dict[str, Any]) -> Match:
        """The latest rules say whether a token is needed, so that no date can get round them."""
        rules = self._rulebook.timeline(result["game"]).latest
        if not rules.tokens:
            return result["match"]
        if not result["token"]:
            raise Invalid(
                f"token: there is none, and {result['game']} does not have tokens = false"
            )
        claims = self._deployment.keyring.open(result["token"])
        return vouched(claims, result["game"], result["server_id"], result["match"], rules)

    def _accept(self, verdicts: Verdicts, command: Command, origin: Origin, result: Any) -> None:
        game, kind, body = command[:3]
        if kind == "day" and body["at"] > self._time_ms:
            raise Invalid("that day has not begun")
        content = encoded_match = match_bytes(body) if kind == "result" else None
        if result and result["is_time_assumed"]:  # each retry has another
            content = match_bytes(body | {"started_at": None, "ended_at": 0})
        entry = to_entry(command, self._time_ms, origin, content)
        if result:
            entry = self._with_fingerprints(
                self._memberships.stamped(game, entry), result["clients"]
            )
        if kind == "result":
            entry = judged(entry, self._integrity(game, body["mode"]), {}, {})
        encoded = encode_entry(entry, encoded_match if entry.body is body else None)
        if len(encoded) > MAX_ENTRY_BYTES:
            raise Invalid(f"the entry would be larger than {MAX_ENTRY_BYTES:,} bytes")
        verdicts.entries[game].append((encoded, entry.verdict, result is not None))
        if result:
            verdicts.served[game].append(body["match_id"])
        if kind in CHARTER_KINDS:
            self._rulebook.expect(game, entry)
            verdicts.amendments.append((game, entry))

    def _with_fingerprints(self, entry: Entry, clients: list[Any]) -> Entry:
        if not clients:
            return entry
        if (settings := self._deployment.settings).kafka and not settings.secret:
            raise Invalid(
                "a device or address is kept as a keyed hash, which needs LADDERLOG_SECRET"
            )
        hashed = self._deployment.keyring.fingerprint
        prints = [
            Fingerprint(
                player_id=clean_id(one["player_id"]),
                device=hashed(one["device"]),
                address=hashed(one["address"]),
            )
            for one in clients
        ]
        return entry._replace(fingerprints=prints)


def decode_result(deployment: Deployment, inbound: Inbound, topic: str, value: bytes | None) -> Any:
    """Of `results`, or of a team's own topic."""
    if topic == RESULTS.name:
        return inbound.decode(RESULT, value)
    for one, game in deployment.sources.items():
        if one.name == topic and (source := deployment.games[game].source):
            return RESULT.shape.fit(source.to_result(game, inbound.plain(value)), is_strict=False)
    raise Invalid(f"no game reads results from {topic[:100]!r}")
