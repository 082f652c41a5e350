"""Formula boards from the ledger into Redis, beside `by = "score"` on the same matches."""

import random
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

import redis

from ladderlog.core.entries import Entry
from ladderlog.core.match import Match
from ladderlog.log.log import Record
from ladderlog.runtime.settings import Settings
from ladderlog.schemas.records import encode_entry

from .fold import compile_kernels, rebuild
from .measure import Figure, beside, cost_of, no_slower
from .season import Season, clear_redis, deployed

MATCHES, PLAYERS, GROUPS = 1_000_000, 100_000, 100_000
RULES = '[games.bench]\nmodes.duel.rating.system = "trueskill"\n[games.bench.boards.it]\n'
SCORE, KD = 'by = "score"', 'by = "sum(stats.kills) / greatest(sum(stats.deaths), 1)"'
MEAN = 'by = "sum(score) / count(*)"'
_MARKS = 0.5, 1.5  # the two kill counts of the template
_TRACK = "T" * 8


class Shootouts(Season):
    """Duels in which each player has kills and deaths, on one of so many tracks."""

    def __init__(self, matches: int, players: int, tracks: int = 10) -> None:
        super().__init__(matches, players)
        self._tracks = tracks

    def records(self) -> Iterator[Record]:
        rng, counts = random.Random(0), [struct.pack("<d", count) for count in range(30)]
        for value in self.patched(_with_stats):
            for mark in _MARKS:
                value = value.replace(struct.pack("<d", mark), rng.choice(counts))
            yield None, value.replace(_TRACK.encode(), b"%08d" % rng.randrange(self._tracks))


def _with_stats(match: Match) -> bytes:
    for one, (kills, deaths) in zip(match["participants"], (_MARKS, _MARKS[::-1]), strict=True):
        one["stats"] = {"deaths": deaths, "kills": kills}
    match["tags"] = {"track": _TRACK}
    return encode_entry(Entry("result", match, b"I" * 12, 1))


def figures(scale: float, runs: int) -> Iterator[Figure]:
    compile_kernels()
    matches, players = round(MATCHES * scale), round(PLAYERS * scale)
    season, statless = Shootouts(matches, players), Season(matches, players)
    boards = (season, KD), (season, SCORE), (statless, MEAN), (statless, SCORE)
    ours, same, mean, bare = (seconds for seconds, _ in costs(runs, *boards))
    work = f"fold the mean score of {matches:,} duels, beside by score of the same"
    yield beside(work, matches / mean, matches / bare, 0.8)
    work = f"fold K/D of {matches:,} duels, beside by score"
    yield beside(f"{work} of the same", matches / ours, matches / same, 0.8)
    yield beside(f"{work} of duels without stats", matches / ours, matches / bare, 0.8)

    # Each player has about one match, so both boards have as many entries.
    groups, by_track = round(GROUPS * scale), f'{SCORE}\ngroup_by = "tags.track"'
    few, many = (Shootouts(matches // 2, 50 * matches, tracks) for tracks in (10, groups))
    (ours, our_mb), (plain, plain_mb) = costs(runs, (many, by_track), (few, by_track))
    work = f"{matches:,} entries in {groups:,} groups, beside 10 groups"
    yield no_slower(f"fold {work}", ours, "s", plain, 1.25)
    yield no_slower(f"Redis for {work}", our_mb, "MB", plain_mb, 1.25)


def costs(runs: int, *boards: tuple[Season, str]) -> list[tuple[float, float]]:
    """Each one's median seconds, and its megabytes in Redis. They take turns."""
    with ExitStack() as stack:
        deployments = [stack.enter_context(deployed(one, RULES + keys)) for one, keys in boards]
        rounds = [[_cost(one.settings) for one in deployments] for _ in range(runs)]
    return [(median(s for s, _ in its), its[0][1]) for its in zip(*rounds, strict=True)]


def _cost(settings: Settings) -> tuple[float, float]:
    seconds = cost_of(rebuild, settings).seconds
    with redis.from_url(settings.redis) as client:
        full = client.info("memory")["used_memory"]
        clear_redis(settings)
        return seconds, (full - client.info("memory")["used_memory"]) / 1e6
