"""Protobuf and Avro on a team's own topic: by a descriptor, a stand-in registry, and a real one."""

import subprocess
import sys
from base64 import b64encode
from pathlib import Path
from uuid import UUID

import pytest
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from ladderlog import Invalid, LadderlogError
from ladderlog.log.registry import Registry
from ladderlog.schemas.protobuf import registry_reader
from support.season import scores
from support.topics import framed, ladder_of, record_of, registered

RULES = '[games.arena]\ntokens = false\nboards.total.by = "score"\n'
BOARD = "arena:all:global"
SEAT = """syntax = "proto3"; package game;
message Seat {
  int64 id = 1; int32 kills = 2; Result result = 3; float aim = 4; optional string clan = 5;
  enum Result { DEFEAT = 0; VICTORY = 1; }
}"""
EVENTS = """syntax = "proto3"; package game;
import "seat.proto"; import "google/protobuf/timestamp.proto";
message Started { string id = 1; }
message Events {
  message Finished { string id = 1; google.protobuf.Timestamp at = 2; map<string, Side> sides = 3; }
}
message Side { repeated Seat seats = 1; }"""
SIDES = {
    "red": {"seats": [{"id": 2**60, "kills": 3, "result": "VICTORY", "aim": 0.1}]},
    "blue": {"seats": [{"id": 7}]},
}
FIELDS = {"match_id": "id", "ended_at": "at", "participants": "sides.*.seats", "player_id": "id"}
FIELDS |= {"score": "kills", "outcome": "result", "stats.aim": "aim", "clan": "clan"}


def compiled(folder, *flags):
    Path(folder, "seat.proto").write_text(SEAT)
    Path(folder, "events.proto").write_text(EVENTS)
    protoc = sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_out=events.desc"
    subprocess.run([*protoc, *flags, "events.proto"], cwd=folder, check=True)
    return FileDescriptorSet.FromString(Path(folder, "events.desc").read_bytes())


def finished(files):
    pool = descriptor_pool.DescriptorPool()
    for one in files.file:
        pool.Add(one)
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("game.Events.Finished"))()
    sent = {"id": "m", "at": "2026-03-01T10:00:00Z", "sides": SIDES}
    return json_format.ParseDict(sent, message).SerializeToString()


def assert_has_the_match(site):
    site.run("run", "--until-idle")
    assert scores(site, BOARD) == {str(2**60): 3, "7": 0}  # a score of 0 is not sent
    players = ladder_of(site)[1]["m"]["participants"]
    assert [(one["team"], one["outcome"], one["stats"]["aim"]) for one in players] == [
        ("red", "win", 0.1),
        ("blue", "loss", 0),
    ]


def test_protobuf_by_a_descriptor_which_the_log_then_keeps(new_site, their_topic):
    site = new_site("kafka")
    topic, value = their_topic(site), finished(compiled(site.folder, "--include_imports"))
    keys = 'format = "protobuf"', 'descriptor = "events.desc"', 'message = "game.Events.Finished"'
    site.rules(RULES + topic.source(*keys, **FIELDS))
    site.run("run", "--until-idle")
    topic.send(value, b"\0\0\0\0\7\4\2\0" + value, value[:-2])
    other_host = new_site("kafka", prefix=site.given["prefix"], config=None)
    assert_has_the_match(other_host)
    assert [one["reason"] for one in site.rejects()] == [
        "the value is not a whole Protobuf message of its type"
    ]
    compiled(site.folder)
    assert "give protoc --include_imports" in site.error("run", "--until-idle")
    site.write("events.desc", EVENTS)
    assert "is not a descriptor set" in site.error("run", "--until-idle")


def test_protobuf_through_a_registry(new_site, their_topic, registry_url):
    site = new_site("kafka", registry=registry_url)
    site.run("register")
    topic, value = their_topic(site), finished(compiled(site.folder, "--include_imports"))
    start = registered(registry_url, topic.name, EVENTS, "PROTOBUF", {"seat.proto": SEAT})
    topic.send(start + b"\0\n\1m", start + b"\4\2\0" + value, start + b"\2\x20", value, partition=0)
    site.rules(
        RULES + topic.source('format = "protobuf"', "where = \"_type = 'Finished'\"", **FIELDS)
    )
    assert_has_the_match(site)
    unknown, unframed = (one["reason"] for one in site.rejects())
    assert "not a whole Protobuf message" in unknown and "needs a descriptor" in unframed


def test_a_registry_may_hold_descriptors_in_place_of_text(tmp_path):
    files = compiled(tmp_path, "--include_imports")
    ours = [one for one in files.file if not one.name.startswith("google")]
    read = registry_reader((one.name, b64encode(one.SerializeToString()).decode()) for one in ours)
    assert read(b"\4\2\0" + finished(files), 0)[0]["sides"]["blue"]["seats"][0]["id"] == 7


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "ladderlog.schemas.protobuf")
    monkeypatch.setitem(sys.modules, "google.protobuf.descriptor_pb2", None)
    with pytest.raises(LadderlogError, match=r"pip install 'ladderlog\[protobuf\]'"):
        __import__("ladderlog.schemas.protobuf")


def test_avro_through_a_registry_with_a_union_of_references(new_site, their_topic, registry_url):
    site = new_site("kafka", registry=registry_url)
    site.run("register")
    topic, ann = their_topic(site), UUID(int=17)
    who = record_of("Who", id={"type": "string", "logicalType": "uuid"})
    nanos = {"type": "long", "logicalType": "timestamp-nanos"}
    fight = record_of("Fight", id="long", at=nanos, won=who, lost=["null", "string"])
    kinds = record_of("Chat", text="string"), fight
    sent = {"id": 1, "at": 1_772_359_200 * 10**9, "won": {"id": ann}, "lost": "bob"}
    topic.send(
        *(
            framed(registry_url, topic.name, ["Chat", "Fight"], one, kinds)
            for one in ({"text": "gg"}, sent)
        )
    )
    fields = {"match_id": "id", "ended_at": "at", "winner": "won.id", "loser": "lost"}
    site.rules(
        "[games.arena]\ntokens = false" + topic.source("where = \"_type = 'Fight'\"", **fields)
    )
    site.run("run", "--until-idle")
    assert (scores(site, BOARD), site.rejects()) == ({str(ann): 3, "bob": 0}, [])
    assert ladder_of(site)[1]["1"]["ended_at"] == 1_772_359_200_000


def test_debezium_in_avro_with_an_avro_key(new_site, their_topic, registry_url):
    site = new_site("kafka", registry=registry_url)
    site.run("register")
    topic, at = their_topic(site), "2026-03-01"
    value = record_of("Value", id="int", at="string", who="string", points="int")
    envelope = record_of("Envelope", before=["null", value], after=["null", "Value"], op="string")
    for number, points in ((1, 5), (1, 6), (2, 100), (2, None)):
        key = framed(registry_url, f"{topic.name}-key", record_of("Key", id="int"), {"id": number})
        event = {
            "before": None,
            "op": "u",
            "after": {"id": number, "at": at, "who": "ann", "points": points},
        }
        topic.send(points and framed(registry_url, topic.name, envelope, event), key=key)
    fields = {"match_id": "id", "ended_at": "at", "player_id": "who", "score": "points"}
    site.rules(RULES + topic.source('changes = "debezium"', **fields))
    site.run("run", "--until-idle")
    assert (scores(site, BOARD), site.rejects()) == ({"ann": 6}, [])


def test_the_registry_takes_the_properties_of_javas_client(registry_url):
    properties = {"basic.auth.credentials.source": "USER_INFO", "basic.auth.user.info": "a:b"}
    properties |= {"timeout": "7.5", "max.retries": "2", "cache.capacity": "10"}
    assert Registry(registry_url, "test", properties).register()
    with pytest.raises(Invalid, match="timeout takes a number"):
        Registry(registry_url, "test", {"timeout": "soon"})
