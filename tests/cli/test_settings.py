"""The log holds every setting, so an outcome does not depend on who ran a command, or where."""

import json
import shutil
import sys

import pytest

from ladderlog import encode_command
from ladderlog.core.integrity.columns import LEDGER_SCHEMA, of_ledger
from ladderlog.core.integrity.detector import AnomalyDetector
from ladderlog.log.log import COMMANDS, ledger, source
from ladderlog.schemas.columnar import decode_entries
from ladderlog.schemas.records import encode_entry
from support.build import MemorySegmentStore, duel, match, ms, player, result, rules
from support.deployment import eventually, run_command
from support.lobby import lease, member, ticket
from support.season import MARCH, RULES, begin, results_file, scores

LIMITED = RULES + "modes.duel.integrity.highest_score = 50\n"
NOON = ms("2026-03-10T12:00")


def elsewhere(site, *words, **given):
    """Runs a command on the same log and store, from a folder that has no rules file."""
    settings = {name: value for name, value in site.given.items() if name != "config"} | given
    ran = run_command(*(f"--{name}={value}" for name, value in settings.items()), *words)
    assert ran.code == 0, ran.err
    return ran


def scoring(match_id, score):
    return match(match_id, NOON, player("cheat", score), player("mark", 0))


def held(site):
    return [(one.match_id, one.why) for one in site.client.cases("arena") if one.kind == "held"]


@pytest.mark.parametrize("has_another_file", [False, True])
def test_a_command_from_another_folder_gives_the_same_verdicts(site, caplog, has_another_file):
    begin(site, rules=LIMITED).report("arena", [scoring("m", 9999)])
    given = {"config": site.write("other.toml", RULES)} if has_another_file else {}
    elsewhere(site, "void", "arena", "2", "--reason=r", **given)
    assert "cheat" not in scores(site, MARCH)
    assert held(site) == [("m", "highest_score 9999")]
    assert ("highest_score = unset (was 50.0)" in caplog.text) == has_another_file


def test_run_records_an_edit_and_then_needs_no_file(site):
    begin(site).report("arena", [scoring("waiting", 60)])
    site.rules(LIMITED)
    for _ in range(2):
        site.run("run", "--until-idle")
    (change,) = site.client.changes("arena")[2:]
    assert change.reason == "modes.duel.integrity.highest_score = 50.0"
    site.client.revert("arena", from_offset=1, to_offset=change.offset + 1, reason="Bad deploy")
    site.report("arena", [scoring("later", 70)])
    elsewhere(site, "run", "--until-idle")
    assert [match_id for match_id, _ in held(site)] == ["waiting", "later"]
    shown = json.loads(elsewhere(site, "rules", "show", "arena", "--format=json").out)
    assert shown["settings"] == {"modes": {"duel": {"integrity": {"highest_score": 50}}}}


def test_a_host_that_missed_an_edit_does_not_undo_it_by_starting_again(embedded):
    stale = begin(embedded).write("stale.toml", RULES)
    embedded.rules(LIMITED)
    embedded.run("run", "--until-idle")
    embedded.report("arena", [scoring("m", 60)])
    elsewhere(embedded, "run", "--until-idle", config=stale)
    embedded.rules(RULES)  # but putting the file back does
    embedded.report("arena", [scoring("n", 60)])
    embedded.run("run", "--until-idle")
    assert held(embedded) == [("m", "highest_score 60")]


def test_a_new_mode_has_its_limits_from_its_first_result(embedded):
    begin(embedded)
    embedded.rules(f'{RULES}boards.skill.mode = "duel"\nmodes.cup.integrity.highest_score = 5')
    embedded.run("rules", "apply", "--from=start")
    embedded.report("arena", [scoring("m", 6) | {"mode": "cup"}])
    elsewhere(embedded, "run", "--until-idle")
    assert held(embedded) == [("m", "highest_score 6")]


def test_a_program_cannot_change_settings_through_commands(embedded):
    first = json.loads(json.dumps(begin(embedded, rules=LIMITED).client.rules("arena")[0].rules))
    body = {"rules": json.dumps(first), "settings": '{"modes": {"duel": {}}}'}
    embedded.log.append(COMMANDS, [(None, encode_command("arena", "rules", body))])
    elsewhere(embedded, "run", "--until-idle")
    assert embedded.client.settings("arena")["modes"]["duel"]["integrity"]["highest_score"] == 50


def test_matchmaking_and_a_source_need_no_file(new_site):
    site = new_site("kafka", "redis")
    topic = source(f"{site.given['prefix']}-theirs")
    site.log.ensure(topic)
    fields = '{ match_id = "id", ended_at = "at", winner = "w", loser = "l" }'
    site.rules(
        f'{RULES}shards = 3\nmodes.duel.teams = 2\nsource = {{ topic = "{topic.foreign_name}", '
        f"fields = {fields} }}"
    )
    site.run("run", "--until-idle")
    record = {"id": "m", "at": "2026-03-01", "w": "ann", "l": "bob"}
    site.log.append(topic, [(None, json.dumps(record).encode())])
    site.client.request("arena", "lease", lease())
    site.client.request("arena", "ticket", ticket("a"), ticket("b"))
    elsewhere(site, "run", "--until-idle", data=site.folder / "elsewhere")
    assert scores(site, MARCH) == {"ann": 3, "bob": 0}
    assert eventually(lambda: [one.kind for _, one in site.client.decisions()], 10) == ["matched"]
    assert site.store.catalog("arena").layout.shards == 3


def test_a_host_without_a_teams_signal_leaves_results_to_one_that_has_it(
    embedded, monkeypatch, caplog
):
    module = f"checks_{embedded.given['prefix'][5:]}"
    named = "".join(f'modes.duel.integrity.signals.{one} = "{module}:signal"\n' for one in "abc")
    monkeypatch.setattr(sys, "path", [*sys.path])
    code = "def signal(match, player_id):\n    return player_id == 'cheat'"
    file = embedded.write(f"{module}.py", code)
    embedded.rules(RULES + named)
    embedded.start(
        "import", "arena", results_file(embedded)
    ).wait()  # so that it is not loaded here
    embedded.report("arena", [scoring("m", 1)])

    elsewhere(embedded, "void", "arena", "2", "--reason=r")
    assert module in caplog.text
    assert scores(embedded, MARCH) == {"ann": 3, "bob": 0}
    ran = run_command(*embedded.flags[1:], "run", "--until-idle")
    assert ran.code == 1 and f"cannot load the signal {file.stem}" in ran.err
    embedded.run("run", "--until-idle")
    assert held(embedded) == [("m", "a, b, c")]


@pytest.mark.long
def test_an_archive_stays_where_it_is_until_run_moves_it(new_site):
    site = new_site("kafka", "redis")
    begin(site, rules=f"{RULES}seasons.keep_days = 0").run("close", "arena")
    other, truth = site.folder / "other", results_file(site, {"1": "2026-03-01,ann,bob,0,2"})
    elsewhere(site, "backfill", "arena", truth, "--reason=r", data=other)
    elsewhere(site, "void", "arena", "3", "--reason=r", data=other, archive=other)
    shutil.rmtree(other)
    assert scores(site, MARCH) == {"bob": 6, "ann": 0, "cy": 0}

    elsewhere(site, "run", "--until-idle", archive=site.folder / "new")
    shutil.rmtree(site.folder / "data" / "archive")
    site.run("void", "arena", "2", "--reason=r")
    assert scores(site, MARCH) == {"bob": 3, "ann": 0}
    assert not (site.folder / "data" / "archive").exists()


def test_a_matchmaker_that_starts_without_the_store_knows_the_bans(new_site, own_redis):
    site = new_site("kafka", redis=own_redis.url)
    begin(site, rules=f"{RULES}modes.duel.teams = 2").run("ban", "arena", "ann", "--reason=r")
    own_redis.kill()
    site.client.request("arena", "lease", lease())
    site.client.request("arena", "ticket", ticket("a", member("ann")), ticket("b", member("bob")))
    site.run("run", "matchmake", "--until-idle")
    ((_, refused),) = eventually(lambda: list(site.client.decisions()), 10)
    assert refused.body["reason"] == "'ann' is banned"


def test_a_result_that_comes_again_teaches_the_cheat_signals_nothing():
    its = rules()
    results = [result(duel(f"m{at}", NOON + 60_000 * at, "ann", "bob"), its) for at in range(20)]
    redriven = [result(one.body, its, id="again") for one in results]
    detector = AnomalyDetector(MemorySegmentStore())

    def seen(entries):
        values = [encode_entry(one._replace(recorded_at=2 * NOON)) for one in entries]
        decoded = decode_entries(range(len(values)), values, len(values), LEDGER_SCHEMA)
        detector.observe(of_ledger(decoded.reports), lambda _: its.modes["default"].integrity)
        return detector.players.modes["default"].means.tolist()

    once = seen(results * 2)
    assert 40 in once and 80 not in once
    assert seen(results) == seen(redriven) == once


def test_a_match_with_more_players_than_its_mode_seats_is_held(embedded):
    def sides(match_id, *sizes):
        seats = [(side, seat) for side, size in enumerate(sizes) for seat in range(size)]
        players = (player(f"{match_id}{side}{seat}", side, team=str(side)) for side, seat in seats)
        return match(match_id, NOON, *players)

    embedded.rules(f"{RULES}modes.duel.teams = 2\nmodes.duel.team_size = 2")
    shapes = sides("a", 3, 1), sides("b", 2, 2, 2), sides("c", 2, 2), sides("d", 2, 1)
    embedded.report("arena", shapes)
    embedded.run("run", "--until-idle")
    assert held(embedded) == [("a", "team_size 3"), ("b", "teams 3")]
    assert {who[0] for who in scores(embedded, MARCH)} == {"c", "d"}


@pytest.mark.long
def test_a_small_change_reads_no_other_games_ledger_and_no_earlier_revert(new_site, monkeypatch):
    site = new_site("kafka", "redis")
    api = begin(site, rules=RULES + "[games.other]\n").client
    site.run("run", "--until-idle")
    for _ in range(3):
        api.revert("arena", offset=api.adjust(MARCH, "ann", by=1, reason="r").offset, reason="r")
    read, reader = [], type(site.log).reader

    def noting(log, topic, partition, start):
        read.append((topic, start))
        return reader(log, topic, partition, start)

    monkeypatch.setattr(type(site.log), "reader", noting)
    offset = api.adjust(MARCH, "ann", by=1, reason="r").offset
    starts = [start for topic, start in read if topic == ledger("arena")]
    assert ledger("other") not in dict(read)
    assert sum(start < offset - 1 for start in starts) <= 1  # the fold's own
