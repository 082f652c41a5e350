"""The compiled codecs, against fastavro."""

import io
import random
from array import array
from collections import deque
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

import fastavro
import numpy as np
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


_IN_UNIONS = "entries", "boards", "attributes"  # where fastavro takes a tuple for a hint


def as_other_types(rng, value, is_optional=False):
    """The same data, in some of the other types that fastavro takes for it."""
    match value:
        case (str(name), dict(body)) if isinstance(value, tuple):
            return name, as_other_types(rng, body | rng.choice([{}, {"-type": name}]))
        case dict():
            fields = {
                key: as_other_types(rng, one, is_optional or key in _IN_UNIONS)
                for key, one in value.items()
            }
            return rng.choice([dict, MappingProxyType])(fields)
        case list():
            kinds = [list, deque] if is_optional else [list, deque, tuple]
            return rng.choice(kinds)(as_other_types(rng, one) for one in value)
    others = {str: [np.str_], int: [np.int64], float: [np.float64, Fraction], bytes: [bytearray]}
    return rng.choice([lambda same: same, *others.get(type(value), ())])(value)


@pytest.mark.parametrize("name", ["result", "command", "request", "profile"])
def test_users_data_may_come_in_any_type_that_fastavro_takes(name):
    rng, codec = random.Random(0), Codec(name)
    parsed = fastavro.parse_schema(codec.plain_schema)
    for _ in range(200):
        record, theirs = as_other_types(rng, random_record(rng, codec.plain_schema)), io.BytesIO()
        fastavro.schemaless_writer(theirs, parsed, record, strict_allow_default=True)
        assert codec.encode(record, strict=True) == codec.header + theirs.getvalue()


def test_users_data_may_name_the_branch_of_an_optional_field():
    hinted = {"name": ("string", "Ann"), "clan": ("null", None), "friends": array("u", "ab")}
    plain = {"name": "Ann", "friends": ["a", "b"]}
    assert Codec("profile").encode(hinted, strict=True) == Codec("profile").encode(plain)


@pytest.mark.parametrize(
    "wrong",
    [{"healthy": None}, {"seconds": Decimal(1)}, {"capacity": 2**63}, {"load": True}, {"-type": 1}],
)
def test_users_data_is_not_coerced(wrong):
    body = "ladderlog.Lease", {"server_id": "s", "capacity": 1} | wrong
    with pytest.raises(Invalid, match=next(iter(wrong))):
        Codec("request").encode({"game": "g", "body": body}, strict=True)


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
