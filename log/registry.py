"""A client of the Schema Registry. It registers nothing except on request."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import fastavro
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from ..core.errors import Invalid, LadderlogError, Unavailable
from ..schemas.codec import Codec, schema
from ..schemas.compiler import Reader, compile_foreign_reader
from ..schemas.matchmaking import DECISION, REQUEST
from ..schemas.records import COMMAND, EVENT, PROFILE, RESULT
from .log import COMMANDS, EVENTS, MATCHES, PROFILES, REQUESTS, RESULTS, Topic

CODECS = {
    RESULTS: RESULT,
    COMMANDS: COMMAND,
    REQUESTS: REQUEST,
    PROFILES: PROFILE,
    MATCHES: DECISION,
    EVENTS: EVENT,
}
NO_SUBJECT, NO_VERSION, NO_SCHEMA = 40401, 40402, 40403
REFUSALS = (400, 403, 404, 410, 422)  # statuses that may be about one schema, or about every call
UNUSED_ID = 2**31 - 1


class Registry:
    def __init__(self, url: str, prefix: str, properties: Mapping[str, str]) -> None:
        self._prefix = prefix
        self._address = _without_logins(url)
        try:
            self._client: Any = SchemaRegistryClient(
                {"url": url, "timeout": 5, "max.retries": 0, **properties}
            )
        except (ValueError, TypeError, OSError) as error:
            problem = _without_logins(str(error))
            raise Invalid(f"the settings of the registry are wrong: {problem}") from None
        self.writer_schema = cache(self._writer_schema)
        self.frame = cache(self._frame)

    def register(self) -> dict[str, int]:
        """Registers our schema for each topic, and returns the id under each subject."""
        schemas = {self._subject(topic): _schema_of(codec) for topic, codec in CODECS.items()}
        with self._errors():
            return {name: self._client.register_schema(name, one) for name, one in schemas.items()}

    def _writer_schema(self, schema_id: int) -> Reader | None:
        """Returns the reader compiled from the schema with this id, or None for a JSON Schema.

        Raises `Invalid` if the trouble is with this schema, and `Unavailable` for an outage. An
        outage must not reject a record, nor a bad record pass for an outage. So a refusal is blamed
        on the schema only if the registry answers another call, and then refuses this one again.
        """
        with self._errors(), _if_missing(Invalid(f"the registry has no schema {schema_id}")):
            try:
                return self._fetch(schema_id)
            except SchemaRegistryError as error:
                if _is_missing(error) or error.http_status_code not in REFUSALS:
                    raise
            with _if_missing(None):  # the client would remember a schema that is there
                self._client.get_schema(UNUSED_ID)
            try:
                return self._fetch(schema_id)
            except SchemaRegistryError as error:
                if error.http_status_code not in REFUSALS:
                    raise
                raise Invalid(f"the registry refuses schema {schema_id}: {error!s:.200}") from None

    def _fetch(self, schema_id: int) -> Reader | None:
        named: dict[str, Any] = {}
        followed: set[tuple[str, int]] = set()  # references may run in a circle

        def parse(found: Any) -> Any:
            for one in found.references or ():
                if one.name not in named and (one.subject, one.version) not in followed:
                    followed.add((one.subject, one.version))
                    parse(referred(one))
            try:
                return fastavro.parse_schema(json.loads(found.schema_str), named)
            except Exception as error:
                raise Invalid(f"schema {schema_id} is not Avro: {error!r:.200}") from None

        def referred(one: Any) -> Any:
            lack = f"the registry has no version {one.version} of {one.subject}"
            with _if_missing(Invalid(f"{lack}, to which schema {schema_id} refers")):
                return self._client.get_version(one.subject, one.version).schema

        found = self._client.get_schema(schema_id)
        if found.schema_type == "JSON":
            return None
        parsed = parse(found)
        try:
            return compile_foreign_reader(parsed, named, names_branches=True)
        except Exception as error:  # or it would pass for an outage
            raise Invalid(f"schema {schema_id} cannot be compiled: {error!r:.200}") from None

    def _frame(self, topic: Topic) -> bytes:
        """Returns the bytes that start each value of a topic: a zero, and our schema's id."""
        subject = self._subject(topic)
        advice = f"the registry lacks our schema for {subject}; run `ladderlog register`"
        with self._errors(), _if_missing(LadderlogError(advice)):
            found = self._client.lookup_schema(subject, _schema_of(CODECS[topic]))
        return b"\0" + found.schema_id.to_bytes(4)

    def _subject(self, topic: Topic) -> str:
        return f"{self._prefix}.{topic.name}-value"

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except LadderlogError:
            raise
        except Exception as error:  # the client passes on those of HTTP, TLS and JSON
            raise Unavailable(f"cannot use the registry at {self._address}: {error}") from None


@contextmanager
def _if_missing(instead: LadderlogError | None) -> Iterator[None]:
    """Raises `instead`, or nothing if that is None, when the registry lacks what is asked for."""
    try:
        yield
    except SchemaRegistryError as error:
        if not _is_missing(error):
            raise
        if instead:
            raise instead from None


def _is_missing(error: SchemaRegistryError) -> bool:
    """Tells whether the registry itself says that it has no such thing. A proxy's 404 does not."""
    return error.error_code in (NO_SUBJECT, NO_VERSION, NO_SCHEMA)


def _without_logins(text: str) -> str:
    return re.sub(r"[^\s,]*@", "", text)


def _schema_of(codec: Codec) -> Schema:
    return Schema(json.dumps(schema(codec.name)), "AVRO")
