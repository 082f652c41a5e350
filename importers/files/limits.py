"""The limits of a file, and the errors of one that is past them or damaged."""

import csv
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar
from zipfile import BadZipFile

import polars as pl
from backports.zstd import ZstdError
from cramjam import DecompressionError

from ...core.errors import Invalid

T = TypeVar("T")

MAX_BYTES = 2 * 10**9  # once unpacked
MAX_DOCUMENT_BYTES = 500 * 10**6  # of a JSON document, which is parsed whole
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_FILES = 100_000
_UNPACKING_ERRORS = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
    DecompressionError,
    BadZipFile,
)
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_DAMAGE = (ValueError, LookupError, csv.Error, *_POLARS_ERRORS, *_UNPACKING_ERRORS)


def require_bytes(what: object, size: int) -> None:
    if size > MAX_BYTES:
        raise Invalid(f"{what} is larger than {MAX_BYTES // 10**9} GB; split it")


def require_rows(what: object, rows: int) -> None:
    if rows > MAX_ROWS:
        raise Invalid(f"{what} has more than {MAX_ROWS:,} rows; split it")


def require_columns(columns: int) -> None:
    """Refuses too many columns: each row is filled out to all, so a small file could take long."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"it has more than {MAX_COLUMNS:,} columns")


def guarded(what: object, rows: Iterator[T]) -> Iterator[T]:
    """Yields the rows, and raises `Invalid` if there are too many or the file is damaged."""
    with errors(what):
        yield from islice(rows, MAX_ROWS)
        require_rows(what, MAX_ROWS + bool(next(rows, None)))


@contextmanager
def errors(what: object) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        problem = f"{what} is not text in the expected encoding (UTF-8 by default)"
        advice = "Name its encoding, such as --encoding cp1252 or --encoding utf-16"
        raise Invalid(f"{problem}. {advice}") from None
    except OSError as error:
        raise Invalid(f"cannot read {what}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise Invalid(f"cannot read {what}: {error}") from None
