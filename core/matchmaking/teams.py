"""The teams of a mode: its sides and roles, and the sizes at which a match may start."""

from collections.abc import Iterator
from itertools import chain, product
from math import prod
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from ..tables import Name, Table
from .rules import Matchmaking, StartShort

MAX_SEATS, MAX_ROLES, MAX_SIDES, MAX_SHAPES = 1000, 12, 20, 5000
Seats = Annotated[int, Field(ge=1, le=MAX_SEATS)]
Shape = tuple[int, ...]  # the size of each team; 0 for one that does not play


def _rising(sizes: list[int]) -> list[int]:
    if len(sizes) != 2 or sizes[0] > sizes[1]:
        raise ValueError("this should be a number, or a range such as [4, 8]")
    return sizes


Sizes = Annotated[  # the least and the most; a number alone is both
    list[Seats],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given, given]),
    AfterValidator(_rising),
    PlainSerializer(lambda sizes: sizes if sizes[0] < sizes[1] else sizes[0]),
]
Roles = Annotated[dict[Name, Seats], Field(min_length=1)]


class Side(Table):
    size: Sizes
    """The size of each of its teams: a number, or a range such as `[4, 8]`."""
    teams: Seats = 1
    """How many teams the side has."""
    roles: Roles | None = None
    """The seats of each of its teams, by role."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_size(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Side) else {"size": given}


class TeamKind(NamedTuple):
    """Stands for some teams that are alike: those of a side, or all those of a mode without."""

    side: str | None
    teams: int
    least: int
    most: int
    roles: dict[str, int]


class Teams(Table):
    """Holds the keys of a mode that say how its matches are made."""

    teams: Seats | None = None
    """How many teams a match has. This or `sides` turns on matchmaking."""
    team_size: Sizes | None = None
    """The size of each team: a number, or a range such as `[4, 8]`."""
    sides: Annotated[dict[Name, Side], Field(min_length=1, max_length=MAX_SIDES)] | None = None
    """Named teams, in the place of `teams` and `team_size`: each a size, or a table."""
    roles: Roles | None = None
    """The seats of each team, by role."""
    matchmaking: Matchmaking = Matchmaking()
    """Who may meet, and what happens to a match until it ends."""

    @property
    def kinds(self) -> list[TeamKind]:
        """The kinds of team, in the order of the teams. A mode without matchmaking has none."""
        roles = self.roles or {}
        if self.sides:
            named = self.sides.items()
            return [TeamKind(name, it.teams, *it.size, it.roles or roles) for name, it in named]  # pyright: ignore
        least, most = self.team_size or [sum(roles.values()) or 1] * 2
        return [TeamKind(None, self.teams, least, most, roles)] if self.teams else []

    @property
    def has_conditions(self) -> bool:
        return bool(self.sides or self.roles or self.matchmaking.rules)

    @property
    def seats(self) -> list[int]:
        """How many players each team seats, the largest first."""
        if not (self.sides or self.roles):  # the short way, since `validate` asks for each result
            return (self.team_size[1:] if self.team_size else [1]) * (self.teams or 0)
        return sorted((kind.most for kind in self.kinds for _ in range(kind.teams)), reverse=True)

    def shapes(self, short: StartShort | None = None) -> list[Shape]:
        """Returns the sizes at which a match may start, the fullest teams first."""
        mixes = product(*(list(self._sizes(kind, short)) for kind in self.kinds))
        in_order = sorted(mixes, key=lambda mix: (-sum(map(max, mix)), -sum(map(sum, mix))))
        return [tuple(chain(*mix)) for mix in in_order]

    def _sizes(self, kind: TeamKind, short: StartShort | None) -> Iterator[Shape]:
        least_teams, least = _fewest(kind, short)
        for size, teams in product(range(least, kind.most + 1), range(least_teams, kind.teams + 1)):
            for smaller in range(teams if self.matchmaking.uneven and size > least else 1):
                absent = kind.teams - teams
                yield (size,) * (teams - smaller) + (size - 1,) * smaller + (0,) * absent

    @model_validator(mode="after")
    def _can_be_matched(self) -> Self:
        if self.sides and (self.teams or self.team_size):
            raise ValueError("`sides` stands in the place of `teams` and `team_size`")
        if not (kinds := self.kinds):
            if self.team_size or self.roles or self.matchmaking != Matchmaking():
                raise ValueError("matchmaking needs `teams` or `sides`")
            return self
        if sum(kind.teams * kind.most for kind in kinds) > MAX_SEATS:
            raise ValueError(f"a match has over {MAX_SEATS:,} seats")
        if len({role for kind in kinds for role in kind.roles}) > MAX_ROLES:
            raise ValueError(f"roles: a mode has at most {MAX_ROLES}")
        for kind in kinds:
            if kind.roles and (seats := sum(kind.roles.values())) != kind.most:
                team = f"side {kind.side!r}" if kind.side else "a team"
                raise ValueError(f"roles: they add up to {seats}, but {team} seats {kind.most}")
        for rule in self.matchmaking.simple_rules:
            if rule.side and rule.side not in (self.sides or ()):
                raise ValueError(f"matchmaking.rules: there is no side {rule.side!r}")
            seats = self.seats[-1] if rule.per == "team" else sum(self.seats)
            if rule.count and (rule.at_least or 0) > seats:
                raise ValueError(f"matchmaking.rules: {rule} needs more than the {seats} seat(s)")
        for short in (None, *self.matchmaking.start_short):
            self._check_short_start(short)
        return self

    def _check_short_start(self, short: StartShort | None) -> None:
        if short and self.sides and (short.teams or short.team_size):
            raise ValueError("matchmaking.start_short: with sides, it takes `sides`")
        if short and (unknown := (short.sides or {}).keys() - (self.sides or {}).keys()):
            raise ValueError(f"matchmaking.start_short: there is no side {min(unknown)!r}")
        counts = []
        for kind in self.kinds:
            least_teams, least = _fewest(kind, short)
            if least_teams > kind.teams or least > kind.most:
                raise ValueError("matchmaking.start_short is larger than a full match")
            teams, larger = range(least_teams, kind.teams + 1), kind.most - least
            counts.append(len(teams) + larger * (sum if self.matchmaking.uneven else len)(teams))
        if prod(counts) > MAX_SHAPES:
            raise ValueError(f"a match could start at over {MAX_SHAPES:,} mixes of sizes")


def _fewest(kind: TeamKind, short: StartShort | None) -> tuple[int, int]:
    """Returns how few teams of a kind may play, and how small they may be."""
    if short is None:
        return kind.teams, kind.least
    size = (short.sides or {}).get(kind.side or "", short.team_size)
    return short.teams or kind.teams, size or kind.least
