"""Stats and tags as history keeps them: a list of names and values in each row that has any."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

DETAILS = {
    kind: pl.List(pl.Struct({"key": pl.String, "value": dtype}))
    for kind, dtype in (("stats", pl.Float64), ("tags", pl.String))
}


def has_any(column: pl.Series) -> bool:
    return bool(column.list.len().max())


def pairs_of(column: pl.Series) -> pl.DataFrame:
    """Returns the `key` and `value` of every stat or tag, and the `row` that has it."""
    rows = np.repeat(np.arange(len(column), dtype=np.uint32), column.list.len().fill_null(0))
    pairs = column.explode(empty_as_null=False, keep_nulls=False).struct.unnest()
    return pairs.with_columns(row=pl.Series(rows))


def values_named(pairs: pl.DataFrame, name: str, rows: int) -> NDArray[Any]:
    """Returns each row's value of one stat or tag, as a formula takes it."""
    its = pairs.select("row", "value").filter(pairs["key"] == name)
    is_text = its["value"].dtype == pl.String
    values = np.full(rows, None, object) if is_text else np.full(rows, np.nan)
    values[its["row"].to_numpy()] = its["value"].to_numpy()
    return values


def as_dict(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return dict(sorted((one["key"], one["value"]) for one in pairs or ()))
