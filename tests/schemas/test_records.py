import io
import random

import fastavro
import pytest

from ladderlog import Invalid, Unsafe, encode_request, encode_result
from ladderlog.core.ladder.details import DETAILS, as_dict
from ladderlog.core.ladder.reports import KINDS
from ladderlog.core.match import OUTCOMES
from ladderlog.schemas.codec import schema
from ladderlog.schemas.columnar import decode_entries
from ladderlog.schemas.records import RESULT, decode_entry, encode_entry
from support.build import duel, ms
from support.worlds import random_ledger, random_rules

VALUE = encode_result("arena", duel("m", ms("1950-06-01T12:00"), "a", "b"))


def test_any_avro_library_reads_a_record_after_its_ten_bytes_of_framing():
    record = fastavro.schemaless_reader(io.BytesIO(VALUE[10:]), schema("result"))
    assert VALUE[:2] == b"\xc3\x01"
    assert record["match"]["ended_at"].isoformat() == "1950-06-01T12:00:00+00:00"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "null"),
        (b"", "framing"),
        (VALUE[10:], "framing"),
        (b"\xc3\x01" + bytes(8) + VALUE[10:], "fingerprint 0000000000000000"),
        (VALUE[:-1], "not a whole result"),
        (VALUE + b"\0", "1 stray bytes"),
    ],
)
def test_only_one_whole_record_decodes(value, message):
    with pytest.raises(Invalid, match=message):
        RESULT.decode(value)


@pytest.mark.parametrize(
    "wrong", [{"fill": "false"}, {"members": [{"player_id": "a", "blocked": "bob"}]}]
)
def test_a_value_of_the_wrong_type_is_not_coerced(wrong):
    with pytest.raises(Invalid, match=r"fill|blocked"):
        encode_request("arena", "ticket", {"ticket_id": "t", "members": []} | wrong)


def test_a_misspelt_field_is_not_dropped():
    with pytest.raises(Invalid, match="regoin"):
        encode_result("arena", duel("m", 1, "a", "b", regoin="eu"))


@pytest.mark.parametrize("seed", range(10))
def test_the_batch_decoder_agrees_with_fastavro(seed):
    rng = random.Random(seed)
    notes = {"origin": {"topic": "results", "partition": 3, "offset": 2**40}, "reason": "é" * 200}
    entries = [
        entry._replace(**notes) if rng.random() < 0.5 else entry
        for entry in random_ledger(rng, random_rules(rng))
    ]
    values, offsets = list(map(encode_entry, entries)), range(0, 2 * len(entries), 2)
    assert list(map(decode_entry, values)) == entries

    batch = decode_entries(list(offsets), values, offsets.stop)
    expected = dict(zip(offsets, entries, strict=True))
    for row in batch.reports.iter_rows(named=True):
        entry = expected.pop(row["offset"])
        row["tags"] = as_dict(row["tags"])
        for one in row["participants"]:
            one |= {kind: as_dict(one[kind]) for kind in DETAILS}
            one["outcome"] = None if one["outcome"] is None else OUTCOMES[one["outcome"]]
        assert (KINDS[row["kind"]], row["id"], row["batch"]) == (entry.kind, entry.id, entry.batch)
        assert {name: row[name] for name in entry.body} == entry.body
    assert batch.suspects == {
        at: one for at, one in zip(offsets, entries, strict=True) if one.findings
    }
    assert batch.others == list(expected.items())


def test_a_foreign_record_in_a_ledger_is_named():
    with pytest.raises(Unsafe, match="offset 7 of the ledger is not an entry"):
        decode_entries([7], [VALUE], 8)
