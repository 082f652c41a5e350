"""Arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from typer import Argument, Option

from ..core.errors import Invalid
from ..core.times import parse_time

if TYPE_CHECKING:
    from ..importers.files.options import FileOptions

Game = Annotated[str, Argument(metavar="GAME")]
Board = Annotated[str, Argument(metavar="BOARD", help="GAME:SEASON:REGION[:BOARD]")]
Group = Annotated[str | None, Option(metavar="VALUE", help="On a board with group_by or cohorts.")]
CohortOf = Annotated[str | None, Option(metavar="PLAYER", help="The cohort that they are in.")]
Player = Annotated[str, Argument(metavar="PLAYER")]
_FILES_HELP = (
    "CSV, Excel, JSON, Parquet or Avro: files, folders, globs, URLs, or - for standard input."
)
Files = Annotated[list[str], Argument(metavar="FILE...", help=_FILES_HELP)]
Reason = Annotated[str, Option(help="Why. It is recorded in the ledger.")]
NoWait = Annotated[bool, Option("--no-wait", help="Only append; do not wait for the effect.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and write nothing.")]
Count = Annotated[int, Option("-n", min=1, help="How many.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")]
Metrics = Annotated[
    str | None, Option(metavar="[HOST:]PORT", help="Serve metrics and health there.")
]
FromOffset = Annotated[
    str | None, Option(metavar="OFFSET", help="The first offset of the range, or a mark.")
]
ToOffset = Annotated[
    str | None, Option(metavar="OFFSET", help="The first offset after the range, or a mark.")
]
Since = Annotated[
    str | None, Option(metavar="TIME", help="From what was recorded, not played, then.")
]
Until = Annotated[
    str | None, Option(metavar="TIME", help="Up to what was recorded, not played, then.")
]

# `command` replaces an `options` parameter of this type with the flags of `file_options`.
FileFlags: TypeAlias = "FileOptions"
Map = Annotated[
    list[str] | None,
    Option(
        "--map", metavar="FIELD=COLUMN", help="The column that holds a field. a+b names several."
    ),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="FIELD=VALUE", help="One value for a field in every row."),
]
Values = Annotated[
    list[str] | None,
    Option("--value", metavar="FIELD:OLD=NEW", help="Read one value of a field as another."),
]
Where = Annotated[str | None, Option(metavar="SQL", help="Read only the rows of which it is true.")]
Columns = Annotated[
    str | None, Option(metavar="NAME,...", help="The columns of a file that has no header.")
]
Sheets = Annotated[list[str] | None, Option("--sheet", metavar="NAME", help="Of a workbook.")]
Records = Annotated[str | None, Option(metavar="PATH", help="Their list in a JSON document.")]
Per = Annotated[str | None, Option(metavar="match|side", help="What a row of two sides is for.")]
SimilarIds = Annotated[
    str | None, Option(metavar="merge|keep", help="For ids that differ only in case or space.")
]
DateFormat = Annotated[str | None, Option(help="A strptime format, or unix, unix_ms or excel.")]
DecimalMark = Annotated[str | None, Option("--decimal", help="The decimal mark: . or ,")]
Encoding = Annotated[str | None, Option(help="The file's encoding. [default: UTF-8]")]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Leave out bad rows, and the matches that have one.")
]


def file_options(
    maps: Map = None,
    sets: Set = None,
    values: Values = None,
    where: Where = None,
    columns: Columns = None,
    sheets: Sheets = None,
    records: Records = None,
    per: Per = None,
    similar_ids: SimilarIds = None,
    date_format: DateFormat = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
) -> FileFlags:
    from ..importers.files.options import FileOptions

    by_field: dict[str, dict[str, str]] = {}
    for key, new in _pairs("--value", values).items():
        name, has_old, old = key.partition(":")
        if not has_old:
            raise Invalid(f"--value {key}={new}: write FIELD:OLD=NEW")
        by_field.setdefault(name, {})[old] = new
    choices: Any = {"per": per, "similar_ids": similar_ids}
    return FileOptions(
        map=_pairs("--map", maps),
        set=_pairs("--set", sets),
        values=by_field,
        where=where,
        columns=columns.split(",") if columns else (),
        sheets=sheets or (),
        records=records,
        date_format=date_format,
        decimal=decimal,
        encoding=encoding,
        **choices,
    )


def time_ms(flag: str, text: str | None) -> int | None:
    return None if text is None else parse_time(flag, text)


def times_ms(since: str | None, until: str | None) -> tuple[int | None, int | None]:
    return time_ms("--since", since), time_ms("--until", until)


def _pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given or ():
        name, has_value, value = pair.partition("=")
        if not has_value or name in pairs:
            raise Invalid(f"{flag} {pair}: write FIELD=..., once for each field")
        pairs[name] = value
    return pairs
