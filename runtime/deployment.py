"""Opens the parts that a host's settings name: the log, the store, the rules file and the secret.

Commands and flows start from a `Deployment`, and hand on the parts that each function needs.
"""

import math
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import LadderlogError, Unsafe
from ..core.progress import Progress, silent
from ..log.log import Log, Record, Topic
from ..log.properties import Properties, read_properties
from ..sinks.store import Store
from .settings import DEFAULT_CONFIG, Settings, read_rules

if TYPE_CHECKING:
    from ..core.rules import Rules
    from ..core.tokens import Keyring
    from ..log.framing import Framing
    from .games import Games
    from .ledgers import Ledgers
    from .rulebook import Rulebook


class Request(NamedTuple):
    """What an orchestrator asks of the next write."""

    id: str | None = None  # a retry under it gets the first answer
    expect_offset: int | str | None = None  # at which the ledger must still end
    what: str = ""  # by which a retry is told from another use of the id
    movers: int = 10  # the most that a preview lists


class Deployment:
    """Opens each part when it is first used, so that a read loads neither Kafka nor the rules."""

    def __init__(self, settings: Settings, progress: Progress = silent) -> None:
        self.settings = settings
        self.progress = progress
        self.patience_s = math.inf  # with a flow that another process runs
        self.request = Request()
        self._ensured: set[Topic] = set()

    @cached_property
    def log(self) -> Log:
        if self.settings.kafka:
            from ..log.kafka import KafkaLog

            return KafkaLog(self.settings.kafka, self.settings.prefix, self._properties.kafka)
        from ..log.sqlite import SqliteLog

        return SqliteLog(self.settings.data / "log.sqlite", self.settings.prefix)

    def ensure(self, topic: Topic) -> None:
        """Creates a topic if it is missing. It asks at first, and after an `append` has failed."""
        if topic not in self._ensured:
            self.log.ensure(topic)
            self._ensured.add(topic)

    def append(self, topic: Topic, records: Iterable[Record]) -> None:
        self.ensure(topic)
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
        """The store for reads, which turns to a replica while the primary is down."""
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

    def games(self, rulebook: "Rulebook | None" = None) -> "Games":
        """Returns the rules in force. The file stands in for a ledger that has no settings yet."""
        from .games import Games
        from .rulebook import Rulebook

        return Games.recorded(rulebook or Rulebook(self.log), lambda game: self.filed.get(game))

    @cached_property
    def ledgers(self) -> "Ledgers":
        from .ledgers import Ledgers

        return Ledgers(self.log, self.settings, self.progress)

    @cached_property
    def framing(self) -> "Framing":
        from ..log.framing import Framing

        url = self.settings.registry
        return Framing(url, self.settings.prefix, self._properties.registry if url else {})

    @cached_property
    def _properties(self) -> Properties:
        return read_properties(self.settings.kafka_config)

    @cached_property
    def keyring(self) -> "Keyring":
        from ..core.tokens import Keyring

        if self.lacks_secret:
            raise Unsafe(
                "match tokens need LADDERLOG_SECRET, the same on every host. Make one with "
                "`openssl rand -hex 32`, or set tokens = false"
            )
        return Keyring(self.settings.secret or _kept_secret(self.settings.data / "secret"))

    @property
    def lacks_secret(self) -> bool:
        """Only the embedded log makes a secret of its own."""
        return bool(self.settings.kafka and not self.settings.secret)

    def check_secret(self, games: "Games") -> None:
        """Names a missing or blank secret now, and not at the first match. It writes nothing."""
        needs_one = any(
            any(map(rules.needs_token, rules.matched_modes))
            for rules in games.with_matchmaking.values()
        )
        if needs_one and (self.lacks_secret or self.settings.secret):
            _ = self.keyring

    def close(self) -> None:
        vars(self).pop("ledgers", None)
        for part in ("log", "store", "readers_store", "framing"):
            if opened := vars(self).pop(part, None):
                opened.close()


def _kept_secret(path: Path) -> str:
    """Reads the secret, or makes it for its owner only. Of two that make one, the first wins."""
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
