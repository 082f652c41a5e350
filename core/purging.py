"""Takes erased ids out of entries and other records, and leaves a pseudonym for each.

A pseudonym is a hash of its id, so that a later result under that id joins the same history.
"""

import re
from collections.abc import Callable, Collection
from operator import itemgetter
from typing import Any

from .entries import Entry, identity
from .ids import BY_ID_FIELDS, ID_FIELDS, clean_id

PURGED = "(purged "  # how a pseudonym begins
ID_WORDS = 4
_WORD, _PUNCTUATION = re.compile(r"\S+"), ".,;:!?'\"()"


def id_hash(player_id: str) -> str:
    if is_a_pseudonym(player_id):
        return player_id[len(PURGED) : -1]
    return identity(clean_id(player_id).encode(errors="replace")).hex()


def pseudonym(player_id: str) -> str:
    return f"{PURGED}{id_hash(player_id)})"


def is_a_pseudonym(player_id: str) -> bool:
    return player_id.startswith(PURGED) and player_id.endswith(")")


class Purge:
    """Replaces the ids that pass a test. Known `spellings` are found in raw bytes too."""

    def __init__(self, is_purged: Callable[[str], bool], spellings: Collection[str] = ()) -> None:
        self._is_purged, self._encoded = is_purged, [one.encode() for one in spellings]
        self._spellings = spellings

    def entry(self, entry: Entry) -> Entry:
        """Its id stays, so that a repeat is still a duplicate, and what names it still does."""
        prints = [one for one in entry.fingerprints if not self._is_purged(one["player_id"])]
        body = self.match if entry.kind in ("result", "correction") else self.data
        purged = entry._replace(
            body=entry.body if entry.kind in ("rules", "settings") else body(entry.body),
            findings=self.data(entry.findings),
            fingerprints=prints,
            reason=self.data(entry.reason, "reason"),
        )
        return entry if purged == entry else purged

    def match(self, match: Any) -> Any:
        purged = self.data(match)
        if purged != match:
            purged["participants"].sort(key=itemgetter("player_id"))
        return purged

    def data(self, value: Any, field: str = "") -> Any:
        """Purges plain data: fields that hold ids, tags that are one, reasons, and raw records."""
        match value:
            case dict() if field in BY_ID_FIELDS:
                return {self.data(name, "player_id"): one for name, one in value.items()}
            case dict() if field == "tags":
                return {name: self.data(one, "player_id") for name, one in value.items()}
            case dict():
                return {name: self.data(one, name) for name, one in value.items()}
            case list():
                return [self.data(one, field) for one in value]
            case (str() as branch, body):
                return branch, self.data(body, field)
            case str() if field in ID_FIELDS and self._is_purged(value):
                return pseudonym(value)
            case str() if field == "reason":
                return self._text(value)
            case bytes() if field in ("key", "value") and self.is_in(value):
                return None
        return value

    def _text(self, text: str) -> str:
        """An id that is known only by its hash is found if it is a few whole words of the text."""
        words = list(_WORD.finditer(text))
        runs = (
            text[a.start() : b.end()]
            for at, a in enumerate(words)
            for b in words[at : at + ID_WORDS]
        )
        found = {
            one
            for run in runs
            for one in (run, run.strip(_PUNCTUATION))
            if one and self._is_purged(one)
        }
        for one in sorted(found.union(self._spellings), key=len, reverse=True):
            text = (
                re.sub(rf"(?<!\w){re.escape(one)}(?!\w)", "(purged)", text) if one in text else text
            )
        return text

    def is_in(self, value: bytes) -> bool:
        return any(one in value for one in self._encoded)
