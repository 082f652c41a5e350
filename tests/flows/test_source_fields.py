"""A team's own records: fields that stop coming, ids that are numbers, and unusable schema ids."""

import json
from decimal import Decimal

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewTopic

from ladderlog import encode_result
from ladderlog.core.errors import Invalid
from ladderlog.core.source import Source
from ladderlog.core.timeline import Timeline
from ladderlog.importers.topics.fields import Fields
from ladderlog.log.log import RESULTS
from support.build import duel, rules
from support.deployment import server
from support.registry import StandInRegistry

RULES = "[games.arena]\ntokens = false\n"
FIELDS = {"match_id": "id", "ended_at": "at", "participants": "players", "player_id": "who"}


def record(*players, **more):
    return {"id": "m", "at": "2026-03-01T10:00Z", "players": list(players), **more}


def read(sent, fields=FIELDS, settings=None, **more):
    source = Source(topic="t", fields=fields | more, **(settings or {}))
    return Fields(source).result("arena", sent, Timeline.of(rules()))["match"]


def test_a_renamed_field_is_a_reject_until_its_path_is_mended(new_site, kafka_admin):
    def source(score):
        fields = FIELDS | {"outcome": "result", "score": score}
        paths = "".join(f'fields.{name} = "{path}"\n' for name, path in fields.items())
        site.rules(
            f'{RULES}boards.total.by = "score"\n[games.arena.source]\ntopic = "{topic}"\n{paths}'
        )

    site = new_site("kafka")
    topic = f"{site.given['prefix']}-games"
    kafka_admin.create_topics([NewTopic(topic, 1)])[topic].result()
    producer = Producer({"bootstrap.servers": server("kafka")})
    for key in ("kills", "frags"):
        players = {"who": 17, "result": "win", key: 5}, {"who": "bob", "result": "loss", key: 2}
        producer.produce(topic, json.dumps(record(*players, id=key)))
    assert producer.flush(30) == 0
    source("kills")
    site.run("run", "--until-idle")
    (reject,) = site.rejects()
    assert reject["reason"].startswith("score: the record has nothing at kills")
    assert site.table("arena:all:global") == [(1, "17", 5), (2, "bob", 2)]
    source("frags")
    site.run("run", "--until-idle")
    site.run("redrive", "rejects", "--reason=renamed")
    assert site.table("arena:all:global") == [(1, "17", 10), (2, "bob", 4)]


@pytest.mark.parametrize(
    "name", ["score", "place", "outcome", "team", "started_at", "mode", "region"]
)
@pytest.mark.parametrize("path", ["gone", "stats.1", "stats.0.deep"])
def test_a_path_that_leads_nowhere_is_refused_unless_its_field_is_optional(name, path):
    sent = record({"who": "ann", "stats": [1]}, {"who": "bob", "stats": [2]}, stats=[3])
    with pytest.raises(Invalid, match=f"{name}: the record has nothing at {path};"):
        read(sent, **{name: path})
    match = read(sent, settings={"optional": [name]}, **{name: path})
    assert (match | match["participants"][0])[name] is None


def test_a_pair_and_a_solo_run_name_the_path_too():
    head = {"match_id": "id", "ended_at": "at"}
    for fields in (
        {"player_a": "id", "player_b": "at", "score_a": "gone", "score_b": "id"},
        {"winner": "id", "loser": "gone"},
        {"player_id": "id", "score": "gone"},
    ):
        with pytest.raises(Invalid, match="nothing at gone"):
            read(record(), head | fields)


def test_a_null_and_a_field_that_only_some_players_have_are_no_value():
    sent = record({"who": "ann", "place": 1, "stats": None}, {"who": "bob"}, region=None)
    match = read(sent, place="place", score="stats.kills", region="region")
    assert [(one["place"], one["score"]) for one in match["participants"]] == [
        (1, None),
        (None, None),
    ]
    assert match["region"] is None


def test_a_field_that_is_set_for_every_record_need_not_be_sent():
    assert (
        read(record({"who": "ann"}), settings={"set": {"mode": "duel"}}, mode="gone")["mode"]
        == "duel"
    )


@pytest.mark.parametrize("name", ["left", "clan", "verified", "device", "address"])
def test_a_field_that_is_often_left_out_is_optional_by_default(name):
    assert read(record({"who": "ann"}), **{name: "gone"})["participants"][0]["player_id"] == "ann"
    with pytest.raises(Invalid, match="nothing at gone"):
        read(record({"who": "ann"}), settings={"optional": []}, **{name: "gone"})


def test_a_required_field_cannot_be_optional():
    paths = 'match_id = "a", ended_at = "b", winner = "c", loser = "d"'
    with pytest.raises(Invalid, match=r"source\.optional: 'loser' is not one of"):
        rules(f'source = {{ topic = "t", optional = ["loser"], fields = {{ {paths} }} }}')


@pytest.mark.parametrize("number", [17, 17.0, Decimal("17.000000000")])
def test_a_whole_number_of_any_type_is_one_id(number):
    sent = record({"who": number}, id=number)
    match = read(sent, team="who", place="who")
    assert match["match_id"] == "17"
    (one,) = match["participants"]
    assert json.dumps([one["player_id"], one["place"], one["team"]]) == '["17", 17, "17"]'
    pair = {"match_id": "id", "ended_at": "at", "winner": "id", "loser": "at"}
    assert read(sent, pair)["participants"][0]["player_id"] == "17"


@pytest.mark.parametrize("number", [2.0**53, 1e20, float("nan"), [17]])
def test_a_number_that_may_be_rounded_is_not_made_into_an_id(number):
    with pytest.raises(Invalid, match=r"^match_id: "):
        read(record({"who": "ann"}, id=number))


class OddRegistry(StandInRegistry):
    """It holds schemas that cannot be had. Like a real one, it has no route for a wide id."""

    def answer(self, method, path, body):
        def referring(subject):
            link = {"name": subject, "subject": subject, "version": 1}
            return 200, {"schema": json.dumps(subject), "references": [link]}

        match path.partition("?")[0].split("/")[1:]:
            case _ if self.outage:
                pass
            case "schemas", "ids", number if not 0 <= int(number) < 2**31:
                return 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
            case "schemas", "ids", "1001":
                return 403, {"error_code": 40301, "message": "Not your subject"}
            case "schemas", "ids", "1002":
                return referring("deleted")
            case "subjects", "deleted", "versions", _:
                return 404, {"error_code": 40402, "message": "Version not found"}
            case ("schemas", "ids", "1003") | ("subjects", "circle", "versions", _):
                return referring("circle")
        return super().answer(method, path, body)


def test_no_record_passes_for_an_outage_of_the_registry(new_site):
    bad = {
        bytes.fromhex("00ff102030"): "no schema can have the id -15720400",
        b"\0" + (1001).to_bytes(4): "the registry refuses schema 1001: Not your subject",
        b"\0" + (1002).to_bytes(4): "no version 1 of deleted, to which schema 1002 refers",
        b"\0" + (1003).to_bytes(4): "schema 1003 is not Avro",
        b"\0" + (2**31 - 1).to_bytes(4): "the registry has no schema 2147483647",
    }
    with OddRegistry() as registry:
        site = new_site("kafka", registry=registry.url)
        site.rules(RULES)
        site.run("register")
        site.log.ensure(RESULTS)
        good = encode_result("arena", duel("m", 1772359200000, "ann", "bob"))
        site.log.append(RESULTS, [(b"k", value) for value in (*bad, good)])
        registry.outage = 403
        assert "cannot use the registry" in site.error("run", "validate", "--until-idle")
        registry.outage = None
        site.run("run", "--until-idle")
        registry.shutdown()
    for reject, reason in zip(site.rejects(), bad.values(), strict=True):
        assert reason in reject["reason"]
    assert site.table("arena:all:global") == [(1, "ann", 3), (2, "bob", 0)]
