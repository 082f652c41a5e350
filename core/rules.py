"""A game's rules, as written in `ladderlog.toml` and recorded in its ledger."""

from collections import Counter
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from .address import GLOBAL
from .board_rules import Board
from .errors import Invalid
from .integrity.rules import Integrity
from .matchmaking.teams import Teams
from .rating_rules import Glicko2, Ranks, Rating, Unrated
from .season_rules import Decay, NewSeason, Seasons
from .seasons import Calendar
from .source import Source
from .tables import GameName, Name, Table

# For the kinds of mistake that pydantic puts in its own terms.
_WORDING = {
    "extra_forbidden": "unknown key",
    "missing": "this key is required",
    "model_type": "this should be a table",
    "model_attributes_type": "this should be a table",
    "union_tag_invalid": "system should be elo, glicko2, kalman, trueskill, openskill or none",
}


class ModeSettings(Teams):
    """How a mode's matches are made and checked."""

    integrity: Integrity = Integrity()
    """The limits and cheat signals for its results."""


def _as_list(sources: Any) -> Any:
    return [sources] if isinstance(sources, dict) else sources or []


Sources = Annotated[list[Source], BeforeValidator(_as_list)]


class GameSettings(Table):
    """The keys of a game that shape no standing. They hold from when they are recorded."""

    source: Sources = []
    shards: int = 1
    zones: dict[str, list[str]] | None = None
    modes: dict[str, ModeSettings]


class Mode(ModeSettings):
    rating: Annotated[Rating, Field(discriminator="system")] = Glicko2()
    """The rating system and its settings. `system = "none"` rates no one."""
    new_season: NewSeason = NewSeason()
    """What a new season does to ratings. By default they are kept."""
    decay: Decay | None = None
    """How ratings fall while a player is idle."""
    ranks: Ranks | None = None
    """Visible ranks, with tiers and divisions."""
    tokens: bool | None = None
    """Whether its results need a token. By default the game's `tokens` decides."""
    lower_wins: bool = False
    """Whether the lower score wins, where scores decide a match."""
    formerly: list[Name] = []
    """Its earlier names. A renamed mode keeps its ratings."""

    @model_validator(mode="before")
    @classmethod
    def _signals_follow_lower_wins(cls, table: Any) -> Any:
        with suppress(AttributeError, TypeError):  # the field's own check names a mistake
            if table.get("lower_wins"):
                return table | {"integrity": {"lower_is_better": True} | table.get("integrity", {})}
        return table

    @model_validator(mode="after")
    def _ranks_have_a_rating(self) -> Self:
        if self.ranks and isinstance(self.rating, Unrated):
            raise ValueError("ranks lean toward a rating, so they need a rating system")
        return self

    @property
    def has_new_seasons(self) -> bool:
        """Tells whether a new season changes its ratings or its ranks."""
        return self.new_season != NewSeason() or bool(self.ranks and self.ranks.new_season)

    @field_validator("rating", mode="before")
    @classmethod
    def _default_system(cls, rating: Any) -> Any:
        return {"system": "glicko2"} | rating if isinstance(rating, dict) else rating


class Rules(Table):
    """The rules and settings of one game."""

    regions: list[Name] = []
    """Each region has its own boards. `global` always exists, and lists everyone."""
    seasons: Seasons = Seasons()
    """The calendar. By default there is one season, `all`."""
    tokens: bool = True
    """Whether results from game servers need a match token. Imports never do."""
    token_hours: Annotated[float, Field(gt=0, le=1e6)] = 24.0
    """How long after its start a match with a token may end."""
    source: Sources = []
    """Topics of your own to read results from."""
    shards: Annotated[int, Field(ge=1, le=1024)] = 1
    """How many sorted sets each board is spread over. A rank read asks each one."""
    zones: dict[Name, Annotated[list[Name], Field(min_length=1)]] | None = None
    """Sets of regions whose players may meet. By default all regions are one zone."""
    modes: Annotated[dict[Name, Mode], Field(min_length=1)] = {"default": Mode()}
    """Each mode has its own ratings. By default there is one mode, `default`."""
    boards: Annotated[dict[Name, Board], Field(min_length=1)] = {"table": Board(by="points")}
    """The first is the game's default board. By default there is one, `table`, by points."""

    @model_validator(mode="before")
    @classmethod
    def _regions_from_zones(cls, table: Any) -> Any:
        with suppress(AttributeError, TypeError, KeyError):  # the field's own check names a mistake
            return {"regions": sorted(set(chain(*table["zones"].values())))} | table
        return table

    @field_validator("regions")
    @classmethod
    def _are_distinct(cls, regions: list[str]) -> list[str]:
        if len({GLOBAL, *regions}) <= len(regions):
            raise ValueError(f"name each region once, and leave out {GLOBAL!r}: every game has it")
        return regions

    @model_validator(mode="after")
    def _regions_fit_a_mask(self) -> Self:
        if self.matched_modes and len(self.regions) > 60:
            raise ValueError("regions: a game with matchmaking has at most 60")
        return self

    @model_validator(mode="after")
    def _zones_divide_the_regions(self) -> Self:
        zoned = Counter(chain(*self.zones.values()) if self.zones else self.regions)
        if unknown := zoned.keys() - self.regions:
            raise ValueError(f"zones: {min(unknown)!r} is not one of the game's regions")
        if wrong := [region for region in self.regions if zoned[region] != 1]:
            raise ValueError(f"zones: {wrong[0]!r} should be in exactly one zone")
        return self

    @model_validator(mode="after")
    def _boards_name_modes(self) -> Self:
        known = ", ".join(self.modes)
        for name, board in self.boards.items():
            named = {
                "mode": [board.mode],
                "modes": board.modes or [],
                "countback_modes": board.countback_modes or [],
            }
            for key, modes in named.items():
                if unknown := [mode for mode in modes if mode not in (None, *self.modes)]:
                    raise ValueError(f"boards.{name}.{key}: {unknown[0]!r} is not one of {known}")
            if board.is_rated:
                mode = self.mode_of(board)
                if mode is None:
                    raise ValueError(
                        f"boards.{name}.mode: a board by {board.by} needs one of {known}"
                    )
                if isinstance(self.modes[mode].rating, Unrated):
                    raise ValueError(f"boards.{name}.mode: {mode!r} has no rating system")
                if board.by == "rank" and not self.modes[mode].ranks:
                    raise ValueError(f"boards.{name}.mode: {mode!r} has no ranks")
        return self

    @model_validator(mode="after")
    def _sources_fit(self) -> Self:
        for source in self.source:
            modes = self.modes if "mode" in source.fields else [source.set.get("mode")]
            has_proof = source.transform or source.fields.keys() >= {"token", "server_id"}
            if all(map(self.needs_token, modes)) and not has_proof:
                raise ValueError("source.fields needs token and server_id, unless tokens = false")
            for name, value in source.set.items():
                known = list(self.modes) if name == "mode" else [GLOBAL, *self.regions]
                if value not in known:
                    raise ValueError(
                        f"source.set.{name}: {value!r} is not one of {', '.join(known)}"
                    )
        return self

    @model_validator(mode="after")
    def _former_names_are_free(self) -> Self:
        for kind, named in (("modes", self.modes), ("boards", self.boards)):
            names = Counter([*named, *chain(*(one.formerly for one in named.values()))])
            if taken := [name for name, count in names.items() if count > 1]:
                raise ValueError(f"{kind}: formerly has {taken[0]!r}, which names another too")
        return self

    @model_validator(mode="after")
    def _seasons_fit(self) -> Self:
        if unknown := set(self.seasons.stagger_hours) - set(self.regions):
            raise ValueError(f"seasons.stagger_hours: {min(unknown)!r} is not a region")
        has_new_season = any(mode.has_new_seasons for mode in self.modes.values())
        if has_new_season and self.seasons.by == "start":
            raise ValueError(
                'new_season needs seasons by "end", the order in which matches are rated'
            )
        return self

    @property
    def matched_modes(self) -> dict[str, Mode]:
        return {name: mode for name, mode in self.modes.items() if mode.teams or mode.sides}

    def mode_named(self, name: str | None) -> str | None:
        """Returns the present name of a mode, which may have had this one formerly."""
        if name in self.modes:
            return name
        return next((its for its, mode in self.modes.items() if name in mode.formerly), name)

    def needs_token(self, mode: str | None) -> bool:
        """Tells whether a mode's results need one. For a mode that is not known, whether any do."""
        if (mode := self.mode_named(mode)) not in self.modes:
            return any(map(self.needs_token, self.modes))
        return self.tokens if (own := self.modes[mode].tokens) is None else own

    @property
    def only_mode(self) -> str | None:
        return next(iter(self.modes)) if len(self.modes) == 1 else None

    def mode_of(self, board: Board) -> str | None:
        """Returns the one mode that a board counts, or None if it counts them all."""
        return board.mode or (self.only_mode if board.is_rated else None)

    @property
    def calendar(self) -> Calendar:
        return self.seasons.calendar

    def recorded(self) -> str:
        """Returns what a rules entry holds: all but the settings, with the defaults written out."""
        return self.model_dump_json(exclude=_SETTINGS)

    @property
    def settings(self) -> GameSettings:
        return GameSettings.model_validate(self.model_dump(include=_SETTINGS))

    def with_boards_of(self, other: "Rules", names: list[str]) -> "Rules":
        """Sets or removes these boards as in other rules, but not one that names a missing mode."""
        rules = self
        for name in sorted(names, key=lambda name: name not in other.boards):  # removals last
            boards = dict(rules.boards)
            if name in other.boards:
                boards[name] = other.boards[name]
            else:
                boards.pop(name, None)
            if boards.keys() == other.boards.keys():
                boards = {key: boards[key] for key in other.boards}
            with suppress(Invalid):
                rules = parse_recorded(rules.model_copy(update={"boards": boards}).recorded())
        return rules

    def with_settings(self, settings: GameSettings) -> Self:
        modes = {
            name: mode.model_copy(update=dict(settings.modes.get(name, {})))
            for name, mode in self.modes.items()
        }
        return self.model_copy(update=dict(settings) | {"modes": modes})


_SETTINGS: Any = dict.fromkeys(GameSettings.model_fields, True) | {
    "modes": {"__all__": set(ModeSettings.model_fields)}
}


class _File(Table):
    games: Annotated[dict[GameName, Rules], Field(min_length=1)]

    @field_validator("games")
    @classmethod
    def _share_no_source(cls, games: dict[str, Rules]) -> dict[str, Rules]:
        topics = [one.topic for rules in games.values() for one in rules.source]
        if len(set(topics)) < len(topics):
            raise ValueError("a topic is named as a source twice")
        return games


def parse_games(document: dict[str, Any]) -> dict[str, Rules]:
    """Returns the games of a parsed rules file. `Invalid` names the key of each mistake."""
    try:
        return _File.model_validate(document).games
    except ValidationError as error:
        raise _invalid(error) from None


@lru_cache(4096)
def parse_recorded(text: str) -> Rules:
    try:
        return Rules.model_validate_json(text)
    except ValidationError as error:
        raise _invalid(error) from None


@lru_cache(4096)
def parse_settings(text: str) -> GameSettings:
    return GameSettings.model_validate_json(text)


def _invalid(error: ValidationError) -> Invalid:
    return Invalid("; ".join(map(_describe, error.errors())))


def _describe(mistake: Any) -> str:
    path = [str(step) for step in mistake["loc"] if step != "[key]"]
    at = 4 if path[:1] == ["games"] else 2  # where the key of a mode or a board stands
    if path[at : at + 1] in (["rating"], ["points"]):
        del path[at + 1 : at + 2]  # the branch of the union, which is no key in the file
    if path[at : at + 2] == ["ranks", "new_season"]:
        del path[at + 2 :]
    if path[at - 2 : at] == ["source", "0"]:
        del path[at - 1]  # most games have one
    message = mistake["msg"].removeprefix("Value error, ")
    if message.startswith(("boards.", "show.", "group_by:")):
        return ".".join([*path, message])
    problem = _WORDING.get(mistake["type"], message[0].lower() + message[1:])
    return f"{'.'.join(path)}: {problem}"
