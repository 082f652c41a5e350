"""Orders the matches of a file that end at the same time, as in one that has only dates."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from .match import Match, players_of

_NUMBER = re.compile(r"[0-9]+")


def set_sequences(matches: list[Match], has_ids: bool) -> None:
    """Numbers the matches that share a time and a player, since their order moves ratings.

    They keep the file's order. If its own ids differ only in their numbers, they take that order.
    """
    for simultaneous in by_time(matches):
        players = {one["match_id"]: players_of(one) for one in simultaneous}
        games = Counter(player for its in players.values() for player in its)
        ids = [name for name, its in players.items() if any(games[who] > 1 for who in its)]
        if has_ids and len({_NUMBER.sub("0", name) for name in ids}) == 1:
            ids.sort(key=lambda name: [*map(int, _NUMBER.findall(name))])
        numbers = {name: number for number, name in enumerate(ids, 1)}
        for one in simultaneous:
            one["sequence"] = numbers.get(one["match_id"])


def after(known: Iterable[Match], added: list[Match]) -> list[Match]:
    """Returns the added matches, renumbered to follow known ones of the same time and player."""
    last: dict[tuple[int, str], int] = {}  # by time and player
    for match in sorted(known, key=_order):
        last.update(dict.fromkeys(_seats(match), match["sequence"] or 0))
    if not last:
        return added
    starts: dict[int, int] = {}  # by time
    for seat in {seat for match in added for seat in _seats(match)} & last.keys():
        starts[seat[0]] = max(starts.get(seat[0], last[seat]), last[seat])
    return [
        {**match, "sequence": starts[match["ended_at"]] + (match["sequence"] or 1)}
        if match["ended_at"] in starts and (match["sequence"] or last.keys() & _seats(match))
        else match
        for match in added
    ]


def by_time(matches: Iterable[Match]) -> list[list[Match]]:
    """Returns the groups of two or more matches that end at the same time."""
    groups: defaultdict[int, list[Match]] = defaultdict(list)
    for match in matches:
        groups[match["ended_at"]].append(match)
    return [group for group in groups.values() if len(group) > 1]


def turns(simultaneous: Iterable[Match]) -> dict[str, list[str]]:
    """Returns the ids of each player's matches, in the order in which they are rated."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    for match in sorted(simultaneous, key=_order):
        for player_id in players_of(match):
            found[player_id].append(match["match_id"])
    return found


def _order(match: Match) -> tuple[bool, int, str]:
    return match["sequence"] is not None, match["sequence"] or 0, match["match_id"]


def _seats(match: Match) -> set[tuple[int, str]]:
    return {(match["ended_at"], player_id) for player_id in players_of(match)}
