"""A made-up game world that plays against real flows."""

import heapq
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..core.errors import Unavailable
from ..core.matchmaking.records import teams_of
from ..runtime.clock import now_ms
from ..runtime.settings import EMBEDDED, Settings
from .client import Ladderlog

GAME, BOARD = "arena", "arena:all:global"
RULES = """
[games.arena]
regions = ["eu", "na"]

[games.arena.modes.duel]
teams = 2
rating = { system = "elo" }
matchmaking = { widen_every_s = 1, rematch_after_s = 1 }  # quick, as its matches are
integrity = { highest_score = 60 }

[games.arena.boards.skill]
by = "rating"
tiers = { by = "percentile", at = { gold = 10, silver = 30, bronze = 60 } }

[games.arena.boards.points]
by = "points"

[games.arena.boards.clans]
by = "points"
of = "clans"
"""
CHEAT = "hasty-moth"  # who wins by ever more, until it shows
_ADJECTIVES = ("amber", "brisk", "calm", "dusty", "eager", "fuzzy", "giddy", "hasty")
_ANIMALS = ("otter", "heron", "lynx", "gecko", "moth")


@contextmanager
def deployed() -> Iterator[tuple[Ladderlog, Settings]]:
    """Runs an embedded deployment in a temporary folder, and yields its client and settings."""
    with TemporaryDirectory(prefix="ladderlog-demo-") as folder:
        Path(folder, "ladderlog.toml").write_text(RULES)
        given = {"config": f"{folder}/ladderlog.toml", "data": f"{folder}/data", "prefix": "demo"}
        given |= EMBEDDED
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
        command = [sys.executable, "-m", __name__.partition(".")[0], *flags, "run"]
        with (
            Path(folder, "messages").open("w+") as messages,
            subprocess.Popen(command, stderr=messages) as flows,
            Ladderlog(**given) as ladderlog,
        ):
            try:
                yield ladderlog, Settings.given(**given)
            except Unavailable as error:
                raise Unavailable(f"{error}\n{Path(messages.name).read_text()}") from None
            finally:
                flows.terminate()


class World:
    """Players of hidden skill, who queue again whenever their match is over."""

    def __init__(self, ladderlog: Ladderlog) -> None:
        self._ladderlog = ladderlog
        self._rng = random.Random(0)
        self.skills = {f"{a}-{b}": self._rng.gauss(0, 1.5) for a in _ADJECTIVES for b in _ANIMALS}
        self.reported = 0
        self.pace = 1  # how many times longer its matches take
        self._idle = list(self.skills)
        self._playing: list[tuple[int, str, Any]] = []  # a heap, by when each match ends
        self._offset = self._tickets = self._cheated = 0
        self._renewed_s = -10.0

    def introduce(self) -> None:
        """Gives each player a name and a clan."""
        profiles = {}
        for player_id in self.skills:
            adjective, animal = player_id.title().split("-")
            profiles[player_id] = {"name": f"{adjective} {animal}", "clan": f"The {animal} Club"}
        self._ladderlog.set_profiles(GAME, profiles)

    @property
    def is_cheating_plain(self) -> bool:
        return self._cheated > 3

    def step(self) -> None:
        if time.monotonic() - self._renewed_s > 5:
            self._renew()
        self._ladderlog.request(GAME, "ticket", *map(self._ticket, self._idle))
        self._idle = []
        for offset, (_, kind, at_ms, body) in self._ladderlog.decisions(self._offset):
            self._offset = offset + 1
            if kind == "matched":
                ended_ms = at_ms + self.pace * self._rng.randint(100, 400)
                heapq.heappush(self._playing, (ended_ms, body["match_id"], body))
            elif kind == "ended":
                self._idle.append(body["ticket_id"].partition("/")[0])
        over = []
        while self._playing and self._playing[0][0] <= now_ms():
            ended_ms, _, match = heapq.heappop(self._playing)
            over.append(self._result(match, ended_ms))
        self._ladderlog.report(GAME, over)
        self.reported += len(over)

    def _renew(self) -> None:
        self._renewed_s = time.monotonic()
        places = product(("eu", "na"), (1, 2))
        servers = [{"server_id": f"{at}-{n}", "region": at, "capacity": 12} for at, n in places]
        self._ladderlog.request(GAME, "lease", *servers)
        self._ladderlog.request(GAME, "heartbeat", {"player_ids": list(self.skills)})

    def _ticket(self, player_id: str) -> dict[str, Any]:
        self._tickets += 1
        eu_ms = 20 + 10 * (len(player_id) % 5)
        member = {"player_id": player_id, "pings": {"eu": eu_ms, "na": 85 - eu_ms}}
        return {"ticket_id": f"{player_id}/{self._tickets}", "members": [member]}

    def _result(self, match: Any, ended_ms: int) -> dict[str, Any]:
        players = [player_id for team in teams_of(match) for player_id in team]
        self._idle += players
        scores = [max(round(self._rng.gauss(20 + 3 * self.skills[one], 3)), 0) for one in players]
        if CHEAT in players:
            self._cheated += 1
            scores[players.index(CHEAT)] = 30 + 8 * min(self._cheated, 10)
        scored = zip(players, scores, strict=True)
        participants = [{"player_id": one, "score": score} for one, score in scored]
        proof = {name: match[name] for name in ("match_id", "server_id", "token")}
        return proof | {"ended_at": ended_ms, "participants": participants}
