"""Notes the answer to a write that has an id, so that a retry gets it and changes nothing."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from ...core.entries import Command, Reference, identity
from ...core.errors import Invalid
from ...core.ladder.ladder import Ladder
from ...core.purging import Purge
from ...core.times import DAY_MS
from ...log.bookmarks import Bookmarks
from ...log.log import BOOKMARKS
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.erasures import Erasures
from ...schemas.records import to_entry

A = TypeVar("A")

KEPT_DAYS = 30
KEPT_TEXTS = 100  # of a list in an answer, such as its conflicts. Of the rest, only the count is.


class Answers:
    """A note is written before its change is sent, and counts once that change does."""

    def __init__(self, deployment: Deployment, game: str) -> None:
        self._log, self._request, self._game = deployment.log, deployment.request, game
        self._start = f"{game}/{identity((self._request.id or '').encode()).hex()}/"

    def first(self, kind: Callable[..., A], ladder: Ladder | None = None) -> A | None:
        """Returns the answer of an earlier attempt that took effect in this ladder, if one did."""
        if not self._request.id:
            return None
        for note in map(json.loads, Bookmarks(self._log).answers.items(self._start).values()):
            offset = ladder and note["change"] and _position(ladder, *note["change"])
            if note["change"] and not offset:
                continue
            if note["what"] != self._what(kind):
                raise Invalid(f"the id {self._request.id!r} was used for another change", "id")
            answer = {
                name: _whole(one, note["counts"].get(name, 0))
                for name, one in note["answer"].items()
            }
            return kind(**answer | ({"offset": offset} if offset else {}))
        return None

    def note(self, answer: Any, last: Command | None = None) -> None:
        """Takes an answer, and the command with which its change will take effect."""
        if not self._request.id:
            return
        self._log.ensure(BOOKMARKS)
        bookmarks = Bookmarks(self._log)
        table, entry = bookmarks.answers, last and to_entry(last, 0)
        change = entry and [(entry.batch or entry.id).hex(), entry.body.get("match_id")]
        fields = answer._asdict() | dict.fromkeys({"impact"} & {*answer._fields})
        lists = {name: one for name, one in fields.items() if isinstance(one, list)}
        note = {
            "what": self._what(type(answer)),
            "at": now_ms(),
            "change": change,
            "answer": fields | {name: one[:KEPT_TEXTS] for name, one in lists.items()},
            "counts": {name: len(one) for name, one in lists.items()},
        }
        purge = Purge(Erasures(bookmarks, [self._game]).is_purged)
        since_ms = now_ms() - KEPT_DAYS * DAY_MS
        old = [name for name, one in table.items().items() if json.loads(one)["at"] < since_ms]
        name = self._start + (change[0] if change else "done")
        table.update({**dict.fromkeys(old), name: _as_text(note, purge)})

    def _what(self, kind: Any) -> str:
        return identity(f"{kind.__name__} {self._request.what}".encode(errors="replace")).hex()


def answered_once(
    deployment: Deployment, game: str, kind: Callable[..., A], do: Callable[[], A]
) -> A:
    """Runs a write that appends no entry, and that does no harm if a crash makes it run again."""
    answers = Answers(deployment, game)
    if (answer := answers.first(kind)) is None:
        answers.note(answer := do())
    return answer


def purge_answers(bookmarks: Bookmarks, game: str, purge: Purge) -> None:
    old = {f"{game}/{name}": one for name, one in bookmarks.answers.items(f"{game}/").items()}
    new = {name: _as_text(json.loads(one), purge) for name, one in old.items()}
    bookmarks.answers.update({name: one for name, one in new.items() if one != old[name]})


def _as_text(note: dict[str, Any], purge: Purge) -> str:
    answer = {name: purge.data(one, "reason") for name, one in note["answer"].items()}
    return json.dumps(note | {"answer": answer}, ensure_ascii=False)


def _position(ladder: Ladder, entry_id: str, match_id: str | None) -> int | None:
    return ladder.position_of(Reference(id=bytes.fromhex(entry_id), match_id=match_id))


def _whole(value: Any, count: int) -> Any:
    return value + ["(not kept)"] * (count - len(value)) if count else value
