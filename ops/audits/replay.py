"""Recomputes a ladder from its ledger. It writes to neither the log nor the store."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from ...core.address import GLOBAL, Address, BoardId, outline_of
from ...core.audit.forecasts import Forecasts, forecasts
from ...core.audit.impact import Impact, impact
from ...core.audit.participations import participations
from ...core.audit.ranges import SeasonRange, season_ranges
from ...core.audit.view import View
from ...core.errors import Invalid, NotFound
from ...core.ladder.ladder import Ladder
from ...core.ladder.leagues import place_all
from ...core.ladder.listing import TABLE_SCHEMA
from ...core.timeline import boards_in
from ...core.times import DAY_MS, parse_time, to_datetime, to_ms, to_text
from ...log.log import Log, ledger
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.entries import entries_since
from ...runtime.ledgers import Ledgers
from ...runtime.settings import read_rules
from ..writing.preview import try_out
from ..writing.send import single
from .origins import report_origins, with_origins
from .ranges import Bounds


def replay_range(ledgers: Ledgers, game: str, bounds: Bounds) -> range:
    ledgers.end(game)
    offsets = bounds.in_ledger(ledgers.log, game)
    if offsets.stop == 0:
        began = to_text(ledgers.log.time_before(ledger(game), 0, 1) or 0)
        problem = f"nothing was known of {game} then"
        raise Invalid(f"{problem}: its ledger begins at {began}, with offset 0")
    return offsets


class Replay:
    """A game's ladder, recomputed for a range of offsets, and under other `rules` if given."""

    def __init__(
        self,
        deployment: Deployment,
        game: str,
        offsets: range,
        season: str | None,
        rules: Path | None,
        is_past: bool,
        played_until: str | None = None,
    ) -> None:
        """Folds the ledger. `is_past` means that the user chose the end, so no board is live."""
        self.game = game
        self.from_offset, self.offset = offsets.start, offsets.stop
        self._deployment = deployment
        other = read_rules(rules).get(game) if rules else None
        if rules and other is None:
            raise NotFound(f"{rules} has no game {game!r}")
        ladder = real = deployment.ledgers.replayed(game, offsets.stop)
        real.erase(erased_since(deployment.log, game, offsets.stop))
        real.boards.is_past = is_past or bool(played_until)
        if other:
            change = real.timeline.change_to(other, None)
            ladder = try_out(deepcopy(real), [single(game, "rules", change, "what if")])
            place_all(ladder.boards)
        if played_until:
            for one in {real, ladder}:
                one.forget_after(last_moment_ms(one, played_until))
        self.season = ladder.timeline.season_at(now_ms()) if season == "current" else season
        self._spans = {board.span for board in ladder.boards.ids()}
        self._seasons = seasons_of(ladder)
        self._is_mid_batch = bool(ladder.intake.open_batches)
        if self.season is not None:
            self._require_season(self.season)
        self._real = View(real, self.season, offsets.start)
        self._view = View(ladder, self.season, offsets.start)

    @cached_property
    def matches(self) -> int:
        return self._view.matches()

    @cached_property
    def digest(self) -> str:
        return self._view.digest()

    def board(self, board: str) -> str:
        """Returns a board's full address. A bare name is global, in the replayed or last season."""
        return self._board_id(board).address(self.game, group_in(board))

    def standings(self, board: str | None = None) -> pl.DataFrame:
        """Returns the `board`, `rank`, `player_id` and `score` of one board's entries, or all.

        If any of them has groups, there is a `group` too. One board has the columns of its `show`.
        """
        return pl.concat(self.standings_in_parts(board))

    def standings_in_parts(self, board: str | None = None) -> Iterator[pl.DataFrame]:
        if board:
            table, group = self._view.shown_table(one := self._board_id(board)), group_in(board)
            table = table.filter(group=group) if group and "group" in table else table
            yield _with_address(one.address(self.game), table)
            return
        boards = boards_in(self._view.ladder.timeline.versions)
        groups = {"group": pl.String} if any(one.group_by or one.cohorts for one in boards) else {}
        yield (blank := pl.DataFrame(schema={"board": pl.String, **groups, **TABLE_SCHEMA}))
        for one in self._view.board_ids():
            table = _with_address(one.address(self.game), self._view.table(one))
            yield pl.concat([blank, table], how="diagonal")

    def ratings(self, mode: str) -> pl.DataFrame:
        """Returns each player's rating row, as the season left it."""
        ratings = self._view.ratings()
        if mode not in ratings:
            known = ", ".join(ratings) or "none"
            raise NotFound(f"{self.game} has no rated mode {mode!r}; it has {known}")
        return ratings[mode].with_columns(pl.col("last_played").cast(pl.Datetime("ms", "UTC")))

    def participations(self) -> pl.DataFrame:
        """Returns a row per player of each counted match, with ratings, revision and origin."""
        return pl.concat(self.participations_in_parts())

    def participations_in_parts(self) -> Iterator[pl.DataFrame]:
        sources = report_origins(self._deployment.log, self.game, range(self.offset))
        return (with_origins(part, sources) for part in participations(self._view))

    def impact(self) -> Impact:
        """Returns what the other rules would change in the standings and ratings."""
        return impact(self.game, self._real, self._view, of_rules=True)

    def forecasts(self) -> dict[str, list[Forecasts]]:
        """Scores how well ratings predicted matches, under the `real` and any `what_if` rules."""
        found = {"real": forecasts(self._real)}
        if self._view.ladder is not self._real.ladder:
            found["what_if"] = forecasts(self._view)
        return found

    def _board_id(self, board: str) -> BoardId:
        seasons = [self.season] if self.season else self._seasons[-1:]
        board_id = board_named(self._view.ladder, self.game, board, seasons)
        if self.season not in (None, board_id.span):
            raise Invalid(f"{board} is not a board of the season that is being replayed")
        self._require_season(board_id.span)
        return board_id

    def _require_season(self, season: str) -> None:
        if season in self._spans:
            return
        message = f"{self.game} has no season {season!r} by offset {self.offset}; "
        if self._seasons:
            message += f"its seasons run from {self._seasons[0]} to {self._seasons[-1]}"
        else:
            message += "it has none"
        if self._is_mid_batch:
            message += ". An import or backfill counts only from its last entry"
        raise NotFound(message)


def last_moment_ms(ladder: Ladder, text: str) -> int:
    """A date alone stands for the whole of that day, in the game's time zone."""
    time_ms = parse_time("the date", text)
    if len(text) > len("2026-03-31"):
        return time_ms
    zone = ZoneInfo(ladder.timeline.at(time_ms).seasons.timezone)
    return to_ms(to_datetime(time_ms + DAY_MS).replace(tzinfo=zone)) - 1


def seasons_of(ladder: Ladder) -> list[str]:
    """Returns those that have anyone on a board, oldest first."""
    return sorted(
        {one.span for one in ladder.boards.ids() if "/" not in one.span}, key=ladder.boards.start_ms
    )


def board_named(ladder: Ladder, game: str, board: str, seasons: list[str]) -> BoardId:
    """A bare name is of the global board in the last of these seasons, or in the current one."""
    address = (
        Address.parse(board)
        if ":" in board
        else Address(game, ["current", *seasons][-1], GLOBAL, board)
    )
    board_id = address.resolve(ladder.timeline.outlines, now_ms())
    address.require_fit(outline_of(ladder.timeline.outlines, board_id))
    if address.game != game:
        raise Invalid(f"{board} is not a board of the game {game}")
    return board_id


def group_in(board: str) -> str | None:
    return Address.parse(board).group if ":" in board else None


def _with_address(address: str, table: pl.DataFrame) -> pl.DataFrame:
    return table.select(pl.repeat(address, pl.len()).alias("board"), pl.all())


def offsets(ledgers: Ledgers, game: str) -> list[SeasonRange]:
    ladder = ledgers.current(game)
    return season_ranges(ladder, report_origins(ledgers.log, game, range(ladder.offset)))


def erased_since(log: Log, game: str, start: int) -> list[str]:
    """Lists the players erased from an offset on. No replay names them, however early it ends."""
    return [one.body["player_id"] for _, one in entries_since(log, game, start, "erasure")]
