"""Fills a deployment through the Python API alone, so that a released ladderlog can run it.

The settings come from the `LADDERLOG_` variables, and the files go to the current folder.
"""

import json
from pathlib import Path

from ladderlog import Ladderlog, encode_result

RULES = """[games.it]
tokens = false
seasons = { every = "year", keep_days = 0 }
modes.duel = { rating.system = "elo", integrity.highest_score = 50 }
boards = { table.by = "points", skill.by = "rating", ever = { by = "score", period = "all" } }
"""
RESULTS = """ended_at,player_a,player_b,score_a,score_b
2025-03-01,ann,bob,1,0
2025-03-01,bob,ann,1,0
2025-03-01,ann,cy,2,2
2025-03-02,cy,di,99,0
"""
BOARDS = ["it:2025:global:table", "it:2025:global:skill", "it:all:global:ever"]


def served(match_id, score):
    players = [{"player_id": "di", "score": score}, {"player_id": "eve", "score": 3}]
    return {"match_id": match_id, "ended_at": 1_750_000_000_000 + score, "participants": players}


def shown(api):
    boards = {name: api.top(name, None).entries for name in BOARDS}
    rows = {name: [[*one[:2], float(one[2])] for one in its] for name, its in boards.items()}
    return rows | {"digest": api.verify("it").digest}


def play():
    rules, why = Path("ladderlog.toml"), {"reason": "a sample"}
    rules.write_text(RULES)
    Path("results.csv").write_text(RESULTS)
    Path("seeds.csv").write_text("player_id,rating\nann,1700\n")
    with Ladderlog() as api:
        api.import_results("it", "results.csv")
        matches = [served(f"m{score}", score) for score in (1, 5, 7)]
        api.report("it", matches)
        api.run_until_idle()
        patch = {"match_id": ["m1"], "player_id": ["di"], "score": [4]}
        api.backfill("it", patch, patch=True, **why)
        api.revert("it", offset=api.void("it", "m5", **why).offset, **why)
        api.review("it", "approve", api.cases("it")[0].case, **why)
        api.adjust("it:2025:global", "ann", by=0.5, at="2025-07-01", id="case-1", **why)
        api.ban("it", "cy", **why)
        rules.write_text(RULES.replace('by = "points"', 'by = "points", table.points.win = 2'))
        api.apply_rules("it", since="2025-03-02", **why)
        api.set_profiles("it", {"ann": {"name": "Ann"}})
        api.seed("it", "seeds.csv", mode="duel", at="2025-01-01")
        api.close_seasons("it")
        sent = [encode_result("it", one).hex() for one in [*matches, served("late", 60)]]
        Path("expected.json").write_text(json.dumps({"shown": shown(api), "sent": sent}, indent=1))


if __name__ == "__main__":
    play()
