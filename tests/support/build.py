"""Short ways to write rules, matches and ledgers."""

import tomllib
from datetime import datetime
from types import SimpleNamespace

import numpy as np

from ladderlog.core.entries import Command, Entry, command_identity, identity
from ladderlog.core.ids import shown_id
from ladderlog.core.ladder.ladder import Ladder
from ladderlog.core.match import checked
from ladderlog.core.rules import parse_games
from ladderlog.core.sortkey import score_of
from ladderlog.core.times import to_ms
from ladderlog.schemas.columnar import decode_entries
from ladderlog.schemas.records import encode_entry, to_entry


def ms(text):
    return to_ms(datetime.fromisoformat(text))


def rules(toml=""):
    return parse_games({"games": {"arena": tomllib.loads(toml)}})["arena"]


def player(player_id, score=None, **more):
    blank = {
        "team": None,
        "place": None,
        "outcome": None,
        "left": False,
        "clan": None,
        "verified": None,
        "stats": {},
        "tags": {},
    }
    return {"player_id": player_id, "score": score, **blank, **more}


def match(match_id, ended_at, *participants, **more):
    blank = {"mode": None, "region": None, "started_at": None, "team_scores": False}
    blank |= {"sequence": None, "tags": {}}
    header = {"match_id": match_id, "ended_at": ended_at}
    return {**header, "participants": list(participants), **blank, **more}


def duel(match_id, ended_at, winner, loser, **more):
    return match(match_id, ended_at, player(winner, 1), player(loser, 0), **more)


def run(match_id, ended_at, player_id, score):
    return match(match_id, ended_at, player(player_id, score))


def first_entry(game_rules):
    body = {"rules": game_rules.recorded(), "since": None, "settings": None, "boards": None}
    return Entry("rules", body, identity(b"first"), 0)


def result(one, game_rules, **more):
    return to_entry(Command("arena", "result", checked(one, game_rules), **more), 0)


def command(kind, body, command_id, **more):
    blanks = {
        "rules": {"settings": None, "boards": None},
        "revert": {"entries": None, "mode": None, "region": None},
        "review": {"result": None},
    }
    blanks["adjustment"] = {"group": None}
    return Entry(kind, blanks.get(kind, {}) | body, command_identity(command_id), 0, **more)


class MemorySegmentStore:
    """Stands in for files where a test is not about them."""

    class Item:
        def __init__(self, frame):
            self._frame = frame

        def read(self, columns):
            return self._frame.select(columns or self._frame.columns)

        def read_ahead(self, columns):
            pass

    def put(self, frame):
        return self.Item(frame)

    def map(self, parts):
        return SimpleNamespace(numbers=np.concatenate(list(parts)))


def feed(ladder, entries):
    """Apply more entries, through their bytes."""
    offsets = list(range(ladder.offset, ladder.offset + len(entries)))
    values = [encode_entry(entry) for entry in entries]
    ladder.apply(decode_entries(offsets, values, ladder.offset + len(entries)))
    return ladder


def ladder_of(game_rules, *matches):
    entries = [one if isinstance(one, Entry) else result(one, game_rules) for one in matches]
    return feed(Ladder(MemorySegmentStore()), [first_entry(game_rules), *entries])


def ranked(keys):
    """(rank, player, score) in board order, from a mapping of players to sort keys."""
    order = sorted((key, player_id) for player_id, key in keys.items())
    first_of = {key: rank for rank, (key, _) in reversed(list(enumerate(order, 1)))}
    return [
        (first_of[key], shown_id(player_id.decode()), score_of(key)) for key, player_id in order
    ]


def tables(ladder):
    """Every board of a ladder, by `season:region:board`."""
    for span in list(ladder.boards.closed):
        ladder.boards.reopen(span)
    return {
        str(board): ranked(
            {
                player_id: key
                for chunk in ladder.boards.standings(board)
                for player_id, key in zip(chunk.players, chunk.keys, strict=True)
            }
        )
        for board in ladder.boards.ids()
    }
