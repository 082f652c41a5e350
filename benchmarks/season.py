"""Synthetic seasons, written straight to a ledger."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import redis
from confluent_kafka.admin import AdminClient

from ladderlog.core.entries import Entry
from ladderlog.core.match import Match
from ladderlog.core.times import DAY_MS
from ladderlog.log.log import Record, ledger
from ladderlog.ops.writing.prepare import prepare
from ladderlog.runtime.deployment import Deployment
from ladderlog.runtime.settings import Settings
from ladderlog.schemas.records import encode_entry

GAME, BOARD = "bench", "bench:all:global"
RULES = """
[games.bench]
tokens = false
modes.duel.rating.system = "trueskill"
boards.skill.by = "rating"
"""
START_MS, DAYS = 1_767_225_600_000, 90


def lobby(match_id: str, ended_at: int, players: list[str], team_size: int = 1) -> Match:
    """The players are in the order in which they finished, and score by that."""
    blank = {"place": None, "outcome": None, "left": False, "clan": None, "verified": None}
    sides = len(players) // team_size
    participants = [
        {
            "player_id": one,
            "team": str(at // team_size) if team_size > 1 else None,
            "score": sides - 1.0 - at // team_size,
            **blank,
            "stats": {},
            "tags": {},
        }
        for at, one in enumerate(players)
    ]
    header = {"match_id": match_id, "mode": "duel", "region": None, "started_at": None}
    header |= {"ended_at": ended_at, "sequence": None, "tags": {}}
    return {**header, "team_scores": False, "participants": participants}


class Season:
    """Random lobbies, evenly over 90 days. The more skilled side tends to finish ahead."""

    def __init__(
        self,
        matches: int,
        players: int,
        sides: int = 2,
        team_size: int = 1,
        each_once: bool = False,
    ) -> None:
        rng, seats = np.random.default_rng(0), sides * team_size
        if each_once:
            lobbies = np.arange(matches * seats).reshape(matches, seats)
        else:  # steps too short to come round, so that no one is in a lobby twice
            steps = rng.integers(1, max(players // seats, 2), size=(matches, seats))
            lobbies = (rng.integers(players, size=(matches, 1)) + steps.cumsum(axis=1)) % players
        teams = lobbies.astype(np.int32).reshape(matches, sides, team_size)
        skill = rng.normal(size=players)
        form = skill[teams].sum(axis=2) + 0.7 * rng.normal(size=(matches, sides))
        in_order = np.take_along_axis(teams, np.argsort(-form)[:, :, None], axis=1)
        self.matches = matches
        self.team_size = team_size
        self.seats = in_order.reshape(matches, seats)
        self.times_ms = START_MS + np.arange(matches) * (DAYS * DAY_MS) // max(matches, 1)
        self._digits = max(7, len(str(players - 1)))

    def match(self, number: int, upset: bool = False) -> Match:
        players = [f"player-{one:0{self._digits}}" for one in self.seats[number]]
        return lobby(
            f"match-{number:010}",
            int(self.times_ms[number]),
            players[:: -1 if upset else 1],
            self.team_size,
        )

    def records(self) -> Iterator[Record]:
        """The ledger's entries."""
        origin = {"topic": "results", "partition": 0, "offset": 2**21}
        values = self.patched(
            lambda match: encode_entry(Entry("result", match, b"I" * 12, 1, origin=origin))
        )
        return zip(repeat(None), values)

    def patched(self, encode: Callable[[Match], bytes]) -> Iterator[bytes]:
        """One match is encoded, and the others are patched copies of it."""
        marks = [f"S{seat:0{self._digits - 1}}" for seat in range(self.seats.shape[1])]
        template = encode(
            lobby("match-" + "M" * 10, START_MS, [f"player-{one}" for one in marks], self.team_size)
        )
        step = 200_000 // len(marks)
        for start in range(0, self.matches, step):
            numbers = np.arange(start, min(start + step, self.matches))
            rows = np.tile(np.frombuffer(template, np.uint8), (len(numbers), 1))
            patches = {
                b"M" * 10: _digits(numbers, 10),
                b"I" * 12: np.random.default_rng(start).integers(256, size=(len(numbers), 12)),
                _varint(np.array([START_MS])).tobytes(): _varint(self.times_ms[numbers]),
            }
            for mark, players in zip(marks, self.seats[numbers].T, strict=True):
                patches[mark.encode()] = _digits(players, self._digits)
            for mark, columns in patches.items():
                if (at := template.find(mark)) >= 0:
                    rows[:, at : at + len(mark)] = columns
            yield from rows.view(f"V{len(template)}").ravel().tolist()


def _digits(numbers: np.ndarray, width: int) -> np.ndarray:
    return numbers[:, None] // 10 ** np.arange(width)[::-1] % 10 + ord("0")


def _varint(times_ms: np.ndarray) -> np.ndarray:
    """Avro's encoding of a time in this century, which takes six bytes."""
    groups = (2 * times_ms[:, None] >> 7 * np.arange(6)) & 0x7F
    return (groups | np.array([0x80] * 5 + [0])).astype(np.uint8)


def clear_redis(settings: Settings) -> None:
    with redis.from_url(settings.redis, socket_timeout=None) as client:
        keys = list(client.scan_iter(f"{settings.prefix}:*", 10_000))
        for start in range(0, len(keys), 1000):  # not UNLINK, which would go on into the next run
            client.delete(*keys[start : start + 1000])


def clear_kafka(settings: Settings) -> None:
    admin = AdminClient({"bootstrap.servers": settings.kafka})
    topics = [name for name in admin.list_topics().topics if name.startswith(settings.prefix)]
    for deleted in admin.delete_topics(topics).values():
        deleted.result()


@contextmanager
def scratch(rules: str) -> Iterator[Settings]:
    """The settings of a deployment that does not exist yet, and is removed afterwards."""
    with TemporaryDirectory() as folder:
        config, prefix = Path(folder, "ladderlog.toml"), f"bench-{uuid.uuid4().hex[:6]}"
        config.write_text(rules)
        settings = Settings.given(
            config=config, data=Path(folder, "data"), prefix=prefix, secret="bench"
        )
        try:
            yield settings
        finally:
            clear_redis(settings)
            clear_kafka(settings)


@contextmanager
def deployed(season: Season, rules: str = RULES) -> Iterator[Deployment]:
    """A new deployment whose ledger holds the season, and whose store is empty."""
    with scratch(rules) as settings, closing(Deployment(settings)) as deployment:
        prepare(deployment, list(deployment.filed))
        deployment.log.append(ledger(GAME), season.records())
        yield deployment


def flags_of(settings: Settings) -> list[str]:
    """Those that point a command at a scratch deployment."""
    return [f"--{name}={getattr(settings, name)}" for name in ("config", "data", "prefix")]
