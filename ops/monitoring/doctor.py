"""Checks a deployment, and says how to mend what is amiss. It changes nothing."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from ...core.errors import LadderlogError, Unavailable
from ...core.matchmaking.zones import Zoning
from ...core.rule_changes import changed_settings
from ...core.times import DAY_MS
from ...flows.validate.own_code import require_loadable
from ...log import log as topics
from ...log.framing import Framing
from ...log.kafka import KafkaLog
from ...log.kafka_settings import required_settings, size_settings, unsafe_settings
from ...log.log import Log, Topic, ledger
from ...runtime.clock import now_ms
from ...runtime.deployment import Deployment
from ...runtime.erasures import DAYS_TO_PURGE, Erasures
from ...runtime.games import Games
from ...runtime.inputs import inputs
from ...runtime.ledgers import publisher_for
from ...runtime.requests import requests_topic
from ...runtime.rulebook import Rulebook
from ...sinks.archive import Archive
from ...sinks.redis import RedisStore
from ...sinks.store import Store
from ..writing.prepare import timeline_of
from .checks import Check
from .health import game_faults, replica_faults
from .sources import check_sources

LEAST_DAYS = {"days": 1, "a week": 3, "weeks": 7}  # to outlast an outage
LEAST_FREE_BYTES = 10**9
OWN_TOPICS = [one for one in vars(topics).values() if isinstance(one, Topic)]


def examine(deployment: Deployment) -> list[Check]:
    """Checks each part by the rules that `run` would use here. A part that raises has failed."""
    checks, games = [], Games({}, False)
    with suppress(LadderlogError):  # a check below names that
        games = Games(deployment.filed, bool(deployment.settings.kafka))
        games = Games(deployment.games().rules | games.rules, deployment.log.is_shared)
    parts: dict[str, Callable[[], Iterable[Check] | None]] = {
        "this host": lambda: _check_host(deployment.settings.data),
        "settings": lambda: _check_settings(deployment, games),
        "tokens": lambda: deployment.check_secret(games),
        "log": lambda: _check_log(deployment.log, games),
        "store": lambda: _check_store(deployment.store),
        "games": lambda: _check_games(deployment, games),
        "sources": lambda: check_sources(deployment, games),
        "registry": lambda: _check_registry(deployment.framing),
    }
    for part, examine_part in parts.items():
        try:
            for check in examine_part() or ():
                checks.append(check)
        except LadderlogError as error:
            checks.append(Check("fail", part, str(error)))
    return checks


def _check_host(data: Path) -> Iterator[Check]:
    names = "ladderlog", "bytewax", "confluent-kafka", "redis"
    yield Check("ok", "versions", ", ".join(f"{name} {version(name)}" for name in names))
    data = data.resolve()
    free = shutil.disk_usage(next(one for one in (data, *data.parents) if one.exists())).free
    if free < LEAST_FREE_BYTES:
        yield Check("warn", "disk", f"{free / 1e6:,.0f} MB are free", "Make room, or move --data")


def _check_settings(deployment: Deployment, games: Games) -> Iterator[Check]:
    in_file = deployment.filed
    with suppress(Unavailable):  # the check of the log names that
        rulebook = Rulebook(deployment.log)
        for game in rulebook.readable_games():
            recorded, filed = rulebook.history(game).settings, in_file.get(game)
            mend = "`ladderlog run` records those of the rules file"
            if recorded is None:
                yield Check("warn", game, "its ledger has no settings", mend)
            elif filed and (changed := changed_settings(recorded, filed.settings)):
                yield Check("warn", game, f"the rules file has {'; '.join(changed[:5])}", mend)
    for rules in games.rules.values():
        require_loadable(deployment.settings.config, rules)


def _check_log(log: Log, games: Games) -> Iterator[Check]:
    ledgers = map(ledger, Rulebook(log).games())
    if not isinstance(log, KafkaLog):
        yield Check("ok", "log", "embedded, for one machine")
        return
    infos = {one: log.describe(one) for one in (*OWN_TOPICS, *ledgers, *games.sources)}
    existing = {topic: info for topic, info in infos.items() if info}
    for topic in (topics.RESULTS, topics.COMMANDS, topics.BOOKMARKS):
        if topic not in existing:
            yield Check("warn", topic.name, "it does not exist", "`ladderlog run` creates it")
    for topic in games.sources:
        if topic not in existing:
            yield Check("fail", topic.name, "it does not exist", "Mend the source in the rules")
    if not all(info.has_id for info in existing.values()):
        found = "its topics have no ids, so `purge` is refused"
        yield Check("warn", "Kafka's version", found, "Upgrade it; Apache Kafka has them from 2.8")
    faults: dict[Topic, list[Check]] = {topic: [] for topic in existing}
    for topic, fault in replica_faults(log, list(existing)):
        state = "fail" if fault.part == "replicas" else "warn"
        faults[topic].append(Check(state, topic.name, fault.found, fault.mend))
    for topic, info in existing.items():
        troubles = [*faults[topic], *_check_topic(log, topic, info.partitions, games.zoning)]
        yield from troubles or [Check("ok", topic.name, "kept and replicated")]


def _check_topic(log: KafkaLog, topic: Topic, partitions: int, zoning: Zoning) -> Iterator[Check]:
    """A setting that the broker does not report passes, since it has no such thing to change."""
    facts = log.facts(topic)
    name, config, replicas = facts.name, facts.config, facts.replicas

    def setting(state: Literal["warn", "fail"], key: str, value: object) -> Check:
        mend = f"kafka-configs --alter --topic {name} --add-config {key}={value}"
        return Check(state, topic.name, f"{key} is {config[key]}", mend)

    required = required_settings(topic)
    for key, value in unsafe_settings(topic, config).items():
        yield setting("fail", key, value)
    if topic == topics.REQUESTS:
        if partitions < (wanted := requests_topic(zoning).partitions):
            mend = f"kafka-topics --alter --topic {name} --partitions {wanted}"
            yield Check("warn", topic.name, f"{wanted} zones share {partitions} partition(s)", mend)
    elif required and partitions != 1:
        yield Check("fail", topic.name, f"it has {partitions} partitions", "Restore it with one")
    for key, least in size_settings(topic).items():
        if int(config.get(key) or least) < least:
            yield setting("warn", key, least)
    least_ms = LEAST_DAYS.get(topic.kept, 0) * DAY_MS
    if 0 <= int(config.get("retention.ms", -1)) < least_ms:
        yield setting("warn", "retention.ms", least_ms)
    if (
        topic.is_timed
        and not topic.foreign_name
        and config.get("message.timestamp.type", "LogAppendTime") != "LogAppendTime"
    ):
        yield setting("warn", "message.timestamp.type", "LogAppendTime")
    if config.get("unclean.leader.election.enable", "false") != "false":
        yield setting("warn", "unclean.leader.election.enable", "false")
    if replicas < 3:
        mend = "Raise that to 3 with kafka-reassign-partitions"
        yield Check("warn", topic.name, f"it has {replicas} replica(s)", mend)
    elif int(config.get("min.insync.replicas", 2)) < 2:
        yield setting("warn", "min.insync.replicas", 2)


def _check_store(store: Store) -> Iterator[Check]:
    if not isinstance(store, RedisStore):
        yield Check("ok", "store", "embedded, for one machine")
        return
    for address, info in store.servers.infos().items():
        what = f"Redis {address}"
        yield Check(
            "ok",
            what,
            f"it answers, and has version {info.get('valkey_version') or info['redis_version']}",
        )
        if info.get("role", "master") != "master":
            yield Check("fail", what, "it is a replica", "Name the primary first, or use Sentinel")
        elif info.get("connected_slaves") == 0:
            yield Check("warn", what, "it has no replica", "Add one, so that reads outlast it")
        if 0 < info.get("maxmemory", 0) < 2 * info.get("used_memory", 0):
            mend = "Raise maxmemory: a refill needs room for a copy"
            yield Check("warn", what, "over half its memory is used", mend)
    store.check()


def _check_games(deployment: Deployment, games: Games) -> Iterator[Check]:
    rulebook = Rulebook(deployment.log)
    for one in inputs(deployment.log, games.inputs):
        one.position(rulebook.bookmarks)  # raises if records expired unread
    for game in rulebook.games():
        faults = game_faults(rulebook, deployment.store, game)
        yield from (Check("fail", game, one.found, one.mend) for one in faults)
        since_ms = Erasures(rulebook.bookmarks, [game]).waiting_since_ms()
        if since_ms and (days := (now_ms() - since_ms) // DAY_MS) >= DAYS_TO_PURGE:
            found = f"an erasure has waited {days} days for a purge"
            yield Check("warn", game, found, f"`ladderlog purge {game}`")
        if all(one.part != "ladder" for one in faults):
            yield from _check_game(deployment, rulebook, game)


def _check_game(deployment: Deployment, rulebook: Rulebook, game: str) -> Iterator[Check]:
    publisher = publisher_for(rulebook, deployment.store, game)
    try:
        timeline_of(deployment, game)
        if publisher.archived:  # one stands for all, since a silent store takes long to tell
            Archive(max(publisher.archived.values())).require_readable()
    except LadderlogError as error:
        yield Check("fail", game, str(error))
    shown = publisher.shown_offset()
    yield Check("ok", game, f"its ledger is whole, and the store shows offset {shown}")


def _check_registry(framing: Framing) -> Iterator[Check]:
    if registry := framing.registry:
        for topic in (topics.MATCHES, topics.EVENTS, topics.RATINGS):
            registry.frame(topic)
        yield Check("ok", "registry", "it has our schemas")
