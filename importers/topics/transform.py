"""Runs a team's own function on a record, and reads what it returns."""

from collections.abc import Callable, Mapping
from typing import Any

from ...core.errors import Invalid
from ...core.match import checked_id
from ...core.source import Source
from ...schemas.records import RESULT
from ...schemas.results import as_result
from ..mapping.cells import as_text
from .changes import Change

Transform = Callable[[Any], Any]
_KINDS = ({"result"}, {"correction"}, {"void"})
_FORMS = 'a match, {"correction": match} or {"void": match_id}'


def transformed(transform: Transform, source: Source, game: str, record: Any) -> list[Change]:
    """Raises `Invalid` if the function fails, or returns anything that cannot be used."""
    try:
        returned = transform(record)
        outputs = [returned] if isinstance(returned, Mapping) else list(returned or ())
    except (Exception, SystemExit) as error:
        raise Invalid(f"the transform {source.transform} raised {error!r:.500}") from None
    try:
        return [_change(source, game, one) for one in outputs]
    except (Invalid, TypeError, ValueError, LookupError) as error:
        raise Invalid(f"the transform {source.transform} returned a bad value: {error}") from None


def _change(source: Source, game: str, output: Any) -> Change:
    if not isinstance(output, Mapping):
        raise Invalid(f"each should be {_FORMS}")
    kind: Any = next(iter(output)) if output.keys() in _KINDS else "result"
    body = output.get(kind, output)
    if kind == "void":
        return Change(kind, checked_id("match_id", as_text(body)))
    result = RESULT.shape.fit(as_result(game, {**body, **source.set}), is_strict=True)
    is_a_row = kind == "result" and (source.changes or source.per == "player")
    return Change(
        "upsert" if is_a_row else kind, checked_id("match_id", result["match"]["match_id"]), result
    )
