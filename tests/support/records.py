"""Made-up records of any of our schemas."""

from ladderlog.schemas.conform import definitions, is_plain_union

OF_TOPICS = [
    "result",
    "command",
    "entry",
    "request",
    "decision",
    "outlook",
    "profile",
    "event",
    "reject",
    "bookmark",
]
_CHOICES = {
    "null": [None],
    "boolean": [True, False],
    "string": ["", "a", "é" * 32, "x" * 63, "🏆" * 40],
    "bytes": [b"", b"\xff" * 64],
    "double": [0.0, -1.5, 1e300],
    "int": [0, -1, 63, 64, -65, 2**31 - 1, -(2**31)],
    "long": [0, -64, 2**40, 2**63 - 1, -(2**63)],
}


def random_record(rng, schema):
    named = {node["name"]: node for node in definitions(schema)}

    def make(node):
        if isinstance(node, list):
            branch = rng.choice(node)
            name = branch if isinstance(branch, str) else branch.get("name")
            is_named = "null" not in node and not is_plain_union(node)
            return (f"ladderlog.{name}", make(branch)) if is_named else make(branch)
        if isinstance(node, str):
            return make(named[node]) if node in named else rng.choice(_CHOICES[node])
        match node["type"]:
            case "record":
                return {one["name"]: make(one["type"]) for one in node["fields"]}
            case "array":
                return [make(node["items"]) for _ in range(rng.randrange(3))]
            case "map":
                return {make("string"): make(node["values"]) for _ in range(rng.randrange(3))}
        return (
            rng.choice(node["symbols"]) if node["type"] == "enum" else rng.randbytes(node["size"])
        )

    return make(schema)
