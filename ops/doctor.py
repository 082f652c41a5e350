"""Checks a deployment, and says how to mend what is amiss. It changes nothing."""

import shutil
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import islice
from typing import Literal, NamedTuple

from ..core.errors import Invalid, LadderlogError
from ..core.match import checked
from ..core.times import DAY_MS
from ..flows.deployment import Deployment
from ..flows.drafts import decode_result
from ..flows.inputs import inputs
from ..flows.live import publisher_for
from ..flows.rulebook import Rulebook
from ..log import log as topics
from ..log.kafka import KafkaLog
from ..log.kafka_settings import required_settings
from ..log.log import Topic, backwards, ledger
from ..sinks.redis import RedisStore
from .prepare import timeline_of

LEAST_DAYS = {"days": 1, "a week": 3, "weeks": 7}  # to outlast an outage
LEAST_FREE_BYTES = 10**9
OWN_TOPICS = [one for one in vars(topics).values() if isinstance(one, Topic)]


class Check(NamedTuple):
    state: Literal["ok", "warn", "fail"]
    what: str
    found: str
    mend: str | None = None


def examine(deployment: Deployment) -> list[Check]:
    checks = []
    parts: dict[str, Callable[[Deployment], Iterator[Check]]] = {
        "this host": _host,
        "log": _log,
        "store": _store,
        "games": _games,
        "sources": _sources,
        "registry": _registry,
    }
    for part, examine_part in parts.items():
        try:
            for check in examine_part(deployment):
                checks.append(check)
        except LadderlogError as error:
            checks.append(Check("fail", part, str(error)))
    return checks


def _host(deployment: Deployment) -> Iterator[Check]:
    names = "ladderlog", "bytewax", "confluent-kafka", "redis"
    yield Check("ok", "versions", ", ".join(f"{name} {version(name)}" for name in names))
    data = deployment.settings.data.resolve()
    free = shutil.disk_usage(next(one for one in (data, *data.parents) if one.exists())).free
    if free < LEAST_FREE_BYTES:
        yield Check("warn", "disk", f"{free / 1e6:,.0f} MB are free", "Make room, or move --data")
    has_tokens = any(rules.tokens for rules in deployment.matched_games.values())
    if has_tokens and deployment.settings.kafka and not deployment.settings.secret:
        yield Check(
            "fail", "tokens", "there is no secret", "Set LADDERLOG_SECRET, the same on every host"
        )


def _log(deployment: Deployment) -> Iterator[Check]:
    log, games = deployment.log, Rulebook(deployment.log).games()
    if not isinstance(log, KafkaLog):
        yield Check("ok", "log", "embedded, for one machine")
        return
    existing = {
        one: info
        for one in (*OWN_TOPICS, *map(ledger, games), *deployment.sources)
        if (info := log.describe(one))
    }
    for topic in (topics.RESULTS, topics.COMMANDS, topics.BOOKMARKS, *deployment.sources):
        if topic not in existing:
            mend = (
                "Mend the source in the rules"
                if topic.foreign_name
                else "`ladderlog run` creates it"
            )
            yield Check(
                "fail" if topic.foreign_name else "warn", topic.name, "it does not exist", mend
            )
    if any(not info.id.strip("A") for info in existing.values()):
        yield Check("fail", "Kafka's version", "its topics have no ids", "Upgrade to 2.8 or later")
    for topic, info in existing.items():
        troubles = list(_topic(log, topic, info.partitions))
        yield from troubles or [Check("ok", topic.name, "kept and replicated")]


def _topic(log: KafkaLog, topic: Topic, partitions: int) -> Iterator[Check]:
    name, config, replicas, in_sync = log.facts(topic)

    def setting(state: Literal["warn", "fail"], key: str, value: object) -> Check:
        mend = f"kafka-configs --alter --topic {name} --add-config {key}={value}"
        return Check(state, topic.name, f"{key} is {config[key]}", mend)

    required = required_settings(topic)
    yield from (
        setting("fail", key, value) for key, value in required.items() if config[key] != value
    )
    if required and partitions != 1:
        yield Check("fail", topic.name, f"it has {partitions} partitions", "Restore it with one")
    if 0 <= int(config["retention.ms"]) < (least_ms := LEAST_DAYS.get(topic.kept, 0) * DAY_MS):
        yield setting("warn", "retention.ms", least_ms)
    if topic.is_timed and config["message.timestamp.type"] != "LogAppendTime":
        yield setting("warn", "message.timestamp.type", "LogAppendTime")
    if config["unclean.leader.election.enable"] != "false":
        yield setting("warn", "unclean.leader.election.enable", "false")
    if replicas < 3:
        yield Check(
            "warn",
            topic.name,
            f"it has {replicas} replica(s)",
            "Raise that to 3 with kafka-reassign-partitions",
        )
    elif int(config["min.insync.replicas"]) < 2:
        yield setting("warn", "min.insync.replicas", 2)
    if in_sync < replicas:
        yield Check(
            "warn",
            topic.name,
            f"{in_sync} of {replicas} replicas are in sync",
            "Bring back the missing broker",
        )


def _store(deployment: Deployment) -> Iterator[Check]:
    if not isinstance(store := deployment.store, RedisStore):
        yield Check("ok", "store", "embedded, for one machine")
        return
    for address, info in store.servers.infos().items():
        what = f"Redis {address}"
        policy = info["maxmemory_policy"]
        release = str(info["redis_version"])
        is_old = int(release.split(".")[0]) < 7
        yield Check(
            "fail" if is_old else "ok",
            what,
            f"version {release}",
            "Upgrade to 7 or later" if is_old else None,
        )
        if policy != "noeviction":
            yield Check(
                "fail", what, f"its policy is {policy}", "CONFIG SET maxmemory-policy noeviction"
            )
        if info["role"] != "master":
            yield Check("fail", what, "it is a replica", "Name the primary first, or use Sentinel")
        elif not info["connected_slaves"]:
            yield Check("warn", what, "it has no replica", "Add one, so that reads outlast it")
        if 0 < info["maxmemory"] < 2 * info["used_memory"]:
            yield Check(
                "warn",
                what,
                "over half its memory is used",
                "Raise maxmemory: a refill needs room for a copy",
            )


def _games(deployment: Deployment) -> Iterator[Check]:
    rulebook = Rulebook(deployment.log)
    for one in inputs(deployment):
        one.position(rulebook.bookmarks)  # raises if records expired unread
    for game in rulebook.games():
        timeline_of(deployment, game)
        shown = publisher_for(deployment, game, rulebook.ledger_id(game)).shown_offset()
        yield Check("ok", game, f"its ledger is whole, and the store shows offset {shown}")


def _sources(deployment: Deployment) -> Iterator[Check]:
    """Tries the latest records of each team's own topic."""
    for topic, game in deployment.sources.items():
        rules, inbound, problems = deployment.games[game], deployment.inbound(), []
        places = (one.partition for one in inputs(deployment) if one.topic == topic)
        values = [
            value for at in places for _, value in islice(backwards(deployment.log, topic, at), 100)
        ]
        assert rules.source is not None
        unseen = dict(rules.source.fields) if values else {}
        if unseen.keys() & {"device", "address"} and not deployment.settings.secret:
            yield Check(
                "fail", topic.name, "devices and addresses need a secret", "Set LADDERLOG_SECRET"
            )
        for value in values:
            try:
                for name in rules.source.fields_in(inbound.plain(value)):
                    unseen.pop(name, None)
                match = decode_result(deployment, inbound, topic.name, value)["match"]
                if not rules.tokens:
                    checked(match, rules)
            except Invalid as error:
                problems.append(str(error))
        if problems:
            found = f"{len(problems)} of its latest {len(values)} records are bad: {problems[0]}"
            yield Check(
                "warn", topic.name, found, "Mend the source, then `ladderlog redrive rejects`"
            )
        for name, path in unseen.items():
            yield Check(
                "warn", topic.name, f"no recent record has {path}", f"Check source.fields.{name}"
            )


def _registry(deployment: Deployment) -> Iterator[Check]:
    if registry := deployment.registry:
        for topic in (topics.MATCHES, topics.EVENTS):
            registry.frame(topic)
        yield Check("ok", "registry", "it has our schemas")
