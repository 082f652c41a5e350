"""How well cheats are told from honest players: on a simulated crowd, and on real football."""

import multiprocessing
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from ladderlog.core.rules import Rules
from ladderlog.core.timeline import Timeline
from ladderlog.importers.files.locations import Files
from ladderlog.importers.files.options import FileOptions
from ladderlog.importers.results import read_results
from support.crowd import KINDS, crowd
from support.detection import WITHIN_MATCHES, Score, flagged_in, score, verdicts

from . import ROOT
from .measure import Figure

SEEDS = range(301, 307)  # the thresholds were tuned on seeds below 300
FOOTBALL = ROOT.parent / "shared" / "data" / "internationals" / "results_2026.csv"
COLUMNS = {
    "ended_at": "date",
    "player_a": "home_team",
    "player_b": "away_team",
    "score_a": "home_score",
    "score_b": "away_score",
}


def scored(seed: int) -> Score:
    kinds, played = crowd(seed)
    return score(kinds, played, verdicts(played))


def figures(scale: float, runs: int) -> Iterator[Figure]:
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        scores = list(pool.map(scored, SEEDS[: max(round(len(SEEDS) * scale), 1)]))
    results, held, players, flagged = (sum(one[at] for one in scores) for at in range(4))
    cheats, caught = (sum((one[at] for one in scores), Counter()) for at in (4, 5))
    yield _share(
        "simulated: honest results held", held, results, "under 0.01%", held < results / 10_000
    )
    yield _share(
        "simulated: honest players flagged", flagged, players, "under 1%", flagged < players / 100
    )
    for kind in KINDS:
        work = f"simulated: {kind} flagged within {WITHIN_MATCHES} matches"
        yield _share(work, caught[kind], cheats[kind], "90%", caught[kind] >= 0.9 * cheats[kind])
    if FOOTBALL.exists():
        matches = read_results(Files(FOOTBALL), FileOptions(COLUMNS), Timeline.of(Rules())).matches
        entries = list(verdicts([(match, {}, []) for match in matches]))
        teams = {one["player_id"] for match in matches for one in match["participants"]}
        yield _share(
            "internationals: results held",
            sum(one.verdict == "held" for one in entries),
            len(entries),
        )
        yield _share(
            "internationals: teams flagged", len(set().union(*map(flagged_in, entries))), len(teams)
        )


def _share(
    work: str, part: int, whole: int, target: str | None = None, met: bool | None = None
) -> Figure:
    return Figure(
        f"{work} ({part:,} of {whole:,})", 100 * part / whole, "%", target=target, met=met
    )
