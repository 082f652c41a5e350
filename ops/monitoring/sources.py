"""Tries a source on its topic's latest records, and says what they would become."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from ...core.errors import Invalid
from ...core.ids import masked
from ...core.match import checked, flattened
from ...core.rules import Rules
from ...core.shapes import CLIENT_FIELDS
from ...core.timeline import Timeline
from ...core.times import to_text
from ...flows.validate.own_code import source_reader
from ...importers.topics.changes import Change
from ...importers.topics.reader import Read, SourceReader
from ...log.bookmarks import Bookmarks
from ...log.log import Record, latest_records
from ...runtime.deployment import Deployment
from ...runtime.erasures import Erasures
from ...runtime.games import Games
from ...schemas.inbound import Inbound
from .checks import Check

SHOWN_CHANGES = 3
SHOWN_PLAYERS = 4


def check_sources(deployment: Deployment, games: Games) -> Iterator[Check]:
    for topic, (game, source) in games.sources.items():
        if source.fields.keys() & CLIENT_FIELDS and deployment.lacks_secret:
            found = "devices and addresses need a secret"
            yield Check("fail", topic.name, found, "Set LADDERLOG_SECRET")
        if records := latest_records(deployment.log, topic):
            reader = source_reader(deployment.settings.config, game, source)
            inbound, erased = deployment.framing.inbound(), Erasures(Bookmarks(deployment.log))
            checks = _outcomes(topic.name, reader, records, inbound, games.rules[game])
            for one in (*checks, *_unseen_paths(topic.name, reader, records, inbound)):
                yield one._replace(found=masked(one.found, erased, "reason"))


def _outcomes(
    topic: str, reader: SourceReader, records: list[Record], inbound: Inbound, rules: Rules
) -> Iterator[Check]:
    read = reader.read(records, inbound, Timeline.of(rules))
    read = read if reader.source.per == "player" else [_checked(one, rules) for one in read]
    problems = [one for one in read if isinstance(one, Invalid)]
    changes = [change for one in read if isinstance(one, list) for change in one]
    if problems:
        found = f"{len(problems)} of its latest {len(read)} records are bad: {problems[-1]}"
        mend = "Mend the source, then `ladderlog redrive rejects`"
        yield Check("warn" if changes else "fail", topic, found, mend)
    if changes:
        counts = Counter(one.kind for one in changes)
        found = ", ".join(f"{count} {kind}(s)" for kind, count in counts.items())
        passed = f", and {read.count([])} are passed over" if [] in read else ""
        yield Check("ok", topic, f"its latest {len(read)} records give {found}{passed}")
        yield from (Check("ok", topic, _described(one)) for one in changes[-SHOWN_CHANGES:])
    elif not problems:
        found = f"all of its latest {len(read)} records are passed over"
        yield Check("fail", topic, found, "Check the source's where or transform")


def _checked(changes: Read, rules: Rules) -> Read:
    """A token may fill in what a match leaves out, so one that needs a token is not checked."""
    try:
        for one in changes if isinstance(changes, list) else ():
            if one.result and not rules.needs_token(one.result["match"]["mode"]):
                checked(one.result["match"], rules)
    except Invalid as error:
        return error
    return changes


def _described(change: Change) -> str:
    if not change.result:
        return f"{change.kind} of match {change.match_id!r}"
    match, players = change.result["match"], []
    for one in match["participants"][:SHOWN_PLAYERS]:
        given = {
            name: its
            for name, its in flattened(one).items()
            if its is not None and its is not False
        }
        players.append(
            " ".join(
                [repr(given.pop("player_id")), *(f"{name}={its!r}" for name, its in given.items())]
            )
        )
    more = ", ..." * (len(match["participants"]) > SHOWN_PLAYERS)
    labels = "".join(f", {name} {match[name]!r}" for name in ("mode", "region") if match[name])
    head = f"match {change.match_id!r} at {to_text(match['ended_at'])}{labels}"
    return f"{head}: {', '.join(players)}{more}"


def _unseen_paths(
    topic: str, reader: SourceReader, records: list[Record], inbound: Inbound
) -> Iterator[Check]:
    unseen = dict(reader.source.fields)
    for _, value in records:
        with suppress(Invalid):
            for name in reader.fields.sent_in(reader.event(inbound, value).after):
                unseen.pop(name, None)
    for name, path in unseen.items():
        yield Check("warn", topic, f"no recent record has {path}", f"Check source.fields.{name}")
