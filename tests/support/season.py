"""A small game for tests of the commands."""

HEADER = "match_id,ended_at,player_a,player_b,score_a,score_b"
ROWS = {
    "1": "2026-03-01,ann,bob,2,0",
    "2": "2026-03-02,bob,cy,1,0",
    "3": "2026-04-01,cy,di,1,1",
    "4": "2026-04-02,di,ann,3,1",
}
RULES = """
[games.arena]
tokens = false
regions = ["eu"]
seasons.every = "month"
modes.duel.rating.system = "elo"
boards.table.by = "points"
boards.skill.by = "rating"
"""
MARCH, APRIL = "arena:2026-03:global", "arena:2026-04:global"


def results_file(site, changes=None, name="truth.csv"):
    """The usual results, with some rows changed, added, or taken out by giving None."""
    rows = [f"{key},{row}" for key, row in (ROWS | (changes or {})).items() if row]
    return site.write(name, "\n".join([HEADER, *rows]))


def begin(site, changes=None, rules=RULES):
    site.rules(rules)
    site.run("import", "arena", results_file(site, changes, "first.csv"))
    return site


def digest(site, *flags):
    return site.json("replay", "arena", *flags)["digest"]


def scores(site, board):
    return {player_id: score for _, player_id, score in site.table(board)}
