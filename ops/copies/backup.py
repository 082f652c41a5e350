"""Backs up the log: each ledger, the profiles, and how far the inputs have been read."""

import logging
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import polars as pl

from ...core.errors import Invalid, NotFound, Unavailable
from ...core.ids import profile_owner
from ...log.bookmarks import Bookmarks
from ...log.log import PROFILES, Log, ledger, value_at
from ...runtime.clock import now_ms
from ...runtime.copying import runs_of
from ...runtime.deployment import Deployment
from ...runtime.erasures import Erasures
from ...runtime.inputs import inputs
from ...runtime.profiles import profile_runs
from ...runtime.rulebook import Rulebook
from ...schemas.records import PROFILE, decode_entry
from ...sinks.backups import Backups, InputPlace, Ledger, Manifest, Part

logger = logging.getLogger("ladderlog")

_OF_A_LEDGER = {"value": pl.Binary, "time_ms": pl.Int64}
_OF_PROFILES = {"key": pl.Binary, "value": pl.Binary}
_ELSEWHERE = "Back up to another folder, so that this one stays whole"


class Copied(NamedTuple):
    game: str
    offset: int  # at which the copy ends
    entries: int  # that were copied this time


def backup(deployment: Deployment, where: str) -> list[Copied]:
    """Reads the bookmarks first, so that no ledger is behind them. It only reads the log."""
    log, backups, rulebook = deployment.log, Backups(where), Rulebook(deployment.log)
    if not rulebook.games():
        raise NotFound(f"the log has no games under the prefix {deployment.settings.prefix}")
    last = backups.latest() or Manifest()
    if missing := last.ledgers.keys() - set(rulebook.games()):
        raise Invalid(f"{where} has the game {min(missing)}, which this log has not. {_ELSEWHERE}")
    new = Manifest(
        number=last.number + 1, made_ms=now_ms(), inputs=list(_places(deployment, rulebook))
    )
    there, copied = set(backups.bucket.names("ledgers")), []
    for game in rulebook.games():
        new.ledgers[game] = its = _described(rulebook, game, backups, last.ledgers.get(game), there)
        start, end = its.end, deployment.ledgers.end(game)
        for run in runs_of(log, ledger(game), start, end):
            rows = pl.DataFrame([run.values, run.times_ms], _OF_A_LEDGER, orient="col")
            its.parts.append(backups.write(f"ledgers/{game}", new.number, run.start, rows))
            deployment.progress(f"backing up {game}", run.end - start, end - start)
        copied.append(Copied(game, its.end, its.end - start))
    _add_profiles(deployment, rulebook.bookmarks, backups, last, new)
    rulebook.refresh()
    for game, its in new.ledgers.items():
        if rulebook.is_being_swapped(game) or rulebook.purges(game) != its.purges:
            raise Unavailable(f"{game} was purged during the backup")
    backups.commit(new)
    backups.sweep(new)
    return copied


def _places(deployment: Deployment, rulebook: Rulebook) -> Iterator[InputPlace]:
    log, bookmarks, unread = deployment.log, rulebook.bookmarks, 0
    for one in inputs(log, deployment.games(rulebook).inputs):
        saved = bookmarks.inputs.get(one.name)
        unread += 0 if one.topic.foreign_name else one.end - (saved.offset if saved else one.first)
        if saved and saved.topic_id == one.topic_id:
            needed = min(one.held(bookmarks), default=saved.offset)
            yield InputPlace(
                topic=one.topic.name,
                partition=one.partition,
                topic_id=saved.topic_id,
                offset=saved.offset,
                held=(saved.value or b"").hex(),
                time_ms=log.time_before(one.topic, one.partition, needed),
            )
    if unread > 0:
        logger.warning(
            "%d result(s) or command(s) are in no ledger yet, and so not in the backup", unread
        )


def _described(
    rulebook: Rulebook, game: str, backups: Backups, last: Ledger | None, there: set[str]
) -> Ledger:
    """Returns a game's bookmarks, with the files of the last backup that still hold.

    None does after a purge. Nor does one that has gone missing, or any after it.
    """
    bookmarks, began = rulebook.bookmarks, rulebook.bookmarks.ledgers.get(game)
    assert began and rulebook.ledger_id(game)
    parts = list(takewhile(lambda one: one.name in there, last.parts)) if last else []
    if last and parts:
        _require_same_history(rulebook.log, game, backups, parts[-1])
    is_purged_since = last and last.purges != began.offset
    return Ledger(
        topic_id=began.topic_id,
        purges=began.offset,
        parts=[] if is_purged_since else parts,
        marks=bookmarks.marks.items(f"{game}/"),
        announced_offset=bookmarks.announced_offset.get(game),
        editions=bookmarks.editions.items(f"{game}/"),
        answers=bookmarks.answers.items(f"{game}/"),
    )


def _require_same_history(log: Log, game: str, backups: Backups, part: Part) -> None:
    """A purge keeps each entry's id and time, so those tell this ledger from any other."""
    ours = part.end <= log.bounds(ledger(game))[1] and value_at(log, ledger(game), part.end - 1)
    entries = [decode_entry(one) for one in (ours, backups.read(part)["value"][-1]) if one]
    if len(entries) < 2 or len({(one.id, one.recorded_at) for one in entries}) > 1:
        raise Invalid(f"{backups.bucket} has another history of {game} than this log. {_ELSEWHERE}")


def _add_profiles(
    deployment: Deployment, bookmarks: Bookmarks, backups: Backups, last: Manifest, new: Manifest
) -> None:
    """Copies them in our own framing, without the erased, whose old ones may not be compacted."""
    log = deployment.log
    if not (info := log.describe(PROFILES)):
        return
    new.profiles_as_of = f"{info.id} {log.bounds(PROFILES)[1]} {len(bookmarks.erased.names())}"
    is_whole = {one.name for one in last.profiles} <= {*backups.bucket.names("profiles")}
    if new.profiles_as_of == last.profiles_as_of and is_whole:
        new.profiles = last.profiles
        return
    for profiles in profile_runs(log, deployment.framing):
        rows = []
        for key, profile in profiles.items():
            game, player_id = profile_owner(key)
            if player_id not in (erased := Erasures(bookmarks, [game])):
                friends = profile and [one for one in profile["friends"] if one not in erased]
                rows.append((key, profile and PROFILE.encode(profile | {"friends": friends})))
        frame = pl.DataFrame(rows, _OF_PROFILES, orient="row")
        new.profiles.append(backups.write("profiles", new.number, 0, frame))
