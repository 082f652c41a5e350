"""Turns what a source says about a match into a result, a correction, a void, or nothing."""

import math

from ...core.entries import Command, Void
from ...core.errors import Invalid
from ...core.match import Match
from ...core.source import Source
from ...importers.topics.gathering import gathered
from ...runtime.worker import Worker
from .checks import Checks
from .drafts import Assembly, Draft, Piece, Revision
from .versions import Version, Versions, lane_of


class Reviser:
    """Compares each change with the match's last version, so reading it again changes nothing."""

    def __init__(self, worker: Worker, game: str) -> None:
        self._game, self._rulebook, self._checks = game, worker.rulebook, Checks(worker)
        settings = worker.deployment.settings
        self._versions = Versions(
            settings.data / "versions" / f"{settings.prefix}.{game}", worker.rulebook, game
        )

    def revise(self, source: Source, groups: list[list[Piece]], read_s: float) -> list[Draft]:
        """Returns checked drafts. A group is one change, or the session of a match's players."""
        self._rulebook.refresh()
        self._versions.catch_up()
        self._checks.begin(read_s)
        return [draft for group in groups if (draft := self._draft(source, group))]

    def close(self) -> None:
        self._versions.close()

    def _draft(self, source: Source, pieces: list[Piece]) -> Draft | None:
        change, record, _ = pieces[-1]
        versions = self._versions.of(change.match_id)
        if source.per == "match" and change.kind != "result" and _is_outdated(pieces[-1], versions):
            return None
        last = versions[-1] if versions else None
        if last and not last.lane and not source.changes:
            last = None  # only a table's rows build on what came from elsewhere
        is_undone = bool(record.redrive and last and self._is_reverted(last))
        draft = self._built_on(last, source, pieces, is_undone)
        if (
            not draft or draft.error or (last and change.kind == "result")
        ):  # a repeat, or a conflict
            return draft
        if last and last.lane and not is_undone and last.entry.body == draft.entry.body:
            return None
        if (ruling := self._operators_change(versions)) and change.kind != "result":
            is_voided = ruling.entry.kind == "void"
            if record.redrive or (source.per == "player" and is_voided):
                problem = f"an operator has {'voided' if is_voided else 'corrected'} this match"
                draft.error = Invalid(
                    f"{problem}. To let the record count, revert that and redrive"
                )
            elif source.per == "player":
                draft = self._built_on(ruling, source, pieces, False)
        if draft and not draft.error:
            self._versions.expect(draft)
        return draft

    def _built_on(
        self, last: Version | None, source: Source, pieces: list[Piece], is_undone: bool
    ) -> Draft | None:
        """Returns the checked version after the `last`. If that `is_undone`, none of it is kept.

        Each version's id follows from the one before, so a value that comes back is no duplicate.
        """
        changes, record = [one.change for one in pieces], pieces[-1].record
        kind, match_id = changes[-1].kind, changes[-1].match_id
        draft = Draft(record.origin, record.key, record.value, redrive=record.redrive)
        draft.assembly = Assembly(list(dict.fromkeys(one.record for one in pieces)), None)
        old: Match | None = last.entry.body if last and last.entry.kind != "void" else None
        its_id = f"{last and last.entry.id.hex()} {[*draft.origin.values()]} {match_id}"
        try:
            if result := gathered(None if is_undone else old, changes, source):
                draft.result = result | {"game": self._game}
                if kind == "correction" or (last and kind != "result"):
                    revision = Revision(its_id, _memberships(source, old))
                    draft.assembly = Assembly(draft.records, revision)
            elif last or kind == "void":
                void = Void(match_id=match_id, after=None)
                draft.command = Command(self._game, "void", void, its_id)
            elif all(one.must_exist for one in changes):
                raise Invalid(f"the tombstone's key names no match: {match_id!r}")
            else:
                return None
        except Invalid as error:
            draft.error = error.with_traceback(None)
        self._checks.take_through([draft])
        return draft

    def _operators_change(self, versions: list[Version]) -> Version | None:
        """Returns a correction or void that outranks the source's latest version."""
        if len(versions) < 2 or (theirs := versions[0]).lane or theirs.entry.kind == "result":
            return None
        is_later = (theirs.offset or 0) > (versions[-1].offset or math.inf)
        return theirs if is_later and not self._is_reverted(theirs) else None

    def _is_reverted(self, version: Version) -> bool:
        """Goes by the reverts' offsets, since the rulebook does not know the ids of reports."""
        history, match = self._rulebook.history(self._game), version.entry.body
        return any(
            one.body["start"] <= (version.offset or -1) < one.body["end"]
            and all(one.body[name] in (None, match.get(name)) for name in ("mode", "region"))
            for at, one in history.entries
            if one.kind == "revert" and not history.is_reverted(at)
        )


def _is_outdated(piece: Piece, versions: list[Version]) -> bool:
    """Tells whether a record has had its turn, and a later version has replaced it since.

    One that was sent after a version was recorded has not, though its topic's offsets began anew.
    """
    origin = piece.record.origin
    its = next((one for one in reversed(versions) if one.lane == lane_of(origin)), None)
    if not (its and its.entry.origin) or piece.time_ms > its.entry.recorded_at:
        return False
    return origin["offset"] < its.entry.origin["offset"] + (its is not versions[-1])


def _memberships(source: Source, old: Match | None) -> dict[str, dict[str, object]]:
    """Returns what the players' profiles said when the match was first reported."""
    names = [name for name in ("clan", "verified") if name not in source.fields]
    players = old["participants"] if old else ()
    return {one["player_id"]: {name: one[name] for name in names} for one in players}
