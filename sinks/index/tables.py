"""Keeps the small tables of a history index up to date: cases, changes, bans and players."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import polars as pl

from ...core.audit.cases import Case, of_flags, of_results
from ...core.audit.changes import LASTING, changes, without_erased
from ...core.ladder.intake import Effect
from ...core.ladder.ladder import Ladder
from ...core.times import EARLIEST_MS, to_text
from .files import Manifest, encode_table, new_name
from .parts import Uploads

RECENT_PLAYERS = 50_000  # beyond which all players are written as one table again
_TEXT, _TEXTS = pl.String, pl.List(pl.String)
_MADE = {"offset": pl.Int64, "player_id": _TEXT, "at": _TEXT, "actor": _TEXT, "reason": _TEXT}
SCHEMAS = {
    "players": pl.Schema({"player_id": _TEXT}),
    "new_players": pl.Schema({"player_id": _TEXT}),
    "aliases": pl.Schema({"player_id": _TEXT, "into": _TEXT}),
    "bans": pl.Schema({**_MADE, "void_matches": pl.Boolean}),
    "adjustments": pl.Schema(
        {**_MADE, **dict.fromkeys(("season", "region", "board", "group"), _TEXT), "by": pl.Float64}
    ),
    "changes": pl.Schema(
        {
            "offset": pl.Int64,
            **dict.fromkeys(("recorded_at", "what", "actor", "reason"), _TEXT),
            "reverted": pl.Boolean,
            "first_offset": pl.Int64,
            "kind": _TEXT,
            **dict.fromkeys(("match_ids", "player_ids", "cases"), _TEXTS),
            "reverts": pl.List(pl.Int64),
        }
    ),
    # A case is about a match or a player, whose `version` changes with anything that it shows.
    "cases": pl.Schema(
        {**dict.fromkeys(("about", "version", "case", "state", "json"), _TEXT), "players": _TEXTS}
    ),
}
CARRIED = ("new_players", "changes", "cases")  # the tables that are built on what they had


class Tables:
    def __init__(self, manifest: Manifest, carried: dict[str, pl.DataFrame]) -> None:
        self.files, self.counts, self._offset = manifest.tables, manifest.counts, manifest.offset
        self._rows = {name: carried.get(name, SCHEMAS[name].to_frame()) for name in CARRIED}
        self._players = 0  # how many of the ladder's it has, once that is known

    def update(self, ladder: Ladder, since_ms: int) -> Uploads:
        """Returns the files that change. No report before `since_ms` has come since the last."""
        counts = {
            "effects": len(ladder.intake.effects),
            "erasures": len(ladder.moderation.erasures),
            "reverts": sum(one.kind == "revert" for _, one in ladder.rules_history.entries),
            "players": len(ladder.players),
        }
        moved = {name for name, count in counts.items() if count != self.counts.get(name)}
        tables = {
            "changes": self._changes(ladder, since_ms, moved),
            "cases": self._cases(ladder, f"{counts['erasures']} {counts['reverts']}"),
        }
        tables = {name: rows for name, rows in tables.items() if rows is not self._rows[name]}
        tables |= self._new_players(ladder, moved) | (
            _rulings(ladder) if "effects" in moved else {}
        )
        self._rows |= {name: rows for name, rows in tables.items() if name in CARRIED}
        self.files = self.files | {name: new_name("parquet") for name in tables}
        self.counts, self._offset, self._players = counts, ladder.offset, counts["players"]
        return {self.files[name]: partial(encode_table, rows) for name, rows in tables.items()}

    def _new_players(self, ladder: Ladder, moved: set[str]) -> dict[str, pl.DataFrame]:
        """Each process numbers players in its own order, so its first newcomer rewrites all."""
        if not moved & {"players", "erasures"}:
            return {}
        new, newcomers = self._rows["new_players"], len(ladder.players) - self._players
        if "erasures" in moved or not self._players or len(new) + newcomers > RECENT_PLAYERS:
            return {
                "players": ladder.player_ids().to_frame("player_id"),
                "new_players": new.clear(),
            }
        ids = ladder.player_ids(self._players).to_frame("player_id")
        return {"new_players": pl.concat([new, ids])}

    def _changes(self, ladder: Ladder, since_ms: int, moved: set[str]) -> pl.DataFrame:
        rows, start = self._rows["changes"], self._offset
        if "erasures" in moved:
            rows, start, since_ms = rows.clear(), 0, EARLIEST_MS
        elif "reverts" in moved:
            is_reverted = pl.Series(
                map(ladder.rules_history.is_reverted, rows["offset"]), dtype=pl.Boolean
            )
            rows = rows.with_columns(reverted=is_reverted & ~rows["kind"].is_in(LASTING))
        if new := changes(ladder, start, since_ms):
            return pl.concat([rows, pl.DataFrame(new, SCHEMAS["changes"], orient="row")])
        return rows

    def _cases(self, ladder: Ladder, shared_version: str) -> pl.DataFrame:
        rows = self._rows["cases"]
        versions = {about: f"{shared_version} {one}" for about, one in _case_versions(ladder)}
        had = dict(rows["about", "version"].rows())
        if not (stale := {about for about, _ in versions.items() ^ had.items()}):
            return rows
        due = stale & versions.keys()
        found = defaultdict[str, list[Case]](list)
        for case in of_results(ladder, [about[1:] for about in due if about[0] == "m"]):
            found[f"m{case.match_id}"].append(case)
        for about in (about for about in due if about[0] == "p"):
            found[about] += of_flags(ladder.moderation, [about[1:]])
        new = [
            _case_row(about, versions[about], one)
            for about in due
            for one in found[about] or [None]
        ]
        kept = rows.filter(~pl.col("about").is_in(stale))
        rows = pl.concat([kept, pl.DataFrame(new, SCHEMAS["cases"], orient="row")])
        return rows.sort(pl.col("case").str.split(".").cast(pl.List(pl.Int64)))


def _case_versions(ladder: Ladder) -> Iterator[tuple[str, object]]:
    moderation = ladder.moderation

    def reviews(case: object) -> int:
        return len(moderation.reviews.get(str(case), ()))

    of_matches = defaultdict[str, list[int]](list)
    for offset, match_id in (moderation.held | moderation.conflicts).items():
        of_matches[match_id].append(reviews(offset))
    reports = ladder.history.index.counts(pl.Series(list(of_matches), dtype=pl.String))
    for (match_id, its), count in zip(of_matches.items(), reports.tolist(), strict=True):
        yield f"m{match_id}", (count, its)
    for player_id, its in moderation.suspicions.items():
        if player_id not in moderation.erased:
            yield f"p{player_id}", (len(its), sum(reviews(one.case) for one in its))


def _case_row(about: str, version: str, case: Case | None) -> tuple[object, ...]:
    """A row without a case notes that there is none."""
    if case is None:
        return about, version, None, None, None, []
    return about, version, case.case, case.state, json.dumps(case._asdict()), case.players


def _rulings(ladder: Ladder) -> dict[str, pl.DataFrame]:
    moderation = ladder.moderation

    def row(effect: Effect) -> dict[str, object]:
        entry = effect.entry
        made = {"actor": entry.actor, "reason": without_erased(entry.reason, ladder)}
        at = to_text(entry.body.get("at", entry.recorded_at))
        return {**entry.body, **made, "offset": effect.offset, "at": at}

    tables = {
        "aliases": [{"player_id": old, "into": new} for old, new in moderation.aliases.items()],
        "bans": list(map(row, moderation.bans.values())),
        "adjustments": list(map(row, ladder.adjustments())),
    }
    is_shown = ~pl.col("player_id").is_in(moderation.erasures)
    return {
        name: pl.DataFrame(rows, SCHEMAS[name]).filter(is_shown) for name, rows in tables.items()
    }
