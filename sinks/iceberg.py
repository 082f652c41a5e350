"""One Apache Iceberg table that holds rows of a ladder as of an offset."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import polars as pl

from ..core.errors import Invalid, LadderlogError, Unavailable, needing_extra

with needing_extra("iceberg", "writing Iceberg tables"):
    from pyiceberg.catalog import load_catalog
    from pyiceberg.expressions import AlwaysTrue, And, GreaterThanOrEqual, In, LessThanOrEqual

FILE_ROWS = 1_000_000  # at least, in each file of a large write
_LEDGER, _OFFSET = "ladderlog.ledger", "ladderlog.offset"


def open_catalog(name: str | None, namespace: str) -> Any:
    """Opens the catalog that PyIceberg's own settings name."""
    try:
        catalog = load_catalog(name)
    except (ValueError, ImportError) as error:
        advice = (
            "Describe the catalog in ~/.pyiceberg.yaml or PYICEBERG_CATALOG__DEFAULT__ variables"
        )
        raise Invalid(f"{error!s:.300}. {advice}") from None
    with _errors(namespace):
        catalog.create_namespace_if_not_exists(namespace)
    return catalog


class IcebergTable:
    """Its properties name its ledger and its offset. They change with its rows, in one commit."""

    def __init__(self, catalog: Any, name: str, ledger: str, blank: pl.DataFrame) -> None:
        self._name, schema = name, _for_iceberg(blank).schema
        with _errors(name):
            self._table = catalog.create_table_if_not_exists(
                name, schema, properties={_LEDGER: ledger}
            )
        if self._table.properties.get(_LEDGER) != ledger:
            raise Invalid(
                f"the table {name} is not of this game's ledger; drop it, or use another namespace"
            )

    @property
    def offset(self) -> int:
        return int(self._table.properties.get(_OFFSET, 0))

    def replace(self, stale: Any, parts: Iterable[pl.DataFrame], offset: int) -> int:
        """Deletes the `stale` rows and adds these, in one commit. Returns how many it has added."""
        rows = 0
        with _errors(self._name), self._table.transaction() as change, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Delete operation did not match")
            if stale is not None:
                change.delete(stale)
            for part in _in_files(parts):
                change.append(_for_iceberg(part))
                rows += len(part)
            change.set_properties({_OFFSET: str(offset)})
        return rows


def everything() -> Any:
    return AlwaysTrue()


def between(column: str, first: Any, last: Any) -> Any:
    at_least, at_most = cast(Any, GreaterThanOrEqual), cast(Any, LessThanOrEqual)
    return And(at_least(column, first.isoformat()), at_most(column, last.isoformat()))


def among(column: str, values: list[str]) -> Any:
    return cast(Any, In)(column, values)


def _in_files(parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    for part in filter(len, parts):
        waiting.append(part)
        if sum(map(len, waiting)) >= FILE_ROWS:
            yield pl.concat(waiting)
            waiting = []
    yield from [pl.concat(waiting)] if waiting else ()


def _for_iceberg(rows: pl.DataFrame) -> Any:
    """Iceberg has times in microseconds, and no unsigned numbers."""
    kinds: Any = {pl.Datetime("ms", "UTC"): pl.Datetime("us", "UTC"), pl.UInt32: pl.Int64}
    return rows.cast(kinds).to_arrow()


@contextmanager
def _errors(name: str) -> Iterator[None]:
    try:
        yield
    except LadderlogError:
        raise
    except Exception as error:  # each kind of catalog and of storage has its own
        raise Unavailable(f"cannot write {name} in Iceberg: {error!r:.500}") from error
