"""The readers compiled from other people's schemas, against fastavro."""

import io
import json
import random
from itertools import count
from uuid import UUID

import fastavro
import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from ladderlog import Invalid
from ladderlog.log.registry import Registry
from ladderlog.schemas.codec import read_whole
from ladderlog.schemas.compiler import compile_foreign_reader
from ladderlog.schemas.inbound import Inbound
from support.registry import StandInRegistry

PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"]
LOGICAL = {
    "int": ["date", "time-millis", "unknown"],
    "long": ["timestamp-millis", "timestamp-micros", "local-timestamp-millis", "time-micros"],
    "string": ["uuid"],
    "bytes": ["decimal"],
}
ODD_NAMES = ["at", "data", "class", "a b", "'); raise SystemExit #", '"\n{0}\\', "é"]


def avro(kind, value):
    fastavro.schemaless_writer(out := io.BytesIO(), kind, value)
    return out.getvalue()


def record(name, *types):
    fields = [{"name": f"f{at}", "type": one} for at, one in enumerate(types)]
    return {"type": "record", "name": name, "fields": fields}


def array(items):
    return {"type": "array", "items": items}


def reader(schema, named=None, names_branches=True):
    named = {} if named is None else named
    read = compile_foreign_reader(fastavro.parse_schema(schema, named), named, names_branches)
    return lambda data: read_whole(data, 0, read, "record")


def random_schema(rng, whole, numbers, depth=0, unfinished=()):
    """`whole` lists the types that are defined. An unfinished one is reached only by a union."""

    def inner():
        return random_schema(rng, whole, numbers, depth + 1, unfinished)

    kinds = ["primitive", "logical", "enum", "fixed", "reference"]
    kinds += ["record", "error", "array", "map", "union", "union"] * (depth < 4)
    kind = rng.choice(kinds) if depth else "record"
    space, name = rng.choice(["a", "b.c"]), f"{rng.choice(ODD_NAMES)}{next(numbers)}"
    full_name = f"{space}.{name}"
    node = {"type": kind} | rng.choice([{"name": full_name}, {"name": name, "namespace": space}])
    match kind:
        case "record" | "error":
            unfinished = (*unfinished, full_name)
            names = rng.sample(ODD_NAMES, rng.randrange(0 if depth else 3, 5))
            node["fields"] = [{"name": one, "type": inner()} for one in names]
        case "enum":
            node["symbols"] = [f"s{at}" for at in range(rng.choice([1, 3, 70]))]
        case "fixed":
            decimal = {"logicalType": "decimal", "precision": 4}
            duration = {"logicalType": "duration", "size": 12}
            node |= {"size": 3} | rng.choice([{}, decimal, duration])
        case "array" | "map":
            return {"type": kind, "items" if kind == "array" else "values": inner()}
        case "union":
            branches = ["null", *(inner() for _ in range(rng.randrange(4)))]
            branches += rng.sample(unfinished, rng.randrange(2))
            return [it for one in branches for it in (one if isinstance(one, list) else [one])]
        case "logical":
            base = rng.choice([*LOGICAL])
            logical = rng.choice(LOGICAL[base])
            return {"type": base, "logicalType": logical, "precision": 9, "scale": 2}
        case _:
            return rng.choice(whole if whole and kind == "reference" else PRIMITIVES)
    whole.append(full_name)
    return node


def random_bytes(rng, node, named, depth=0):
    def inner(one):
        return random_bytes(rng, one, named, depth + 1)

    if isinstance(node, list):
        at = rng.randrange(len(node)) if depth < 6 else 0
        return avro("long", at) + inner(node[at])
    node = named.get(node, {"type": node}) if isinstance(node, str) else node
    match kind := node["type"]:
        case "record" | "error":
            return b"".join(inner(one["type"]) for one in node["fields"])
        case "array" | "map":
            item = [node["items"]] if kind == "array" else ["string", node["values"]]
            blocks = b""
            for size in rng.choices([1, 2, -2], k=rng.randrange(3)):
                items = b"".join(map(inner, item * abs(size)))
                blocks += avro("long", size) + (avro("bytes", items) if size < 0 else items)
            return blocks + b"\0"
        case "enum":
            return avro("long", rng.randrange(len(node["symbols"])))
        case "fixed":
            return rng.randbytes(3) if node["size"] == 3 else b"\1\0\0\0" * 3
        case "int" | "long":
            wide = [-(2**63), 2**63 - 1, -65, 2**31] * ("logicalType" not in node)
            return avro("long", rng.choice([rng.randrange(10**6), *wide]))
        case "string":
            return avro(kind, str(UUID(int=rng.getrandbits(128))) if len(node) > 1 else "é🏆")
    values = {"null": None, "boolean": rng.random() < 0.5, "bytes": rng.randbytes(3)}
    return avro(kind, values.get(kind, rng.random()))


@pytest.mark.parametrize("names_branches", [True, False])
def test_any_record_of_any_schema_reads_as_in_fastavro(names_branches):
    options = dict.fromkeys(("return_record_name", "return_record_name_override"), names_branches)
    for seed in range(200):
        rng, whole, numbers, named = random.Random(seed), [], count(), {}
        fastavro.parse_schema(random_schema(rng, whole, numbers), named)  # as a registry refers to
        schema = random_schema(rng, whole, numbers)
        parsed, read = fastavro.parse_schema(schema, named), reader(schema, named, names_branches)
        for _ in range(5):
            data = random_bytes(rng, parsed, named)
            theirs = fastavro.schemaless_reader(io.BytesIO(data), parsed, None, **options)
            assert repr(read(data)) == repr(theirs), seed
            if data:
                with pytest.raises(Invalid):
                    read(data[: rng.randrange(len(data))])


def test_a_union_may_be_wide_and_arrays_deep():
    read = reader([record(f"R{at}", "int") for at in range(4000)])
    assert read(avro("long", 3999) + b"\2") == ("R3999", {"f0": 1})
    schema, value = "int", 1
    for _ in range(60):
        schema, value = array(schema), [value]
    assert reader(schema)(avro(schema, value)) == value


def doubling(levels):
    schema = record("R0")
    for at in range(levels):
        schema = record(f"R{at + 1}", schema, f"R{at}")
    return schema


HUGE = avro("long", 2**62)


@pytest.mark.parametrize(
    ("schema", "data", "message"),
    [
        (record("R", ["null", "R"]), b"\2" * 100_000 + b"\0", "nested too deeply"),
        (record("R", "R"), b"", "nested too deeply"),
        (array("null"), HUGE, "values of no bytes"),
        (array(record("R", *["null"] * 1000)), HUGE, "values of no bytes"),
        (array(array("null")), HUGE + (avro("long", 60_000) + b"\0") * 999, "values of no bytes"),
        (doubling(60), b"", "values of no bytes"),
        (array({"type": "fixed", "name": "F", "size": 1}), HUGE, "not a whole"),
        (["null", "int"], b"\4", "not a whole"),
        ({"type": "int", "logicalType": "date"}, avro("int", 2**31 - 1), "not a whole"),
    ],
    ids=range(9),
)
def test_a_record_that_would_never_end_or_is_damaged_is_refused(schema, data, message):
    with pytest.raises(Invalid, match=message):
        reader(schema)(data)


def test_a_schema_is_compiled_once_and_one_that_cannot_be_is_no_outage():
    unions = "int"
    for _ in range(120):
        unions = [unions]
    with StandInRegistry() as server, SchemaRegistryClient({"url": server.url}) as client:
        good, bad = (
            client.register_schema(name, Schema(json.dumps(record("R", one))))
            for name, one in {"good": "int", "bad": unions}.items()
        )
        registry = Registry(server.url, "test", {})
        assert registry.writer_schema(good) is registry.writer_schema(good)
        with pytest.raises(Invalid, match="cannot be compiled"):
            Inbound(registry.writer_schema).plain(b"\0" + bad.to_bytes(4))
        server.shutdown()
