"""How boards are named: `GAME:SEASON:REGION[:BOARD]`."""

from collections.abc import Sequence
from typing import NamedTuple

from .errors import Invalid, NotFound
from .seasons import Calendar

GLOBAL = "global"


class BoardId(NamedTuple):
    """One board of a game, in one season and region."""

    season: str
    region: str
    name: str

    @classmethod
    def of_ratings(cls, mode: str) -> "BoardId":
        """Where a store keeps a mode's rating rows. They are found by player, and not ranked."""
        return cls("", "", mode)

    @property
    def is_ranked(self) -> bool:
        return bool(self.season)

    def __str__(self) -> str:
        return ":".join(self)


# Where a store keeps who is banned, and who is flagged as a smurf. It changes its stamp with them.
MARKS = BoardId("", "marks", "")
BANNED, SMURF, STAMP = b"banned", b"smurf", b"\0stamp"


class Outline(NamedTuple):
    """As much of one era's rules as it takes to tell which boards exist."""

    start_ms: int
    end_ms: int
    calendar: Calendar
    regions: list[str]
    boards: list[str]

    def has(self, name: str) -> bool:
        """Whether some of a season lies in this era."""
        season = self.calendar.season_named(name)
        return bool(season and season.start_ms < self.end_ms and self.start_ms < season.end_ms)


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

    def resolve(self, outlines: Sequence[Outline], now_ms: int) -> BoardId:
        today = next(outline for outline in outlines if now_ms < outline.end_ms)
        current = today.calendar.season_at(now_ms).name
        season = current if self.season == "current" else self.season
        eras = [outline for outline in reversed(outlines) if outline.has(season)]
        if not eras:
            raise NotFound(f"{self.game} has no season {season!r}; the current one is {current}")
        name = self.name or eras[0].boards[0]
        self._require("region", self.region, [GLOBAL, *(r for era in eras for r in era.regions)])
        self._require("board", name, [board for era in eras for board in era.boards])
        return BoardId(season, self.region, name)

    def _require(self, what: str, name: str, known: list[str]) -> None:
        if name not in known:
            listed = ", ".join(dict.fromkeys(known))
            raise NotFound(f"{self.game} has no {what} {name!r}; it has {listed}")
