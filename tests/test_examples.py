import shutil

import pytest

from support.deployment import ROOT

LEADERS = {
    "arcade": {
        "all:global": "ann",
        "all:global:weekly:2026-W12": "bob",
        "all:global:daily:2026-03-15": "bob",
    },
    "duel": {"2026-03:global": "ann"},
    "fives": {"2026-03-02:eu": "ann", "2026-03-02:global:clans": "Owls"},
    "league": {"2026:global": "Río Claro"},
    "racer": {"all:global:laps::Coast": "ann", "all:global:laps::Old Town": "cy"},
    "royale": {"thaw:global": "ann", "thaw:global:kills:2026-W11": "bob"},
    "shooter": {"2026-03:global": "ann", "all:global:league:2026-W11:silver-1": "bob"},
}


@pytest.mark.parametrize(
    "game", sorted(path.parent.name for path in ROOT.glob("examples/*/results.csv"))
)
def test_an_example_gives_its_leaders(embedded, game):
    shutil.copy(ROOT / "examples" / game / "ladderlog.toml", embedded.folder)
    embedded.run("import", game, ROOT / "examples" / game / "results.csv")
    assert {board: embedded.table(f"{game}:{board}")[0][1] for board in LEADERS[game]} == LEADERS[
        game
    ]
    assert embedded.json("verify", game)["ok"]
