"""How boards are named: `GAME:SEASON:REGION[:BOARD]`."""

from typing import NamedTuple

from .errors import Invalid, NotFound
from .seasons import Calendar

GLOBAL = "global"


class BoardId(NamedTuple):
    """One board of a game, in one season and region."""

    season: str
    region: str
    name: str

    def __str__(self) -> str:
        return ":".join(self)


class Outline(NamedTuple):
    """As much of a game's rules as it takes to tell which boards exist."""

    calendar: Calendar
    regions: list[str]
    boards: list[str]


class Address(NamedTuple):
    """A board as a user names it: the season may be `current`, and the board left out."""

    game: str
    season: str
    region: str
    name: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Address":
        parts = text.split(":")
        if len(parts) not in (3, 4) or not all(parts):
            raise Invalid(
                f"{text!r} is not a board: write GAME:SEASON:REGION[:BOARD], "
                f"such as {parts[0] or 'arena'}:current:global"
            )
        return cls(*parts)

    def __str__(self) -> str:
        return ":".join(part for part in self if part)

    def resolve(self, outline: Outline, now_ms: int) -> BoardId:
        current = outline.calendar.season_at(now_ms).name
        season = current if self.season == "current" else self.season
        if outline.calendar.season_named(season) is None:
            raise NotFound(f"{self.game} has no season {season!r}; the current one is {current}")
        name = self.name or outline.boards[0]
        self._require("region", self.region, [GLOBAL, *outline.regions])
        self._require("board", name, outline.boards)
        return BoardId(season, self.region, name)

    def _require(self, what: str, name: str, known: list[str]) -> None:
        if name not in known:
            raise NotFound(f"{self.game} has no {what} {name!r}; it has {', '.join(known)}")
