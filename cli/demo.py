"""`demo`."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..core.errors import NotFound, Unavailable
from ..runtime.deployment import Deployment
from ..runtime.settings import Settings
from .app import app, exit_on_sigterm
from .help import example_of
from .logs import set_up_logging
from .options import Port
from .output import Style, note
from .reads import show_page

if TYPE_CHECKING:
    from ..ops.client import Ladderlog
    from ..ops.demo import World

START_WITHIN_S = 120


Seconds = Annotated[float, Option(min=1, help="How long the players play.")]
Serve = Annotated[bool, Option("--serve", help="Keep them playing behind the console.")]


@app.command("demo", epilog=example_of("demo", "--serve"))
def demo(seconds: Seconds = 10, serve: Serve = False, port: Port = 8000) -> None:
    """Watch made-up players queue, play and climb, then a cheat undone and a score corrected."""
    from ..ops.demo import World, deployed

    exit_on_sigterm()
    note("Starting the flows. The first time, they compile for some 20 seconds.")
    with deployed() as (ladderlog, settings):
        world = World(ladderlog)
        if serve:
            _serve(ladderlog, settings, world, seconds, port)
            return
        print(f"1. {len(world.skills)} players queue, get servers, and play.\n")
        _play(ladderlog, world, seconds)
        _ban_the_cheat(ladderlog)
        _correct_a_score(ladderlog, world)


def _serve(
    ladderlog: "Ladderlog", settings: Settings, world: "World", seconds: float, port: int
) -> None:
    from ..api import server
    from ..api.access import Keys
    from ..api.rate_limits import PerMinute

    def keep_playing() -> None:
        while not stop.wait(0.1):
            world.step()

    keys = Keys(None)
    stop = threading.Event()
    with server.listen("127.0.0.1", port, keys) as listener, ThreadPoolExecutor(1) as players:
        world.introduce()
        _play(ladderlog, world, seconds)
        world.pace = 20
        players.submit(keep_playing)
        print(f"\nThe console is at {server.address_of(listener)}. Ctrl-C ends it.", flush=True)
        try:
            server.serve(Deployment(settings), listener, keys, PerMinute(), set_up_logging)
        finally:
            stop.set()


def _play(ladderlog: "Ladderlog", world: "World", seconds: float) -> None:
    from rich.live import Live
    from rich.table import Table

    from ..ops.demo import BOARD

    began, is_ranked = time.monotonic(), False
    with Live(transient=True) as live:
        while not (is_ranked and world.is_cheating_plain) or time.monotonic() < began + seconds:
            world.step()
            table = Table("rank", "player", "rating", title=f"{world.reported} matches", box=None)
            with suppress(NotFound):
                for entry in ladderlog.top(BOARD).entries:
                    table.add_row(str(entry.rank), entry.player_id, str(entry.score))
            if table.row_count and not is_ranked:
                began, is_ranked = time.monotonic(), True
            if time.monotonic() > began + seconds + START_WITHIN_S:
                raise Unavailable("the flows did not start")
            live.update(table)
            time.sleep(0.1)
    ladderlog.run_until_idle()
    show_page(Style.table, ladderlog.top(BOARD, 5))


def _ban_the_cheat(ladderlog: "Ladderlog") -> None:
    from ..ops.demo import BOARD, GAME

    case = ladderlog.cases(GAME)[0]
    cheat = case.players[0]
    print(f"\n2. A result of {cheat} is held: {case.why}. It had been cheating all along.")
    before = {one.player_id: one.score for one in ladderlog.top(BOARD, None).entries}
    ladderlog.review(GAME, "reject", player_id=cheat, reason="Demo")
    ladderlog.ban(GAME, cheat, void_matches=True, reason="Demo")
    after = ladderlog.top(BOARD, None).entries
    print("   With it banned and its matches voided, its victims are made whole:")
    for entry in sorted(after, key=lambda one: before[one.player_id] - one.score)[:3]:
        print(f"   {entry.player_id} goes from {before[entry.player_id]} to {entry.score}")


def _correct_a_score(ladderlog: "Ladderlog", world: "World") -> None:
    from ..ops.demo import BOARD, GAME

    leader = ladderlog.top(BOARD, 1).entries[0].player_id
    story = ladderlog.explain_player(GAME, leader)
    win = next(one for one in story.matches if one["outcome"] == "win")
    print(f"\n3. A server got it wrong: in match {win['match_id']},", end=" ")
    print(f"{leader} scored 0, not {win['score']:.0f}.")
    truth = {"match_id": [win["match_id"]], "player_id": [leader], "score": [0]}
    impact = ladderlog.backfill(GAME, truth, patch=True, reason="Demo", dry_run=True).impact
    ladderlog.backfill(GAME, truth, patch=True, reason="Demo")
    moved = impact and impact.ratings_moved
    print(f"   Correcting it moves {moved} ratings: opponents of opponents too.\n")
    show_page(Style.table, ladderlog.top(BOARD, 5))
    proof = ladderlog.verify(GAME)
    if not proof.ok:
        raise Unavailable(f"a replay differs from the live ladder: {proof.differences[0]}")
    print(f"\n4. A replay of all {world.reported} results from the log", end=" ")
    print(f"gives the same ladder: {proof.digest}")
