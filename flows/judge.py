"""Turns each record that `validate` reads into a ledger entry or a reject."""

from collections import defaultdict
from typing import Any, NamedTuple

from ..core.charter import CHARTER_KINDS
from ..core.commands import checked_command
from ..core.entries import Command, Entry, Fingerprint, Origin
from ..core.errors import Invalid, NotFound
from ..core.ids import clean_id
from ..core.match import Match
from ..core.timeline import Timeline
from ..core.tokens import vouched
from ..log.log import RESULTS, Record
from ..log.source import Batch
from ..schemas.records import RESULT, decode_command, encode_entry, encode_reject, to_entry
from .deployment import Deployment, now_ms
from .rulebook import Rulebook

MAX_ENTRY_BYTES = 900_000  # within what a broker takes by default


class Verdicts(NamedTuple):
    batch: Batch
    time_ms: int
    entries: dict[str, list[tuple[Entry, bytes]]]  # by game; not yet inspected
    amendments: list[tuple[str, Entry]]  # those of them that are rules or reverts
    served: dict[str, list[str]]  # by game, the matches that a server has reported
    rejects: list[Record]


class Judge:
    def __init__(
        self, deployment: Deployment, rulebook: Rulebook, topic_ids: dict[str, str]
    ) -> None:
        self._deployment, self._rulebook, self._topic_ids = deployment, rulebook, topic_ids
        self._has_looked_for_games = False

    def judge(self, batch: Batch) -> Verdicts:
        verdicts = Verdicts(batch, now_ms(), defaultdict(list), [], defaultdict(list), [])
        topic, partition = batch.span.topic.name, batch.span.partition
        self._has_looked_for_games = False
        for offset, key, value in zip(*batch.records[:3], strict=True):
            self._judge(
                verdicts, Origin(topic=topic, partition=partition, offset=offset), key, value
            )
        return verdicts

    def _judge(
        self,
        verdicts: Verdicts,
        origin: Origin,
        key: bytes | None,
        value: bytes | None,
        redrive: Command | None = None,
    ) -> None:
        try:
            command, result = self._command(origin, value, redrive)
            if command.kind == "redrive" and not redrive:
                self._judge(verdicts, **command.body, redrive=command)
            else:
                self._accept(
                    verdicts,
                    checked_command(command, self._timeline(command.game)),
                    origin,
                    result,
                )
        except (Invalid, NotFound) as error:
            verdicts.rejects.append(
                (None, encode_reject(origin, key, value, error, verdicts.time_ms))
            )

    def _command(
        self, origin: Origin, value: bytes | None, redrive: Command | None
    ) -> tuple[Command, Any]:
        """With an id that is the same each time that the record is read. And a result's record."""
        if origin["topic"] == RESULTS.name:
            result = RESULT.decode(value)
            game, match = result["game"], self._match_of(result)
            if redrive:  # with an id of its own, it counts even if the original was reverted
                return redrive._replace(game=game, kind="result", body=match), result
            return Command(game, "result", match), result
        command = decode_command(value)
        if command.id or command.kind == "result":
            return command, None
        place = self._topic_ids.get(origin["topic"]), origin["partition"], origin["offset"]
        return command._replace(id=repr(place)), None

    def _match_of(self, result: dict[str, Any]) -> Match:
        """The latest rules say whether a token is needed, so that no date can get round them."""
        rules = self._timeline(result["game"]).latest
        if not rules.tokens:
            return result["match"]
        if not result["token"]:
            raise Invalid(
                f"token: there is none, and {result['game']} does not have tokens = false"
            )
        claims = self._deployment.keyring.open(result["token"])
        return vouched(claims, result["game"], result["server_id"], result["match"], rules)

    def _accept(self, verdicts: Verdicts, command: Command, origin: Origin, result: Any) -> None:
        if command.kind == "day" and command.body["at"] > verdicts.time_ms:
            raise Invalid("that day has not begun")
        entry = to_entry(command, verdicts.time_ms, origin, result and result["is_time_assumed"])
        if clients := result and result["clients"]:
            hashed = self._deployment.keyring.fingerprint
            prints = [
                Fingerprint(
                    player_id=clean_id(one["player_id"]),
                    device=hashed(one["device"]),
                    address=hashed(one["address"]),
                )
                for one in clients
            ]
            entry = entry._replace(fingerprints=prints)
        encoded = encode_entry(entry)
        if len(encoded) > MAX_ENTRY_BYTES:
            raise Invalid(f"the entry would be larger than {MAX_ENTRY_BYTES:,} bytes")
        verdicts.entries[command.game].append((entry, encoded))
        if origin["topic"] == RESULTS.name:
            verdicts.served[command.game].append(command.body["match_id"])
        if entry.kind in CHARTER_KINDS:
            self._rulebook.expect(command.game, entry)
            verdicts.amendments.append((command.game, entry))

    def _timeline(self, game: str) -> Timeline:
        try:
            return self._rulebook.timeline(game)
        except NotFound:
            if not self._has_looked_for_games:  # it may have begun since; look once for each batch
                self._has_looked_for_games = True
                self._rulebook.bookmarks.refresh()
            return self._rulebook.timeline(game)
