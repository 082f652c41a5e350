"""Turns what a source says about a match into a result, a correction, a void, or nothing."""

from ...core.entries import Command, Void
from ...core.errors import Invalid
from ...core.match import Match
from ...core.source import Source
from ...importers.topics.changes import Change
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
            settings.data / "versions" / settings.prefix, worker.rulebook, game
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
        draft = Draft(record.origin, record.key, record.value, redrive=record.redrive)
        draft.assembly = Assembly(list(dict.fromkeys(one.record for one in pieces)), None)
        try:
            if not self._fill(draft, source, [one.change for one in pieces], last):
                return None
        except Invalid as error:
            draft.error = error.with_traceback(None)
        self._checks.take_through([draft])
        if draft.error or (last and change.kind == "result"):  # a duplicate, or a conflict
            return draft
        if last and last.lane and self._is_no_change(last, draft):
            return None
        self._versions.expect(draft)
        return draft

    def _fill(
        self, draft: Draft, source: Source, changes: list[Change], last: Version | None
    ) -> bool:
        """Makes a draft a result, a correction or a void. Returns False if there is nothing to do.

        Each version's id follows from the one before, so a value that comes back is no duplicate.
        """
        kind, match_id = changes[-1].kind, changes[-1].match_id
        old: Match | None = last.entry.body if last and last.entry.kind != "void" else None
        its_id = f"{last and last.entry.id.hex()} {[*draft.origin.values()]} {match_id}"
        if result := gathered(old, changes, source):
            draft.result = result | {"game": self._game}
            if kind == "correction" or (last and kind != "result"):
                draft.assembly = Assembly(
                    draft.records, Revision(its_id, _memberships(source, old))
                )
        elif last or kind == "void":
            draft.command = Command(self._game, "void", Void(match_id=match_id, after=None), its_id)
        elif all(one.must_exist for one in changes):
            raise Invalid(f"the tombstone's key names no match: {match_id!r}")
        return bool(result or last or kind == "void")

    def _is_no_change(self, last: Version, draft: Draft) -> bool:
        """A redrive brings back what has been reverted."""
        history = self._rulebook.history(self._game)
        reverts = (one.body for _, one in history.entries if one.kind == "revert")
        if draft.redrive and any(last.offset in range(one["start"], one["end"]) for one in reverts):
            return False
        return last.entry.body == draft.entry.body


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
