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
    """Holds a result with a higher value."""
    lowest: float | None = None
    """Holds a result with a lower value."""
    per_minute: Spread | None = None
    """Holds a result with more than this for each minute of the match."""

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.lowest is not None and self.highest is not None and self.lowest > self.highest:
            raise ValueError("lowest is above highest")
        return self


class Integrity(Table):
    highest_score: float | None = None
    """Holds a result in which a player scores more."""
    lowest_score: float | None = None
    """Holds a result in which a player scores less."""
    points_per_minute: Spread | None = None
    """Holds a result in which a player scores more for each minute of the match."""
    stats: dict[str, StatLimits] = {}
    """The same limits for stats, by name."""
    shortest_s: Drift | None = None
    """Holds a shorter match, unless someone left it."""
    overlap_s: Annotated[float, Field(ge=0, le=1e9)] = 60.0
    """Holds a result if a player was in another match at the same time for longer."""
    future_s: Annotated[float, Field(ge=0, le=1e12)] = 300.0
    """Holds a result that ends further ahead of `validate`'s clock."""

    # Each of these flags a player by itself, from a mode's first match.
    matches_per_hour: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """Flags a player who plays more matches of the mode in an hour."""
    win_rate: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Flags a player who wins more than this share of 50 matches."""
    wins_over_one: Annotated[int, Field(ge=1, le=10**9)] = 30
    """Flags a player who has more net wins over one opponent in an hour."""

    lower_is_better: bool = False
    """Whether the signals take a lower score as better. `lower_wins` sets it."""
    flag_at: Spread = 1.6
    """Flags a player whose weighted sum of signals reaches this."""
    hold_at: Spread = 3.0
    """Holds the result if that sum reaches this."""
    weights: dict[str, Drift] = {}
    """The weights of signals, by name. Each must be below `flag_at`."""
    signals: dict[str, Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]] = {}
    """Signals of your own, each as `module:function`."""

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
