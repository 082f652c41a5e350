import math
import random

from ladderlog import encode_result
from ladderlog.core.entries import Command
from ladderlog.log.bookmarks import Bookmarks
from ladderlog.log.log import COMMANDS, RESULTS, ledger
from ladderlog.runtime.inputs import inputs
from ladderlog.schemas.records import decode_entry, encode_command
from ladderlog.supervision.runner import try_run
from support.build import duel, first_entry, match, player, result, rules
from support.reference import reference_ladder
from support.worlds import random_match

RULES = """
regions = ["eu", "na"]
tokens = false
seasons.every = "month"
shards = 3
modes = { duel.rating.system = "glicko2", brawl.rating.system = "trueskill" }
boards.table = { by = "points", ties = ["score_difference", "first"] }
boards.duel = { by = "rating", mode = "duel" }
boards.brawl = { by = "rating", mode = "brawl" }
"""
PLAIN = "[games.arena]\ntokens = false\n[games.locked]"


def test_shuffled_and_repeated_results_give_the_reference(site):
    site.rules(f"[games.arena]{RULES}")
    rng, game = random.Random(0), rules(RULES)
    matches = [random_match(rng, game, f"m{at}") | {"started_at": None} for at in range(80)]
    sent = matches + rng.choices(matches, k=30)
    rng.shuffle(sent)
    for some in (sent[:30], sent[30:]):
        site.report("arena", some)
        site.run("run", "--until-idle")
    expected, _ = reference_ladder([first_entry(game), *(result(one, game) for one in matches)])
    assert {name: site.table(f"arena:{name}") for name in expected} == expected
    assert site.rejects() == []


def test_bad_records_go_to_rejects_and_the_flow_goes_on(site, caplog):
    site.rules(PLAIN)
    good = encode_result("arena", duel("good", 1, "a", "b"))
    bad = {
        b"garbage": "framing",
        None: "null",
        good[:-3]: "not a whole result",
        encode_result("arena", match("m", 1, player("a", math.nan), player("b", 1))): "nan",
        encode_result("arena", duel("m", 1, "a", "a")): "'a' is in the match twice",
        encode_result("arena", duel("m", 1, "a", "b", mode="trio")): "unknown mode 'trio'",
        encode_result("chess", duel("m", 1, "a", "b")): "unknown game 'chess'",
        encode_result("locked", duel("m", 1, "a", "b")): "token",
    }
    site.log.ensure(RESULTS)
    site.log.append(RESULTS, [(b"key", value) for value in (*bad, good)])
    site.run("run", "--until-idle")
    assert site.table("arena:all:global") == [(1, "a", 3), (2, "b", 0)]
    assert "of results went to rejects" in caplog.text
    for offset, (reject, (value, reason)) in enumerate(
        zip(site.rejects(), bad.items(), strict=True)
    ):
        assert (reject["key"], reject["value"]) == (b"key", value)
        assert (reject["origin"]["topic"], reject["origin"]["offset"]) == ("results", offset)
        assert reason in reject["reason"]


def test_a_command_that_is_read_twice_counts_once(site):
    site.rules(PLAIN)
    where = {"season": "all", "region": "global", "board": "table"}
    bonus = Command(
        "arena", "adjustment", {**where, "player_id": "a", "by": 5, "at": 0}, reason="r"
    )
    site.log.ensure(COMMANDS)
    site.log.append(COMMANDS, [(b"arena", encode_command(bonus))] * 2)
    site.run("run", "--until-idle")
    inputs(site.log, [COMMANDS])[0].move_to(0, Bookmarks(site.log))  # as if by a crash
    site.run("run", "--until-idle")
    rules_entry, *others = map(decode_entry, site.read(ledger("arena")))
    assert rules_entry.kind == "rules"
    assert [(one.origin["offset"], one.reason) for one in others] == [(0, "r"), (1, "r")] * 2
    assert site.table("arena:all:global") == [(1, "a", 10)]


def test_a_change_of_rules_bears_on_the_commands_after_it_in_one_batch(embedded):
    def trio(match_id):
        return Command("arena", "result", duel(match_id, 1, "a", "b", mode="trio"))

    embedded.rules(PLAIN)
    embedded.run("run", "--until-idle")
    change = {"rules": rules("tokens = false\nmodes.trio = {}").recorded(), "since": None}
    commands = [trio("early"), Command("arena", "rules", change), trio("late")]
    embedded.log.append(COMMANDS, [(None, encode_command(one)) for one in commands])
    try_run(embedded.deployment, "validate", until_idle=True)
    (reject,) = embedded.rejects()
    assert (reject["origin"]["offset"], "unknown mode 'trio'" in reject["reason"]) == (0, True)
    entries = map(decode_entry, embedded.read(ledger("arena")))
    assert [one.body["match_id"] for one in entries if one.kind == "result"] == ["late"]
