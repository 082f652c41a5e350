"""The Python API. It loads the operations only when one is used, so that a reader starts fast."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from datetime import date, datetime
from functools import cached_property
from math import inf
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack, overload

from ..core.address import in_group
from ..core.entries import Ban
from ..core.errors import Invalid, LadderlogError, Unavailable
from ..core.match import checked_id
from ..core.times import parse_time, to_ms
from ..log.log import RESULTS
from ..runtime.deployment import Deployment, Request
from ..runtime.settings import Settings
from ..sinks.pages import Page, Rank
from ..sinks.reader import BoardReader
from . import lazy
from .encoding import encode_request, encode_result

if TYPE_CHECKING:
    from ..core.audit.calibration import Proposal
    from ..core.audit.cases import Case
    from ..core.audit.ranges import SeasonRange
    from ..core.matchmaking.records import Decision, RequestKind
    from ..core.matchmaking.zones import Zoning
    from ..importers.files.formats import FilesOrFrame
    from ..importers.files.options import FileOptions
    from .audits.marks import Offset

Time = datetime | str
ZONES_REFRESH_S = 10  # a request for a zone that has changed meanwhile still gets there


class Part(TypedDict, total=False):
    """Names the part of a board to read, if it has `group_by` or `cohorts`."""

    group: str | None
    cohort_of: str | None


class Ladderlog(AbstractContextManager["Ladderlog"]):
    """A client of one deployment. Settings not given here come from the `LADDERLOG_` variables.

    `rows` is a path, a list of paths, or a data frame: whatever `polars.DataFrame` takes. The
    `options` for reading it are the fields of `FileOptions`, such as `map` and `set`.
    """

    def __init__(
        self,
        *,
        config: str | Path | None = None,
        kafka: str | None = None,
        kafka_config: str | Path | None = None,
        registry: str | None = None,
        redis: str | None = None,
        data: str | Path | None = None,
        prefix: str | None = None,
        archive: str | Path | None = None,
        secret: str | None = None,
    ) -> None:
        settings = Settings.given(
            config=config,
            kafka=kafka,
            kafka_config=kafka_config,
            registry=registry,
            redis=redis,
            data=data,
            prefix=prefix,
            archive=archive and str(archive),
            secret=secret,
        )
        self._deployment, self._zones_read_s = Deployment(settings), -inf

    def top(
        self,
        board: str,
        k: int | None = 10,
        cursor: str | None = None,
        *,
        from_rank: int = 1,
        **part: Unpack[Part],
    ) -> Page:
        """Returns `k` entries of a board, from a rank on or after a cursor. All, if `k` is None."""
        return self._reader.top(self._address(board, part), k, cursor, from_rank)

    def rank(
        self, board: str, player_id: str, *, exact: bool = False, **part: Unpack[Part]
    ) -> Rank:
        return self._reader.rank(self._address(board, part), player_id, exact)

    def ranks(
        self,
        board: str,
        player_ids: Sequence[str],
        *,
        exact: bool = False,
        details: bool = False,
        **part: Unpack[Part],
    ) -> list[Rank | None]:
        """Returns each player's rank, or None if not on the board. `details` adds its `about`."""
        return self._reader.ranks(self._address(board, part), player_ids, exact, details)

    def friends(self, board: str, player_id: str, **part: Unpack[Part]) -> Page:
        return self._reader.friends(self._address(board, part), player_id)

    def neighbors(self, board: str, player_id: str, n: int = 5, **part: Unpack[Part]) -> Page:
        return self._reader.neighbors(self._address(board, part), player_id, n)

    def groups(self, board: str) -> list[str]:
        """Returns the names of a board's groups, or of its cohorts."""
        return self._reader.groups(board, None)

    def report(self, game: str, matches: Iterable[Mapping[str, Any]]) -> None:
        """Appends matches to `results`, as a game server would, and waits until they are stored."""
        records = [
            (str(match.get("match_id")).encode(), encode_result(game, match)) for match in matches
        ]
        self._deployment.append(RESULTS, records)

    def request(self, game: str, kind: RequestKind, *bodies: Mapping[str, Any]) -> None:
        """Appends tickets, leases or other requests of one kind to `requests`."""
        from ..runtime.requests import append_requests
        from ..schemas.matchmaking import decode_request

        requests = [decode_request(encode_request(game, kind, body)) for body in bodies]
        append_requests(self._deployment.log, self._zoning(), requests)

    def decisions(
        self, from_offset: int | None = None, idle_s: float | None = 0
    ) -> Iterator[tuple[int, Decision]]:
        """Yields the matchmaker's decisions, each with its offset.

        It ends once none has come for `idle_s` seconds, or never if that is None.
        """
        return lazy.tickets.follow_decisions(self._deployment.log, from_offset, idle_s)

    def mint_token(
        self,
        game: str,
        match_id: str,
        *,
        server_id: str,
        mode: str,
        teams: Sequence[Sequence[str]],
        started_at: Time,
        region: str = "global",
    ) -> str:
        """Signs a match token, for a game that has its own matchmaker."""
        from ..core.tokens import Claims

        if any(isinstance(team, str) for team in teams):
            raise Invalid('each team is a list of players, as in [["ann"], ["bob"]]')
        if started_at is None:
            raise Invalid("started_at: a token needs the time at which its match starts")
        roster = [[checked_id("teams", player_id) for player_id in team] for team in teams]
        match_id, server_id = checked_id("match_id", match_id), checked_id("server_id", server_id)
        claims = Claims(game, match_id, server_id, mode, region, _ms(started_at), roster)
        return self._deployment.keyring.sign(claims)

    def explain_ticket(self, game: str, ticket_id: str) -> dict[str, Any]:
        return lazy.tickets.explain_ticket(self._deployment, game, ticket_id)

    def abort(self, game: str, match_id: str, *, reason: str) -> dict[str, Any]:
        """Calls a match off, and returns it. Its seats are free again, and it rates no one."""
        return lazy.matches.abort(self._deployment, game, match_id, reason)

    def queues(self, game: str) -> dict[str, Any]:
        return lazy.tickets.queues(self._deployment.log, self._deployment.games().zoning, game)

    def simulate(
        self, game: str, tickets: str | Path, *, rules: str | Path | None = None
    ) -> lazy.simulate.Simulation:
        other_rules = Path(rules) if rules else None
        return lazy.simulate.simulate(self._deployment, game, Path(tickets), other_rules)

    def import_results(
        self,
        game: str,
        rows: Any,
        *,
        skip_bad: bool = False,
        yes: bool = False,
        wait: bool = True,
        **options: Any,
    ) -> lazy.imports.Imported:
        source = _source_and_options(rows, options)
        return lazy.imports.import_file(self._deployment, game, *source, skip_bad, yes, wait)

    def seed(
        self,
        game: str,
        rows: Any,
        *,
        mode: str,
        at: Time,
        skip_bad: bool = False,
        wait: bool = True,
        **options: Any,
    ) -> lazy.imports.Seeded:
        source = _source_and_options(rows, options)
        return lazy.imports.seed(self._deployment, game, *source, mode, _ms(at), skip_bad, wait)

    def backfill(
        self,
        game: str,
        rows: Any,
        *,
        reason: str,
        patch: bool = False,
        void_missing: bool = False,
        skip_bad: bool = False,
        yes: bool = False,
        dry_run: bool = False,
        wait: bool = True,
        **options: Any,
    ) -> lazy.backfill.Backfilled:
        how = lazy.backfill.BackfillOptions(patch, void_missing, skip_bad, yes, dry_run, wait)
        source = _source_and_options(rows, options)
        return lazy.backfill.backfill(self._deployment, game, *source, reason, how)

    def void(
        self, game: str, match_id: str, *, reason: str, dry_run: bool = False, wait: bool = True
    ) -> lazy.backfill.Voided:
        return lazy.backfill.void(self._deployment, game, match_id, reason, dry_run, wait)

    def adjust(
        self,
        board: str,
        player_id: str,
        *,
        by: float,
        reason: str,
        id: str | None = None,
        at: Time | None = None,
        group: str | None = None,
        dry_run: bool = False,
        wait: bool = True,
    ) -> lazy.adjust.Adjusted:
        from ..importers.players import AdjustmentRow

        row = AdjustmentRow(player_id, by, id, _ms(at), reason)
        return lazy.adjust.adjust(self._deployment, in_group(board, group), row, wait, dry_run)

    def adjust_many(
        self,
        board: str,
        rows: Any,
        *,
        reason: str,
        group: str | None = None,
        skip_bad: bool = False,
        dry_run: bool = False,
        wait: bool = True,
        **options: Any,
    ) -> lazy.adjust.Adjusted:
        board, source = in_group(board, group), _source_and_options(rows, options)
        return lazy.adjust.adjust_from(
            self._deployment, board, *source, reason, skip_bad, wait, dry_run
        )

    def revert(
        self,
        game: str,
        *,
        reason: str,
        offset: Offset | None = None,
        from_offset: Offset | None = None,
        to_offset: Offset | None = None,
        since: Time | None = None,
        until: Time | None = None,
        mode: str | None = None,
        region: str | None = None,
        yes: bool = False,
        dry_run: bool = False,
        wait: bool = True,
    ) -> lazy.revert.Reverted:
        bounds = lazy.ranges.Bounds(from_offset, to_offset, _ms(since), _ms(until))
        return lazy.revert.revert(
            self._deployment,
            game,
            offset,
            bounds,
            lazy.revert.Only(mode, region),
            reason,
            yes,
            dry_run,
            wait,
        )

    def redrive(
        self,
        topic: str,
        *,
        reason: str,
        offsets: Mapping[int, tuple[int | None, int | None]] | None = None,
        since: Time | None = None,
        until: Time | None = None,
        game: str | None = None,
        dry_run: bool = False,
        wait: bool = True,
    ) -> lazy.redrive.Redriven:
        times = _ms(since), _ms(until)
        deployment, offsets = self._deployment, offsets or {}
        return lazy.redrive.redrive(deployment, topic, offsets, *times, game, reason, dry_run, wait)

    def apply_rules(
        self, game: str, *, since: Time, reason: str, dry_run: bool = False, wait: bool = True
    ) -> lazy.rules.RulesApplied:
        """Records the file's current rules. `since` is a time, a season, `now` or `start`."""
        self._deployment.reread_rules()
        text = since if isinstance(since, str) else since.isoformat()
        return lazy.rules.apply_rules(self._deployment, game, text, reason, dry_run, wait)

    def rules(self, game: str) -> list[lazy.rules.RecordedRules]:
        return lazy.rules.recorded_rules(self._deployment.log, game)

    def settings(self, game: str) -> dict[str, Any] | None:
        """Returns the recorded `source` and `shards`, and each mode's limits and matchmaking."""
        return lazy.rules.recorded_settings(self._deployment.log, game)

    def cases(
        self, game: str, *, player_id: str | None = None, with_closed: bool = False
    ) -> list[Case]:
        return lazy.integrity.list_cases(self._deployment.ledgers, game, player_id, with_closed)

    def review(
        self,
        game: str,
        decision: Literal["approve", "reject", "appeal"],
        *cases: str,
        reason: str,
        player_id: str | None = None,
        dry_run: bool = False,
        wait: bool = True,
    ) -> lazy.integrity.Reviewed:
        if decision not in ("approve", "reject", "appeal"):
            raise Invalid(f"a decision is approve, reject or appeal, not {decision!r}")
        which = lazy.integrity.CaseSelection(cases, player_id)
        return lazy.integrity.review(self._deployment, game, decision, which, reason, dry_run, wait)

    def ban(
        self,
        game: str,
        player_id: str,
        *,
        reason: str,
        void_matches: bool = False,
        dry_run: bool = False,
        wait: bool = True,
    ) -> lazy.integrity.PlayerAction:
        wanted = Ban(player_id=player_id, banned=True, void_matches=void_matches)
        return lazy.integrity.ban(self._deployment, game, wanted, reason, dry_run, wait)

    def unban(
        self, game: str, player_id: str, *, reason: str, dry_run: bool = False, wait: bool = True
    ) -> lazy.integrity.PlayerAction:
        wanted = Ban(player_id=player_id, banned=False, void_matches=False)
        return lazy.integrity.ban(self._deployment, game, wanted, reason, dry_run, wait)

    def erase(
        self,
        game: str | None,
        player_id: str | Sequence[str],
        *,
        reason: str,
        yes: bool = False,
        wait: bool = True,
    ) -> lazy.accounts.Erased:
        """Erases one player or many, from a game, or with None from all."""
        ids = [player_id] if isinstance(player_id, str) else player_id
        return lazy.accounts.erase(self._deployment, game, ids, reason, yes, wait)

    def purge(self, game: str) -> lazy.purge.Purged:
        return lazy.purge.purge(self._deployment, game)

    def merge(
        self,
        game: str,
        old: str,
        new: str,
        *,
        reason: str,
        yes: bool = False,
        dry_run: bool = False,
        wait: bool = True,
    ) -> lazy.accounts.Merged:
        return lazy.accounts.merge(self._deployment, game, old, new, reason, yes, dry_run, wait)

    def mark(self, game: str, name: str) -> lazy.marks.Mark:
        return lazy.mark.mark(self._deployment, game, name)

    def marks(self, game: str) -> list[lazy.marks.Mark]:
        return lazy.marks.marks(self._deployment.log, game)

    def diff(
        self, game: str, board: str, *, start: Offset, end: Offset | None = None, prizes: Any = None
    ) -> lazy.diff.Diff:
        """`prizes` are rows of `rank` and `prize`."""
        source, options = (None, None) if prizes is None else _source_and_options(prizes, {})
        return lazy.diff.diff(self._deployment.ledgers, game, board, start, end, source, options)

    def backup(self, place: str | Path) -> list[lazy.backup.Copied]:
        return lazy.backup.backup(self._deployment, str(place))

    def restore(
        self,
        place: str | Path,
        *,
        games: Sequence[str] = (),
        as_of: Offset | None = None,
        wait: bool = True,
    ) -> list[lazy.backup.Copied]:
        mark = None if as_of is None else str(as_of)
        return lazy.restore.restore(self._deployment, str(place), games, mark, wait)

    def export(
        self, game: str, out: str | Path, *, since: Offset | None = None
    ) -> lazy.export.Exported:
        return lazy.export.export(self._deployment, game, str(out), since)

    def export_iceberg(
        self, game: str, namespace: str, *, catalog: str | None = None
    ) -> lazy.export.Exported:
        return lazy.iceberg.Mirror(self._deployment, game, namespace, catalog).update()

    def for_one_write(self, *, id: str | None = None, expect_offset: Offset | None = None) -> Self:
        """Returns a client for one write, as `--id` and `--expect-offset` would have it."""
        _ = self._deployment.log, self._deployment.store  # so that both clients share them
        other = copy(self)
        other._deployment = copy(self._deployment)
        other._deployment.request = Request(id, expect_offset)
        return other

    def tune(
        self,
        game: str,
        *,
        mode: str | None = None,
        test_from: Time | None = None,
        seed: int = 0,
        out: str | Path | None = None,
        plot: str | Path | None = None,
    ) -> lazy.tune.Tuned:
        paths = (Path(one) if one else None for one in (out, plot))
        return lazy.tune.tune(self._deployment, game, mode, _ms(test_from), seed, *paths)

    def predict(
        self,
        game: str,
        teams: Sequence[Sequence[str]],
        *,
        mode: str | None = None,
        sides: Sequence[str | None] = (),
    ) -> lazy.predict.Prediction:
        return lazy.predict.predict(self._deployment.ledgers.current(game), teams, mode, sides)

    def calibrate(self, game: str, *, margin: float = 1.5) -> list[Proposal]:
        return lazy.integrity.calibrate(self._deployment.ledgers, game, margin)

    def set_profiles(self, game: str, profiles: Mapping[str, Mapping[str, Any] | None]) -> None:
        """Sets profiles by player id. Each replaces the one before, and None removes it."""
        lazy.profiles.set_profiles(self._deployment, game, profiles)

    def close_seasons(self, game: str) -> lazy.seasons.Closed:
        return lazy.seasons.close_seasons(self._deployment, game)

    def events(self, count: int = 20) -> list[dict[str, Any]]:
        return lazy.events.events(self._deployment.log, count)

    def replay(
        self,
        game: str,
        *,
        season: str | None = None,
        from_offset: Offset | None = None,
        to_offset: Offset | None = None,
        until: Time | None = None,
        played_until: date | str | None = None,
        rules: str | Path | None = None,
    ) -> lazy.replay.Replay:
        bounds = lazy.ranges.Bounds(from_offset, to_offset, until_ms=_ms(until))
        offsets = lazy.replay.replay_range(self._deployment.ledgers, game, bounds)
        path = Path(rules) if rules else None
        played = played_until.isoformat() if isinstance(played_until, date) else played_until
        return lazy.replay.Replay(
            self._deployment, game, offsets, season, path, bounds.has_end, played
        )

    def verify(self, game: str, *, repair: bool = False) -> lazy.verify.Verified:
        return lazy.verify.verify(self._deployment, game, repair)

    def rebuild(
        self, *, to_redis: str | None = None, to_prefix: str | None = None
    ) -> dict[str, int]:
        return lazy.rebuild.rebuild(self._deployment, to_redis, to_prefix)

    def explain_match(self, game: str, match_id: str) -> lazy.explain.MatchStory:
        return lazy.explain.explain_match(self._deployment, game, match_id)

    def explain_player(self, game: str, player_id: str) -> lazy.explain.PlayerStory:
        return lazy.explain.explain_player(self._deployment.ledgers, game, player_id)

    def offsets(self, game: str) -> list[SeasonRange]:
        return lazy.replay.offsets(self._deployment.ledgers, game)

    def changes(self, game: str) -> list[lazy.changes.Change]:
        return lazy.changes.changes(self._deployment.ledgers, game)

    def rejects(self, count: int = 20) -> list[lazy.rejects.Reject]:
        return lazy.rejects.rejects(self._deployment.log, count)

    def status(self) -> list[lazy.status.Status]:
        return lazy.status.status(self._deployment)

    def run_until_idle(self) -> None:
        """Records the file's current settings, and runs the flows until they have read the log."""
        self._deployment.reread_rules()
        lazy.run.run_until_idle(self._deployment)

    def _address(self, board: str, part: Part) -> str:
        return self._reader.address(board, **part)

    def _zoning(self) -> Zoning:
        """Returns the zones, or none if they cannot be read. The matchmaker finds the right one."""
        from ..core.matchmaking.zones import Zoning

        if monotonic() > self._zones_read_s + ZONES_REFRESH_S:
            try:
                self._zones = self._deployment.games().with_new(self._deployment.filed).zoning
            except Unavailable:
                raise
            except LadderlogError:
                self._zones = Zoning({})
            self._zones_read_s = monotonic()
        return self._zones

    @cached_property
    def _reader(self) -> BoardReader:
        return BoardReader(self._deployment.readers_store)

    def close(self) -> None:
        self._deployment.close()

    def __exit__(self, *_: object) -> None:
        self.close()


@overload
def _ms(time: Time) -> int: ...
@overload
def _ms(time: None) -> None: ...
def _ms(time: Time | None) -> int | None:
    if isinstance(time, datetime):
        return to_ms(time)
    return None if time is None else parse_time("this argument", str(time))


def _source_and_options(rows: Any, options: dict[str, Any]) -> tuple[FilesOrFrame, FileOptions]:
    from ..importers.files.columnar import Frame
    from ..importers.files.locations import Files
    from ..importers.files.options import FileOptions

    names: Any = rows if isinstance(rows, list | tuple) and rows else [rows]
    are_files = all(isinstance(one, str | PathLike) for one in names)
    return Files(*names) if are_files else Frame(rows), FileOptions(**options)
