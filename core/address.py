"""How boards are named: `GAME:SEASON:REGION[:BOARD[:PERIOD[:GROUP]]]`.

A *span* is what a board covers: a season, by its name, or a period, as in `week/2026-W11`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from .errors import Invalid, NotFound
from .ids import clean_id
from .seasons import Calendar, Period, Season

GLOBAL = "global"
# The tables that a store may hold beside a board: what its entries show, and its distinct keys.
DIVISION_POINTS = 100
SHOWN, DISTINCT = "shown", "distinct"
_BESIDE = "\x1f"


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
        return bool(self.span) and self.parts()[1] != SHOWN

    def beside(self, table: str) -> "BoardId":
        return self._replace(name=f"{self.name}{_BESIDE}{table}")

    def parts(self) -> tuple["BoardId", str]:
        """Returns the board that this table is `beside`, and which table it is, if any."""
        name, _, table = self.name.partition(_BESIDE)
        return BoardId(self.span, self.region, name), table

    def address(self, game: str, group: str | None = None) -> str:
        period, name = parts_of(self.span)
        board = f"{game}:{self}" if period == "season" else f"{game}:all:{self.region}:{self.name}"
        label = "" if period in ("season", "all") else name
        return f"{board}:{label}:{group}" if group else f"{board}:{label}".removesuffix(":")

    def __str__(self) -> str:
        return ":".join(self)


# A store's other tables, which are not ranked either.
CONFLICTS = BoardId("", "conflicts", "")  # the ids of the latest results that are in one
RESTRICTIONS = BoardId("", "marks", "")  # who is banned or a smurf, and a hash of that
BANNED, SMURF, STAMP = b"banned", b"smurf", b"\0stamp"
YESTERDAY = BoardId("", "yesterday", "")  # ranks as the day began, by board and player
HISTOGRAMS = BoardId("", "histograms", "")  # by board
ARCHIVED = BoardId("", "archived", "")  # where each span is that has left the store


def cohort_name(league: str, number: int) -> str:
    return f"{league}-{number}"


class Promotion(NamedTuple):
    up: int
    down: int
    leagues: Sequence[str]  # lowest first

    def step(self, rank: Any, size: Any) -> Any:
        """Returns 1 for a rank that goes up from a cohort of a size, -1 for down, or else 0."""
        return 1 * (rank <= self.up) - 1 * ((rank > self.up) & (rank > size - self.down))

    def move(self, cohort: str, rank: int, size: int) -> str | None:
        """Returns `up` or `down`, if a player would change leagues were the period to end now."""
        step, league = self.step(rank, size), cohort.rpartition("-")[0]
        is_at_end = league == self.leagues[-1 if step > 0 else 0] or league not in self.leagues
        return None if is_at_end or not step else "up" if step > 0 else "down"


class BoardOutline(NamedTuple):
    period: Period = "season"
    is_of_clans: bool = False
    tiers_by: str = "rank"
    tiers: Sequence[Sequence[str | float]] = []  # best first: a name, and the worst value in it
    is_ascending: bool = False
    is_dense: bool = False
    has_shown: bool = False
    group_by: str | None = None
    promotion: Promotion | None = None  # if it has cohorts
    divisions: int = 0  # of each tier, if it is by rank

    @property
    def has_groups(self) -> bool:
        return bool(self.group_by or self.promotion)

    def tier(self, rank: int, score: float, size: int) -> str | None:
        value = {"rank": rank, "percentile": 100 * (rank - 1) / size, "score": score}[self.tiers_by]
        for name, limit in self.tiers:
            if self.is_within(value, float(limit)):
                return str(name)
        return None

    def visible_rank(self, score: float) -> dict[str, str | int]:
        """Spells out a score of a board by rank. The highest division has no upper end."""
        if score < 0:
            return {"tier": "placement", "placement_games_left": round(-score)}
        tier, start = next((name, float(at)) for name, at in self.tiers if score >= float(at))
        above = min(int(score - start) // DIVISION_POINTS, self.divisions - 1)
        points = int(score - start) - above * DIVISION_POINTS
        return {"tier": str(tier), "division": self.divisions - above, "points": points}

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
    found = [one.boards[board.name] for one in having if one.bounds(board.span)]
    return next((one for one in found if one.period == parts_of(board.span)[0]), found[0])


class Address(NamedTuple):
    """A board as a user names it. The season may be `current`; the rest is optional."""

    game: str
    season: str
    region: str
    name: str | None = None
    period: str | None = None
    group: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Address":
        parts = text.split(":", 5)
        if len(parts) == 6 and all(parts[:3]) and (group := clean_id(parts[5])):
            game, season, region, name, period, _ = parts
            return cls(game, season, region, name or None, period or None, group)
        if len(parts) not in (3, 4, 5) or not all(parts):
            raise Invalid(
                f"{text!r} is not a board: write GAME:SEASON:REGION[:BOARD[:PERIOD[:GROUP]]], "
                f"such as {parts[0] or 'arena'}:current:global"
            )
        return cls(*parts)

    @classmethod
    def of_span(cls, game: str, span: str, region: str, name: str) -> "Address":
        period, label = parts_of(span)
        if period == "season":
            return cls(game, span, region, name)
        return cls(game, "all", region, name, label)

    def __str__(self) -> str:
        text = ":".join(part or "" for part in self)
        return text if self.group else text.rstrip(":")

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
        periodic: list[Period] = [one for one in periods if one != "season"]
        if not versions or (is_periodic and periods and not periodic):
            raise NotFound(f"{self.game} has no season {season!r}; the current one is {current}")
        regions = [region for version in versions for region in version.regions]
        self._require("region", self.region, [GLOBAL, *regions])
        self._require("board", name, [board for version in versions for board in version.boards])
        if periods[0] == "season" and not (is_periodic or self.period):
            return BoardId(season, self.region, name)
        if not periodic:
            raise NotFound(f"the board {name!r} is by season, and has no period")
        bounds = versions[0].bounds(season)
        at_ms = min(max(now_ms, bounds.start_ms), bounds.end_ms - 1) if bounds else now_ms
        latest = [calendar.of_period(period).season_at(at_ms).name for period in periodic]
        for period, label in zip(periodic, latest, strict=True):  # earlier rules may have another
            span = span_of(period, label if self.period in (None, "current") else str(self.period))
            if any(one.bounds(span) and name in one.boards for one in outlines):
                return BoardId(span, self.region, name)
        raise NotFound(f"the board {name!r} has no period {self.period!r}; one is {latest[0]}")

    def require_fit(self, outline: BoardOutline) -> None:
        """Raises if it names a group of a board that has none, or a region of one with cohorts."""
        if self.group and not outline.has_groups:
            raise Invalid("this board has no groups", "group")
        if outline.promotion and self.region != GLOBAL:
            raise NotFound(f"this board has cohorts, so its only region is {GLOBAL}")

    def _require(self, what: str, name: str, known: list[str]) -> None:
        if name not in known:
            listed = ", ".join(dict.fromkeys(known))
            raise NotFound(f"{self.game} has no {what} {name!r}; it has {listed}")


def in_group(board: str, group: str | None) -> str:
    """Returns the address of one group of a board, or the board's own if the group is None."""
    if group is None:
        return board
    if not clean_id(group):
        raise Invalid("the group is blank", "group")
    if (address := Address.parse(board)).group not in (None, clean_id(group)):
        raise Invalid(f"{board} names another group already", "group")
    return str(address._replace(group=group))
