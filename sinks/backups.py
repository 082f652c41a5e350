"""The files of a backup: Parquet, and numbered manifests of which the last says what counts.

A file is named by its SHA-256, and a manifest holds its own.
"""

import io
import json
from hashlib import sha256
from typing import Any

import polars as pl
from pydantic import BaseModel

from ..core.errors import Invalid, NotFound
from .bucket import Bucket

FORMAT = 1


class Part(BaseModel):
    """A file of records. Those of a ledger are from `start` up to `end`."""

    name: str
    start: int
    end: int


class Ledger(BaseModel):
    topic_id: str
    purges: int
    parts: list[Part]
    marks: dict[str, int]
    announced_offset: int | None
    editions: dict[str, int]
    answers: dict[str, str]

    @property
    def end(self) -> int:
        return self.parts[-1].end if self.parts else 0


class InputPlace(BaseModel):
    """Says how far `validate` had read one partition."""

    topic: str
    partition: int
    topic_id: str
    offset: int
    held: str  # in hex, as its bookmark has them
    time_ms: int | None  # of the last record before those that are still needed


class Manifest(BaseModel):
    number: int = 0
    made_ms: int = 0
    ledgers: dict[str, Ledger] = {}
    inputs: list[InputPlace] = []
    profiles: list[Part] = []
    profiles_as_of: str = ""  # stays the same while they do

    @property
    def parts(self) -> list[Part]:
        return [*self.profiles, *(part for one in self.ledgers.values() for part in one.parts)]


class Backups:
    def __init__(self, where: str) -> None:
        self.bucket = Bucket(where)

    def latest(self) -> Manifest | None:
        names = [one for one in self.bucket.names("manifests") if one.endswith(".json")]
        if not names:
            return None
        try:
            signed = json.loads(self.bucket.get(names[-1]) or b"")
            if signed["format"] > FORMAT:
                raise Invalid(f"{self.bucket} was written by a later release of ladderlog")
            if signed["sha256"] != _digest(signed["manifest"]):
                raise ValueError
            return Manifest.model_validate(signed["manifest"])
        except (ValueError, LookupError, TypeError):
            raise self._damage(names[-1], "does not match its checksum") from None

    def required(self) -> Manifest:
        if manifest := self.latest():
            return manifest
        raise NotFound(f"{self.bucket} holds no finished backup")

    def commit(self, manifest: Manifest) -> None:
        """Of two that make the same number, one fails."""
        content = manifest.model_dump()
        signed = {"format": FORMAT, "sha256": _digest(content), "manifest": content}
        name = f"manifests/{manifest.number:010}.json"
        self.bucket.put(name, json.dumps(signed, indent=1).encode(), is_new=True)

    def sweep(self, manifest: Manifest) -> None:
        """Deletes what this manifest has replaced, but nothing that a later one may be making."""
        kept = {part.name for part in manifest.parts}
        found = (
            one
            for folder in ("manifests", "ledgers", "profiles")
            for one in self.bucket.names(folder)
        )
        numbers = {one: one.rpartition("/")[2][:10] for one in found if one not in kept}
        older = f"{manifest.number:010}"
        self.bucket.delete(
            [one for one, number in numbers.items() if number.isdecimal() and number < older]
        )

    def write(self, folder: str, number: int, start: int, rows: pl.DataFrame) -> Part:
        rows.write_parquet(buffer := io.BytesIO(), compression_level=1, statistics=False)
        name = f"{folder}/{number:010}-{sha256(content := buffer.getvalue()).hexdigest()}.parquet"
        self.bucket.put(name, content)
        return Part(name=name, start=start, end=start + len(rows))

    def content(self, part: Part) -> bytes:
        """Raises `Invalid` unless the file is as it was written."""
        if (content := self.bucket.get(part.name)) is None:
            raise self._damage(part.name, "is missing")
        if not part.name.endswith(f"-{sha256(content).hexdigest()}.parquet"):
            raise self._damage(part.name, "does not match its checksum")
        return content

    def read(self, part: Part) -> pl.DataFrame:
        return pl.read_parquet(self.content(part))

    def _damage(self, name: str, problem: str) -> Invalid:
        return Invalid(f"the backup in {self.bucket} is damaged: {name} {problem}")


def _digest(content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
