"""Finds ids that differ only in case, width, kind of space, or a last full stop or `.0`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

import polars as pl

from ..mapping.cells import Ambiguous
from ..mapping.lines import Line
from ..mapping.scorelines import DRAW_WORDS

KnownPlayers = Callable[[], pl.Series]  # the ids that the ledger has

_PLAYERS = ("player_id", "player_a", "player_b", "winner", "loser", "players")
_KINDS = (_PLAYERS, ("team",), ("clan",), ("match_id",))  # the fields that share their ids
_ADVICE = "Give --similar-ids merge if such ids are one, or --similar-ids keep if they are not"


def no_players() -> pl.Series:
    return pl.Series(dtype=pl.String)


def settle_spellings(lines: list[Line], how: str | None, known: KnownPlayers) -> None:
    """Gives similar ids one spelling if they are to merge. Raises `Ambiguous` if no one has said.

    Spellings that the ledger has already are no reason to stop.
    """
    for fields in _KINDS if lines and how != "keep" else ():
        counts = Counter(text for _, _, texts in _cells(lines, fields) for text in texts if text)
        counts = Counter(
            {text: n for text, n in counts.items() if text.casefold() not in DRAW_WORDS}
        )
        usual: dict[str, str] = {}
        for typed, recorded in _similar(counts, known if fields is _PLAYERS else no_players):
            best = next((one for one in typed if one in recorded), (recorded or typed)[0])
            odd = [one for one in typed if one != best and (how or one not in recorded)]
            usual |= dict.fromkeys(odd, best)
        for line, name, texts in _cells(lines, fields) if usual else ():
            if not how and (text := next((one for one in texts if one in usual), None)):
                whose = "" if usual[text] in counts else "the ledger's "
                problem = f"{text!r} differs from {whose}{usual[text]!r} only in how it is typed"
                raise Ambiguous(f"{line.bad(name, problem)}. {_ADVICE}")
            line.cells[name] = [usual.get(text, text) for text in texts]


def _cells(lines: list[Line], fields: tuple[str, ...]) -> Iterator[tuple[Line, str, list[str]]]:
    return ((one, name, one.cells[name]) for one in lines for name in fields if name in one.cells)


def _similar(counts: Counter[str], known: KnownPlayers) -> Iterator[tuple[list[str], list[str]]]:
    """Yields the spellings of each id that has several: the file's, commonest first, and known."""
    if not counts:
        return
    typed, recorded = defaultdict(list), defaultdict(list)
    spellings = pl.Series([text for text, _ in counts.most_common()], dtype=pl.String)
    for folded, text in zip(wanted := _folded(spellings), spellings, strict=True):
        typed[folded].append(text)
    ids = known()
    alike = pl.DataFrame({"folded": _folded(ids), "id": ids})
    for folded, text in alike.filter(pl.col("folded").is_in(wanted.implode())).iter_rows():
        recorded[folded].append(text)
    yield from (
        (its, recorded[one]) for one, its in typed.items() if len({*its, *recorded[one]}) > 1
    )


def _folded(ids: pl.Series) -> pl.Series:
    plain = ids.str.normalize("NFKC").str.to_uppercase().str.replace_all(r"\p{Cf}", "")
    plain = plain.str.replace_all(r"\s+", " ").str.strip_chars().str.strip_chars_end(".,;")
    return plain.str.replace(r"^(\d+)[.,]0+$", "${1}")
