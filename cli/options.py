"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Argument, Option

from ..core.errors import Invalid
from ..core.times import parse_time

if TYPE_CHECKING:
    from ..importers.fields import FileOptions

Game = Annotated[str, Argument(metavar="GAME")]
Board = Annotated[str, Argument(metavar="BOARD", help="GAME:SEASON:REGION[:BOARD]")]
Group = Annotated[str | None, Option(metavar="VALUE", help="On a board with group_by or cohorts.")]
CohortOf = Annotated[str | None, Option(metavar="PLAYER", help="The cohort that they are in.")]
Player = Annotated[str, Argument(metavar="PLAYER")]
File = Annotated[Path, Argument(metavar="FILE", help="CSV, JSON Lines, Parquet or Avro.")]
Reason = Annotated[str, Option(help="Why. It is recorded in the ledger.")]
NoWait = Annotated[bool, Option("--no-wait", help="Only append; do not wait for the effect.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would change, and write nothing.")]
Count = Annotated[int, Option("-n", min=1, help="How many.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")]
Metrics = Annotated[
    str | None, Option(metavar="[HOST:]PORT", help="Serve metrics and health there.")
]
FromOffset = Annotated[int | None, Option(help="The first offset of the range.")]
ToOffset = Annotated[int | None, Option(help="The first offset after the range.")]
Since = Annotated[str | None, Option(metavar="TIME", help="Start with what was recorded then.")]
Until = Annotated[str | None, Option(metavar="TIME", help="End with what was recorded then.")]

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
DateFormat = Annotated[str | None, Option(help="A strptime format, or unix, unix_ms or excel.")]
DecimalMark = Annotated[str | None, Option("--decimal", help="The decimal mark: . or ,")]
Encoding = Annotated[str | None, Option(help="The file's encoding. [default: UTF-8]")]
SkipBad = Annotated[
    bool, Option("--skip-bad", help="Leave out bad rows, and the matches that have one.")
]


def file_options(
    maps: Map = None,
    sets: Set = None,
    date_format: DateFormat = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
) -> FileFlags:
    from ..importers.fields import FileOptions

    return FileOptions(_pairs("--map", maps), _pairs("--set", sets), date_format, decimal, encoding)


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
