"""Result files, as people save them."""

import csv
import io
import json
from datetime import datetime
from pathlib import Path
from unicodedata import normalize

import fastavro
import polars as pl
import pytest

from ladderlog import Invalid
from ladderlog.core.timeline import Timeline
from ladderlog.importers.files import limits
from ladderlog.importers.files.columnar import Frame
from ladderlog.importers.files.locations import Files
from ladderlog.importers.files.options import FileOptions
from ladderlog.importers.players import read_adjustments
from ladderlog.importers.results import read_results
from support.build import ms, rules

HEADER = "ended_at,player_a,player_b,score_a,score_b\n"
CLEAN = HEADER + "2026-03-01,Zoë,007,1234.5,2\n2026-03-25,NA,7,0,0\n"
ROWS = list(csv.DictReader(io.StringIO(CLEAN)))


def read(content, name="results.csv", **options):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_results(Files(name), FileOptions(**options), Timeline.of(rules()))


def summary(found):
    assert found.bad == []
    return [
        (match["ended_at"], {one["player_id"]: one["score"] for one in match["participants"]})
        for match in found.matches
    ]


def dated(first, second):
    return CLEAN.replace("2026-03-01", first).replace("2026-03-25", second)


def noted(note):
    """With a further column, which the first row fills."""
    return CLEAN.replace("_b\n", "_b,note\n").replace(",2\n", f",2,{note}\n")


def test_ids_are_text():
    assert summary(read(CLEAN)) == [
        (ms("2026-03-01"), {"Zoë": 1234.5, "007": 2}),
        (ms("2026-03-25"), {"NA": 0, "7": 0}),
    ]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        "Spring cup, final results\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        noted('"wet,\ncold, dark, loud, long, late"'),
        CLEAN.replace(HEADER, "Ended At,PLAYER_A,player-b,ScoreA, Score B\n"),
        normalize("NFD", CLEAN),
        dated("01/03/2026", "25/03/2026"),
        dated("3/1/2026", "3/25/2026"),
        dated("1.3.2026", "25.3.2026"),
        dated("2026/03/01", "20260325"),
        dated('"March 1, 2026"', "25 Mar 2026"),
        dated("2026-03-01T01:00:00+01:00", "2026-03-25 00:00:00.000"),
        dated("2026-03-01 00.00", "25.03.2026 0.00.00"),
        dated("1772323200", "1774396800000"),
        "\n".join(map(json.dumps, ROWS)),
        "\n".join(map(json.dumps, ROWS)).replace("player_a", "Player A", 1),
    ],
)
def test_a_saved_file_gives_the_clean_files_matches(saved):
    assert read(saved, "results.jsonl" if saved[0] == "{" else "results.csv") == read(CLEAN)


def test_typed_formats_give_the_clean_files_matches():
    frame = pl.DataFrame(ROWS).cast({"score_a": pl.Float64, "score_b": pl.Int64})
    frame = frame.with_columns(pl.col("ended_at").str.to_datetime(time_zone="UTC"))
    frame.write_parquet("results.parquet")
    time = {"type": "long", "logicalType": "timestamp-millis"}
    types = [time, "string", "string", "double", "int"]
    fields = [{"name": name, "type": one} for name, one in zip(frame.columns, types, strict=True)]
    with Path("results.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "Row", "fields": fields}, frame.to_dicts())
    assert read(None, "results.parquet") == read(None, "results.avro") == read(CLEAN)


@pytest.mark.parametrize(
    ("saved", "message", "options"),
    [
        (
            HEADER + "01/03/2026,a,b,1,0\n",
            "line 2, column ended_at: .* day or the month first.*--date-format",
            {"date_format": "%d/%m/%Y"},
        ),
        (
            HEADER + "01/03/26,a,b,1,0\n",
            "two-digit year.*--date-format",
            {"date_format": "%d/%m/%y"},
        ),
        (HEADER + "46082,a,b,1,0\n", "bare number.*--date-format", {"date_format": "excel"}),
        (
            HEADER.replace(",", ";") + "2026-03-01;a;b;1,000;0\n",
            "line 2, column score_a: '1,000' may be 1 or 1000. Give --decimal",
            {"decimal": ","},
        ),
        ((HEADER + "2026-03-01,a,b,1,0\n").encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (
            "Date,player_a,player_b,score_a,score_b\n2026-03-01,a,b,1,0\n",
            "no column for ended_at.*--map ended_at=Date",
            {"map": {"ended_at": "Date"}},
        ),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(saved, message, options):
    with pytest.raises(Invalid, match=message):
        read(saved)
    assert summary(read(saved, **options)) == [(ms("2026-03-01"), {"a": 1, "b": 0})]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2026-03-32,a,b,1,0", "line 4, column ended_at: '2026-03-32' is not a date"),
        ("2026-03-01,a,,1,0", "line 4, column player_b: it is blank"),
        ("2026-03-01,a,a,1,0", "line 4, column player_b: 'a' is in the match twice"),
        ("2026-03-01,a,b,NaN,0", "line 4, column score_a: 'NaN' is not a number"),
        ("2026-03-01,a,b,1,1e99", "line 4, column score_b: 1e+99 is not a number between"),
        ("2026-03-01,a,b,1", "line 4, column score_b: it is blank"),
        ("2026-03-01,a,b,1,0,5", "line 4: it has 6 cells, and the header 5"),
        ("2026-03-01,a,b,999999999999999.001,0", "column score_a: '999999999999999.001' is beyond"),
        ("2026-03-01 12:30.5,a,b,1,0", "line 4, column ended_at"),
    ],
)
def test_a_bad_row_names_its_line_and_column(row, message):
    matches, (bad,), *_ = read(CLEAN + row)
    assert message in str(bad)
    assert matches == read(CLEAN).matches


@pytest.mark.parametrize(
    ("saved", "options", "message"),
    [
        (noted('"oops'), {}, "opens on line 2"),
        (CLEAN.replace("Zoë", '"Zoë').replace("NA", 'NA"'), {}, "line 2 and runs on to line 3"),
        (dated("30/07/66", "30/07/66"), {"date_format": "%d/%m/%y"}, "reads as the year 2066"),
        (CLEAN, {"date_format": "%Y-%M-%d"}, "must give the year, month and day"),
        (CLEAN, {"map": {"score_a": "score_a+score_b"}}, "score_a takes one column"),
    ],
)
def test_what_would_lose_or_misread_rows_cannot_be_skipped(saved, options, message):
    with pytest.raises(Invalid, match=message):
        read(saved, **options)


def test_a_dotted_time_is_hours_and_minutes():
    first, _ = read(dated("2026-03-04 12.30", "2026-03-25")).matches
    assert first["ended_at"] == ms("2026-03-04T12:30")


def test_a_format_without_lines_names_rows():
    rows = {"match_id": "m", "player_id": ["a", "b"], "ended_at": ["2026-03-01", "2026-03-02"]}
    pl.DataFrame(rows).write_parquet("results.parquet")
    (bad,) = read(None, "results.parquet").bad
    assert "row 2, column ended_at: it differs from row 1 of" in str(bad)


def test_a_bad_participant_takes_the_whole_match_with_it():
    rows = ["1,a,1", "1,b,2", "2,a,1", "2,b,2.5"]
    text = "\n".join(["match_id,player_id,place", *rows])
    matches, (bad,), *_ = read(text, set={"ended_at": "2026-03-01"})
    assert [match["match_id"] for match in matches] == ["1"]
    assert "line 5, column place" in str(bad)


def test_a_made_id_ignores_the_score_and_numbers_repeats():
    def ids(*scores):
        rows = "".join(f"1974-02-17,a,b,{score},1\n" for score in scores)
        return [match["match_id"] for match in read(HEADER + rows).matches]

    assert ids(2, 2) == ids(0, 5) == [*ids(9), ids(9)[0] + "-0000002"]


def test_the_other_shapes():
    (solo,) = read("ended_at,player_id,score\n2026-03-01,a,9").matches
    assert [one["score"] for one in solo["participants"]] == [9]
    doubles = "ended_at,w1,w2,l1,l2\n2026-03-01,a,b,c,d"
    (match,) = read(doubles, map={"winner": "w1+w2", "loser": "l1+l2"}).matches
    sides = [(one["team"], one["outcome"]) for one in match["participants"]]
    assert sides == [("a", "win"), ("a", "win"), ("b", "loss"), ("b", "loss")]


def test_times_without_a_zone_are_utc_on_any_host(in_tokyo):
    assert datetime.fromtimestamp(0).hour == 9
    assert read(CLEAN).matches[0]["ended_at"] == 1_772_323_200_000


@pytest.mark.parametrize(("limit", "message"), [("MAX_ROWS", "rows"), ("MAX_BYTES", "GB")])
def test_a_file_past_a_limit_is_refused(monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(Invalid, match=f"{message}; split it"):
        read(CLEAN)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.avro", "a.xlsx"])
@pytest.mark.parametrize("content", [None, b"", bytes(range(256))])
def test_a_missing_empty_or_garbled_file_is_named(name, content):
    with pytest.raises(Invalid, match=name):
        read(content, name)


@pytest.mark.parametrize(
    ("last_rows", "players"),
    [
        ("bob,2\nTotal,3.5", ["ann", "bob"]),
        ("bob,2\nGrand total:,3.5", ["ann", "bob"]),
        ("bob,2\nTotal,4", ["ann", "bob", "Total"]),
        ("Total,3.5\nbob,2", ["ann", "Total", "bob"]),
    ],
)
def test_a_row_of_totals_is_no_player(last_rows, players):
    Path("by.csv").write_text(f"player_id,by\nann,1.5\n{last_rows}\n")
    rows, bad = read_adjustments(Files("by.csv"), FileOptions())
    assert [row.player_id for row in rows] == players
    assert ["row of totals" in str(one) for one in bad] == [True] * (3 - len(players))


def test_nan_is_not_an_id():
    rows = Frame({"ended_at": ["2026-03-01"], "winner": [7.0], "loser": [float("nan")]})
    (bad,) = read_results(rows, FileOptions(), Timeline.of(rules())).bad
    assert "column loser: it is NaN" in str(bad)
