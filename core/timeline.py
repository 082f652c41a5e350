"""Which rules hold for a match, by the time at which it ended."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from .address import Outline
from .rules import Rules
from .times import EARLIEST_MS, LATEST_MS


class Era(NamedTuple):
    start_ms: int
    end_ms: int
    rules: Rules

    @property
    def outline(self) -> Outline:
        rules = self.rules
        return Outline(self.start_ms, self.end_ms, rules.calendar, rules.regions, [*rules.boards])


class Timeline:
    """Eras that cover all time, oldest first."""

    def __init__(self, changes: Iterable[tuple[int | None, Rules]]) -> None:
        """Each change replaces all rules from its time on. The first holds from the start."""
        starts: dict[int, Rules] = {}
        for since_ms, rules in changes:
            since_ms = since_ms if starts and since_ms is not None else EARLIEST_MS
            starts = {start_ms: old for start_ms, old in starts.items() if start_ms < since_ms}
            if not starts or starts[max(starts)].recorded() != rules.recorded():
                starts[since_ms] = rules
        self.eras = list(map(Era, starts, [*starts, LATEST_MS][1:], starts.values()))

    @classmethod
    def of(cls, rules: Rules) -> Self:
        return cls([(None, rules)])

    @property
    def latest(self) -> Rules:
        return self.eras[-1].rules

    @property
    def outlines(self) -> list[Outline]:
        return [era.outline for era in self.eras]

    def era_at(self, time_ms: int) -> Era:
        for era in self.eras:
            if time_ms < era.end_ms:
                return era
        return self.eras[-1]

    def at(self, time_ms: int) -> Rules:
        return self.era_at(time_ms).rules

    def season_at(self, time_ms: int) -> str:
        return self.at(time_ms).calendar.season_at(time_ms).name

    def eras_of(self, season: str) -> list[Era]:
        """The parts of eras that make up a season."""
        return [
            Era(max(era.start_ms, bounds.start_ms), min(era.end_ms, bounds.end_ms), era.rules)
            for era in self.eras
            if era.outline.has(season) and (bounds := era.rules.calendar.season_named(season))
        ]

    def first_difference(self, other: "Timeline") -> int | None:
        starts_ms = sorted(era.start_ms for era in (*self.eras, *other.eras))
        return next((t for t in starts_ms if self.at(t).recorded() != other.at(t).recorded()), None)
