"""The settings of one deployment, and the log, store and rules that they name."""

import math
import os
import re
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.errors import Invalid, LadderlogError, Unsafe
from ..core.progress import Progress, silent
from ..log.log import Log, Record, Topic, source
from ..log.properties import Properties, read_properties
from ..sinks.store import Store

if TYPE_CHECKING:
    from ..core.rules import Rules
    from ..core.tokens import Keyring
    from ..log.registry import Registry
    from ..schemas.inbound import Inbound
    from .rulebook import Rulebook

DEFAULT_CONFIG = Path("ladderlog.toml")
SINGLE_OBJECT_HEADER_BYTES = 10


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Cluster(NamedTuple):
    """The processes that share `validate` and `ladder`, and which of them this is."""

    places: list[tuple[str, int]]
    process_id: int


@dataclass(frozen=True)
class Settings:
    config: Path = DEFAULT_CONFIG
    kafka: str | None = None
    redis: str | None = field(default=None, repr=False)  # it may hold a password
    kafka_config: Path | None = None  # a file of client properties
    registry: str | None = field(default=None, repr=False)  # so may this
    data: Path = Path(".ladderlog")
    prefix: str = "ladderlog"
    archive: str | None = None  # a folder or an object store's URL; by default in the data folder
    secret: str | None = field(default=None, repr=False)
    keys: str | None = field(default=None, repr=False)  # of the API
    # Set for a rebuild, which fills the store under this prefix from the log alone.
    rebuild_prefix: str | None = None
    cluster: Cluster | None = None  # set by `run`

    def __post_init__(self) -> None:
        if self.kafka_config and not self.kafka:
            raise Invalid("--kafka-config needs --kafka")
        for prefix in (self.prefix, self.rebuild_prefix):
            if prefix is not None and not re.fullmatch(r"(?a)[\w.-]{1,100}", prefix):
                raise Invalid(f"the prefix {prefix!r} should be up to 100 of A-Z a-z 0-9 . _ -")

    @classmethod
    def given(cls, **values: str | Path | None) -> "Settings":
        """These values, else those of the `LADDERLOG_` variables, else the defaults."""
        found: dict[str, Any] = {}
        for name in {one.name for one in fields(cls)} - {"rebuild_prefix", "cluster"}:
            value = values.get(name)
            if value is None:
                value = os.environ.get(f"LADDERLOG_{name.upper()}")
            if value:
                found[name] = Path(value) if name in ("config", "kafka_config", "data") else value
        return cls(**found)


class Deployment:
    """Opens each part when it is first used, so that a read loads neither Kafka nor the rules."""

    def __init__(self, settings: Settings, progress: Progress = silent) -> None:
        self.settings = settings
        self.progress = progress
        self.patience_s = math.inf  # with a flow that another process runs
        self._ensured: set[Topic] = set()

    @cached_property
    def log(self) -> Log:
        if self.settings.kafka:
            from ..log.kafka import KafkaLog

            return KafkaLog(self.settings.kafka, self.settings.prefix, self._properties.kafka)
        from ..log.sqlite import SqliteLog

        return SqliteLog(self.settings.data / "log.sqlite", self.settings.prefix)

    def append(self, topic: Topic, records: Iterable[Record]) -> None:
        """To a topic that may not exist yet. That is asked at first, and after a failure."""
        if topic not in self._ensured:
            self.log.ensure(topic)
            self._ensured.add(topic)
        try:
            self.log.append(topic, records)
        except LadderlogError:
            self._ensured.discard(topic)
            raise

    @cached_property
    def store(self) -> Store:
        return self._open_store(uses_replicas=False)

    @cached_property
    def readers_store(self) -> Store:
        """The same, but it turns to a replica while the primary is down."""
        return self._open_store(uses_replicas=True)

    def _open_store(self, uses_replicas: bool) -> Store:
        prefix = self.settings.rebuild_prefix or self.settings.prefix
        if self.settings.redis:
            from ..sinks.redis import RedisStore

            return RedisStore(self.settings.redis, prefix, uses_replicas)
        from ..sinks.sqlite import SqliteStore

        return SqliteStore(self.settings.data / "store.sqlite", prefix)

    @cached_property
    def filed(self) -> "dict[str, Rules]":
        """The games of the rules file. There need not be one, unless it was named."""
        path = self.settings.config
        is_absent = path == DEFAULT_CONFIG and not path.exists()
        return {} if is_absent or self.settings.rebuild_prefix else read_rules(path)

    def reread_rules(self) -> None:
        vars(self).pop("filed", None)

    @cached_property
    def games(self) -> "dict[str, Rules]":
        """The rules and settings in force, which are the log's."""
        from .rulebook import Rulebook

        return self.recorded_games(Rulebook(self.log))

    def recorded_games(self, rulebook: "Rulebook") -> "dict[str, Rules]":
        """The file stands in only for a ledger that has no settings yet."""
        found = {
            game: rulebook.rules_history(game).rules or self.filed.get(game)
            for game in rulebook.readable_games()
        }
        return {game: rules for game, rules in found.items() if rules}

    def go_by(self, games: "dict[str, Rules]") -> None:
        vars(self).update(games=games)
        vars(self).pop("sources", None)

    @property
    def matched_games(self) -> "dict[str, Rules]":
        return {game: rules for game, rules in self.games.items() if rules.matched_modes}

    @cached_property
    def sources(self) -> dict[Topic, str]:
        """The teams' own results topics, each with its game. The embedded log has none."""
        named = {source(one.source.topic): game for game, one in self.games.items() if one.source}
        return named if self.settings.kafka else {}

    @cached_property
    def registry(self) -> "Registry | None":
        if not self.settings.registry:
            return None
        from ..log.registry import Registry

        return Registry(self.settings.registry, self.settings.prefix, self._properties.registry)

    def inbound(self) -> "Inbound":
        """For one run of records that others wrote."""
        from ..schemas.inbound import Inbound

        return Inbound(self.registry and self.registry.writer_schema)

    def outbound(self, topic: Topic, value: bytes) -> bytes:
        """With a registry, what others read is in Confluent's framing."""
        if not self.registry:
            return value
        return self.registry.frame(topic) + value[SINGLE_OBJECT_HEADER_BYTES:]

    @cached_property
    def _properties(self) -> Properties:
        return read_properties(self.settings.kafka_config)

    @cached_property
    def keyring(self) -> "Keyring":
        from ..core.tokens import Keyring

        if self.settings.kafka and not self.settings.secret:
            raise Unsafe(
                "match tokens need LADDERLOG_SECRET, the same on every host. Make one with "
                "`openssl rand -hex 32`, or set tokens = false"
            )
        return Keyring(self.settings.secret or _kept_secret(self.settings.data / "secret"))

    def check_secret(self) -> None:
        """Names a missing secret now, and not at the first match. It writes nothing."""
        is_made_here = not (self.settings.kafka or self.settings.secret)
        if not is_made_here and any(rules.tokens for rules in self.matched_games.values()):
            _ = self.keyring

    def close(self) -> None:
        for part in ("log", "store", "readers_store"):
            if opened := vars(self).pop(part, None):
                opened.close()


def _kept_secret(path: Path) -> str:
    """Made on first use, for its owner only. Of two processes that make one, the first wins."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft,
            suppress(FileExistsError),
        ):
            draft.write(os.urandom(32).hex().encode())
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    return path.read_text()


def read_rules(path: Path) -> "dict[str, Rules]":
    import tomllib

    from ..core.rules import parse_games

    try:
        return parse_games(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise Invalid(f"cannot read the rules in {path}: {error.strerror}") from None
    except UnicodeError:
        raise Invalid(f"{path} is not UTF-8, which TOML requires") from None
    except (tomllib.TOMLDecodeError, Invalid) as error:
        raise Invalid(f"{path}: {error}") from None
