"""Which rules hold for a match, by the time at which it ended."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, Self

from .address import Outline
from .board_rules import Board
from .entries import RulesChange
from .formula.query import details_in, of_rows
from .rating_rules import System
from .renaming import followed, renamed, renames_in
from .rules import Rules
from .seasons import Season
from .shapes import SIDE
from .times import EARLIEST_MS, LATEST_MS

FLIPS_REMEMBERED = 60  # a player who is away for more seasons crosses only so many


class Change(NamedTuple):
    """Replaces all rules from a time on, or else only some of their boards."""

    since_ms: int | None
    rules: Rules
    boards: list[str] | None = None


class RulesVersion(NamedTuple):
    start_ms: int
    end_ms: int
    rules: Rules

    @property
    def outline(self) -> Outline:
        rules = self.rules
        boards = {name: board.outline for name, board in rules.boards.items()}
        for name, board in rules.boards.items():
            if board.by == "rank" and (ranks := rules.modes[rules.mode_of(board) or ""].ranks):
                tiers = [[one, at * ranks.tier_points] for at, one in enumerate(ranks.tiers)][::-1]
                boards[name] = boards[name]._replace(
                    tiers_by="score", tiers=tiers, divisions=ranks.divisions
                )
        return Outline(self.start_ms, self.end_ms, rules.calendar, rules.regions, boards)


def boards_in(versions: Iterable[RulesVersion]) -> list[Board]:
    return [board for version in versions for board in version.rules.boards.values()]


class Timeline:
    """Rules versions that cover all time, oldest first."""

    def __init__(self, changes: Iterable[Change]) -> None:
        """Applies changes of rules in turn. The first holds from the start."""
        starts: dict[int, Rules] = {}
        self.mode_names: dict[str, str] = {}  # the latest name of each that has been renamed
        self.board_names: dict[str, str] = {}
        for since_ms, rules, boards in changes:
            new_modes, new_boards = renames_in(rules)
            self.mode_names = followed(self.mode_names, new_modes, rules.modes)
            self.board_names = followed(self.board_names, new_boards, rules.boards)
            starts = {start_ms: renamed(old, rules) for start_ms, old in starts.items()}
            since_ms = since_ms if starts and since_ms is not None else EARLIEST_MS
            later = {since_ms: rules}
            if starts and boards is not None:
                first = starts[max(start_ms for start_ms in starts if start_ms <= since_ms)]
                olds = {since_ms: first} | {ms: old for ms, old in starts.items() if ms > since_ms}
                later = {ms: old.with_boards_of(rules, boards) for ms, old in olds.items()}
            starts = {start_ms: old for start_ms, old in starts.items() if start_ms < since_ms}
            for start_ms, new in later.items():
                if not starts or starts[max(starts)].recorded() != new.recorded():
                    starts[start_ms] = new
        bounds_ms = pairwise([*starts, LATEST_MS])
        self.versions = [RulesVersion(start, end, starts[start]) for start, end in bounds_ms]
        self.outlines = [version.outline for version in self.versions]

    @classmethod
    def of(cls, rules: Rules) -> Self:
        return cls([Change(None, rules)])

    @property
    def latest(self) -> Rules:
        return self.versions[-1].rules

    @property
    def details(self) -> set[str]:
        """The stats and tags that the boards and the ratings name, as in `stats.kills`."""
        modes = (mode for version in self.versions for mode in version.rules.modes.values())
        systems = [one.rating for one in modes if isinstance(one.rating, System)]
        named = details_in(*(of_rows(text, "number") for one in systems for text in one.formulas))
        named |= {f"tags.{SIDE}" for one in systems if one.advantage}
        return named.union(*(board.query.details() for board in boards_in(self.versions)))

    @property
    def lower_wins(self) -> list[tuple[str, int, int]]:
        """Each mode in which the lower score wins, with the start and the end of that time."""
        return [
            (name, start_ms, end_ms)
            for start_ms, end_ms, rules in self.versions
            for name, mode in rules.modes.items()
            if mode.lower_wins
        ]

    def change_to(self, rules: Rules, since_ms: int | None) -> RulesChange:
        """Returns the entry's body for an edit of the latest rules.

        An edit of boards alone leaves the other rules of earlier times as they were.
        """
        old, new = self.latest.boards, rules.boards
        edited = [name for name in old | new if old.get(name) != new.get(name)]
        is_all = edited and self.latest.with_boards_of(rules, edited).recorded() == rules.recorded()
        boards = edited if is_all else None
        return RulesChange(rules=rules.recorded(), since=since_ms, settings=None, boards=boards)

    def version_at(self, time_ms: int) -> RulesVersion:
        for version in self.versions:
            if time_ms < version.end_ms:
                return version
        return self.versions[-1]

    def recorded(self) -> list[tuple[int, object]]:
        """Returns the versions as plain data, by which to tell that they have changed."""
        return [(start_ms, rules.recorded()) for start_ms, _, rules in self.versions]

    @property
    def modes(self) -> set[str]:
        """The modes of every version."""
        return {mode for one in self.versions for mode in one.rules.modes}

    def at(self, time_ms: int) -> Rules:
        return self.version_at(time_ms).rules

    def season_at(self, time_ms: int) -> str:
        return self.at(time_ms).calendar.season_at(time_ms).name

    def day_at(self, time_ms: int) -> Season:
        return self.at(time_ms).calendar.of_period("day").season_at(time_ms)

    def flips_around(self, time_ms: int) -> tuple[list[int], int]:
        """Returns when ratings crossed into recent seasons, oldest first, and when they next will.

        Ratings cross when the last region does.
        """
        starts_ms: list[int] = []
        next_ms = None
        at_ms = time_ms
        while len(starts_ms) < FLIPS_REMEMBERED and at_ms >= EARLIEST_MS:
            version = self.version_at(at_ms)
            calendar = version.rules.calendar
            late_ms = calendar.latest_stagger_ms
            season = calendar.season_at(at_ms - late_ms)
            if next_ms is None:
                next_ms = season.end_ms + late_ms
            flip_ms = season.start_ms + late_ms
            if season.start_ms > EARLIEST_MS and flip_ms >= version.start_ms:
                starts_ms.insert(0, flip_ms)
                at_ms = flip_ms - 1
            else:  # the season began before this rules version did
                at_ms = version.start_ms - 1
        return starts_ms, LATEST_MS if next_ms is None else next_ms

    def versions_of(self, span: str) -> list[RulesVersion]:
        """Returns the parts of rules versions in which a span's matches can end."""
        pairs = zip(self.versions, self.outlines, strict=True)
        found = ((version.rules, outline.bounds(span)) for version, outline in pairs)
        return [RulesVersion(part.start_ms, part.end_ms, rules) for rules, part in found if part]

    def first_difference(self, other: "Timeline") -> int | None:
        for start_ms in sorted(version.start_ms for version in (*self.versions, *other.versions)):
            if self.at(start_ms).recorded() != other.at(start_ms).recorded():
                return start_ms
        return None
