"""Trouble with one game or its archive leaves the others running, and is named."""

import json
import socket
import sqlite3
import threading
from contextlib import closing
from itertools import count

import pytest
from confluent_kafka import TopicPartition

from ladderlog import encode_command
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.flows.ladder import archiver
from ladderlog.flows.ladder.live import LiveLadder
from ladderlog.log.log import COMMANDS, ledger
from ladderlog.runtime.ledgers import publisher_for
from ladderlog.runtime.rulebook import Rulebook
from ladderlog.sinks import archive
from ladderlog.sinks.store import archived_spans
from support.build import duel, ms
from support.deployment import eventually, first_few
from support.servers import s3_variables

RULES = "[games.bad]\ntokens = false\n{}\n[games.good]\ntokens = false\n"
MONTHLY = 'seasons.every = "month"\nseasons.keep_days = 0'


def begin(site, more=""):
    site.rules(RULES.format(more))
    play(site, "first")
    site.run("run", "--until-idle")
    return site


def play(site, winner, games=("bad", "good")):
    for game in games:
        site.report(game, [duel(winner, ms("2020-03-01"), winner, "z")])


def shows(site, board, player_id):
    return player_id in [one.player_id for one in site.client.top(board).entries]


def named(site):
    """What `doctor` fails and what `status` tells, by game."""
    checks = json.loads(site.attempt("doctor", "--format=json").out)["checks"]
    failed = {one["what"]: one["found"] for one in checks if one["state"] == "fail"}
    rows = site.json("status")["flows"]
    told = {one["topic"].removeprefix("ledger."): one["trouble"] for one in rows if one["trouble"]}
    assert failed.keys() == told.keys()
    assert all(found in told[game] for game, found in failed.items())
    return told


def delete(site, admin):
    (deleted,) = admin.delete_topics([f"{site.given['prefix']}.ledger.bad"]).values()
    deleted.result()
    eventually(lambda: site.log.describe(ledger("bad")) is None)
    return "deleted or made anew"


def cut_short(site, admin):
    place = TopicPartition(f"{site.given['prefix']}.ledger.bad", 0, 1)
    (deleted,) = admin.delete_records([place]).values()
    deleted.result()
    return "has lost entries"


def add_a_non_entry(site, _):
    site.log.append(ledger("bad"), [(None, b"no entry")])
    return "is not an entry"


def give_the_store_to_another_log(site, _):
    catalog = site.store.catalog("bad")
    site.store.claim(catalog.layout)
    assert site.store.switch(catalog._replace(ledger_id="other"))
    return "from another ledger"


@pytest.mark.parametrize(
    "damage", first_few(1, [delete, add_a_non_entry, cut_short, give_the_store_to_another_log])
)
def test_a_broken_game_leaves_the_others_working(new_site, kafka_admin, damage):
    site = begin(new_site("kafka", "redis"))
    trouble = damage(site, kafka_admin)
    play(site, "second")
    assert trouble in site.error("run", "--until-idle")
    assert shows(site, "good:all:global", "second")
    site.run("adjust", "good:all:global", "z", "--by=50", "--reason=r")
    assert site.table("good:all:global")[0] == (1, "z", 50)
    assert trouble in site.error("adjust", "bad:all:global", "z", "--by=50", "--reason=r")
    assert list(named(site)) == ["bad"] and trouble in named(site)["bad"]
    if damage is give_the_store_to_another_log:
        assert any(b"second" in value for value in site.read(ledger("bad")))
    else:
        assert trouble in site.rejects()[0]["reason"] and b"second" in site.rejects()[0]["value"]


@pytest.mark.long
def test_running_flows_go_on_without_a_game_and_take_it_up_again(embedded):
    site = begin(embedded)
    add_a_non_entry(site, None)
    site.start("run")
    play(site, "second")
    eventually(lambda: shows(site, "good:all:global", "second") and "tried again" in site.messages)
    assert "is not an entry" in named(site)["bad"]
    assert "is not an entry" in site.error("verify", "bad")
    site.run("void", "good", "second", "--reason=r")

    with closing(sqlite3.connect(site.given["data"] / "log.sqlite", timeout=60)) as db, db:
        db.execute("DELETE FROM records WHERE value = ?", [b"no entry"])
    eventually(lambda: "bad: its ladder goes on" in site.messages)
    # `validate` looks at the ledger again by its own timer, and rejects the result until then.
    eventually(lambda: site.json("redrive", "rejects", "--reason=r")["rejected"] == 0)
    assert shows(site, "bad:all:global", "second") and named(site) == {}
    assert "will start again" not in site.messages


def test_an_error_in_one_games_fold_leaves_the_others_working(embedded, monkeypatch):
    site, apply = begin(embedded), Ladder.apply

    def faulty(ladder, entries):
        return 1 / 0 if "poison" in entries.reports["match_id"] else apply(ladder, entries)

    with monkeypatch.context() as patch:
        patch.setattr(Ladder, "apply", faulty)
        play(site, "poison", ["bad"])
        play(site, "second", ["good"])
        assert site.attempt("run", "--until-idle").code != 0
    assert shows(site, "good:all:global", "second")
    assert "ZeroDivisionError" in named(site)["bad"]
    site.run("run", "--until-idle")
    assert shows(site, "bad:all:global", "poison") and named(site) == {}


@pytest.mark.long
def test_a_signal_that_raises_loses_no_result_and_stops_no_other(site):
    site.write(
        "moody.py",
        "import os\ndef check(match, _):\n"
        "    return 1 / 0 if match['match_id'] == os.environ.get('MOODY') else 0\n",
    )
    begin(site, 'modes.default.integrity.signals.moody = "moody:check"')
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MOODY", "second")
        play(site, "second")
        play(site, "third")
        site.run("run", "--until-idle")
    assert shows(site, "good:all:global", "second") and shows(site, "bad:all:global", "third")
    assert not shows(site, "bad:all:global", "second")
    (reject,) = site.rejects()
    assert "the signal 'moody'" in reject["reason"] and "'moody'" in named(site)["bad"]
    assert site.json("redrive", "rejects", "--reason=r")["rejected"] == 0
    assert shows(site, "bad:all:global", "second") and named(site) == {}


@pytest.fixture
def silent_store(monkeypatch):
    """The socket of an object store that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        settings = s3_variables(f"http://127.0.0.1:{listener.getsockname()[1]}")
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield listener


@pytest.mark.long
def test_a_stalled_archive_freezes_no_board(new_site, silent_store):
    site = begin(new_site(archive="s3://bucket/seasons"), MONTHLY)
    site.start("run")
    day = encode_command("bad", "day", {"at": ms("2020-05-01")})
    site.log.append(COMMANDS, [(b"bad", day)])
    silent_store.settimeout(90)
    with silent_store.accept()[0]:
        play(site, "second")
        eventually(lambda: shows(site, "bad:2020-03:global", "second"))
        eventually(lambda: shows(site, "good:all:global", "second"))
        assert "does not answer" not in site.messages  # so they did not wait for its deadline


@pytest.mark.long
def test_a_silent_archive_fails_its_readers_and_its_writer(new_site, silent_store, monkeypatch):
    monkeypatch.setattr(archive, "TIMEOUT_S", 1, raising=False)
    site = begin(new_site(archive="s3://bucket/seasons"), MONTHLY)
    assert "could not be archived" in site.error("close", "bad")
    assert "s3://bucket/seasons" in named(site)["bad"] and "does not answer" in named(site)["bad"]
    assert shows(site, "bad:2020-03:global", "first")

    publisher = publisher_for(Rulebook(site.log), site.store, "bad")
    publisher.retire({"2020-03": "s3://bucket/seasons/2020-03"})
    assert "does not answer" in site.error("top", "bad:2020-03:global")


def test_a_season_that_changes_during_a_slow_upload_is_archived_again(embedded, monkeypatch):
    site = begin(embedded, MONTHLY)
    site.log.append(COMMANDS, [(b"bad", encode_command("bad", "day", {"at": ms("2020-05-01")}))])
    site.run("run", "validate", "--until-idle")
    may_go_on, write, uploads = threading.Event(), archive.Archive.write, []

    def slowly(self, name, *arguments):
        assert may_go_on.wait(60)
        uploads.append(name)
        return write(self, name, *arguments)

    def take_in(match):
        site.report("bad", [match])
        site.run("run", "validate", "--until-idle")
        site.deployment.ledgers.advance("bad", live.ladder, site.log.bounds(ledger("bad"))[1])

    def is_retired():
        for step in (live.archive, live.publish, live.announce, live.close):
            step()
        return archived_spans(site.store, site.store.catalog("bad"))

    monkeypatch.setattr(archive.Archive, "write", slowly)
    monkeypatch.setattr(archiver, "PATIENCE_S", -60)
    live = LiveLadder(site.deployment, Rulebook(site.log), "bad")
    take_in(duel("second", ms("2020-03-02"), "second", "z"))
    assert not is_retired()
    take_in(duel("third", ms("2020-03-03"), "third", "z"))
    assert not is_retired() and shows(site, "bad:2020-03:global", "third")
    may_go_on.set()
    days = count(1)

    def is_retired_in_a_busy_game():
        take_in(duel(f"may{next(days)}", ms("2020-05-02"), "ann", "bob"))
        return is_retired()

    assert list(eventually(is_retired_in_a_busy_game)) == ["2020-03"]
    assert uploads.count("standings") == 2 and shows(site, "bad:2020-03:global", "third")
    assert site.json("verify", "bad")["ok"]
