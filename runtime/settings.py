"""A host's settings, from flags or the environment, and its rules file."""

import os
import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..core.errors import Invalid

if TYPE_CHECKING:
    from ..core.rules import Rules
    from ..core.source import Source

DEFAULT_CONFIG = Path("ladderlog.toml")
# The settings that keep a private deployment off the servers that the environment names.
EMBEDDED = dict.fromkeys(("kafka", "kafka_config", "registry", "redis", "archive"), "")


class Cluster(NamedTuple):
    """Lists the processes that share the flows, and says which of them this is."""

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
        """Takes these values, else those of the `LADDERLOG_` variables, else the defaults."""
        found: dict[str, Any] = {}
        for name in {one.name for one in fields(cls)} - {"rebuild_prefix", "cluster"}:
            value = values.get(name)
            if value is None:
                value = os.environ.get(f"LADDERLOG_{name.upper()}")
            if value:
                found[name] = Path(value) if name in ("config", "kafka_config", "data") else value
        return cls(**found)

    @property
    def archive_root(self) -> str:
        """The folder or URL in which this host would archive. The log records the one in use."""
        root = (self.archive or str(self.data / "archive")).rstrip("/")
        return root if "://" in root else str(Path(root).resolve())


def read_rules(path: Path) -> "dict[str, Rules]":
    import tomllib

    from ..core.rules import parse_games

    try:
        games = parse_games(tomllib.loads(path.read_text("utf-8-sig")))
        return {
            game: rules.model_copy(
                update={"source": [with_descriptor(one, path) for one in rules.source]}
            )
            for game, rules in games.items()
        }
    except OSError as error:
        raise Invalid(f"cannot read the rules in {path}: {error.strerror}") from None
    except UnicodeError:
        raise Invalid(f"{path} is not UTF-8, which TOML requires") from None
    except (tomllib.TOMLDecodeError, Invalid) as error:
        raise Invalid(f"{path}: {error}") from None


def with_descriptor(source: "Source", rules_file: Path) -> "Source":
    """Returns a source with the content of its descriptor, which the log then records."""
    if not (source.descriptor and source.message):
        return source
    from ..schemas.protobuf import packed_descriptors

    try:
        content = (rules_file.parent / source.descriptor).read_bytes()
        return source.model_copy(
            update={"descriptor_set": packed_descriptors(content, source.message)}
        )
    except (OSError, Invalid) as error:
        problem = error.strerror if isinstance(error, OSError) else error
        raise Invalid(f"source.descriptor, {source.descriptor}: {problem}") from None
