"""Tells what was edited in an export of participations from what the export had worked out."""

from typing import Any

from ..ids import ERASED
from ..ladder.ladder import Ladder, Report
from ..match import OUTCOMES, BadMatch, Match, Participant, players_of

_DERIVED = ("place", "outcome")


class Exported:
    """Some matches of a ladder, with each revision as an export showed it."""

    def __init__(self, ladder: Ladder, match_ids: list[str]) -> None:
        self.outdated: set[str] = set()  # the matches that have been changed since their export
        self._ladder, self._position = ladder, 0  # of the newest revision that it has
        self._revisions = ladder.revisions(match_ids)
        offsets = ladder.decided(match_ids).filter("prevails")["offset"] if self._revisions else ()
        self._prevailing = set(offsets)
        # What the export showed: by field, and then by offset and player.
        self._shown: dict[str, dict[tuple[int, str], object]] = {name: {} for name in _DERIVED}
        for rows in ladder.report_rows(match_ids, ["offset", "player", *_DERIVED]):
            named = rows.with_columns(player=ladder.players.names(rows["player"]))
            for offset, player_id, place, outcome in named.iter_rows():
                self._shown["place"][offset, player_id] = place or None
                self._shown["outcome"][offset, player_id] = [None, *OUTCOMES][outcome]

    def as_reported(self, edited: Match, revision: int | None) -> Match:
        """Returns the match without the places or outcomes that were derived, and not edited."""
        reports = self._revisions.get(edited["match_id"])
        if not reports:
            return edited
        report = reports[revision - 1] if revision and revision <= len(reports) else reports[-1]
        self._position = max(self._position, report.position)
        standing = [one.match for one in reports if one.offset in self._prevailing]
        if report.kind == "void" or report.match not in standing:
            self.outdated.add(edited["match_id"])
        players = self._with_erased_named(edited["participants"], report)
        present_id = self._ladder.moderation.present_id
        reported = {present_id(one["player_id"]): one for one in report.match["participants"]}
        known: list[Any] = [one for one in players if one["player_id"] in reported]
        for field, shown in self._shown.items():
            if all(one[field] == shown[report.offset, one["player_id"]] for one in known):
                for one in known:
                    one[field] = reported[one["player_id"]][field]
        for one in known:  # so that a revert of a merge still parts its accounts
            one["player_id"] = reported[one["player_id"]]["player_id"]
        return {**edited, "team_scores": report.match["team_scores"], "participants": players}

    def newer(self, match_ids: list[str]) -> list[str]:
        """Returns which of these other matches were reported after all that the export has."""
        revisions = self._ladder.revisions(match_ids).items()
        return [name for name, reports in revisions if reports[-1].position > self._position]

    def _with_erased_named(self, players: list[Participant], report: Report) -> list[Participant]:
        """Restores the ids of erased players, whose rows have none but are in the match's order.

        It also restores the name of a team that is named after one, for which the export has a
        stand-in.
        """
        if nameless := [one for one in players if one["player_id"] == ERASED]:
            missing = players_of(report.match) & self._ladder.moderation.erased
            missing -= {one["player_id"] for one in players}
            if len(nameless) != len(missing):
                raise BadMatch("player_id", f"the match has {len(missing)} erased player(s)")
            for row, player_id in zip(nameless, sorted(missing), strict=True):
                row["player_id"] = player_id
        teams = {one["player_id"]: one["team"] for one in report.match["participants"]}
        for row in players:
            if (row["team"] or "").startswith(ERASED):
                row["team"] = teams.get(row["player_id"], row["team"])
        return players
