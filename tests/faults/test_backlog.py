"""A long outage's results drain in memory that does not grow with them."""

import re
import time
from pathlib import Path

import pytest

from ladderlog import encode_result
from ladderlog.log.log import RESULTS, ledger
from support.build import duel
from support.deployment import eventually
from support.duels import BOARD, RULES

COUNT, PLAYERS, MOST_MB = 5_000_000, 100_000, 1000


def backlog():
    template = encode_result("arena", duel("M" * 7, 2**40, "A" * 5, "B" * 5))
    head, tail = template.split(b"\x80" * 5 + b"\x40")  # around the time
    for at in range(COUNT):
        zigzag = 2 * (2**40 + 1000 * at)
        time_ms = bytes([zigzag >> shift & 127 | 128 for shift in range(0, 35, 7)] + [zigzag >> 35])
        winner, loser = at * 7919 % PLAYERS, (at * 7919 + 1 + at % 997) % PLAYERS
        players = tail.replace(b"A" * 5, b"%05d" % winner).replace(b"B" * 5, b"%05d" % loser)
        yield b"%d" % at, head.replace(b"M" * 7, b"%07d" % at) + time_ms + players


@pytest.mark.chaos
def test_five_million_results_drain_in_bounded_memory(new_site):
    site = new_site("kafka", "redis")
    site.rules(f"[games.arena]\n{RULES}")
    site.run("run", "--until-idle")
    site.log.append(RESULTS, backlog())
    site.start("run")
    start = time.monotonic()
    for goal in (COUNT // 5, COUNT):
        eventually(lambda goal=goal: time.sleep(1) or site.client.top(BOARD, 1).offset > goal, 3000)
        status = {
            flow: Path(f"/proc/{pid}/status").read_text() for flow, pid in site.pids().items()
        }
        peaks_mb = {
            flow: int(re.search(r"VmHWM:\s*(\d+)", text)[1]) // 977 for flow, text in status.items()
        }
        print(
            f"{goal:,} results after {time.monotonic() - start:.0f} s; peaks in MB: {peaks_mb}",
            flush=True,
        )
    assert max(peaks_mb.values()) < MOST_MB and site.messages.count("started") == 2
    assert site.log.bounds(ledger("arena"))[1] - COUNT in (1, 2)  # its rules, and perhaps a day
