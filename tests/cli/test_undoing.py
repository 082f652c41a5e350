"""`revert`, `redrive` and `rules apply`."""

import pytest
from confluent_kafka import TopicPartition

from ladderlog import encode_command, encode_result
from ladderlog.log.bookmarks import Bookmarks
from ladderlog.log.log import COMMANDS, RESULTS
from ladderlog.runtime.inputs import inputs
from ladderlog.runtime.rulebook import Rulebook
from support.build import duel, ms, rules
from support.deployment import eventually
from support.season import APRIL, MARCH, RULES, begin, digest, results_file, scores

MAY = "arena:2026-05:global"
WITH_BLITZ = RULES + 'boards.skill.mode = "duel"\nmodes.blitz = {}'


def in_may(match_id, winner, **more):
    return duel(match_id, ms("2026-05-01"), winner, "z", **more)


def revert(site, *flags):
    return site.json("revert", "arena", "--reason=Mistake", *flags)["offset"]


def test_a_backfill_can_be_reverted_and_so_can_the_revert(site):
    first = digest(begin(site))
    truth = results_file(site, {"1": "2026-03-01,ann,bob,0,2", "5": "2026-03-05,a,b,1,0"})
    offset = site.json("backfill", "arena", truth, "--reason=r")["offset"]
    second, undone = digest(site), revert(site, "--offset", offset - 1)
    assert site.json("verify", "arena")["digest"] == first != second
    assert "reverted already" in site.error("revert", "arena", "--offset", offset, "--reason=r")
    revert(site, "--offset", undone)
    assert site.json("verify", "arena")["digest"] == second
    changes = site.json("changes", "arena")["changes"]
    assert [(one["offset"], one["reverted"]) for one in changes[2:]] == [
        (8, False),
        (9, True),
        (10, False),
    ]


@pytest.mark.long
def test_a_void_is_listed_among_the_changes_and_can_be_reverted(site):
    first = digest(begin(site))
    offset = site.json("void", "arena", "2", "--reason=Abandoned")["offset"]
    truth = results_file(site, {"2": None, "3": None})
    site.run("backfill", "arena", truth, "--void-missing", "--yes", "--reason=Audit")
    _, _, void, batch = site.client.changes("arena")
    assert (void.offset, void.what, void.reason) == (offset, "void match 2", "Abandoned")
    assert batch.what == "void match 3"
    for change in (void, batch):
        revert(site, "--offset", change.offset)
    assert site.client.changes("arena")[2].reverted
    assert digest(site) == first


def test_a_reverted_import_can_be_made_again(embedded):
    first = digest(begin(embedded))
    preview = embedded.json("revert", "arena", "--from-offset=0", "--reason=r", "--dry-run")
    assert preview["impact"]["matches"] == 4
    revert(embedded, "--since=2001-01-01")
    assert embedded.table(MARCH) == []
    assert digest(begin(embedded)) == first


def test_redriven_results_count_once_even_after_a_revert(site, caplog):
    begin(site).report("arena", [in_may("a", "a"), in_may("b", "b")])
    site.run("run", "--until-idle")
    whole, redrive = digest(site), ["redrive", "results", "--reason=r"]
    assert site.json(*redrive, "--since=2001-01-01")["sent"] == 2
    assert digest(site) == whole and "differ from an earlier" not in caplog.text
    revert(site, "--from-offset=6")
    site.report("arena", [in_may("a", "a")])
    site.run("run", "--until-idle")
    assert site.table(MAY) == []
    assert site.json(*redrive, "--until=2001-01-01")["sent"] == 0
    (results,) = [one["results"] for one in site.json("offsets", "arena")["seasons"][2:]]
    ranges = [
        f"--offsets={partition}:{start}..{end}" for partition, (start, end) in results.items()
    ]
    site.run(*redrive, *ranges)
    assert digest(site) == whole


@pytest.mark.long
def test_rejects_count_once_the_rules_allow_them(site):
    begin(site).report("arena", [in_may("m", "a", mode="blitz")])
    site.log.append(RESULTS, [(None, b"garbage")])
    bonus = {
        "season": "2026-05",
        "region": "global",
        "board": "extra",
        "player_id": "a",
        "by": 5,
        "at": 0,
    }
    site.log.append(COMMANDS, [(b"arena", encode_command("arena", "adjustment", bonus))])
    site.run("run", "--until-idle")
    assert len(site.json("rejects")["rejects"]) == 3
    site.rules(WITH_BLITZ + '\nboards.extra.by = "score"')
    site.run("rules", "apply", "--from=2026-05")
    assert site.json("redrive", "rejects", "--reason=r", "--game=arena", "--dry-run")["sent"] == 2
    for _ in range(2):
        done = site.json("redrive", "rejects", "--reason=r")
        assert (done["sent"], done["rejected"]) == (3, 1)
        assert scores(site, f"{MAY}:extra") == {"a": 6, "z": 0}
    assert site.rejects()[-1]["value"] == b"garbage"


def test_expired_results_cannot_be_redriven(new_site, kafka_admin):
    site = begin(new_site("kafka"))
    site.log.append(
        RESULTS, [(b"foobar", encode_result("arena", in_may(name, name))) for name in "ab"]
    )
    site.run("run", "--until-idle")
    where = TopicPartition(f"{site.given['prefix']}.results", 2, 1)
    next(iter(kafka_admin.delete_records([where]).values())).result()
    redrive = "redrive", "results", "--reason=r"
    assert "offset 0 has expired" in site.error(*redrive, "--offsets=2:0..")
    assert "no longer reaches back" in site.error(*redrive, "--since=2001-01-01")


def test_a_ledger_that_lost_its_start_cannot_be_replayed(new_site, kafka_admin):
    site = begin(new_site("kafka"))
    where = TopicPartition(f"{site.given['prefix']}.ledger.arena", 0, 2)
    next(iter(kafka_admin.delete_records([where]).values())).result()
    for command in ("replay", "verify", "offsets"):
        assert "has lost entries" in site.error(command, "arena")


def test_changed_rules_stop_a_change_until_they_are_applied_and_earlier_matches_keep_theirs(site):
    march = begin(site).table(MARCH), site.table(f"{MARCH}:skill")
    site.rules(
        RULES.replace('"elo"', '"elo"\nmodes.duel.rating.k = 10') + "boards.table.points.win = 2"
    )
    message = site.error("void", "arena", "1", "--reason=r")
    assert "modes.duel.rating.k = 10.0 (was 32.0)" in message and "ladderlog rules apply" in message
    preview = site.run("rules", "apply", "--from=2026-04", "--dry-run")
    assert "Players who move in score: 3," in preview
    assert scores(site, APRIL)["di"] == 4
    offset = site.json("rules", "apply", "arena", "--from=2026-04")["offset"]
    site.run("run", "--until-idle")
    assert (site.table(MARCH), site.table(f"{MARCH}:skill")) == march
    assert scores(site, APRIL)["di"] == 3
    assert site.json("verify", "arena")["ok"]
    assert site.json("rules", "apply", "--from=2026-04")["offset"] is None
    assert [version["since"] for version in site.json("rules", "show", "arena")["eras"]] == [
        "the start",
        "2026-04-01T00:00:00Z",
    ]
    revert(site, "--offset", offset)
    assert scores(site, APRIL)["di"] == 4
    assert "rules apply" in site.error("void", "arena", "1", "--reason=r")


@pytest.mark.long
def test_running_flows_take_on_new_rules(site):
    begin(site).start("run")
    eventually(lambda: all(one["running"] for one in site.json("status")["flows"]))
    site.rules(WITH_BLITZ)
    site.run("rules", "apply", "--from=start")
    site.report("arena", [in_may("m", "a", mode="blitz")])
    eventually(lambda: site.table(MAY))
    assert site.rejects() == []


def test_commands_keep_their_order_with_rules_and_a_reread_finds_the_same_rules(site):
    change = {"rules": rules(WITH_BLITZ.replace("[games.arena]", "")).recorded()}
    commands = [
        ("rules", change),
        ("result", in_may("m", "a", mode="blitz")),
        ("rules", {"rules": "{"}),
    ]
    begin(site).log.append(
        COMMANDS, [(b"arena", encode_command("arena", *one)) for one in commands]
    )
    site.rules(RULES)
    site.run("run", "--until-idle")
    assert scores(site, MAY) == {"a": 3, "z": 0}
    assert "JSON" in site.rejects()[0]["reason"]
    inputs(site.log, [COMMANDS])[0].move_to(0, Bookmarks(site.log))
    revert(site, "--offset=6")
    assert "blitz" not in Rulebook(site.log).timeline("arena").latest.modes
