"""Tells caches that this code wrote from those that other code did."""

from functools import cache
from hashlib import blake2b

import polars as pl

from .. import core, schemas, sinks
from ..core import integrity, ladder, ratings
from ..core.compiled import source_stamp


@cache
def code_stamp() -> str:
    stamps = [
        source_stamp(package.__name__)
        for package in (core, integrity, ladder, ratings, schemas, sinks)
    ]
    stamps += [pl.__version__, str(pl.Series(["how this machine hashes"]).hash()[0])]
    return blake2b(" ".join(stamps).encode(), digest_size=8).hexdigest()
