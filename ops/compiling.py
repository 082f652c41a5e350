"""Compiles every kernel, by putting a small made-up game through all that uses one."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.matchmaking.simulation import warm_up
from ..runtime.clock import now_ms
from ..runtime.deployment import Deployment
from ..runtime.settings import EMBEDDED, Settings
from .client import Ladderlog
from .indexing import update_index

RULES = """
[games.any]
tokens = false
modes.duel = { rating = { system = "elo", advantage.home = 1 }, ranks.tiers = ["low", "high"] }
modes.plain.rating.system = "openskill"
boards = { skill = { by = "rating", mode = "duel" }, table.by = "points" }
"""


def compile_kernels() -> None:
    compile_matchmaker()
    compile_ladder()


def compile_matchmaker() -> None:
    warm_up(has_conditions=True)


def compile_ladder() -> None:
    """Also compiles the forecasts and the cheat signals."""
    with TemporaryDirectory() as folder:
        (config := Path(folder, "ladderlog.toml")).write_text(RULES)
        settings = Settings(config=config, data=Path(folder), secret="for no one")
        with Ladderlog(config=config, data=folder, prefix=settings.prefix, **EMBEDDED) as client:
            _play(client)
        update_index(deployment := Deployment(settings), "any")
        deployment.close()


def _play(client: Ladderlog) -> None:
    """Numba compiles a kernel anew for arrays that are read-only, so both kinds have to come."""
    players = [{"player_id": "a", "score": 1}, {"player_id": "b", "score": 0}]
    for at, mode in enumerate(("duel", "plain", "duel")):
        match = {"match_id": str(at), "mode": mode, "ended_at": now_ms(), "participants": players}
        client.report("any", [match])
        client.run_until_idle()
        client.replay("any").forecasts()
    client.seed("any", [{"player_id": "c", "rating": 1500}], mode="duel", at="2020-01-01")
    client.void("any", "0", reason="to compile", dry_run=True)
    client.predict("any", [["a"], ["b"]], mode="duel")
    client.explain_match("any", "2")
