"""A mode's integrity settings."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ..tables import Drift, Spread, Table

SIGNALS = (
    "own_score",
    "cohort_score",
    "spikes",
    "wins",
    "pace",
    "no_rest",
    "pairs",
    "rings",
    "shared_device",
    "new_device",
    "new_account",
)
THRESHOLDS = ("matches_per_hour", "win_rate", "wins_over_one")

# An underrated player raises the first two together, and a small elite the first with `pairs`.
# A strong player who plays a lot raises `wins` and `pace`.
_WEIGHTS = {"cohort_score": 0.55, "wins": 0.9, "pace": 0.65, "rings": 1.3, "new_account": 1.2}


class StatLimits(Table):
    highest: float | None = None
    lowest: float | None = None
    per_minute: Spread | None = None

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.lowest is not None and self.highest is not None and self.lowest > self.highest:
            raise ValueError("lowest is above highest")
        return self


class Integrity(Table):
    highest_score: float | None = None
    lowest_score: float | None = None
    points_per_minute: Spread | None = None
    stats: dict[str, StatLimits] = {}
    shortest_s: Drift | None = None
    overlap_s: Annotated[float, Field(ge=0, le=1e9)] = 60.0
    future_s: Annotated[float, Field(ge=0, le=1e12)] = 300.0

    # Each of these flags a player by itself, from a mode's first match.
    matches_per_hour: Annotated[int, Field(ge=1, le=10**6)] | None = None
    win_rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    wins_over_one: Annotated[int, Field(ge=1, le=10**9)] = 30

    lower_is_better: bool = False
    flag_at: Spread = 1.6
    hold_at: Spread = 3.0
    weights: dict[str, Drift] = {}
    signals: dict[str, Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]] = {}  # a team's own

    def weight(self, signal: str) -> float:
        return self.weights.get(signal, _WEIGHTS.get(signal, 1.0))

    @model_validator(mode="after")
    def _none_decides_alone(self) -> Self:
        lowest, highest = self.lowest_score, self.highest_score
        if lowest is not None and highest is not None and lowest > highest:
            raise ValueError("lowest_score is above highest_score")
        known = [*SIGNALS, *self.signals]
        if taken := set(SIGNALS) & set(self.signals):
            raise ValueError(f"signals: {min(taken)!r} is the name of a built-in one")
        if unknown := set(self.weights) - set(known):
            raise ValueError(f"weights: {min(unknown)!r} is not one of {', '.join(known)}")
        if not max(map(self.weight, known)) < self.flag_at <= self.hold_at:
            raise ValueError("each weight must be below flag_at, and that no higher than hold_at")
        return self
