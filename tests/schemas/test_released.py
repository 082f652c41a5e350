"""What a release wrote opens in every later one. `tests/released/` has a folder for each.

To add one, run `PYTHONPATH=tests python tests/schemas/test_released.py VERSION`. That also copies
the schemas to `schemas/released/`.
"""

import json
import random
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import fastavro
import polars as pl
import pytest

from ladderlog import Ladderlog
from ladderlog.core.address import BoardId
from ladderlog.schemas.codec import Codec, schema
from ladderlog.sinks.archive import Archive
from support.records import OF_TOPICS, random_record

RELEASED = Path(__file__).parents[1] / "released"
SCHEMAS = Path(__file__).parents[2] / "schemas" / "released"
RULES = """[games.it]
seasons.every = "year"
modes.duel.integrity.highest_score = 50
boards = { table.by = "points", skill.by = "rating" }
"""
releases = pytest.mark.parametrize(
    "release", sorted(RELEASED.glob("*")), ids=lambda path: path.name
)


@releases
@pytest.mark.parametrize("name", OF_TOPICS)
def test_each_schema_reads_what_a_release_wrote(release, name):
    codec = Codec(name)
    with (release / f"{name}.avro").open("rb") as file:
        written = list(
            reader := fastavro.reader(
                file, return_record_name=True, return_record_name_override=True
            )
        )
        file.seek(0)
        assert len(list(fastavro.reader(file, codec.plain_schema))) == len(
            written
        )  # as a registry judges
    values = json.loads((release / "values.json").read_text())[name]
    assert reader.writer_schema and len(values) == len(written) > 0
    for value, record in zip(values, written, strict=True):
        assert is_within(record, codec.decode(bytes.fromhex(value)))


def is_within(old, new):
    """A later release may add fields."""
    if isinstance(old, dict):
        return all(is_within(value, new[name]) for name, value in old.items())
    if isinstance(old, list | tuple):
        return all(is_within(*pair) for pair in zip(old, new, strict=True))
    return old == new


@releases
def test_a_releases_log_and_archive_open_whole(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    shutil.copy(release / "log.sqlite", tmp_path)
    with Ladderlog(data=tmp_path) as ladderlog:
        ladderlog.rebuild()
        assert ladderlog.verify("it").digest == expected["digest"]
        table = ladderlog.top("it:2025:global").entries
    archived = (
        Archive(str(release / "2025"))
        .table(BoardId("2025", "global", "table"), ["rank", "player_id", "score"])
        .rows()
    )
    assert [[rank, who, float(score)] for rank, who, score in archived] == expected["table"]
    # 0.1.0 took the erased player off this closed season, where they now have their place.
    assert table == [archived[0], (2, "(erased)", 1), (3, *archived[1][1:])]
    assert len(pl.read_parquet(release / "2025" / "participations.parquet")) == 6


def record(release, scratch):
    values, rng = {}, random.Random(0)
    for name in OF_TOPICS:
        codec, kept = Codec(name), SCHEMAS / release.name / f"{name}.avsc"
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(schema(name)) + "\n")
        made = (random_record(rng, codec.plain_schema) for _ in range(200))
        records = list(
            {str(one.get("body", [0])[0]): one for one in made}.values()
        )  # one of each kind
        with (release / f"{name}.avro").open("wb") as file:
            fastavro.writer(file, codec.plain_schema, records, codec="deflate")
        values[name] = [codec.encode(one).hex() for one in records]
    (release / "values.json").write_text(json.dumps(values, indent=1))
    (scratch / "rules.toml").write_text(RULES)
    with Ladderlog(config=scratch / "rules.toml", data=scratch) as it:
        why, players = {"reason": "a sample"}, {"player_a": list("abcd"), "player_b": list("bcab")}
        it.seed("it", {"player_id": ["a"], "rating": [1700]}, mode="duel", at="2025-01-01")
        scores = {"match_id": list("1234"), "score_a": [1, 2, 3, 99], "score_b": [0, 2, 4, 0]}
        it.import_results("it", players | scores, set={"ended_at": "2025-06-01"})
        it.backfill("it", {"match_id": ["1"], "player_id": ["b"], "score": [5]}, patch=True, **why)
        it.revert("it", offset=it.void("it", "2", **why).offset, **why)
        it.void("it", "3", **why)
        it.review("it", "approve", it.cases("it")[0].case, **why)
        it.adjust("it:2025:global", "a", by=0.5, at="2025-07-01", **why)
        it.ban("it", "d", **why)
        it.erase("it", "c", **why)
        it.close_seasons("it")
        table = [[rank, who, float(score)] for rank, who, score in it.top("it:2025:global").entries]
        expected = {"digest": it.verify("it").digest, "table": table}
    (release / "expected.json").write_text(json.dumps(expected))
    shutil.copy(scratch / "log.sqlite", release)
    shutil.copytree(scratch / "archive" / "ladderlog" / "it" / "2025", release / "2025")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        (RELEASED / sys.argv[1]).mkdir(parents=True)
        record(RELEASED / sys.argv[1], Path(folder))
