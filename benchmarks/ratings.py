"""The rating kernels alone, beside the packages that they are checked against."""

import time
from collections.abc import Callable, Iterator
from statistics import median

import glicko2
import numpy as np
import trueskill
from openskill.models import PlackettLuce

from ladderlog.core.ladder.names import Names
from ladderlog.core.ladder.ratings import Ratings, Repair, rated_versions
from ladderlog.core.ladder.segment import Columns
from ladderlog.core.ratings.row import ROW
from ladderlog.core.rules import Rules
from ladderlog.core.timeline import Timeline

from .measure import Figure, beside, sizes
from .season import Season

MATCHES, PLAYERS, SAMPLE = 10_000_000, 1_000_000, 10_000
TARGETS = {"trueskill": 100, "glicko2": 20, "openskill": 20}


def figures(scale: float, runs: int) -> Iterator[Figure]:
    players = round(PLAYERS * scale)
    for matches in sizes(MATCHES, scale):
        season = Season(matches, players)
        for system, target in TARGETS.items():
            ours_s(system, Season(10, 10), 10)  # which compiles
            ours = matches / median(ours_s(system, season, players) for _ in range(runs))
            theirs = SAMPLE / median(package_s(system) for _ in range(runs))
            yield beside(f"rate {matches:,} duels by {system}", ours, theirs, target)


def ours_s(system: str, season: Season, players: int) -> float:
    rules = Rules.model_validate({"modes": {"it": {"rating": {"system": system}}}})
    rows = season.seats.size
    seat, never = np.tile(np.int16([0, 1]), season.matches), np.zeros(rows, np.bool_)
    columns = {
        "side": seat,
        "rank": seat,
        "head": seat == 0,
        "player": season.seats.ravel().astype(np.uint32),
        "ended_at": season.times_ms.repeat(2),
        "mode": np.zeros(rows, np.uint32),
        "before": np.ones((len(ROW), rows)),
        "shown": np.ones(rows, np.int64),
        "rank_progress": np.zeros(rows, np.int32),
        "rank_points": np.zeros(rows, np.int32),
        "seed": np.empty((1, 0)),
    }
    columns |= {"left": never, "counted": never, "counts": ~never, "ratable": ~never}
    ratings, plays = (
        Ratings(0, rated_versions(Timeline.of(rules), "it"), Names(), Names()),
        Columns(columns.__getitem__),
    )
    repair, redone, start = Repair(ratings, players), never.copy(), time.perf_counter()
    repair.rewind(plays)
    repair.replay(plays, redone)
    seconds = time.perf_counter() - start
    if ratings.rows[:, ROW.index("games")].sum() != rows:
        raise SystemExit("not every match was rated")
    return seconds


def package_s(system: str) -> float:
    env, model = trueskill.TrueSkill(), PlackettLuce()

    def by_glicko2() -> None:
        winner, loser = glicko2.Player(), glicko2.Player()
        winner.update_player([1500], [350], [1])
        loser.update_player([1500], [350], [0])

    duels: dict[str, Callable[[], object]] = {
        "trueskill": lambda: env.rate([(env.create_rating(),), (env.create_rating(),)]),
        "glicko2": by_glicko2,
        "openskill": lambda: model.rate([[model.rating()], [model.rating()]]),
    }
    start = time.perf_counter()
    for _ in range(SAMPLE):
        duels[system]()
    return time.perf_counter() - start
