"""Writes tables to CSV or Parquet files, a part at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ..core.errors import Invalid


def check_export(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise Invalid(f"{path} should end in .csv or .parquet")
    if path.is_dir():
        raise Invalid(f"{path} is a folder")
    if not path.parent.is_dir():
        raise Invalid(f"there is no folder {path.parent}")


def export(parts: Iterable[pl.DataFrame], path: Path) -> None:
    """Writes one or more parts to a file, which appears whole or not at all."""
    check_export(path)
    with gathered(parts, path.parent) as (rows, draft):
        if path.suffix.lower() == ".csv":
            as_text = pl.col(pl.String).str.replace(r"^(\s*[-=+@])", "'$1")  # not as a formula
            flat = _without_maps(rows).with_columns(as_text)
            flat.sink_csv(draft, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
        else:
            rows.sink_parquet(draft)
        draft.replace(path)


def _without_maps(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Gives each key of a map its own column, such as `stats.kills`."""
    for name, dtype in rows.collect_schema().items():
        if isinstance(dtype, pl.Map):
            its = pl.col(name).map
            keys = rows.select(its.keys().explode().drop_nulls().unique().sort()).collect()[name]
            rows = rows.with_columns(its.get(key).alias(f"{name}.{key}") for key in keys).drop(name)
    return rows


@contextmanager
def gathered(
    parts: Iterable[pl.DataFrame], near: Path | None
) -> Iterator[tuple[pl.LazyFrame, Path]]:
    """Yields the parts as one table on disk, and an unused path beside it."""
    with TemporaryDirectory(dir=near, prefix=".export-") as folder:
        files = []
        for at, part in enumerate(parts):
            files.append(Path(folder, f"{at}.parquet"))
            part.write_parquet(files[-1], compression="lz4")
        yield pl.scan_parquet(files, glob=False, hive_partitioning=False), Path(folder, "draft")
