"""Feeds a parser seeded damage to good input. It runs in a process of its own, which it caps."""

import json
import random
import resource
import sys

import fastavro

from ladderlog import Invalid, encode_command, encode_request, encode_result
from ladderlog.core.match import checked
from ladderlog.core.rules import Rules
from ladderlog.core.tokens import Claims, Keyring
from ladderlog.schemas.compiler import compile_foreign_reader
from ladderlog.schemas.inbound import Inbound
from ladderlog.schemas.matchmaking import REQUEST
from ladderlog.schemas.records import COMMAND, MATCH, RESULT
from ladderlog.sinks.pages import cursor_at, read_cursor

MEMORY_BYTES, CPU_S_AN_INPUT = 500 * 2**20, 0.0005
NASTY = [
    b"\xfe" + b"\xff" * 8 + b"\x01",
    b"\xfe\xff\xff\xff\x0f",
    b"\0",
    b"[" * 5000,
    b"9" * 5000,
    b"\\ud800",
    b"1e999",
    b"null",
    b"true",
    b"{}",
]
DUEL = {
    "match_id": "m",
    "ended_at": 5,
    "participants": [{"player_id": who, "score": 1.5} for who in "ab"],
}
TICKET = {"ticket_id": "t", "members": [{"player_id": "a", "pings": {"eu": 9.0}, "blocked": ["b"]}]}


def damaged(rng, good):
    data = bytearray(good)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(data) + 1)
        piece = rng.choice([rng.randbytes(1), rng.randbytes(1), b"", rng.choice(NASTY)])
        data[at : at + rng.choice([0, 1, 1, 3, 999])] = piece
    return bytes(data)


def framing():
    def writer_schema(number):
        if number != 1:
            raise Invalid("unknown")
        return read

    def parse(codec, value):
        record = Inbound(writer_schema).decode(codec, value)
        codec.encode(record)
        if codec is RESULT:
            MATCH.encode(checked(record["match"], rules))

    parsed = fastavro.parse_schema(RESULT.plain_schema, named := {})
    read = compile_foreign_reader(parsed, named, names_branches=True)
    rules = Rules()
    own = encode_result("g", DUEL)
    good = [
        (RESULT, own),
        (RESULT, b"\0\0\0\0\1" + own[10:]),
        (RESULT, json.dumps({"game": "g", "match": DUEL}).encode()),
        (COMMAND, encode_command("g", "correction", DUEL)),
        (REQUEST, encode_request("g", "ticket", TICKET)),
        (REQUEST, json.dumps({"game": "g", "body": {"Ticket": TICKET}}).encode()),
    ]
    return [(value, lambda data, codec=codec: parse(codec, data)) for codec, value in good]


def token():
    keyring = Keyring("secret")
    good = keyring.sign(Claims("g", "m", "s", "duel", "eu", 5, [["a"], ["b"]])).encode()

    def parse(data):
        keyring.open(data.decode(errors="surrogateescape"))
        assert data == good

    return [(good, parse)]


def cursor():
    good = cursor_at(b"\x80\x81\x05\x01ann").encode()

    def parse(data):
        read_cursor(data.decode(errors="surrogateescape"))
        assert data == good

    return [(good, parse)]


def main(parser, inputs):
    rng, targets, refused = random.Random(0), globals()[parser](), 0
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (round(10 + CPU_S_AN_INPUT * inputs),) * 2)
    for good, parse in targets:
        parse(good)
    for _ in range(inputs):
        good, parse = rng.choice(targets)
        try:
            parse(damaged(rng, good))
        except Invalid as error:
            assert "MemoryError" not in str(error)
            refused += 1
    print(refused)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
