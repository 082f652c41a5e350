"""What a read of a board returns."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple
from zlib import crc32

from ..core.address import Address
from ..core.errors import Invalid

Bounds = tuple[int, int]  # the best and the worst that a rank can be


class Standing(NamedTuple):
    rank: int
    player_id: str
    score: Decimal


class Page(NamedTuple):
    board: str
    size: int
    offset: int  # every entry takes in all of the ledger before this offset
    entries: list[Standing]
    next_cursor: str | None = None
    # By player: any name, avatar, tier, change, move and show.
    about: Mapping[str, Mapping[str, Any]] = {}

    @property
    def group(self) -> str | None:
        return Address.parse(self.board).group


class Rank(NamedTuple):
    board: str
    player_id: str
    rank: int
    score: Decimal
    exact: bool
    size: int
    offset: int
    bounds: Bounds
    percentile: float  # how much of the board is ahead
    about: Mapping[str, Any] = {}

    @property
    def group(self) -> str | None:
        return Address.parse(self.board).group


def cursor_at(member: bytes) -> str:
    """Encodes a member and a checksum. It needs no secret: it shows only what `top` does."""
    return base64.urlsafe_b64encode(member + crc32(member).to_bytes(4)).decode().rstrip("=")


def read_cursor(cursor: str) -> bytes:
    with suppress(ValueError):
        member = base64.urlsafe_b64decode(f"{cursor}==")[:-4]
        if member and cursor_at(member) == cursor:
            return member
    raise Invalid("the cursor is not one that `top` gave", "cursor")
