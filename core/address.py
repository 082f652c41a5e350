"""How boards are named: `GAME:SEASON:REGION[:BOARD[:PERIOD]]`.

A *span* is what a board covers: a season, by its name, or a period, as in `week/2026-W11`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from .errors import Invalid, NotFound
from .seasons import Calendar, Period, Season

GLOBAL = "global"


def span_of(period: Period, name: str) -> str:
    return name if period == "season" else f"{period}/{name}"


def parts_of(span: str) -> tuple[Period, str]:
    period, _, name = span.rpartition("/")
    return cast(Period, period or "season"), name


class BoardId(NamedTuple):
    """One board of a game, in one span and region."""

    span: str
    region: str
    name: str

    @classmethod
    def of_ratings(cls, mode: str) -> "BoardId":
        """Names the table of a mode's rating rows, which are found by player and not ranked."""
        return cls("", "", mode)

    @property
    def is_ranked(self) -> bool:
        return bool(self.span)

    def address(self, game: str) -> str:
        period, name = parts_of(self.span)
        if period == "season":
            return f"{game}:{self}"
        board = f"{game}:all:{self.region}:{self.name}"
        return board if period == "all" else f"{board}:{name}"

    def __str__(self) -> str:
        return ":".join(self)


# A store's other tables, which are not ranked either.
RESTRICTIONS = BoardId("", "marks", "")  # who is banned or a smurf, and a hash of that
BANNED, SMURF, STAMP = b"banned", b"smurf", b"\0stamp"
YESTERDAY = BoardId("", "yesterday", "")  # ranks as the day began, by board and player
HISTOGRAMS = BoardId("", "histograms", "")  # by board
ARCHIVED = BoardId("", "archived", "")  # where each span is that has left the store


class BoardOutline(NamedTuple):
    period: Period = "season"
    is_of_clans: bool = False
    tiers_by: str = "rank"
    tiers: Sequence[Sequence[str | float]] = []  # best first: a name, and the worst value in it
    is_ascending: bool = False

    def tier(self, rank: int, score: float, size: int) -> str | None:
        value = {"rank": rank, "percentile": 100 * (rank - 1) / size, "score": score}[self.tiers_by]
        for name, limit in self.tiers:
            if self.is_within(value, float(limit)):
                return str(name)
        return None

    def is_within(self, value: Any, limit: float) -> Any:
        if self.tiers_by == "percentile":
            return value < limit
        is_higher_better = self.tiers_by == "score" and not self.is_ascending
        return value >= limit if is_higher_better else value <= limit


class Outline(NamedTuple):
    """The part of a rules version that a reader of boards needs."""

    start_ms: int
    end_ms: int
    calendar: Calendar
    regions: list[str]
    boards: Mapping[str, BoardOutline]

    def bounds(self, span: str) -> Season | None:
        """Returns the times in this rules version at which a span's matches can end, if any."""
        period, name = parts_of(span)
        calendar = self.calendar.of_period(period)
        season = calendar.season_named(name)
        if season is None:
            return None
        start_ms, end_ms = calendar.reach(season)
        season = Season(span, max(start_ms, self.start_ms), min(end_ms, self.end_ms))
        return season if season.start_ms < season.end_ms else None


def outline_of(outlines: Sequence[Outline], board: BoardId) -> BoardOutline:
    """Returns a board's outline from the last rules that have the board in its span."""
    having = (one for one in reversed(outlines) if board.name in one.boards)
    return next(one for one in having if one.bounds(board.span)).boards[board.name]


class Address(NamedTuple):
    """A board as a user names it. The season may be `current`; board and period are optional."""

    game: str
    season: str
    region: str
    name: str | None = None
    period: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Address":
        parts = text.split(":")
        if len(parts) not in (3, 4, 5) or not all(parts):
            raise Invalid(
                f"{text!r} is not a board: write GAME:SEASON:REGION[:BOARD[:PERIOD]], "
                f"such as {parts[0] or 'arena'}:current:global"
            )
        return cls(*parts)

    @classmethod
    def of_span(cls, game: str, span: str, region: str, name: str) -> "Address":
        period, label = parts_of(span)
        if period == "season":
            return cls(game, span, region, name)
        return cls(game, "all", region, name, label)

    def resolve(self, outlines: Sequence[Outline], now_ms: int) -> BoardId:
        """Finds the board meant. One by day, week or all time goes with any season, or `all`."""
        calendar = next(one for one in outlines if now_ms < one.end_ms).calendar
        current = calendar.season_at(now_ms - calendar.stagger_ms.get(self.region, 0)).name
        season = current if self.season == "current" else self.season
        versions = [one for one in reversed(outlines) if "/" not in season and one.bounds(season)]
        is_periodic = season == "all" and not versions
        if is_periodic:
            versions = list(reversed(outlines))
        name = self.name or (next(iter(versions[0].boards)) if versions else "")
        periods: list[Period] = [one.boards[name].period for one in versions if name in one.boards]
        if not versions or (is_periodic and periods[:1] == ["season"]):
            raise NotFound(f"{self.game} has no season {season!r}; the current one is {current}")
        regions = [region for version in versions for region in version.regions]
        self._require("region", self.region, [GLOBAL, *regions])
        self._require("board", name, [board for version in versions for board in version.boards])
        if periods[0] == "season":
            if self.period:
                raise NotFound(f"the board {name!r} is by season, and has no period")
            return BoardId(season, self.region, name)
        bounds = versions[0].bounds(season)
        at_ms = min(max(now_ms, bounds.start_ms), bounds.end_ms - 1) if bounds else now_ms
        latest = calendar.of_period(periods[0]).season_at(at_ms).name
        span = span_of(periods[0], latest if self.period in (None, "current") else str(self.period))
        if not any(one.bounds(span) and name in one.boards for one in outlines):
            raise NotFound(f"the board {name!r} has no period {self.period!r}; one is {latest}")
        return BoardId(span, self.region, name)

    def _require(self, what: str, name: str, known: list[str]) -> None:
        if name not in known:
            listed = ", ".join(dict.fromkeys(known))
            raise NotFound(f"{self.game} has no {what} {name!r}; it has {listed}")
