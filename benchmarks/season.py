"""Synthetic seasons of duels, written straight to a ledger."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import redis
from confluent_kafka.admin import AdminClient

from ladderlog.core.entries import Entry
from ladderlog.core.match import Match
from ladderlog.core.times import DAY_MS
from ladderlog.flows.deployment import Deployment, Settings
from ladderlog.log.log import Record, ledger
from ladderlog.ops.prepare import prepare
from ladderlog.schemas.records import encode_entry

GAME, BOARD = "bench", "bench:all:global"
RULES = """
[games.bench]
tokens = false
modes.duel.rating.system = "trueskill"
boards.skill.by = "rating"
"""
START_MS, DAYS = 1_767_225_600_000, 90


def duel(match_id: str, ended_at: int, winner: str, loser: str) -> Match:
    blank = {
        "team": None,
        "place": None,
        "outcome": None,
        "left": False,
        "clan": None,
        "verified": None,
    }
    participants = [
        {"player_id": winner, "score": 1.0, **blank},
        {"player_id": loser, "score": 0.0, **blank},
    ]
    header = {"match_id": match_id, "mode": "duel", "region": None, "started_at": None}
    return {**header, "ended_at": ended_at, "team_scores": False, "participants": participants}


class Season:
    """Random pairs, evenly over 90 days. The more skilled player tends to win."""

    def __init__(self, matches: int, players: int) -> None:
        rng = np.random.default_rng(0)
        skill, one = rng.normal(size=players), rng.integers(players, size=matches)
        other = (one + rng.integers(1, players, size=matches)) % players
        won = skill[one] - skill[other] > rng.normal(size=matches)
        self.matches = matches
        self.winners, self.losers = np.where(won, one, other), np.where(won, other, one)
        self.times_ms = START_MS + np.arange(matches) * (DAYS * DAY_MS) // matches

    def match(self, number: int, upset: bool = False) -> Match:
        players = [f"player-{side[number]:07}" for side in (self.winners, self.losers)]
        return duel(
            f"match-{number:010}", int(self.times_ms[number]), *players[:: -1 if upset else 1]
        )

    def records(self) -> Iterator[Record]:
        """The ledger's entries. One is encoded, and the others are patched copies of it."""
        origin = {"topic": "results", "partition": 0, "offset": 2**21}
        match = duel("match-" + "M" * 10, START_MS, "player-" + "W" * 7, "player-" + "L" * 7)
        template = encode_entry(Entry("result", match, b"I" * 12, START_MS + 1, origin=origin))
        for start in range(0, self.matches, 100_000):
            numbers = np.arange(start, min(start + 100_000, self.matches))
            rows = np.tile(np.frombuffer(template, np.uint8), (len(numbers), 1))
            patches = {
                b"M" * 10: _digits(numbers, 10),
                b"W" * 7: _digits(self.winners[numbers], 7),
                b"L" * 7: _digits(self.losers[numbers], 7),
                b"I" * 12: np.random.default_rng(start).integers(256, size=(len(numbers), 12)),
                _varint(np.array([START_MS])).tobytes(): _varint(self.times_ms[numbers]),
            }
            for mark, columns in patches.items():
                at = template.index(mark)
                rows[:, at : at + len(mark)] = columns
            yield from ((None, row) for row in rows.view(f"V{len(template)}").ravel().tolist())


def _digits(numbers: np.ndarray, width: int) -> np.ndarray:
    return numbers[:, None] // 10 ** np.arange(width)[::-1] % 10 + ord("0")


def _varint(times_ms: np.ndarray) -> np.ndarray:
    """Avro's encoding of a time in this century, which takes six bytes."""
    groups = (2 * times_ms[:, None] >> 7 * np.arange(6)) & 0x7F
    return (groups | np.array([0x80] * 5 + [0])).astype(np.uint8)


def clear_redis(settings: Settings) -> None:
    with redis.from_url(settings.redis) as client:
        for key in client.scan_iter(f"{settings.prefix}:*"):
            client.delete(key)  # not UNLINK, which would still be at work during the next run


@contextmanager
def deployed(season: Season, rules: str = RULES) -> Iterator[Deployment]:
    """A new deployment whose ledger holds the season, and whose store is empty."""
    with TemporaryDirectory() as folder:
        config, prefix = Path(folder, "ladderlog.toml"), f"bench-{uuid.uuid4().hex[:6]}"
        config.write_text(rules)
        settings = Settings.given(config=config, data=Path(folder, "data"), prefix=prefix)
        deployment = Deployment(settings)
        try:
            prepare(deployment, [GAME])
            deployment.log.append(ledger(GAME), season.records())
            yield deployment
        finally:
            deployment.close()
            clear_redis(settings)
            admin = AdminClient({"bootstrap.servers": settings.kafka})
            topics = [name for name in admin.list_topics().topics if name.startswith(prefix)]
            for deleted in admin.delete_topics(topics).values():
                deleted.result()
