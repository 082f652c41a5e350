"""A replay from Kafka to a whole board, beside the baseline and a loop that only consumes."""

from collections.abc import Iterator

from ladderlog.core.address import BoardId
from ladderlog.log.log import ledger
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.settings import Settings

from . import baseline
from .fold import compile_kernels
from .measure import Figure, beside, sizes, typical
from .season import GAME, Season, deployed

PLAYS, PLAYERS = 20_000_000, 1_000_000
# Sides, their size, and the matches on which the baseline is timed.
SHAPES = {"duels": (2, 1, 10_000), "5v5 matches": (2, 5, 3000), "100-player matches": (100, 1, 60)}


def figures(scale: float, runs: int) -> Iterator[Figure]:
    compile_kernels()
    for name, (sides, team_size, sample) in SHAPES.items():
        for matches in sizes(PLAYS // (sides * team_size), scale):
            with deployed(Season(matches, round(PLAYERS * scale), sides, team_size)) as deployment:
                yield from _figures(deployment.settings, name, matches, min(sample, matches), runs)


def _figures(
    settings: Settings, name: str, matches: int, sample: int, runs: int
) -> Iterator[Figure]:
    work, topic = f"replay {matches:,} {name}", ledger(GAME).name
    ours = typical(runs, replay, settings, matches)
    plain = typical(runs, baseline.fold, settings, topic, sample)
    yield beside(work, matches / ours.seconds, sample / plain.seconds, 30, ours.peak_mb)
    if name == "duels":
        bare = typical(runs, baseline.consume, settings, topic, matches)
        yield beside(
            f"{work}, beside consuming", matches / ours.seconds, matches / bare.seconds, 1 / 3
        )


def replay(settings: Settings, matches: int) -> None:
    ladder = Deployment(settings).ledgers.replayed(GAME, 1 + matches)
    if ladder.boards.table(BoardId("all", "global", "skill")).is_empty():
        raise SystemExit("the replay gave no board")
