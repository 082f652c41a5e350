"""Files wherever they are, and however they are packed or typed."""

import gzip
import io
import json
import threading
from datetime import date, datetime, time, timedelta
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import UUID

import duckdb
import fastavro
import polars as pl
import pytest
import xlsxwriter
from backports import zstd

from ladderlog import Invalid
from ladderlog.core.timeline import Timeline
from ladderlog.importers.files import limits
from ladderlog.importers.files.locations import Files
from ladderlog.importers.files.options import FileOptions
from ladderlog.importers.results import read_results
from ladderlog.log.object_stores import store_at
from support.build import ms, rules
from support.topics import record_of

HEADER = "ended_at,winner,loser\n"
ROWS = ["2026-03-01,ann,bob\n", "2026-03-01,bob,cy\n", "2026-03-02,cy,ann\n"]
WHOLE = (HEADER + "".join(ROWS)).encode()
FRAME = pl.read_csv(WHOLE)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def attempt(*names, game="", **options):
    return read_results(Files(*names), FileOptions(**options), Timeline.of(rules(game)))


def read(*names, **options):
    found = attempt(*names, **options)
    assert found.bad == []
    return found.matches


@pytest.fixture
def clean():
    return read(write("clean.csv", WHOLE))


def as_parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def test_several_files_a_folder_and_a_glob_are_one_table_in_natural_order(clean, caplog):
    names = [
        write("in/week9.csv", HEADER + ROWS[0]),
        write("in/week10.csv", f"loser;winner;ended_at\ncy;bob;{ROWS[1][:10]}"),
    ]
    names.append(write("in/week11.jsonl", FRAME[2].write_ndjson()))
    for name in ("in/.hidden.csv", "in/~$week9.xlsx", "in/README.md"):
        write(name, "junk")
    assert read(*names) == read("in") == read("in/week*") == read("in/week*", names[0]) == clean
    assert "README.md is not read" in caplog.text
    with pytest.raises(Invalid, match=r"no file matches in/\*\.avro"):
        read("in/*.avro")
    with pytest.raises(Invalid, match="has another shape than"):
        read("in", write("solo.csv", "ended_at,player_id,score\n2026-03-01,ann,1"))


def test_a_row_in_two_files_is_one_match_unless_they_are_parts_of_one_table():
    for folder, start, count in (("exports", "day", 1), ("spark", "part-0000", 2)):
        names = [write(f"{folder}/{start}{at}.csv", HEADER + ROWS[0]) for at in range(2)]
        assert len({one["match_id"] for one in read(*names)}) == count


def test_a_spark_folder_gives_its_partitions_as_columns(clean):
    for (day,), part in FRAME.group_by("ended_at"):
        write(f"out/ended_at={day}/part-0.snappy.parquet", as_parquet(part.drop("ended_at")))
    write("out/_SUCCESS", "")
    assert read("out") == read("out/*") == clean
    write("out/_delta_log/0.json", "{}")
    with pytest.raises(Invalid, match="also holds removed rows"):
        read("out")


@pytest.mark.parametrize(
    ("name", "pack"), [("a.csv.gz", gzip.compress), ("a.csv.zst", zstd.compress)]
)
def test_a_compressed_file_is_whole_and_within_the_limit(clean, monkeypatch, name, pack):
    assert read(write(name, pack(WHOLE))) == clean
    with pytest.raises(Invalid, match=f"cannot read {name}"):
        read(write(name, pack(WHOLE)[:-6]))
    monkeypatch.setattr(limits, "MAX_BYTES", 10**6)
    with pytest.raises(Invalid, match="is larger than"):
        read(write(name, pack(WHOLE * 10**5)))


@pytest.mark.parametrize(
    "content",
    [
        WHOLE,
        gzip.compress(FRAME.write_ndjson().encode()),
        FRAME.write_json().encode(),
        as_parquet(FRAME),
    ],
    ids=["csv", "gzip", "json", "parquet"],
)
def test_standard_input(clean, monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read("-") == clean


def test_a_web_url_whose_secret_no_message_shows(clean, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    write("a.csv.gz", gzip.compress(WHOLE))
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as web:
        threading.Thread(target=partial(web.serve_forever, 0.01), daemon=True).start()
        url = f"http://127.0.0.1:{web.server_port}"
        assert read(f"{url}/a.csv.gz?signature=hush") == clean
        with pytest.raises(Invalid, match=r"cannot read .*/gone\.csv") as refused:
            read(f"{url}/gone.csv?signature=hush")
        web.shutdown()
    assert "hush" not in str(refused.value)


@pytest.mark.long
def test_an_object_a_folder_and_a_glob_in_s3(clean, s3):
    store = store_at(s3)
    for at, row in enumerate(ROWS):
        store.put(f"games/day {at}.csv", (HEADER + row).encode())
    store.put("games/_SUCCESS", b"")
    store.put("games-old/day.csv", b"junk")
    assert read(f"{s3}/games") == read(f"{s3}/games/") == read(f"{s3}/games/*.csv") == clean
    assert len(read(f"{s3}/games/day 2.csv")) == 1
    with pytest.raises(Invalid, match="s3://bucket/none"):
        read(f"{s3}/none")


@pytest.mark.parametrize("codec", ["snappy", "zstandard"])
def test_avro_in_the_codecs_of_spark(clean, codec):
    with Path("a.avro").open("wb") as file:
        schema = record_of("Row", **dict.fromkeys(FRAME.columns, "string"))
        fastavro.writer(file, schema, FRAME.to_dicts(), codec)
    assert read("a.avro") == clean


def test_parquet_with_a_uuid_an_interval_and_a_zone_that_is_an_offset():
    ann = UUID(int=17)
    columns = f"date '2026-03-01' ended_at, uuid '{ann}' winner, 'bob' loser, interval 1 day took"
    duckdb.sql(f"copy (select {columns}) to 'a.parquet'")
    assert read("a.parquet")[0]["participants"][0]["player_id"] == str(ann)
    zoned = Path(__file__).with_name("zone_offset.parquet")  # which Polars cannot write
    assert read(zoned)[0]["ended_at"] == ms("2026-03-01T10:00")


def workbook(**sheets):
    """A callable cell writes itself."""
    formats = {
        datetime: "yyyy-mm-dd hh:mm",
        date: "d/m/yy",
        time: "mm:ss.000",
        timedelta: "[h]:mm:ss",
    }
    with xlsxwriter.Workbook("a.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    style = book.add_format({"num_format": formats.get(type(cell), "General")})
                    cell(sheet, row, column) if callable(cell) else sheet.write(
                        row, column, cell, style
                    )
    return "a.xlsx"


def merged_down(sheet, row, column):
    sheet.merge_range(row, column, row + 1, column, "2026-03-01")


def test_a_workbook_with_a_title_typed_dates_and_merged_cells(clean):
    rows = [
        ["Spring cup"],
        [],
        [None, "Winner", "Loser", "Ended at"],
        [None, "ann", "bob", merged_down],
    ]
    rows += [[None, "bob", "cy"], [], [None, "cy", "ann", date(2026, 3, 2)]]
    assert read(workbook(Notes=[["Kept by the club"]], Games=rows, Empty=[])) == clean


def test_of_several_sheets_with_results_each_is_named(clean):
    header, *rows = (one.strip().split(",") for one in (HEADER, *ROWS))
    name = workbook(March=[header, *rows[:2]], April=[header, rows[2]])
    with pytest.raises(Invalid, match=r"'March', 'April'.*--sheet"):
        read(name)
    assert read(name, sheets=["March", "April"]) == clean
    with pytest.raises(Invalid, match="no sheet 'May', only March, April"):
        read(name, sheets=["May"])


def test_a_workbooks_times_and_numbers():
    cells = [time(0, 1, 23, 456000), timedelta(hours=30), 0.1 + 0.2, "1:01.5"]
    rows = [[datetime(2026, 3, 1, 18, at), 7, one] for at, one in enumerate(cells)]
    found = read(workbook(Runs=[["ended_at", "player_id", "score"], *rows]))
    assert [
        (one["participants"][0]["player_id"], one["participants"][0]["score"]) for one in found
    ] == [("7", 83.456), ("7", 108_000), ("7", 0.3), ("7", 61.5)]
    assert found[1]["ended_at"] == ms("2026-03-01T18:01")


@pytest.mark.parametrize(
    ("column", "cell", "problem"),
    [
        (0, 76561198000000001, "a rounded number"),
        (
            1,
            lambda sheet, *at: sheet.write_formula(*at, "=1/0", None, "#DIV/0!"),
            "spreadsheet's error",
        ),
        (1, "=1+1", "was never calculated"),
    ],
)
def test_a_cell_that_a_workbook_has_spoilt_is_a_bad_row(column, cell, problem):
    row = ["ann", 1]
    row[column] = cell
    name = workbook(
        Runs=[
            ["player_id", "score"],
            row,
            ["bob", lambda sheet, *at: sheet.write_formula(*at, "=1+1", None, 2)],
        ]
    )
    found = attempt(name, set={"ended_at": "2026-03-01"})
    assert (
        len(found.matches),
        "sheet Runs, row 2" in str(found.bad),
        problem in str(found.bad),
    ) == (1, True, True)


def test_the_commands_take_several_files(embedded):
    embedded.rules("[games.arena]")
    names = [write(f"{at}.csv", HEADER + row) for at, row in enumerate(ROWS)]
    assert embedded.json("import", "arena", *names[:2])["added"] == 2
    assert embedded.client.backfill("arena", names, reason="all").added == 1
    write("3.json", json.dumps([FRAME.row(0, named=True) | {"region": None}]))
    assert "0.csv lacks region" in embedded.error(
        "backfill", "arena", "0.csv", "3.json", "--reason=r"
    )
