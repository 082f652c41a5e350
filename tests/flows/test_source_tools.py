"""What fits a source to a stream: conditions, several topics, transforms, `init` and `doctor`."""

import shlex
import sys

import pytest

from ladderlog import Invalid
from ladderlog.importers.mapping.where import Where
from ladderlog.runtime.clock import now_ms
from support.build import rules
from support.deployment import first_few, run_command
from support.season import scores
from support.topics import ladder_of

RULES = '[games.arena]\ntokens = false\nregions = ["eu"]\nboards.total.by = "score"\n'
BOARD, AT = "arena:all:global", "2026-03-01T10:00:00Z"
SOLO = {"match_id": "id", "ended_at": "at", "player_id": "who", "score": "points"}


def run_of(match_id, points, **more):
    return {"id": match_id, "at": AT, "who": "ann", "points": points} | more


@pytest.mark.parametrize(
    ("condition", "record", "answer"),
    [
        ("type = 'finished'", {"type": "finished"}, True),
        ("type = 'finished'", {"type": None}, False),
        ("type = 'finished'", {"kind": "finished"}, "nothing at type"),
        ("type = 'finished' and meta.ranked", {"type": "started"}, False),
        ("type = 'finished' and meta.ranked", {"type": "finished", "meta": {"ranked": True}}, True),
        ("type is not null and type <> 'chat'", {}, False),
        ("not coalesce(test, false)", {}, True),
        ("a > b", {"a": 10, "b": "9"}, True),
        ("a = b", {"a": "x", "b": "x"}, True),
        ("queue in (420, 440)", {"queue": 440}, True),
        ("queue in (420, 440)", {"queue": "solo"}, "at queue, 'solo' is not a number"),
        (
            "outcome like 'VIC%' and ended_at >= '2026'",
            {"outcome": "VICTORY", "ended_at": AT},
            True,
        ),
        ("players is not null", {"players": [1]}, True),
    ],
)
def test_where_takes_the_types_that_the_condition_asks_for(condition, record, answer):
    (found,) = Where(condition).test([record])
    assert answer in str(found) if isinstance(answer, str) else found is answer


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("where = 'sum(x) > 1'", "source.where: at position"),
        ("gap_s = 5", "gap_s has no effect"),
        ("fields.place = 'p'", 'give per = "player"'),
        ("fields.clan = 'teams.*.clan'", "a \\* must be one on the way"),
        ("values.region.x = 'eu'", "values.region has no effect"),
        ("descriptor = 'a.desc'", "descriptor and message go together"),
        ("transform = 'a:b'", "beside this transform, fields has no use"),
    ],
)
def test_keys_that_cannot_work_are_named(keys, message):
    paths = "\n".join(f'fields.{name} = "{path}"' for name, path in SOLO.items())
    with pytest.raises(Invalid, match=message):
        rules(f"tokens = false\n[source]\ntopic = 't'\n{keys}\n{paths}")


def test_several_topics_each_with_its_own_condition_and_values(new_site, their_topic):
    site = new_site("kafka")
    old, new = their_topic(site, "old"), their_topic(site, "new")
    old.send(run_of(1, 0, type="started"), run_of(1, 5, type="finished"), run_of(2, 7))
    new.send(run_of(3, 10, dc="eu-west-1"))
    site.rules(
        RULES
        + old.source("where = \"type = 'finished'\"", **SOLO)
        + new.source('values.region = { eu-west-1 = "eu" }', **SOLO, region="dc")
    )
    site.run("run", "--until-idle")
    assert (scores(site, BOARD), scores(site, "arena:all:eu")) == ({"ann": 15}, {"ann": 10})
    assert ["nothing at type" in one["reason"] for one in site.rejects()] == [True]


TRANSFORM = """
def read(record):
    for match_id, points in record.get("runs", {}).items():
        players = [{"player_id": "ann", "score": points / record["by"]}]
        match = {"match_id": match_id, "ended_at": "2026-03-01", "participants": players}
        yield {"correction": match} if record.get("again") else match
    yield from ({"void": one} for one in record.get("gone", ()))
    yield from record.get("junk", ())
"""


def test_a_transform_gives_any_changes_and_a_redrive_tries_again(new_site, their_topic):
    site = new_site("kafka")
    topic, module = their_topic(site), site.given["prefix"].replace("-", "_")
    site.rules(RULES + topic.source(f'transform = "{module}:read"'))
    assert f"cannot load the transform {module}:read" in site.error("run", "--until-idle")
    site.write(f"{module}.py", "BY = 0\n" + TRANSFORM.replace('["by"]', '.get("by", BY)'))
    sys.path_importer_cache.clear()
    sent = (
        {"runs": {"a": 1, "b": 20, "c": 300}, "by": 1},
        {},
        {"runs": {"a": 4}, "by": 2, "again": 1},
    )
    bad = {"runs": {"d": 4000}}, {"runs": {"e": 1}, "by": 1, "junk": [{"id": 1}]}
    topic.send(*sent, {"gone": ["b"]}, *bad, partition=0)
    site.run("run", "--until-idle")
    assert scores(site, BOARD) == {"ann": 302}
    raised, returned = (one["reason"] for one in site.rejects())
    assert "raised ZeroDivisionError" in raised and "returned a bad value" in returned
    sys.modules[module].BY = 1
    site.run("redrive", "rejects", "--reason=mended")
    assert scores(site, BOARD) == {"ann": 4302}


def test_doctor_shows_what_records_become_and_fails_if_none_can_be_read(new_site, their_topic):
    site = new_site("kafka")
    topic = their_topic(site)
    topic.send(run_of(1, 0), run_of(2, 5), b"junk")
    site.rules(RULES + topic.source(**SOLO))
    shown = site.run("doctor")
    assert f"match '1' at {AT}: 'ann' score=0.0" in shown and "1 of its latest 3" in shown
    for source in topic.source(**SOLO | {"score": "pts"}), topic.source("where = 'id > 2'", **SOLO):
        site.rules(RULES + source)
        assert site.attempt("doctor").code == 1


def of_teams(number):
    players = [
        [{"userId": who, "kills": 1, "heroId": 3} for who in its]
        for its in (["ann", "cy"], ["bob"])
    ]
    teams = [{"won": not at, "players": its} for at, its in enumerate(players)]
    ended = {
        "type": "match_finished",
        "matchId": number,
        "endTime": 1772359200 + number,
        "teams": teams,
    }
    return [{"type": "match_started", "matchId": number}, ended]


def of_a_table(number):
    row = {"id": number, "played_at": AT, "home_team": "ann", "away_team": "bob"}
    rows = (row | {"home_goals": goals, "away_goals": 1} for goals in (0, 2))
    return [
        {"payload": {"op": op, "before": None, "after": one}}
        for op, one in zip("cu", rows, strict=True)
    ]


def of_each_player(number):
    head = {"game_id": number, "ts": 1772359200_000 + number}
    return [head | {"user": {"id": who}, "rank": at} for at, who in enumerate(["ann", "bob"], 1)]


def by_name(number):
    return [
        {"id": number, "finished_at": AT, "players": {"ann": {"score": 2}, "bob": {"score": 1}}}
    ]


@pytest.mark.parametrize("stream", first_few(2, [of_teams, of_a_table, of_each_player, by_name]))
def test_init_proposes_a_source_that_works(new_site, their_topic, stream):
    site = new_site("kafka")
    topic = their_topic(site)
    for number in range(5):
        topic.send(*stream(number), key=number, timestamp=now_ms() - 60_000)
    printed = site.run("init", "--from-topic", topic.name)
    assert run_command(*shlex.split(printed.splitlines()[-1])[1:]).code == 0
    assert (site.table(BOARD)[0][1], len(ladder_of(site)[1]), site.rejects()) == ("ann", 5, [])
    assert "[[games.arena.source]]" in site.run("init", "--from-topic", topic.name)
