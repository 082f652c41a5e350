"""Files past the stated limits are refused without being held, and numbers make plain ids."""

import json
import tracemalloc
from decimal import Decimal
from pathlib import Path

import fastavro
import polars as pl
import pytest

from ladderlog.core.errors import Invalid
from ladderlog.core.timeline import Timeline
from ladderlog.importers.files import limits
from ladderlog.importers.files.columnar import Frame
from ladderlog.importers.files.locations import Files
from ladderlog.importers.files.options import FileOptions
from ladderlog.importers.players import read_profiles
from ladderlog.importers.results import read_results
from support.build import rules

HEADER, ROW = "ended_at,winner,loser\n", "2026-03-01,ann,bob\n"
RECORD = {"ended_at": "2026-03-01", "winner": "ann", "loser": "bob"}
LINE = json.dumps(RECORD) + "\n"


def read(source):
    source = Files(source) if isinstance(source, Path) else source
    return read_results(source, FileOptions(similar_ids="keep"), Timeline.of(rules()))


def text_file(name, text):
    Path(name).write_text(text)
    return Path(name)


def avro_file(records, winner="string", codec="deflate"):
    types = dict.fromkeys(RECORD, "string") | {"winner": winner}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    with Path("a.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "R", "fields": fields}, records, codec)
    return Path("a.avro")


def parquet_file(frame):
    frame.write_parquet("a.parquet")
    return Path("a.parquet")


def refused_within(megabytes, source, message):
    tracemalloc.start()
    try:
        with pytest.raises(Invalid, match=message):
            read(source)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 10**6
    finally:
        tracemalloc.stop()


OF_SO_MANY_ROWS = {
    "csv": lambda rows: text_file("a.csv", f"A title\n\n{HEADER}\n{ROW * rows},,\n\n"),
    "csv-cr": lambda rows: text_file("a.csv", (HEADER + ROW * rows).replace("\n", "\r")),
    "jsonl": lambda rows: text_file("a.jsonl", f"\n{LINE * rows}\n"),
    "avro": lambda rows: avro_file([RECORD] * rows),
    "parquet": lambda rows: parquet_file(pl.DataFrame([RECORD] * rows)),
    "frame": lambda rows: Frame(pl.LazyFrame([RECORD] * rows)),
}


@pytest.mark.parametrize("kind", OF_SO_MANY_ROWS)
def test_one_row_too_many_is_refused_before_any_is_kept(monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_ROWS", 20_000)
    refused_within(1, OF_SO_MANY_ROWS[kind](20_001), "more than 20,000 rows; split it")


@pytest.mark.parametrize("kind", OF_SO_MANY_ROWS)
def test_a_file_at_the_limit_is_read_and_blank_rows_do_not_count(monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_ROWS", 50)
    assert len(read(OF_SO_MANY_ROWS[kind](50)).matches) == 50


@pytest.mark.long
def test_ten_million_rows_and_one_are_refused(embedded):
    embedded.rules("[games.arena]")
    path = embedded.write("a.csv", HEADER + ROW * 10_000_001)
    assert "more than 10,000,000 rows" in embedded.error("import", "arena", path)


WITH_A_CELL = {
    "csv": lambda cell: text_file("a.csv", f"{HEADER}{ROW}2026-03-01,{cell},bob"),
    "csv-header": lambda cell: text_file("a.csv", cell),
    "csv-quotes": lambda cell: text_file("a.csv", HEADER + f'"{cell[:99]}\n",' * (len(cell) // 99)),
    "jsonl": lambda cell: text_file("a.jsonl", LINE + json.dumps(RECORD | {"winner": cell})),
    "avro": lambda cell: avro_file([RECORD | {"winner": cell}]),
    "avro-plain": lambda cell: avro_file([RECORD | {"winner": cell}], codec="null"),
    "avro-bzip2": lambda cell: avro_file([RECORD | {"winner": cell}], codec="bzip2"),
    "parquet": lambda cell: parquet_file(pl.DataFrame([RECORD | {"winner": cell}])),
    "frame": lambda cell: Frame([RECORD | {"winner": cell}]),
}


@pytest.mark.parametrize("kind", WITH_A_CELL)
def test_an_endless_line_or_cell_is_refused_before_it_is_kept(kind):
    refused_within(10, WITH_A_CELL[kind]("x" * 20_000_000), "than [28],000,000 (characters|bytes)")


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz"])
def test_a_damaged_avro_block_is_named(codec):
    path = avro_file([RECORD] * 50, codec=codec)
    assert len(read(path).matches) == 50
    whole = path.read_bytes()
    for damaged in (whole[:-30], whole[:-45] + b"\xff" * 29 + whole[-16:]):
        path.write_bytes(damaged)
        with pytest.raises(Invalid, match=r"a\.avro"):
            read(path)


def test_a_parquet_file_is_measured_by_its_footer_before_it_is_unpacked():
    frame = pl.DataFrame([RECORD] * 20 + [RECORD | {"winner": "x" * 9_000_000}])
    frame.write_parquet("a.parquet", row_group_size=1)
    with pytest.raises(Invalid, match="rows 21 to 21 unpack to more than 8,000,000 bytes"):
        read(Path("a.parquet"))


def test_a_damaged_parquet_footer_is_named():
    path = parquet_file(pl.DataFrame([RECORD]))
    whole = path.read_bytes()
    for byte in range(256):
        path.write_bytes(b"PAR1" + bytes([byte]) * 2000 + (2000).to_bytes(4, "little") + whole[-4:])
        with pytest.raises(Invalid, match=r"a\.parquet"):
            read(path)


def test_too_many_columns_are_refused():
    for path in (
        text_file("a.csv", HEADER.strip() + "," * 20_000 + "\n" + ROW),
        text_file("a.jsonl", "".join(json.dumps({f"k{at}": 1}) + "\n" for at in range(20_001))),
    ):
        with pytest.raises(Invalid, match="more than 20,000 columns"):
            read(path)


def test_the_longest_list_of_friends_fits_a_cell():
    friends = [f"{at:0200}" for at in range(5000)]
    path = text_file("a.csv", f"player_id,friends\nann,{'|'.join(friends)}\n")
    ((_, profile),), bad = read_profiles(Files(path), FileOptions())
    assert (profile["friends"], bad) == (friends, [])


def winners(source):
    players = [one for match in read(source).matches for one in match["participants"]]
    return [one["player_id"] for one in players if one["outcome"] == "win"]


IDS = ["17", "0", "1700", "-3", "17.5", "12345678901234567890123456789"]


@pytest.mark.parametrize("kind", ["parquet", "frame", "avro"])
def test_a_decimal_id_has_no_trailing_zeros(kind):
    records = [RECORD | {"winner": Decimal(f"{Decimal(one):.9f}")} for one in IDS]
    frame = pl.DataFrame(records, schema_overrides={"winner": pl.Decimal(38, 9)})
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 9}
    sources = {"parquet": parquet_file(frame), "frame": Frame(frame)}
    assert winners(sources.get(kind) or avro_file(records, decimal)) == IDS


def test_a_whole_float_is_the_same_id_in_every_format():
    records = [RECORD | {"winner": 17.0}]
    for source in (
        parquet_file(pl.DataFrame(records)),
        Frame(records),
        avro_file(records, "double"),
        text_file("a.jsonl", json.dumps(records[0])),
    ):
        assert winners(source) == ["17"]


def test_a_json_number_keeps_its_digits_and_a_json_text_its_spelling():
    ids = {
        "1.7e1": "17",
        "9007199254740993.0": "9007199254740993",
        "9007199254740993.5": "9007199254740993.5",
        "1.10": "1.10",
        "1e999999999": "1e999999999",
        '"17.0"': "17.0",
    }
    path = text_file("a.jsonl", "".join(LINE.replace('"ann"', one) for one in ids))
    assert winners(path) == list(ids.values())
