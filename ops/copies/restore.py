"""Fills an empty log from a backup. One that is interrupted goes on when it is run again."""

from collections.abc import Iterator, Sequence

from ...core.entries import Entry
from ...core.errors import Invalid, NotFound
from ...log.bookmarks import Bookmarks, Position
from ...log.log import BOOKMARKS, COMMANDS, PROFILES, RESULTS, Log, kept_bounds, ledger, source
from ...runtime.copying import Run, copy_into
from ...runtime.deployment import Deployment
from ...runtime.rulebook import Rulebook
from ...schemas.records import encode_entry
from ...sinks.backups import Backups, InputPlace, Ledger, Manifest
from ...sinks.bucket import Bucket
from ..writing.answers import Answers
from ..writing.prepare import prepare
from ..writing.settle import settle
from .backup import Copied

EARLIER_MS = (
    60_000  # by which a copy of an input is read from earlier: its times may be out of order
)


def restore(
    deployment: Deployment, where: str, games: Sequence[str], as_of: str | None, wait: bool
) -> list[Copied]:
    """Restores some games, or all. `as_of` is a mark, or for one game an offset."""
    backups = Backups(where)
    manifest = backups.required()
    ends = _ends(manifest, games, as_of)
    if not all(Answers(deployment, game).first(Copied) for game in ends):
        _restore(deployment, backups, manifest, ends)
    if wait:
        prepare(deployment, list(ends))
        settle(deployment, ["ladder"])
    return [Copied(game, end, end) for game, end in ends.items()]


def _restore(
    deployment: Deployment, backups: Backups, manifest: Manifest, ends: dict[str, int]
) -> None:
    log = deployment.log
    for done, part in enumerate(manifest.parts, 1):
        backups.content(part)
        deployment.progress("checking the backup", done, len(manifest.parts))
    _require_empty(deployment, ends, job := f"{manifest.made_ms} {sorted(ends.items())}")

    log.ensure(BOOKMARKS)
    rulebook, begun = Rulebook(log), {}
    rulebook.bookmarks.restoring.put(value=job)
    for game, end in ends.items():
        begun[game] = _restore_ledger(
            deployment, rulebook, backups, game, manifest.ledgers[game], end
        )
    _restore_profiles(log, backups, manifest, ends)
    for place in manifest.inputs:
        _resume(log, rulebook.bookmarks, place)
    rulebook.bookmarks.ledgers.update(begun)
    rulebook.bookmarks.restoring.put(value=None)
    for game, end in ends.items():
        Answers(deployment, game).note(Copied(game, end, end))


def _ends(manifest: Manifest, games: Sequence[str], as_of: str | None) -> dict[str, int]:
    if unknown := set(games) - manifest.ledgers.keys():
        raise NotFound(
            f"the backup has no game {min(unknown)!r}; it has {', '.join(manifest.ledgers)}"
        )
    ends = {}
    for game in games or manifest.ledgers:
        its = manifest.ledgers[game]
        if as_of and as_of.isdecimal() and len(games or manifest.ledgers) > 1:
            raise Invalid("an offset is of one game; name that with --game")
        if as_of and not as_of.isdecimal() and as_of not in its.marks:
            known = ", ".join(its.marks) or "none"
            raise NotFound(
                f"{game} has no mark {as_of!r} in the backup; it has {known}. See --game"
            )
        ends[game] = its.marks.get(as_of) or int(as_of) if as_of else its.end
        if not 0 < ends[game] <= its.end:
            raise Invalid(f"offset {as_of} is out of range: the backup of {game} ends at {its.end}")
    return ends


def _require_empty(deployment: Deployment, ends: dict[str, int], job: str) -> None:
    log, bookmarks, prefix = deployment.log, Bookmarks(deployment.log), deployment.settings.prefix
    if unfinished := bookmarks.restoring.get():
        if unfinished != job:
            raise Invalid(f"another restore into {prefix} has not finished; use another --prefix")
        return
    used = [game for game in ends if kept_bounds(log, ledger(game))[1]]
    if used := bookmarks.ledgers.names() or used:
        raise Invalid(
            f"the log has {used[0]} already; restore under another --prefix, or elsewhere"
        )
    if shown := [game for game in ends if deployment.store.catalog(game)]:
        advice = f"delete the keys {prefix}:*, or use another --prefix"
        raise Invalid(f"the store still has boards of {shown[0]} from another log; {advice}")
    for game in ends:  # no erasure would reach it, and it may be of a deployment that still runs
        if Bucket(place := f"{deployment.settings.archive_root}/{prefix}/{game}").names(""):
            advice = "If that log is gone, delete it: the seasons are archived again"
            raise Invalid(f"{place} is another log's archive. {advice}. Or use another --prefix")


def _restore_ledger(
    deployment: Deployment, rulebook: Rulebook, backups: Backups, game: str, its: Ledger, end: int
) -> Position:
    """Copies entries up to the end, and then any later erasures, since none can be undone."""
    log, bookmarks, indexed = rulebook.log, rulebook.bookmarks, list[tuple[int, Entry]]()

    def runs(start: int) -> Iterator[Run]:
        later = Run(end, [], [])
        for part in its.parts:
            rows = backups.read(part)
            run = Run(part.start, rows["value"].to_list(), rows["time_ms"].to_list())
            for offset, entry in run.indexed():
                if offset < end or entry.kind == "erasure":
                    indexed.append((offset, entry))
                if offset >= end and entry.kind == "erasure":
                    later.values.append(encode_entry(entry))
                    later.times_ms.append(entry.recorded_at)
            yield from filter(lambda one: one.values, [run.within(start, end)])
            deployment.progress(f"restoring {game}", part.end, its.end)
        yield from filter(lambda one: one.values, [later.within(start, later.end)])

    copy_into(log, ledger(game), runs)
    info = log.describe(ledger(game))
    assert info
    rulebook.index(game, info.id, indexed)
    bookmarks.marks.update({f"{game}/{name}": at for name, at in its.marks.items() if at <= end})
    if end == its.end:  # so that nothing is announced, or done on a retry, a second time
        bookmarks.announced_offset.put(game, value=its.announced_offset)
        bookmarks.editions.update({f"{game}/{name}": one for name, one in its.editions.items()})
        bookmarks.answers.update({f"{game}/{name}": one for name, one in its.answers.items()})
    return Position(info.id, its.purges)


def _restore_profiles(
    log: Log, backups: Backups, manifest: Manifest, games: dict[str, int]
) -> None:
    starts = tuple(f"{game}:".encode() for game in games)
    for part in manifest.profiles:
        log.ensure(PROFILES)
        log.append(
            PROFILES, [one for one in backups.read(part).rows() if one[0].startswith(starts)]
        )


def _resume(log: Log, bookmarks: Bookmarks, place: InputPlace) -> None:
    """Goes on by offset in the very same topic, and by time in a copy of it."""
    topic = {one.name: one for one in (COMMANDS, RESULTS)}.get(place.topic)
    topic = topic or source(place.topic.removeprefix(source("").name))
    info = log.describe(topic)
    if not info or place.partition >= info.partitions:
        return
    position = Position(info.id, place.offset, bytes.fromhex(place.held) or None)
    if info.id != place.topic_id:
        time_ms = (place.time_ms or EARLIER_MS) - EARLIER_MS
        position = Position(info.id, log.offset_at(topic, place.partition, time_ms))
    bookmarks.inputs.put(f"{topic.name}/{place.partition}", value=position)
