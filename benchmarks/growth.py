"""How the cost of each job grows, from a small size to ten times that, through the Python API."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ladderlog import Ladderlog
from ladderlog.runtime.settings import Settings

from .measure import Figure, at_most, cost_of
from .season import BOARD, GAME, clear_kafka, clear_redis

IN_PROPORTION, THE_SAME = 15, 2  # how many times as much a job may cost at ten times the size
FIRST_DAY, PLAYERS, COUNTBACK_PLAYERS = date(2015, 1, 1), 20, 50_000
EMBEDDED = {"kafka": "", "redis": ""}
WHY = {"reason": "a benchmark"}


class Job(NamedTuple):
    work: str  # with a gap for the size
    small: int
    bound: float
    cost: Callable[[int, int], float]  # at a size, from so many runs
    unit: str = "s"


def figures(scale: float, runs: int) -> Iterator[Figure]:
    """The jobs share this process, so each is first run once to import and compile what it uses."""
    for job in JOBS:
        job.cost(2, 1)
        small = max(round(job.small * scale), 2)
        costs = []
        for size in (small, 10 * small):
            costs.append(job.cost(size, runs))
            yield Figure(job.work.format(f"{size:,}"), costs[-1], job.unit)
        yield at_most(job.work.format("ten times the"), costs[1] / costs[0], "times", job.bound)


def void_among_closed_days(days: int, runs: int) -> float:
    """Each match moves the ratings of all later ones, but the boards by day show none."""
    with deployed('boards.daily = { by = "points", period = "day" }') as (ladderlog, _):
        ladderlog.import_results(GAME, duels(10 * days, per_day=10))
        ladderlog.close_seasons(GAME)
        return timed(runs, lambda run: ladderlog.void(GAME, f"m{run:06}", **WHY))


def verify_lobbies(players: int, runs: int) -> float:
    rows = [
        {"match_id": f"m{match}", "player_id": f"p{seat}", "place": (seat + match) % players + 1}
        for match in range(3)
        for seat in range(players)
    ]

    def verify(_: int) -> None:
        if not ladderlog.verify(GAME).ok:
            raise SystemExit("the store differs from a replay")

    with deployed('modes.lobby.rating.system = "glicko2"') as (ladderlog, _):
        ladderlog.import_results(GAME, rows, set={"ended_at": str(FIRST_DAY)})
        return timed(runs, verify)


def replace_profiles(players: int, runs: int) -> float:
    def name_all(run: int) -> None:
        ladderlog.set_profiles(GAME, {f"p{at}": {"name": f"{at}/{run}"} for at in range(players)})

    with deployed("") as (ladderlog, _):
        ladderlog.import_results(GAME, duels(1))
        name_all(-1)
        return timed(runs, name_all)


def explain_among_cases(cases: int, runs: int) -> float:
    held = [one | {"score_a": 99} for one in duels(cases)]
    honest = duels(1)[0] | {"match_id": "honest", "player_a": "ann", "player_b": "bob"}
    with deployed("modes.duel.integrity.highest_score = 50") as (ladderlog, _):
        ladderlog.import_results(GAME, [*held, honest])
        if len(ladderlog.cases(GAME)) < cases:
            raise SystemExit("the results were not held")
        return timed(runs, lambda _: ladderlog.explain_player(GAME, "ann"))


def adjust_among_games(games: int, runs: int) -> float:
    others = "".join(f"[games.other{at}]\n" for at in range(games - 1))
    with deployed(others, on_servers=True) as (ladderlog, _):
        ladderlog.run_until_idle()
        ladderlog.import_results(GAME, duels(1))
        return timed(runs, lambda _: ladderlog.adjust(BOARD, "p0", by=1, **WHY))


def adjust_after_reverts(reverts: int, runs: int) -> float:
    with deployed("", on_servers=True) as (ladderlog, _):
        ladderlog.import_results(GAME, duels(1))
        for _ in range(reverts):
            ladderlog.adjust(BOARD, "p0", by=1, wait=False, **WHY)
        ladderlog.run_until_idle()
        for change in ladderlog.changes(GAME)[-reverts:]:
            ladderlog.revert(GAME, offset=change.offset, wait=False, **WHY)
        ladderlog.run_until_idle()
        return timed(runs, lambda _: ladderlog.adjust(BOARD, "p0", by=1, **WHY))


def countback_memory(places: int, _: int) -> float:
    """The peak of a process that replays the board. It is run once, since memory hardly varies."""
    crowd = [(f"r{at // 100}", f"p{at}", at % 100 + 1) for at in range(COUNTBACK_PLAYERS)]
    veteran = [(f"v{place}", "veteran", place) for place in range(1, places + 1)]
    columns = zip(*crowd, *veteran, strict=True)
    rows = dict(zip(("match_id", "player_id", "place"), map(list, columns), strict=True))
    rules = """
    modes.race.rating.system = "none"
    boards.table = { by = "points", points = [3, 2, 1], ties = ["countback"] }
    """
    with deployed(rules) as (ladderlog, given):
        ladderlog.import_results(GAME, rows, set={"ended_at": str(FIRST_DAY)})
        return cost_of(replay_board, given).peak_mb


def replay_board(given: dict[str, Any]) -> None:
    with Ladderlog(**given) as ladderlog:
        ladderlog.replay(GAME).standings()


def duels(matches: int, per_day: int = 100) -> list[dict[str, Any]]:
    return [
        {
            "match_id": f"m{at:06}",
            "ended_at": str(FIRST_DAY + timedelta(at // per_day)),
            "player_a": f"p{at % PLAYERS}",
            "player_b": f"p{(at + 1 + at % 7) % PLAYERS}",
            "score_a": at % 3,
            "score_b": 1,
        }
        for at in range(matches)
    ]


def timed(runs: int, work: Callable[[int], object]) -> float:
    """The median seconds of some runs. Each is given its number."""
    times = []
    for run in range(runs):
        start = time.perf_counter()
        work(run)
        times.append(time.perf_counter() - start)
    return median(times)


@contextmanager
def deployed(rules: str, on_servers: bool = False) -> Iterator[tuple[Ladderlog, dict[str, Any]]]:
    """A new deployment whose game has these rules, and the arguments that open it again."""
    with TemporaryDirectory() as folder:
        config, prefix = Path(folder, "ladderlog.toml"), f"bench-{uuid.uuid4().hex[:6]}"
        config.write_text(f"[games.{GAME}]\n{rules}")
        given: dict[str, Any] = {"config": config, "data": Path(folder, "data"), "prefix": prefix}
        given |= {} if on_servers else EMBEDDED
        try:
            with Ladderlog(**given) as ladderlog:
                yield ladderlog, given
        finally:
            if on_servers:
                clear_redis(Settings.given(**given))
                clear_kafka(Settings.given(**given))


JOBS = [
    Job("void the oldest match, with {} closed days", 200, THE_SAME, void_among_closed_days),
    Job("verify three Glicko-2 matches of {} players", 100, IN_PROPORTION, verify_lobbies),
    Job("replace {} profiles", 1000, IN_PROPORTION, replace_profiles),
    Job("explain a player, among {} cases of others", 2000, THE_SAME, explain_among_cases),
    Job("adjust on Kafka, among {} games", 5, THE_SAME, adjust_among_games),
    Job("adjust on Kafka, after {} reverts", 10, THE_SAME, adjust_after_reverts),
    Job("countback, where one player has {} places", 100, THE_SAME, countback_memory, "MB"),
]
