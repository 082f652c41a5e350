"""Searches on a mode's earlier matches, and judges what it found on the later ones."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import Invalid
from ..ladder.ladder import Ladder
from ..ladder.reports import SEED
from ..progress import Progress
from ..ratings.odds import EXPECTED, LOSS, RIGHT, TAKEN
from ..rules import Mode
from ..times import to_text
from .search import searched
from .spaces import has_own_units, spaces
from .trial import Part, parts_of, trial

LEAST_MATCHES = 50  # on either side of the split
TESTED_SHARE = 0.2
SAMPLE_PLAYS = 500_000
BINS = 10
Z = 1.96  # for an interval of 95%

Interval = tuple[float, float]


class Bin(NamedTuple):
    forecast: float  # the mean of those in it
    outcome: float
    plays: int


class Judged(NamedTuple):
    rating: dict[str, Any]  # as a rules file has it
    pull: float
    log_loss: float
    log_loss_interval: Interval
    accuracy: float | None
    accuracy_interval: Interval | None
    calibration: list[Bin]


class Tuned(NamedTuple):
    mode: str
    searched_matches: int
    is_sample: bool  # those are only the earliest of the matches before the test
    tested_matches: int
    tested_from: str
    current: Judged
    best: Judged
    gain: float  # in log-loss
    gain_interval: Interval
    recommended: str  # `best` if that interval is above zero, or else `current`
    curves: dict[str, list[float]]  # by system, the search's best log-loss after each generation


def tuned(
    ladder: Ladder, name: str, test_from_ms: int | None, seed: int, progress: Progress
) -> Tuned:
    rules = ladder.timeline.latest
    mode, ratings, players = rules.modes[name], ladder.rated_modes[name], len(ladder.players)
    split_ms, earlier = _split(_times_ms(ladder, ratings.mode), test_from_ms)
    sample = list(_first(parts_of(ladder, ratings, mode, split_ms)))
    count = sum(len(one.times_ms) for one in sample)

    def loss_of(candidate: Mode) -> float:
        """The first half of the matches only warms the ratings up."""
        losses = [one.scores[:, LOSS] for _, one in trial(candidate, sample, players)]
        return float(np.concatenate(losses)[count // 2 :].mean())

    has_tiers = any(
        one.tiers and one.tiers.by == "score" and one.by == "rating"
        for one in rules.boards.values()
    )
    keeps_scale = (
        has_own_units(mode) or has_tiers or any(one.has_seeds for one in ladder.history.segments)
    )
    its_spaces = list(spaces(mode, sample, rules.seasons.by == "end", keeps_scale))
    searches = searched(its_spaces, loss_of, seed, progress)
    found = searches[0].best if searches[0].loss < loss_of(mode) else mode
    (current, old), (best, new) = (
        _judged(one, parts_of(ladder, ratings, mode), players, split_ms) for one in (mode, found)
    )
    gain, interval = _mean(old - new)
    return Tuned(
        name,
        count,
        count < earlier,
        len(old),
        to_text(split_ms),
        current,
        best,
        gain,
        interval,
        "best" if interval[0] > 0 else "current",
        {one.name: [round(loss, 5) for loss in one.curve] for one in searches},
    )


def _times_ms(ladder: Ladder, mode: int) -> Ints:
    columns = "head", "counted", "ratable", "mode", "kind", "ended_at"
    frames = (one.frame(columns).filter(*columns[:3], mode=mode) for one in ladder.history.segments)
    times_ms = [one.filter(one["kind"] != SEED)["ended_at"].to_numpy() for one in frames]
    return np.concatenate([np.zeros(0, np.int64), *times_ms])


def _split(times_ms: Ints, given_ms: int | None) -> tuple[int, int]:
    """Returns the time at which the test begins, and how many matches come before it."""
    usual_ms = int(times_ms[int(len(times_ms) * (1 - TESTED_SHARE))]) if len(times_ms) else 0
    split_ms = usual_ms if given_ms is None else given_ms
    earlier = int(np.searchsorted(times_ms, split_ms))
    if min(earlier, later := len(times_ms) - earlier) < LEAST_MATCHES:
        needs = f"it needs {LEAST_MATCHES} matches to search on, and as many later ones to test on"
        has = f"has {earlier:,} and {later:,}. --test-from moves the split"
        raise Invalid(f"there is too little to tune: {needs}, but {has}")
    return split_ms, earlier


def _first(parts: Iterable[Part]) -> Iterator[Part]:
    plays = 0
    for part in parts:
        yield part
        if (plays := plays + len(part.terms)) >= SAMPLE_PLAYS:
            return


def _judged(
    mode: Mode, parts: Iterable[Part], players: int, split_ms: int
) -> tuple[Judged, Floats]:
    """Also returns each tested match's loss."""
    tested, bins = [], np.zeros((3, BINS))
    for part, (shares, scores) in trial(mode, parts, players):
        tested.append(scores[part.times_ms >= split_ms])
        shares = shares[part.plays["ended_at"][part.plays["is_match"]] >= split_ms]
        at = (shares[:, EXPECTED] * BINS).astype(int).clip(0, BINS - 1)
        bins += [
            np.bincount(at, one, BINS) for one in (shares[:, EXPECTED], shares[:, TAKEN], None)
        ]
    scores = np.concatenate(tested)
    right = scores[~np.isnan(scores[:, RIGHT]), RIGHT]
    calibration = [
        Bin(round(p / n, 3), round(took / n, 3), int(n)) for p, took, n in bins.T.tolist() if n
    ]
    rating = {"system": mode.rating.system} | mode.rating.model_dump(exclude_defaults=True)
    accuracy = _mean(right) if len(right) else (None, None)
    losses = scores[:, LOSS]
    return Judged(rating, mode.new_season.pull, *_mean(losses), *accuracy, calibration), losses


def _mean(values: Floats) -> tuple[float, Interval]:
    mean, error = float(values.mean()), Z * float(values.std()) / len(values) ** 0.5
    return round(mean, 4), (round(mean - error, 4), round(mean + error, 4))
