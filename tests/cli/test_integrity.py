import shutil

import polars as pl
import pytest

from ladderlog import encode_command
from ladderlog.log.bookmarks import Bookmarks
from ladderlog.log.log import COMMANDS, RESULTS, ledger
from ladderlog.runtime.clock import now_ms
from ladderlog.runtime.inputs import inputs
from ladderlog.schemas.records import decode_entry, encode_entry
from ladderlog.sinks.reader import BoardReader
from ladderlog.sinks.store import PROFILE_ROWS
from support.build import duel, match, ms, player, result, rules
from support.deployment import eventually
from support.lobby import lease, member, ticket
from support.season import APRIL, MARCH, RULES, begin, digest, results_file, scores

LIMITS = f"""{RULES}
modes.duel.integrity.highest_score = 50
modes.duel.integrity.lowest_score = 0
modes.duel.integrity.points_per_minute = 10
modes.duel.integrity.shortest_s = 30"""
NOON = ms("2026-03-01T12:00")


def scored(match_id, score, minutes=10, end=NOON, winner="ann", loser="bob"):
    return match(
        match_id,
        end,
        player(winner, score),
        player(loser, 0),
        started_at=end - round(minutes * 60_000),
    )


def play(site, *matches):
    site.report("arena", matches)
    site.run("run", "--until-idle")


def cases(site, *flags):
    return [
        (one["case"], one["kind"], one["state"], one["why"])
        for one in site.json("review", "list", "arena", *flags)["cases"]
    ]


def review(site, decision, *words):
    return site.json("review", decision, "arena", *words, "--reason=Looked")["cases"]


@pytest.mark.parametrize(
    ("suspect", "why"),
    [
        (scored("m", 51), "highest_score 51"),
        (scored("m", -1), "lowest_score -1"),
        (scored("m", 22, minutes=2), "points_per_minute 11"),
        (scored("m", 1, minutes=0.25), "shortest_s 15"),
        (scored("m", 1, end=NOON + 3_600_000 + 300_000, loser="cy"), "overlap_s 300"),
        (scored("m", 1, end=now_ms() + 10**9), "future_s "),
    ],
)
def test_each_hard_limit_holds_a_result(embedded, suspect, why):
    embedded.rules(LIMITS)
    play(embedded, scored("fine", 50, end=NOON + 3_600_000))
    play(embedded, suspect)
    ((case, kind, state, told),) = cases(embedded)
    assert (case, kind, state) == ("2", "held", "open") and told.startswith(why)
    assert embedded.json("replay", "arena")["matches"] == 1


def test_a_held_result_counts_at_its_own_time_once_approved_and_not_once_corrected(site, new_site):
    before = digest(begin(site, rules=LIMITS))
    play(site, scored("5", 99, loser="di"))
    fixed = {"5": "2026-03-01T12:00Z,ann,di,9,0"}
    assert site.json("backfill", "arena", results_file(site, fixed), "--reason=r")["corrected"] == 1
    assert site.json("backfill", "arena", results_file(site, fixed), "--reason=r")["corrected"] == 0
    assert digest(site) == before
    assert site.json("explain", "arena", "--match=5")["revisions"][1]["state"] == "held"
    assert "highest_score" in site.run("review", "show", "arena", "6")

    assert "is open already" in site.error("review", "appeal", "arena", "6", "--reason=r")
    assert review(site, "reject", "6") == ["6"] and (cases(site), digest(site)) == ([], before)
    message = site.error("review", "approve", "arena", "6", "--reason=r")
    assert "case 6 is rejected already" in message
    assert "no case '7'" in site.error("review", "approve", "arena", "7", "--reason=r")
    assert review(site, "appeal", "--player=ann") == review(site, "approve", "--all") == ["6"]
    assert site.json("verify", "arena")["digest"] == digest(begin(new_site(), fixed))


def test_a_second_different_result_goes_to_review_and_can_replace_the_first(embedded):
    embedded.rules(RULES)
    play(embedded, duel("m", NOON, "a", "b"), duel("m", NOON, "b", "a"))
    assert cases(embedded) == [("2", "conflict", "open", "it differs from an earlier result")]
    assert scores(embedded, MARCH) == {"a": 3, "b": 0}
    review(embedded, "approve", "2")
    assert scores(embedded, MARCH) == {"a": 0, "b": 3}
    shown = embedded.json("review", "show", "arena", "2")
    assert (shown["players"], [one["score"] for one in shown["reported"]]) == (["a", "b"], [0, 1])


def test_imports_meet_the_limits_and_no_check_of_behaviour(embedded):
    embedded.rules(LIMITS)
    rows = "".join(
        f"{at},2026-03-01T11:00,2026-03-01T12:00,a,b,{score},0\n"
        for at, score in enumerate([1, 2, 99])
    )
    file = embedded.write(
        "r.csv", "match_id,started_at,ended_at,player_a,player_b,score_a,score_b\n" + rows
    )
    assert embedded.json("import", "arena", file)["held"] == 1
    assert [why for *_, why in cases(embedded)] == ["highest_score 99"]


def test_a_crash_of_validate_changes_no_verdict(site):
    site.rules(LIMITS)
    play(site, scored("high", 60), scored("fine", 20, winner="cy", loser="di"))
    before = cases(site), digest(site)
    site.rules(LIMITS.replace("highest_score = 50", "highest_score = 10"))
    shutil.rmtree(site.given["data"] / "watches")
    info = site.log.describe(RESULTS)
    for partition in range(info.partitions):
        inputs(site.log, [RESULTS])[partition].move_to(0, Bookmarks(site.log))
    site.run("run", "--until-idle")
    verdicts = [decode_entry(value).verdict for value in site.read(ledger("arena"))[1:]]
    assert verdicts.count("held") == 3
    assert (cases(site), digest(site)) == before


def own_signals(site, body, names=("one", "two")):
    module = f"checks_{site.given['prefix'][5:]}_{abs(hash(body))}"
    site.write(f"{module}.py", f"def signal(match, player_id):\n    {body}")
    site.rules(
        RULES
        + "modes.duel.teams = 2\n"
        + "".join(f'modes.duel.integrity.signals.{name} = "{module}:signal"\n' for name in names)
    )


def test_a_teams_own_signals_vote_and_none_decides_alone(embedded):
    for at, names in enumerate((["one"], ["one", "two"], ["one", "two", "three"])):
        own_signals(embedded, "return player_id == 'ann'", names)
        play(embedded, duel(f"m{at}", NOON, "ann", "bob"))
    assert cases(embedded) == [
        ("3.0", "flag", "open", "one, two, three"),
        ("5", "held", "open", "one, two, three"),
    ]
    assert scores(embedded, MARCH)["ann"] == 6
    evidence = embedded.json("review", "show", "arena", "5")["findings"][0]
    assert (evidence["vote"], len(evidence["signals"])) == (3, 14)
    review(embedded, "approve", "3.0")
    play(embedded, duel("again", NOON, "ann", "bob"))
    assert [case for case, kind, *_ in cases(embedded) if kind == "flag"] == ["7.0"]


@pytest.mark.parametrize(
    ("body", "message"), [("1 / 0", "raised ZeroDivisionError"), ("return 2", "gave 2.0")]
)
def test_a_signal_that_fails_rejects_its_result_and_loses_nothing(embedded, body, message):
    own_signals(embedded, body)
    embedded.report("arena", [duel("m", NOON, "a", "b")])
    embedded.run("run", "--until-idle")
    assert message in embedded.rejects()[0]["reason"]
    assert embedded.log.bounds(ledger("arena")) == (0, 1)
    own_signals(embedded, "return 0")
    embedded.run("run", "--until-idle")  # which records the mended signal
    embedded.run("redrive", "rejects", "--reason=r")
    assert scores(embedded, MARCH) == {"a": 3, "b": 0}


def test_devices_reach_the_ledger_only_as_keyed_hashes(embedded):
    embedded.rules(RULES)
    winner = player("a", 1, device="my-phone", address="192.0.2.1")
    play(embedded, match("m", NOON, winner, player("b", 0, device="my-phone")))
    value = embedded.read(ledger("arena"))[1]
    one, other = decode_entry(value).fingerprints
    assert b"my-phone" not in value and b"192.0" not in value
    assert one["device"] == other["device"] != 0 == other["address"] != one["address"]


def test_a_ban_takes_a_player_off_the_boards_and_unban_restores_exactly(site, new_site):
    before, skill = digest(begin(site)), scores(site, f"{APRIL}:skill")
    site.run("ban", "arena", "ann", "--reason=r")
    assert scores(site, f"{APRIL}:skill") == {who: skill[who] for who in ("cy", "di")}
    assert "banned already" in site.error("ban", "arena", "ann", "--reason=r")
    site.run("ban", "arena", "ann", "--void-matches", "--reason=r")
    without_ann = begin(new_site(), {"1": None, "4": None})
    assert site.json("verify", "arena")["digest"] == digest(without_ann)
    site.run("unban", "arena", "ann", "--reason=r")
    listed = [one["what"] for one in site.json("changes", "arena")["changes"][-3:]]
    assert listed == ["ban ann", "ban ann and void their matches", "unban ann"]
    assert site.json("verify", "arena")["digest"] == before
    assert "is not banned" in site.error("unban", "arena", "ann", "--reason=r")


@pytest.mark.long
def test_the_matchmaker_refuses_the_banned_and_raises_a_smurf(site):
    def decisions():
        site.run("run", "matchmake", "--until-idle")
        return eventually(lambda: [one.body for _, one in site.client.decisions()])

    begin(site, rules=RULES + "modes.duel.teams = 2")
    site.client.request("arena", "ticket", ticket("ann"))
    site.run("run", "matchmake", "--until-idle")
    site.run("ban", "arena", "ann", "--reason=r")
    assert [one["reason"] for one in decisions()] == ["'ann' is banned"]

    signals = [{"name": "new_account", "value": 1.0}]
    finding = {
        "player_id": "new",
        "limits": [],
        "vote": 2.0,
        "signals": signals,
        "is_flagged": True,
    }
    entry = result(duel("m", NOON, "new", "bob"), rules("modes.duel = {}"))._replace(
        verdict="flagged", findings=[finding]
    )
    site.log.append(ledger("arena"), [(None, encode_entry(entry))])
    site.run("run", "--until-idle")
    site.client.request("arena", "lease", lease())
    tickets = ticket("new", 1500), ticket("t", member("ann")), ticket("a", 1500), ticket("b", 1900)
    site.client.request("arena", "ticket", *tickets)
    _, refused, made = eventually(lambda: decisions()[2:] and decisions())
    assert refused["reason"] == "'ann' is banned"
    assert [tuple(one["members"][0].values()) for one in made["tickets"]] == [
        ("new", 1900, 0, "raised"),
        ("b", 1900, 0, "request"),
    ]


@pytest.mark.long
def test_erasing_the_leader_makes_the_runner_up_first_everywhere(site):
    renamed = {"1": "2026-03-01,Leader,bob,2,0", "4": "2026-04-02,di,Leader,99,1"}
    begin(site, renamed, LIMITS + "\nmodes.duel.teams = 2")
    site.run("adjust", MARCH, "Leader", "--by=1", "--reason=r")
    before = digest(site)
    offset = site.json("erase", "arena", "Leader", "--reason=Asked")["offset"]
    assert site.table(MARCH) == [(1, "bob", 3), (2, "cy", 0)]
    assert site.json("verify", "arena")["digest"] == before
    for rows in ("standings", "participations"):
        site.run("replay", "arena", "--to-offset=6", "--out", f"{rows}.csv", "--rows", rows)
        ids = pl.read_csv(f"{rows}.csv")["player_id"]
        assert "Leader" not in ids and "bob" in ids
    for words in (
        ["replay", "arena", "--to-offset=6", "--board", MARCH],
        ["replay", "arena", "--from-offset=1", "--board", MARCH],
        ["explain", "arena", "--match=1"],
        ["explain", "arena", "--match=4"],
        ["changes", "arena"],
        ["review", "list", "arena"],
        ["void", "arena", "1", "--reason=r", "--dry-run"],
    ):
        assert "Leader" not in site.run(*words, "--format=json")
    other = results_file(site, {"1": "2026-03-01,eve,bob,2,0", "4": None})
    assert "Leader" not in site.error("backfill", "arena", other, "--reason=r")
    assert "give --yes" in site.error("erase", "arena", "Laeder", "--reason=r")
    assert "no player" in site.error("explain", "arena", "--player=Leader")
    assert BoardReader(site.store).ratings("arena", "duel", ["Leader"]) == [None]
    assert "nothing to revert" in site.error("revert", "arena", "--offset", offset, "--reason=r")


@pytest.mark.parametrize("who", ["Leader", "O'Leader", 'a "Leader\'s" \\'])
def test_an_erased_id_is_hidden_in_rejects_events_and_tickets(embedded, who):
    embedded.rules(RULES + "modes.duel.teams = 2\nboards.table.milestones = [1]")
    twice = [duel("bad", NOON, one, one) for one in (who, "bob")]
    play(embedded, duel("m", NOON, who, "bob"), *twice)
    embedded.run("close", "arena")
    tickets = [ticket(name, member(who)) for name in ("first", "second")]
    embedded.client.request("arena", "ticket", *tickets, ticket("bob"))
    embedded.run("run", "matchmake", "--until-idle")

    def showing():
        commands = "rejects", "events", "explain arena --ticket=second", "simulate arena --recorded"
        return ["Leader" in embedded.run(*one.split(), "--format=json") for one in commands]

    assert all(showing())
    embedded.run("erase", "arena", who, "--reason=Asked")
    assert not any(showing())
    assert [one.reason for one in embedded.client.rejects()] == [
        "player_id: (erased) is in the match twice",
        "player_id: 'bob' is in the match twice",
    ]


def test_an_erasure_from_another_program_does_all_that_the_command_does(embedded):
    embedded.rules(RULES)
    play(embedded, duel("m", NOON, "Leader", "bob"), duel("bad", NOON, "Leader", "Leader"))
    embedded.client.set_profiles("arena", {"Leader": {"name": "Their Name"}})
    erasure = encode_command("arena", "erasure", {"player_id": "Leader"})
    in_a_batch = encode_command("arena", "erasure", {"player_id": "bob"}, batch="never ended")
    embedded.log.append(COMMANDS, [(None, erasure), (None, in_a_batch)])
    embedded.run("run", "--until-idle")
    rejects = embedded.run("rejects", "--format=json")
    assert "Leader" not in rejects and "erasures cannot be part of a batch" in rejects
    assert embedded.store.keys(embedded.store.profiles, PROFILE_ROWS, [b"arena:Leader"]) == [None]


def test_calibrate_proposes_limits_that_can_be_pasted(embedded):
    embedded.rules(RULES)
    assert "has 200 scores" in begin(embedded).error("calibrate", "arena")
    play(embedded, *(scored(f"m{at}", at, minutes=10, end=NOON + at * 10**6) for at in range(1001)))
    proposed = {
        one["limit"]: float(one["value"])
        for one in embedded.json("calibrate", "arena", "--margin=2")["proposals"]
    }
    assert proposed == pytest.approx(
        {"highest_score": 1996, "points_per_minute": 199.6, "shortest_s": 300}, rel=1e-3
    )
    embedded.rules(RULES + embedded.run("calibrate", "arena").split("\n\n")[1])
    play(embedded, scored("x", 2000, minutes=100, end=NOON - 10**7))
    assert [why for *_, why in cases(embedded)] == ["highest_score 2000"]
