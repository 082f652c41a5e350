"""Proposes a source, and rules to go with it, from the latest records of a topic."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import Invalid, NotFound
from ...core.source import Source, can_be_optional
from ...core.timeline import Timeline
from ...importers.guessing.guess import Guess
from ...importers.guessing.results import take_results, take_stats
from ...importers.guessing.samples import sample_of
from ...importers.mapping.cells import ABSENT
from ...importers.mapping.paths import Paths, opened
from ...importers.topics import debezium
from ...importers.topics.gathering import gathered
from ...importers.topics.reader import Decoding, SourceReader
from ...log.log import Record, latest_records
from ...log.log import source as topic_of
from ...runtime.deployment import Deployment
from ...runtime.settings import with_descriptor
from ...schemas.inbound import Inbound
from . import survey
from .rules_file import rules_of
from .survey import Survey

_KINDS = ("type", "event", "event_type", "eventType", "kind", "status", "state", "_type")
_ENDING = re.compile(r"(?i)(finish(ed)?|completed?|end(ed)?|result|over|done|final)$")
_UNITS = {10: "s", 13: "ms", 16: "us", 19: "ns"}  # by the digits of a recent time


class Proposal(NamedTuple):
    survey: Survey
    source: dict[str, Any]  # as the rules file has it
    unused: list[str]
    records: int
    problems: list[str]  # of those records that it would reject


def propose(
    deployment: Deployment, topic: str, descriptor: Path | None, message: str | None
) -> Proposal:
    if not deployment.settings.kafka:
        raise Invalid("--from-topic needs --kafka")
    if not deployment.log.describe(topic_of(topic)):
        raise NotFound(f"Kafka has no topic {topic}")
    records, inbound = latest_records(deployment.log, topic_of(topic)), deployment.framing.inbound()
    source: dict[str, Any] = {"topic": topic}
    if descriptor:
        path = os.path.relpath(descriptor, deployment.settings.config.parent)
        source |= {"format": "protobuf", "descriptor": path, "message": message}
    undecided = with_descriptor(Source.model_construct(**source), deployment.settings.config)
    rows = _rows(undecided, records, inbound)
    if all(map(debezium.is_event, rows)):
        events = (debezium.payload(one) for one in rows)
        rows = [opened(one.get("after")) for one in events if one.get("after")]
        source["changes"] = "debezium"
    elif any(value is None for _, value in records):
        rows, source["changes"] = list(map(debezium.payload, rows)), "upsert"
    rows = _of_ended_matches(rows, source)
    guess = Guess(sample_of(rows))
    has_shape = take_results(guess) and guess.take("match_id")
    if not has_shape or len(guess.columns("match_id", "ended_at")) != 2 or guess.has("scores"):
        paths = ", ".join(guess.sample.columns)
        raise Invalid(
            f"no source can be proposed for records with {paths:.1000}; write one by hand"
        )
    take_stats(guess)
    for name in ("token", "server_id"):
        guess.take(name)
    source |= _mapping(guess, rows)
    found = survey.of_labels(
        *(guess.sample.columns.get(guess.fields.get(name, ""), ()) for name in ("mode", "region"))
    )
    reader = SourceReader(
        "", Source.model_validate(source | {"descriptor_set": undecided.descriptor_set}), None
    )
    matches, problems = _tried(reader, records, inbound, Timeline.of(rules_of(found)))
    if not matches:
        raise Invalid(
            f"no source can be proposed: {problems[-1] if problems else 'no match stands'}"
        )
    return Proposal(
        survey.of_matches(found, matches, guess.has_times),
        source,
        guess.spare,
        len(records),
        problems,
    )


def _rows(source: Source, records: list[Record], inbound: Inbound) -> list[dict[str, Any]]:
    decoding, rows, problem = Decoding(source), [], "it has no records yet"
    for _, value in records:
        try:
            rows.append(value and decoding.value(inbound, value))
        except Invalid as error:
            problem = f"{error}. For Protobuf without a registry, give --descriptor and --message"
    if not (objects := [one for one in rows if isinstance(one, dict)]):
        raise Invalid(f"cannot sample {source.topic}: {problem}")
    return objects


def _of_ended_matches(rows: list[Any], source: dict[str, Any]) -> list[Any]:
    """Gives the source a `where` if its records have kinds, and returns those that it keeps."""
    for key in _KINDS:
        kinds = Counter(one[key] for one in rows if isinstance(one.get(key), str))
        ended = list(filter(_ENDING.search, kinds))
        if ended and (len(kinds) > 1 or key != "_type"):
            kind = max(ended, key=kinds.__getitem__)
            source["where"] = "{} = '{}'".format(key, kind.replace("'", "''"))
            return [one for one in rows if one.get(key) == kind]
    return rows


def _mapping(guess: Guess, rows: list[Any]) -> dict[str, Any]:
    players = guess.sample.participants
    fields = {"participants": players} if players else {}
    fields |= {name: path.removeprefix(f"{players}.*.") for name, path in guess.fields.items()}
    keys: dict[str, Any] = {}
    if (whole := max(guess.sample.columns[fields["ended_at"]]).partition(".")[0]).isdigit():
        keys["time_unit"] = _UNITS.get(len(whole), "ms")
    ids = guess.sample.rows(guess.columns("match_id", "player_id"))
    has_company = len(set(ids)) > len({one[0] for one in ids}) or guess.has_any(
        "place", "outcome", "team"
    )
    if "player_id" in fields and not players and has_company:
        keys["per"] = "player"
    absent, paths = set(), Paths(fields)
    for record in rows:
        with suppress(Invalid):
            its = paths.rows(record)
            absent |= {name for name in its[0] if all(one[name] is ABSENT for one in its)}
    if sparse := sorted(filter(can_be_optional, absent - {"score", "place", "outcome"})):
        keys["optional"] = sparse
    return keys | {"fields": fields}


def _tried(
    reader: SourceReader, records: list[Record], inbound: Inbound, timeline: Timeline
) -> tuple[list[Any], list[str]]:
    """Returns the matches that the records give, and why any are rejected."""
    by_match, problems = defaultdict(list), []
    for read in reader.read(records, inbound, timeline):
        if isinstance(read, Invalid):
            problems.append(str(read))
        else:
            for change in read:
                by_match[change.match_id].append(change)
    matches = []
    for changes in by_match.values():
        with suppress(Invalid):
            matches += (
                [result["match"]] if (result := gathered(None, changes, reader.source)) else []
            )
    return matches, problems
