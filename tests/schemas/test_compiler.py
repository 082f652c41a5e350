"""The compiled codecs, against fastavro."""

import io
import random

import fastavro
import pytest

from ladderlog import Invalid
from ladderlog.schemas.codec import Codec
from support.records import OF_TOPICS, random_record


@pytest.mark.parametrize("name", OF_TOPICS)
def test_any_record_has_fastavros_bytes_and_comes_back(name):
    rng, codec = random.Random(0), Codec(name)
    parsed = fastavro.parse_schema(codec.plain_schema)
    for _ in range(300):
        record, theirs = random_record(rng, codec.plain_schema), io.BytesIO()
        fastavro.schemaless_writer(theirs, parsed, record)
        assert codec.encode(record) == codec.header + theirs.getvalue()
        value = codec.encode(record)
        assert codec.decode(value) == record
        with pytest.raises(Invalid):
            codec.decode(value[: rng.randrange(len(value))])


def test_a_list_may_come_in_blocks_with_their_sizes():
    codec, start = Codec("profile"), b"\0\0\0\0"
    assert codec.decode(codec.header + start + b"\x01\x04\x02a\x02\x02b\0")["friends"] == ["a", "b"]


@pytest.mark.parametrize(
    "body",
    [b"\x04\0\0\0\0", b"\x02\x01\0\0\0\0", b"\x02\x02\xff\0\0\0\0", b"\0\0\0\0" + b"\xff" * 99],
)
def test_a_bad_branch_length_text_or_number_is_refused(body):
    with pytest.raises(Invalid, match="not a whole profile"):
        Codec("profile").decode(Codec("profile").header + body)
