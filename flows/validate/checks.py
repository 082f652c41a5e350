"""The checks that take one decoded record to a ledger entry.

They check all that the record itself shows. What takes a player's history is the cheat scorer's.
"""

import math
from collections.abc import Callable
from typing import Any

from ...core.commands import checked_command
from ...core.entries import Command, Entry, Fingerprint, as_a_sources
from ...core.errors import Invalid, NotFound, Unsafe
from ...core.ids import clean_id
from ...core.integrity.verdict import broken_limits
from ...core.purging import Purge
from ...core.rules_history import RULES_HISTORY_KINDS
from ...core.tokens import with_claims
from ...log.log import BOOKMARKS, ledger
from ...runtime.clock import now_ms
from ...runtime.erasures import Erasures
from ...runtime.worker import Worker
from ...schemas.records import encode_around_verdict, encode_match, timeless_content, to_entry
from .drafts import Draft, Revision
from .findings import VERDICT_BYTES
from .memberships import Memberships

BOOKMARK_BYTES = 1000  # at most, beside the copy of an entry that it holds

Step = Callable[[Draft], None]  # raises `Invalid` or `NotFound`


class Checks:
    """Takes drafts through its steps, in order. They may be run again."""

    def __init__(self, worker: Worker) -> None:
        self._deployment, self._log, self._rulebook = worker.deployment, worker.log, worker.rulebook
        self._memberships = Memberships(worker.log, worker.deployment.framing)
        self._fitting: dict[str, float] = {}  # by game, the bytes of an entry that is sure to fit
        self.time_ms = 0
        self._steps: list[Step] = [
            self._find_rules,
            self._open_token,
            self._apply_claims,
            self._check_structure,
            self._encode_match,
            self._make_entry,
            self._encode_entry,
        ]

    def begin(self, read_s: float) -> None:
        """Gets ready for a batch that was read at this time."""
        self.time_ms = now_ms()
        self._memberships.refresh(read_s)

    def take_through(self, drafts: list[Draft]) -> None:
        for step in self._steps:
            for draft in drafts:
                try:
                    if not draft.error:
                        step(draft)
                except (Invalid, NotFound) as error:
                    draft.error = error.with_traceback(None)

    def _find_rules(self, draft: Draft) -> None:
        game = draft.result["game"] if draft.result else draft.command.game
        try:
            draft.timeline = self._rulebook.timeline(game)
        except Unsafe as error:  # which must not stop the other games
            raise Invalid(str(error)) from None

    def _open_token(self, draft: Draft) -> None:
        """The latest rules say whether a token is needed, so that no date can get round them."""
        draft.claims, result = None, draft.result
        if result and draft.timeline.latest.needs_token(result["match"]["mode"]):
            if not result["token"]:
                mode = result["match"]["mode"]
                whose = result["game"] + (f"'s mode {mode!r:.100}" if mode else "")
                problem = f"there is none, and {whose} does not have tokens = false"
                raise Invalid(f"token: {problem}")
            draft.claims = self._deployment.keyring.open(result["token"])

    def _apply_claims(self, draft: Draft) -> None:
        if not (result := draft.result):
            return
        game, match = result["game"], result["match"]
        if claims := draft.claims:
            match = with_claims(claims, game, result["server_id"], match, draft.timeline.latest)
        if revision := draft.assembly and draft.assembly.revision:
            draft.command = Command(game, "correction", match, revision.id)
        elif draft.redrive:  # with an id of its own, it counts even if the original was reverted
            draft.command = draft.redrive._replace(game=game, kind="result", body=match)
        else:
            draft.command = Command(game, "result", match)

    def _check_structure(self, draft: Draft) -> None:
        command = checked_command(draft.command, draft.timeline)
        if command.kind == "day" and command.body["at"] > self.time_ms:
            raise Invalid("that day has not begun")
        if draft.assembly and command.kind == "correction":
            self._require_within_limits(command)
        draft.command = command

    def _require_within_limits(self, correction: Command) -> None:
        """A source's correction cannot be held for review, as its result can."""
        settings = self._rulebook.history(correction.game).mode_settings(correction.body["mode"])
        if broken := broken_limits(correction.body, self.time_ms, settings):
            limits = sorted({one["name"] for its in broken.values() for one in its})
            raise Invalid(f"the match would then break a hard limit: {', '.join(limits)}")

    def _encode_match(self, draft: Draft) -> None:
        if draft.command.kind == "result":
            draft.encoded_match, draft.content = encode_match(draft.command.body)

    def _make_entry(self, draft: Draft) -> None:
        command, result, content = draft.command, draft.result, draft.content
        if result and result["is_time_assumed"]:
            content = timeless_content(command.body)
        entry = to_entry(command, self.time_ms, draft.origin, content)
        if result:
            entry = self._memberships.stamped(command.game, entry)
        if result and (result["is_time_assumed"] or (draft.claims and draft.claims.leavers)):
            entry = entry._replace(has_loose_times=True)
        if result and result["clients"]:
            entry = entry._replace(fingerprints=self._fingerprints(result["clients"]))
        if draft.assembly and command.kind != "result":
            entry = _as_revision(entry, command, draft.assembly.revision)
        if self._rulebook.purges(command.game):
            entry = self._purged(command.game, entry)
        draft.entry = entry

    def _purged(self, game: str, entry: Entry) -> Entry:
        """Keeps a purged id out of the ledger. It comes last, so as to change no entry's id."""
        entry = Purge(Erasures(self._rulebook.bookmarks, [game]).is_purged).entry(entry)
        players = entry.body.get("participants", ())
        if len({one["player_id"] for one in players}) < len(players):
            raise Invalid("a purged player would be in the match twice")
        return entry

    def _encode_entry(self, draft: Draft) -> None:
        game, entry = draft.command.game, draft.entry
        match = draft.encoded_match if entry.body is draft.command.body else None
        before, after = draft.encoded = encode_around_verdict(entry, match)
        size, sizes = len(before) + len(after) + VERDICT_BYTES, self._log.sizes
        if entry.kind in RULES_HISTORY_KINDS:
            sizes.require(BOOKMARKS, size + BOOKMARK_BYTES)
        if game not in self._fitting and not self._log.describe(ledger(game)):
            self._fitting[game] = math.inf  # it is gone, for which the scorer refuses this
        if size > self._fitting.get(game, 0):
            sizes.require(ledger(game), size)
            self._fitting[game] = sizes.room(ledger(game))

    def _fingerprints(self, clients: list[Any]) -> list[Fingerprint]:
        if self._deployment.lacks_secret:
            problem = "a device or address is kept as a keyed hash, which needs LADDERLOG_SECRET"
            raise Invalid(problem)
        hashed = self._deployment.keyring.fingerprint
        return [
            Fingerprint(
                player_id=clean_id(one["player_id"]),
                device=hashed(one["device"]),
                address=hashed(one["address"]),
            )
            for one in clients
        ]


def _as_revision(entry: Entry, reported: Command, revision: Revision | None) -> Entry:
    """Returns a source's correction or void. Its players stay in the clans that they were in."""
    if revision:
        players = []
        for given, one in zip(
            reported.body["participants"], entry.body["participants"], strict=True
        ):
            kept = revision.memberships.get(one["player_id"], {})
            players.append(one | {name: its for name, its in kept.items() if given[name] is None})
        entry = entry._replace(body=entry.body | {"participants": players})
    return entry._replace(id=as_a_sources(entry.id))
