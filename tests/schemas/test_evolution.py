"""Schemas can gain fields, and records of every release stay readable."""

import copy
import io
import json
import random

import fastavro
import pytest

from ladderlog.core.entries import Command
from ladderlog.core.ladder.names import Names
from ladderlog.core.ladder.reports import to_matches, to_rows
from ladderlog.schemas import codec
from ladderlog.schemas.codec import Codec, released
from ladderlog.schemas.columnar import decode_entries
from ladderlog.schemas.conform import definitions
from ladderlog.schemas.content import ContentWriter
from ladderlog.schemas.records import ENTRY, MATCH, encode_entry, to_entry
from support.build import duel
from support.deployment import ROOT
from support.records import OF_TOPICS, random_record
from support.worlds import random_ledger, random_rules

NEW_FIELD = {"name": "novelty", "type": ["null", "string"], "default": None}


def written(schema, record):
    """Fields that the schema lacks are left out."""
    fastavro.schemaless_writer(buffer := io.BytesIO(), schema, record)
    return buffer.getvalue()


def with_a_new_field_in_each_record(schema):
    schema = copy.deepcopy(schema)
    for node in list(definitions(schema)):
        node.get("fields", []).insert(1, NEW_FIELD)
    return schema


@pytest.mark.parametrize("name", OF_TOPICS)
def test_an_old_record_is_upgraded_as_avro_resolves_it(name, monkeypatch):
    """Both to today's schema, and to one that a later release might have."""
    rng, today = random.Random(0), codec.schema(name)
    for schema in (today, with_a_new_field_in_each_record(today)):
        monkeypatch.setattr(codec, "schema", lambda _, schema=schema: schema)
        reading = Codec(name)
        wanted = fastavro.parse_schema(reading.plain_schema)
        for header, old in reading.versions.items():
            parsed = fastavro.parse_schema(old)
            for _ in range(40):
                body = written(parsed, random_record(rng, old))
                ours = reading.decode(header + body)
                theirs = fastavro.schemaless_reader(io.BytesIO(body), parsed, wanted)
                assert written(wanted, ours) == reading.encode(ours)[10:]
                assert without_names(ours) == theirs


def without_names(value):
    if isinstance(value, dict):
        return {name: without_names(one) for name, one in value.items()}
    if isinstance(value, list):
        return list(map(without_names, value))
    return without_names(value[1]) if isinstance(value, tuple) else value


@pytest.mark.parametrize("name", OF_TOPICS)
def test_the_package_has_each_releases_schema(name):
    for release in (ROOT / "tests" / "released").iterdir():
        value = json.loads((release / "values.json").read_text())[name][0]
        assert bytes.fromhex(value)[:10] in Codec(name).versions


@pytest.mark.parametrize("name", ["decision", "event", "reject", "outlook"])
def test_a_consumer_built_on_a_released_schema_reads_what_is_written_today(name):
    rng, today = random.Random(0), Codec(name)
    for old in released(name):
        for _ in range(40):
            body = io.BytesIO(today.encode(random_record(rng, today.plain_schema))[10:])
            assert fastavro.schemaless_reader(body, today.plain_schema, old).keys() == {
                one["name"] for one in old["fields"]
            }


def test_an_old_record_in_confluents_framing_is_read_too(monkeypatch):
    old = Codec("event", is_outbound=True)
    later = with_a_new_field_in_each_record(codec.schema("event"))
    monkeypatch.setattr(codec, "schema", lambda _: later)
    body = "ladderlog.SeasonEnd", {"edition": "e", "page": 1, "pages": 1, "ranks": []}
    value = old.encode({"body": body, "id": "id", "board": "board", "offset": 7})
    event = Codec("event", is_outbound=True).decode(b"\0\0\0\0\7" + value[10:])
    assert (event["id"], event["offset"], event["novelty"]) == ("id", 7, None)


def test_a_results_id_is_the_same_in_every_release():
    played = duel("m", 1, "ann", "bob")
    assert to_entry(Command("arena", "result", played), 0).id.hex() == "a6bedddd4ef435ec2f6d74e1"
    first, later = released("result")[0], with_a_new_field_in_each_record(MATCH.plain_schema)
    writers = ContentWriter(MATCH.plain_schema, first), ContentWriter(later, first)
    assert writers[0].encode(played).content == writers[1].encode(played).content
    assert writers[0].encode(played).avro == MATCH.encode(played)[10:]
    assert writers[1].encode(played | {"novelty": ""}).content != writers[1].encode(played).content


@pytest.mark.parametrize("seed", range(3))
def test_a_run_of_a_ledger_may_mix_versions(seed):
    rng = random.Random(seed)
    entries = random_ledger(rng, random_rules(rng))
    values = list(map(encode_entry, entries))
    header, first = [*ENTRY.versions.items()][-1]
    parsed = fastavro.parse_schema(first)
    mixed = [rng.choice([one, header + written(parsed, ENTRY.decode(one))]) for one in values]
    upgraded = [ENTRY.encode(ENTRY.decode(one)) for one in mixed]
    ours, expected = (decode_entries(range(len(some)), some, 0) for some in (mixed, upgraded))
    assert mixed != upgraded != values
    assert ours.reports["batch"].equals(expected.reports["batch"]) and ours[1:] == expected[1:]
    names = Names(), Names()
    rows = (to_rows(one.reports, *names) for one in (ours, expected))
    first, second = ([(row["id"], match) for row, match in to_matches(one, *names)] for one in rows)
    assert first == second
