"""The rules of a board."""

from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, field_validator, model_validator

from .address import BoardOutline, Promotion
from .formula import query as formulas
from .formula.query import Query
from .formula.tree import Column
from .seasons import Period
from .tables import Name, Number, Spread, Table

MAX_FORMULAS = 30  # in `ties`, and in `show`
_OF_AN_ENTRY = ("rank", "player_id", "score", "name", "tier", "change", "move", "board", "group")


class OutcomePoints(Table):
    win: Number = 3.0
    """The points for a win."""
    draw: Number = 1.0
    """The points for a draw."""
    loss: Number = 0.0
    """The points for a loss."""


Points = Annotated[
    Annotated[OutcomePoints, Tag("outcome")]
    | Annotated[list[Number], Field(min_length=1), Tag("place")],
    Discriminator(lambda points: "place" if isinstance(points, list) else "outcome"),
]


def _read_by(read: Any, *arguments: Any) -> AfterValidator:
    """Checks a formula with this reader, and keeps its text."""
    return AfterValidator(lambda text: read(text, *arguments) and text)


NumberOfRows = Annotated[str, _read_by(formulas.of_rows, "number")]


class Tiers(Table):
    by: Literal["score", "rank", "percentile"]
    """What the tiers go by. `percentile` means the top so many percent."""
    at: Annotated[dict[Name, float], Field(min_length=1)]
    """Each tier's worst value, as in `{ gold = 1600, silver = 1400 }`."""

    @model_validator(mode="after")
    def _can_each_be_reached(self) -> Self:
        if len(set(self.at.values())) < len(self.at):
            raise ValueError("two tiers are at the same value")
        if self.by == "percentile" and not all(0 < one <= 100 for one in self.at.values()):
            raise ValueError("a percentile is above 0, and at most 100")
        return self


class Eligibility(Table):
    games: Annotated[int, Field(ge=0)] = 0
    """Lists only those with at least so many matches on this board."""
    active_days: Spread | None = None
    """Lists only those who played within so many days of today, or of the season's end."""
    verified: bool = False
    """Lists only those who played a match as verified."""
    not_flagged: bool = False
    """Leaves out flagged players."""


class Cohorts(Table):
    size: Annotated[int, Field(ge=2, le=100_000)]
    """How many players a cohort has."""
    up: Annotated[int, Field(ge=0)] = 0
    """Those with this rank or better go up a league."""
    down: Annotated[int, Field(ge=0)] = 0
    """Of the rest, those in so many last ranks go down a league."""
    leagues: Annotated[list[Name], Field(min_length=1, max_length=100)] = ["cohort"]
    """The names of the leagues, lowest first."""
    edition: Annotated[int, Field(ge=1, le=10**9)] = 1
    """Raise it to place everyone anew."""

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if self.up + self.down > self.size:
            raise ValueError("up and down add up to more than size")
        if len(set(self.leagues)) < len(self.leagues):
            raise ValueError("leagues names one twice")
        if (self.up or self.down) and len(self.leagues) < 2:
            raise ValueError("up and down need two or more leagues")
        return self

    @property
    def promotion(self) -> Promotion:
        return Promotion(self.up, self.down, self.leagues)


class Board(Table):
    by: Annotated[str, _read_by(formulas.by_formula)]
    """`points`, `score` (their sum), `best`, `latest`, `rating`, `rank`, or a formula."""
    order: Literal["descending", "ascending"] = "descending"
    """`ascending` puts the lowest first and makes it the best, as for lap times."""
    mode: str | None = None
    """Counts only this mode. A rating board needs it if the game has several."""
    modes: Annotated[list[str], Field(min_length=1)] | None = None
    """Counts only these modes."""
    period: Period = "season"
    """What one board covers."""
    of: Literal["players", "clans"] = "players"
    """With `clans`, a member scores for the clan that they were in at the time."""
    eligible: Eligibility = Eligibility()
    """Who is listed. By default everyone who played is."""
    tiers: Tiers | None = None
    """Names for parts of the board."""
    milestones: list[Annotated[int, Field(ge=1, le=10**9)]] = []
    """Entering the top N, for each N here, is an event."""
    points: Points = OutcomePoints()
    """With `by = "points"`: points by outcome, or a list by place such as `[25, 18, 15]`."""
    ties: Annotated[
        list[Annotated[str, _read_by(formulas.tie_formula)]], Field(max_length=MAX_FORMULAS)
    ] = ["first"]
    """Named tie rules or formulas, in the order in which they apply."""
    countback_modes: list[str] | None = None
    """The modes whose places `countback` compares. By default all do."""
    where: Annotated[str, _read_by(formulas.of_rows, "boolean")] | None = None
    """Counts only the participations of which this formula is true."""
    having: Annotated[str, _read_by(formulas.of_players, "boolean")] | None = None
    """Lists only the players of whom this formula is true."""
    group_by: Annotated[str, _read_by(formulas.of_rows, None)] | None = None
    """Ranks players separately for each value of this formula."""
    show: Annotated[dict[Name, str], Field(max_length=MAX_FORMULAS)] = {}
    """Extra columns for each entry: formulas by name."""
    ranking: Literal["standard", "dense"] = "standard"
    """`standard` ranks 1, 2, 2, 4, and `dense` ranks 1, 2, 2, 3."""
    cohorts: Cohorts | None = None
    """Splits the board into small groups, with promotion and relegation."""
    everyone: bool = False
    """Makes a daily or weekly rating board list those who did not play too."""
    formerly: list[Name] = []
    """Its earlier names. A renamed board keeps its standings and adjustments."""

    @field_validator("show", mode="before")
    @classmethod
    def _named_after_themselves(cls, show: Any) -> Any:
        if not isinstance(show, list):
            return show
        if not all(isinstance(one, str) and one in formulas.FIGURES for one in show):
            advice = 'name any other in a table, as in { kills = "sum(stats.kills)" }'
            raise ValueError(f"a list takes {', '.join(formulas.FIGURES)}; {advice}")
        return {one: one for one in show}

    @model_validator(mode="after")
    def _has_no_idle_keys(self) -> Self:
        if self.by != "points" and self.points != OutcomePoints():
            raise ValueError(f'points has no effect on a board by "{self.by}"')
        if self.countback_modes is not None and "countback" not in self.ties:
            raise ValueError('countback_modes has no effect without "countback" in ties')
        if len(set(self.ties)) < len(self.ties):
            raise ValueError("ties names a rule twice")
        if self.modes and (self.mode or self.is_rated):
            raise ValueError("modes cannot go with mode, or with a board by rating or rank")
        if self.by == "rank" and (self.tiers or self.order == "ascending"):
            raise ValueError("a board by rank has its mode's tiers, and the highest first")
        if self.of == "clans" and (
            self.by == "latest" or self.is_rated or self.eligible.not_flagged
        ):
            raise ValueError(
                "a board of clans is not by latest, rating or rank, and no clan is flagged"
            )
        return self

    @model_validator(mode="after")
    def _has_keys_that_go_together(self) -> Self:
        if self.cohorts and (self.group_by or self.ranking == "dense"):
            raise ValueError("cohorts cannot go with group_by, or with dense ranks")
        if self.ranking == "dense" and self.tiers and self.tiers.by == "percentile":
            raise ValueError("tiers by percentile need standard ranks")
        if self.everyone and (self.by != "rating" or self.period not in ("day", "week")):
            raise ValueError('everyone is for a board by "rating" whose period is a day or a week')
        if self.everyone and (self.group_by or self.cohorts):
            raise ValueError("everyone cannot go with group_by or cohorts")
        if (group_by := formulas.of_rows(self.group_by, None)) and group_by.type == "boolean":
            raise ValueError("group_by: it needs text or a number; name the groups with case")
        return self

    @model_validator(mode="after")
    def _can_show_its_columns(self) -> Self:
        for name, text in self.show.items():
            try:
                if name in _OF_AN_ENTRY:
                    raise ValueError("entries have a field of this name already")
                formulas.shown_formula(text, formulas.by_formula(self.by))
            except ValueError as error:
                raise ValueError(f"show.{name}: {error}") from None
        return self

    @property
    def is_rated(self) -> bool:
        """Tells whether its scores come from a mode's ratings, so that any repair can move them."""
        return self.by in ("rating", "rank")

    @property
    def query(self) -> Query:
        texts = self.by, self.where, self.group_by, self.having
        return _query(*texts, (*self.ties,), (*self.show.items(),), self.order == "ascending")

    @property
    def ranks_what(self) -> object:
        """Equal for boards whose `by` is the same, however it is spelt."""
        return self.by if self.by in formulas.KINDS else self.query.by

    @property
    def outline(self) -> BoardOutline:
        is_ascending = self.order == "ascending"
        by = self.tiers.by if self.tiers else "rank"
        tiers = [list(pair) for pair in self.tiers.at.items()] if self.tiers else []
        tiers.sort(key=lambda pair: pair[1], reverse=by == "score" and not is_ascending)
        group_by = self.query.group_by
        return BoardOutline(
            self.period,
            self.of == "clans",
            by,
            tiers,
            is_ascending,
            is_dense=self.ranking == "dense",
            has_shown=bool(self.show),
            group_by=group_by.name if isinstance(group_by, Column) else self.group_by,
            promotion=self.cohorts and self.cohorts.promotion,
        )


@lru_cache(4096)
def _query(
    by: str,
    where: str | None,
    group_by: str | None,
    having: str | None,
    ties: tuple[str, ...],
    show: tuple[tuple[str, str], ...],
    is_ascending: bool,
) -> Query:
    value = formulas.by_formula(by, is_ascending)
    return Query(
        value,
        formulas.of_rows(where, "boolean"),
        formulas.of_rows(group_by, None),
        formulas.of_players(having, "boolean") if having else None,
        list(map(formulas.tie_formula, ties)),
        {name: formulas.shown_formula(text, value) for name, text in show},
    )
