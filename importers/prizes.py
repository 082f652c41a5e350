"""Reads a file of prizes by rank."""

import re
from decimal import Decimal

from ..core.shapes import Shape
from .files.formats import FilesOrFrame
from .files.options import FileOptions
from .mapping.lines import Line, read_each
from .reading import read_lines, refuse

PRIZES = Shape(("rank", "prize"))
MAX_RANK = 1_000_000


def read_prizes(source: FilesOrFrame, options: FileOptions) -> dict[int, Decimal]:
    """Returns the prize of each place. A row such as `4-8` gives each of those places that much."""
    prizes: dict[int, Decimal] = {}

    def read(line: Line) -> None:
        found = re.fullmatch(
            r"([0-9]+)(?:\.0+|st|nd|rd|th)?(?: ?[-\u2013] ?([0-9]+)\w*)?", line.text("rank")
        )
        if not (found and 0 < int(found[1]) <= int(found[2] or found[1]) <= MAX_RANK):
            raise line.bad(
                "rank", f"{line.text('rank')[:50]!r} is neither a rank nor a range such as 4-8"
            )
        places = range(int(found[1]), int(found[2] or found[1]) + 1)
        if twice := prizes.keys() & places:
            raise line.bad("rank", f"{min(twice)} has a prize already")
        prize = line.required("prize", line.value("prize"))
        if not 0 <= prize < 1e15:
            raise line.bad("prize", "it is not between 0 and 10^15")
        prizes.update(dict.fromkeys(places, round(Decimal(repr(prize)), 6)))

    _, lines, bad = read_lines(source, options, [PRIZES])
    refuse(bad + read_each(lines, read)[1], "Nothing was compared")
    return prizes
