"""Tells the caches that this code can use from those that it must make anew."""

from functools import cache

import polars as pl

# Raise it with any change to what a checkpoint or the store holds for a given log, whether in
# shape or in value. `tests/flows/test_state_version.py` fails if that is forgotten.
STATE_VERSION = 7


def code_stamp() -> str:
    """Returns what checkpoints and the store's catalogs are marked with."""
    return f"state-{STATE_VERSION}/{_polars_hash()}"


@cache
def _polars_hash() -> str:
    """Checkpoints hold Polars' hashes of match ids, which vary with its version and the machine."""
    return f"polars-{pl.__version__}-{pl.Series(['how this machine hashes']).hash()[0]:x}"
