"""Digests of what the caches hold for one stored ledger, and the command that pins them.

From `tests/`, `python -m support.state` pins them to the present `STATE_VERSION`.
"""

import json
import os
import pickle
import subprocess
import sys
from base64 import b64decode
from contextlib import closing
from functools import partialmethod
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from pydantic import BaseModel

from ladderlog.core.integrity.columns import LEDGER_SCHEMA, of_ledger
from ladderlog.core.integrity.detector import AnomalyDetector
from ladderlog.core.integrity.rules import Integrity
from ladderlog.core.ladder.history import Limits
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.runtime.profiles import checked_profile
from ladderlog.schemas.columnar import decode_entries
from ladderlog.schemas.records import PROFILE
from ladderlog.sinks.checkpoints import Checkpoints
from ladderlog.sinks.publisher import Publisher
from ladderlog.sinks.redis_keys import KeyNames
from ladderlog.sinks.segment_store import MappedFile, ParquetFile, ParquetSegmentStore
from ladderlog.sinks.sqlite import SqliteStore
from ladderlog.sinks.stamp import STATE_VERSION

FOLDER = Path(__file__).parents[1] / "state"
LEDGER = FOLDER / "ledger.txt"  # an encoded entry on each line, in Base64; append to it freely
PINNED = FOLDER / "pinned.json"
RUN_ENTRIES = 60
LIMITS = Limits(30, 10_000)  # so that history is partly in memory and partly in files


def ledger_values():
    return [b64decode(line) for line in LEDGER.read_text().split()]


def digests():
    """Returns one for each attribute of the ladder and of the detector, and some for the store.

    They are made in another process, in which Python's sets always have the same order.
    """
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-c", f"import support.state as s; s.print_digests({folder!r})"]
        env = os.environ | {"PYTHONHASHSEED": "0"}
        return json.loads(subprocess.check_output(command, cwd=FOLDER.parent, env=env))


def print_digests(folder):
    """First it takes from Polars what is left to chance: its hash, and the order of groups."""
    pl.Series.hash = portable_hash
    pl.Expr.hash = lambda texts: texts.map_batches(portable_hash, pl.UInt64)
    pl.DataFrame.group_by = partialmethod(pl.DataFrame.group_by, maintain_order=True)
    folder = Path(folder)
    ladder, detector = folded(ParquetSegmentStore(folder / "shelf"))
    parts = published(ladder, SqliteStore(folder / "store.sqlite", "test"))
    for name, state in {"ladder": ladder, "watch": detector}.items():
        checkpoints = Checkpoints(folder / name, str)
        checkpoints.save(state)
        loaded = checkpoints.load(state.segment_store, state.offset)
        parts |= {f"{name}.{attribute}": value for attribute, value in vars(loaded).items()}
    print(json.dumps({name: digest(parts[name]) for name in sorted(parts)}))


def portable_hash(texts):
    """Stands in for Polars' own, which differs between versions and machines."""
    hashes = [int.from_bytes(blake2b(one.encode(), digest_size=8).digest()) for one in texts]
    return pl.Series(texts.name, hashes, pl.UInt64)


def folded(segment_store):
    ladder, detector, values = (
        Ladder(segment_store, LIMITS),
        AnomalyDetector(segment_store),
        ledger_values(),
    )
    for start in range(0, len(values), RUN_ENTRIES):
        offsets = range(start, min(start + RUN_ENTRIES, len(values)))
        run = list(offsets), values[start : offsets.stop], offsets.stop
        ladder.apply(decode_entries(*run))
        detector.observe(
            of_ledger(decode_entries(*run, LEDGER_SCHEMA).reports), lambda _: Integrity()
        )
    detector.offset = len(values)
    return ladder, detector


def published(ladder, store):
    with closing(store):
        Publisher(store, "arena", "ledger", shards=2).publish(ladder)
        catalog = store.catalog("arena")
        layout, named = catalog.layout, catalog.layout._replace(generation="g")
        return {
            "store.catalog": catalog._replace(layout=named, code=""),
            "store.redis_keys": redis_keys(named._replace(buckets=3), min(store.boards(layout))),
            "store.profile": checked_profile(PROFILE.decode(PROFILE.encode({"clan": "Owls"}))),
            "store.boards": {
                board: [store.dump(layout, shard, board) for shard in range(layout.shards)]
                for board in store.boards(layout)
            },
        }


def redis_keys(layout, board):
    names = KeyNames("test")
    return [
        names.of_game("arena", "catalog"),
        names.version(layout, 1),
        names.members(layout, 1, board),
        names.hashes_of(layout, 1, board, [b"ann", b"bob", b"cy"]),
    ]


def digest(value):
    return blake2b(json.dumps(plain(value)).encode(), digest_size=6).hexdigest()


def plain(value, within=()):
    """Returns names, types and values as JSON, without what differs from run to run.

    That is the order of sets and dicts, the names of files, and the last digits of floats.
    """
    if id(value) in within:
        return "a cycle"

    def each(*parts):
        return [plain(one, (*within, id(value))) for one in parts]

    kind = type(value).__name__
    match value:
        case None | str() | int():
            return value
        case float():
            return f"{round(value, 6) + 0:.6g}"
        case bytes():
            return value.hex()
        case type():
            return value.__qualname__
        case ParquetSegmentStore():
            return kind
        case ParquetFile():
            return [kind, *each(value.read(None))]
        case MappedFile():
            return [kind, *each(value.numbers)]
        case pl.DataFrame():
            return [[one.name, str(one.dtype), each(*one.to_list())] for one in value]
        case np.ndarray() | np.generic():
            numbers = value.ravel().tolist()
            return [
                value.dtype.str,
                value.shape,
                each(*numbers) if value.dtype.kind == "f" else numbers,
            ]
        case set() | frozenset():
            return [kind, sorted(each(*value), key=json.dumps)]
        case dict():
            return [kind, sorted(each(*value.items()), key=json.dumps)]
        case list() | tuple():
            return [kind, getattr(value, "_fields", None), each(*value)]
        case BaseModel():
            return [kind, *each(dict(value))]
    _, arguments, *state = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    return [type(value).__module__, kind, each(*arguments, *state[:1])]


def pin():
    """Refuses a version that has been pinned, since caches of it may be in use."""
    if PINNED.exists() and json.loads(PINNED.read_text())["version"] >= STATE_VERSION:
        sys.exit("first raise STATE_VERSION in sinks/stamp.py")
    pinned = {"version": STATE_VERSION, "digests": digests()}
    PINNED.write_text(json.dumps(pinned, indent=2) + "\n")


if __name__ == "__main__":
    pin()
