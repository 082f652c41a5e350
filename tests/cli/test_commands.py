import csv
import io
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal

import pytest

from ladderlog.log.log import ledger
from support.deployment import run_command

HEADER = "match_id,ended_at,player_a,player_b,score_a,score_b\n"
RESULTS = HEADER + "1,2026-03-01,007,NA,2,0\n2,2026-03-02,7,NA,1,1\n"
TABLE = [(1, "007", 3), (2, "7", 1), (2, "NA", 1)]
BOARD = "arena:all:global"


def follow(output):
    """Run the command that an output ends with."""
    program, *words = shlex.split(output.splitlines()[-1])
    ran = run_command(*words)
    assert (program, ran.code) == ("ladderlog", 0), ran.err
    return ran.out


def imported(site, text=RESULTS, *flags):
    site.rules("[games.arena]")
    counts = site.json("import", "arena", site.write("results.csv", text), *flags)
    return [counts[name] for name in ("added", "unchanged", "conflicts", "rejected")]


@pytest.mark.parametrize(
    "text",
    [
        "Date,Home Team,Away Team,Home Score,Away Score\n2026-03-01,bob,ann,0,1",
        "date,winner,loser,region\n2001-03-01,ann,bob,eu\n2002-01-01,ann,bob,\n2003-01-01,ann,cy,na",
        "race id,day,driver,position,mode\n1,2026-03-01,bob,DNF,a b\n1,2026-03-01,ann,1,a b",
        "time,player,points\n2026-03-01,bob,5\n2026-03-01,ann,9",
    ],
)
def test_init_leads_to_import_and_import_to_top(embedded, text):
    top = follow(follow(embedded.run("init", "--from", embedded.write("my results.csv", text))))
    assert top.splitlines()[2].split()[:2] == ["1", "ann"]


def test_init_writes_working_rules_and_overwrites_none(embedded):
    embedded.run("init")
    embedded.run("import", "arena", embedded.write("results.csv", RESULTS))
    assert embedded.json("rank", f"{BOARD}:skill", "007")["rank"] == 1
    assert "exists already" in embedded.error("init")


def test_importing_twice_changes_nothing(site):
    assert imported(site) == [2, 0, 0, 0]
    end = site.log.bounds(ledger("arena"))
    assert imported(site) == [0, 2, 0, 0]
    assert (site.table(BOARD), site.log.bounds(ledger("arena"))) == (TABLE, end)


def test_a_known_id_with_other_content_is_reported_and_not_applied(site):
    imported(site)
    assert imported(site, RESULTS.replace("2,0", "0,2")) == [0, 1, 1, 0]
    assert "conflict: match 1" in site.attempt("import", "arena", site.folder / "results.csv").err
    assert site.table(BOARD) == TABLE


def test_a_bad_row_stops_an_import_unless_it_is_skipped(site):
    text = RESULTS + "3,2026-03-03,a,b,one,0\n"
    site.rules("[games.arena]")
    file = site.write("results.csv", text)
    assert "line 4, column score_a" in site.error("import", "arena", file)
    assert imported(site, text, "--skip-bad") == [2, 0, 0, 1]
    assert site.table(BOARD) == TABLE


def test_no_wait_only_appends(site):
    imported(site, RESULTS, "--no-wait")
    assert "no ladder" in site.error("top", BOARD)
    site.run("run", "--until-idle")
    assert site.table(BOARD) == TABLE


def test_reads_have_the_documented_json(site):
    imported(site)
    start = {"board": f"{BOARD}:table", "size": 3, "offset": 4}
    entries = [dict(zip(("rank", "player_id", "score"), row, strict=True)) for row in TABLE]
    first = site.json("top", "arena:current:global", "-k", 2)
    assert first == start | {"entries": entries[:2], "next_cursor": first["next_cursor"]}
    assert site.json("top", BOARD, "--cursor", first["next_cursor"])["entries"] == entries[2:]
    of_a_rank = {"exact": True, "bounds": [2, 2], "percentile": Decimal("33.333")}
    assert site.json("rank", BOARD, "NA") == start | entries[2] | of_a_rank
    around = site.json("neighbors", BOARD, "NA", "-n", 1)
    assert around.items() >= (start | {"entries": entries[1:]}).items()


def test_an_id_stays_text_in_a_table_and_in_a_spreadsheet(embedded):
    imported(embedded, HEADER + "1,2026-03-01,=cmd(),[bold]{x}:y,2,0\n")
    assert "[bold]{x}:y" in embedded.run("top", BOARD)
    rows = list(csv.reader(io.StringIO(embedded.run("top", BOARD, "--format=csv"))))
    assert rows == [
        ["rank", "player_id", "score"],
        ["1", "'=cmd()", "3"],
        ["2", "[bold]{x}:y", "0"],
    ]


def test_an_adjustment_with_an_id_counts_once(site):
    imported(site)
    penalty = "adjust", BOARD, "007", "--reason=Late", "--id=case-1"
    assert [site.json(*penalty, "--by=-2.5")["applied"] for _ in range(2)] == [1, 1]
    assert "was used for another" in site.error(*penalty, "--by=-1")
    assert site.table(BOARD)[-1] == (3, "007", 0.5)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["adjust", BOARD, "7", "--by=nan", "--reason=r"], "by: nan is not a number"),
        (["adjust", BOARD, "7", "--by=1", "--reason= "], "give a reason"),
        (["adjust", BOARD, "7", "--by=1", "--reason=r", "--at=12"], "--at takes a time"),
        (["adjust", "arena:all:eu", "7", "--by=1", "--reason=r"], "no region 'eu'"),
        (["import", "chess", "results.csv"], "no game 'chess'; it has arena"),
        (["import", "arena", "absent.csv"], "cannot read absent.csv"),
        (["import", "arena", "results.csv", "--map=score"], "write FIELD="),
        (["run", "sideways"], "no flow 'sideways'"),
        (["top", BOARD, "--prefix=a b"], "the prefix 'a b'"),
    ],
)
def test_a_bad_command_says_why(embedded, words, message):
    imported(embedded)
    assert message in embedded.error(*words)
    assert embedded.table(BOARD) == TABLE


def test_a_mistake_in_the_rules_names_the_file_and_the_key(embedded):
    embedded.rules("[games.arena]\nshard = 2")
    assert "ladderlog.toml: games.arena.shard: unknown key" in embedded.error("run")


@pytest.mark.parametrize("name", ["Kafka", "Redis"])
def test_an_unreachable_server_gives_one_message(new_site, free_port, name):
    address = {"Kafka": "127.0.0.1:{}", "Redis": "redis://:hunter2@127.0.0.1:{}"}[name]
    site = new_site(**{name.lower(): address.format(free_port)})
    site.rules("[games.arena]")
    assert site.start("run").wait(60) == 75
    (message,) = site.messages.splitlines()
    assert message.startswith(f"ladderlog: cannot reach {name} at 127.0.0.1:{free_port}")
    assert "hunter2" not in message


@pytest.mark.long
def test_long_work_shows_a_bar_on_a_terminal(embedded):
    embedded.rules("[games.arena]")
    rows = "".join(f"{at},2026-03-01,a,b,1,0\n" for at in range(10_001))
    file = embedded.write("big.csv", HEADER + rows)
    script = "import ladderlog.cli.main as m, ladderlog.cli.progress as p; p.QUIET_S = 0; m.main()"
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", script, *embedded.flags, "import", "arena", file]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as seen:
            while more := seen.read(4096):
                shown += more
        assert b"10001" in process.stdout.read()
    assert b"reading big.csv" in shown
