"""Records encoded from columns, against the same records encoded one at a time."""

import random

import numpy as np
import pytest

from ladderlog.core.columns import Lists, values
from ladderlog.schemas.bulk import encode_columns
from ladderlog.schemas.codec import Codec
from support.records import random_record

MATCHED = Codec("matched")


def columns_of(node, rows):
    kind = node["type"] if isinstance(node, dict) else node
    if kind == "record":
        fields = node["fields"]
        return {f["name"]: columns_of(f["type"], [row[f["name"]] for row in rows]) for f in fields}
    if kind == "array":
        items = columns_of(node["items"], [item for row in rows for item in row])
        return Lists(items, np.cumsum(list(map(len, rows)), dtype=np.int64))
    return rows


@pytest.mark.parametrize("count", [0, 1, 2, 200])
def test_columns_give_the_bytes_and_the_values_of_their_records(count):
    for seed in range(5):
        rng = random.Random(seed)
        records = [random_record(rng, MATCHED.plain_schema) for _ in range(count)]
        columns = columns_of(MATCHED.plain_schema, records)
        assert encode_columns(MATCHED, columns) == list(map(MATCHED.encode, records))
        assert values(columns) == records
