"""Decodes a run of a ledger in one go.

Results and corrections are joined into one Avro block for Polars, which is many times faster than
a record at a time. One bad body would shift its neighbours, so this is only for the ledger, which
no one else writes.
"""

import io
from bisect import bisect_left
from collections.abc import Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import fastavro
import numpy as np
import polars as pl

from ..core.errors import Invalid, Unsafe
from ..core.ladder.intake import Entries
from ..core.ladder.reports import REPORT_SCHEMA, RESULT
from .codec import HEADER_BYTES
from .compiler import compile_writer
from .records import ENTRY, decode_entry, entry_starts

_SYNC = bytes(16)
_write_long = compile_writer("long")
_REPORT_STARTS = entry_starts("result", "correction")


def _for_polars(node: Any, named: dict[str, Any]) -> Any:
    """Returns a schema for the same bytes that has no enums, maps or references to named types."""
    if isinstance(node, list):
        return [_for_polars(one, named) for one in node]
    if isinstance(node, str):
        return named[node] | {"name": f"{node}Again"} if node in named else node
    if node["type"] == "enum":
        return "int"
    if node["type"] == "map":
        fields = [{"name": "key", "type": "string"}, {"name": "value", "type": node["values"]}]
        pair = {"type": "record", "name": f"Pair{len(named)}", "fields": fields}
        return _for_polars({"type": "array", "items": pair}, named)
    inner = {
        key: _for_polars(node[key], named) for key in ("type", "items", "fields") if key in node
    }
    plain = {key: node[key] for key in ("name", "size") if key in node} | inner
    if node["type"] in ("record", "fixed"):
        named[node["name"]] = plain
    return plain


class _Container(NamedTuple):
    header: bytes
    fields: set[str]


def _container(entry_schema: Any) -> _Container:
    """Describes a framed report as one flat record: framing, branch, match, and the rest."""
    body, *rest = entry_schema["fields"]
    framing = {"type": "fixed", "name": "Framing", "size": HEADER_BYTES}
    start = [{"name": "framing", "type": framing}, {"name": "kind", "type": "int"}]
    fields = [*start, *body["type"][RESULT]["fields"], *rest]
    buffer = io.BytesIO()
    flat = _for_polars({"type": "record", "name": "Report", "fields": fields}, {})
    fastavro.writer(buffer, flat, [], sync_marker=_SYNC)
    return _Container(buffer.getvalue(), {one["name"] for one in fields})


_CONTAINERS = {header: _container(one) for header, one in ENTRY.versions.items()}


# Where a report came from, and what `validate` made of it.
SOURCE_SCHEMA = pl.Schema(
    {
        "offset": pl.Int64,
        "origin": pl.Struct({"topic": pl.Categorical, "partition": pl.Int32, "offset": pl.Int64}),
        "verdict": pl.Int8,
    }
)


def decode_entries(
    offsets: Sequence[int],
    values: Sequence[bytes | None],
    end: int,
    schema: pl.Schema = REPORT_SCHEMA,
) -> Entries:
    values = [value or b"" for value in values]
    at, is_other = pl.Series(offsets, dtype=pl.Int64).to_numpy(), np.ones(len(values), np.bool_)
    parts = []
    try:
        for header, container in _CONTAINERS.items():
            starts = tuple(one for one in _REPORT_STARTS if one.startswith(header))
            is_report = bytes(map(bytes.startswith, values, repeat(starts)))
            if (mask := np.frombuffer(is_report, np.bool_)).any():
                its = list(compress(values, is_report))
                parts.append(_decode_reports(container, at[mask], its, schema))
                is_other &= ~mask
        others = [(offsets[i], decode_entry(values[i])) for i in np.flatnonzero(is_other).tolist()]
    except (Invalid, pl.exceptions.PolarsError):
        for offset, value in zip(offsets, values, strict=True):
            try:
                decode_entry(value)
            except Invalid as error:
                raise Unsafe(f"offset {offset} of the ledger is not an entry: {error}") from None
        raise
    reports = parts.pop() if parts else pl.DataFrame(schema=schema)
    if parts:
        reports = pl.concat([reports, *parts]).sort("offset")
    suspects = reports["offset"].filter(reports["verdict"] != 0)
    findings = {offset: decode_entry(values[bisect_left(offsets, offset)]) for offset in suspects}
    return Entries(reports, others, end, findings)


def _decode_reports(
    container: _Container, offsets: np.ndarray, values: list[Any], schema: pl.Schema
) -> pl.DataFrame:
    """Decodes reports of one version. A field that it lacks, at any depth, becomes null."""
    sizes = _write_long(len(values)), _write_long(sum(map(len, values)))
    block = io.BytesIO(b"".join([container.header, *sizes, *values, _SYNC]))
    frame = pl.read_avro(block, columns=[name for name in schema if name in container.fields])
    frame.insert_column(0, pl.Series("offset", offsets))
    absent = pl.Series(values=[None]).new_from_index(0, len(frame))
    columns = {name: frame.get_column(name, default=absent) for name in schema}
    return pl.DataFrame({name: columns[name].cast(schema[name], strict=False) for name in schema})
