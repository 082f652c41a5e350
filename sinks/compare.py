"""Compares what a store holds with a ladder."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..core.address import DISTINCT, HISTOGRAMS, RESTRICTIONS, BoardId
from ..core.errors import Unavailable
from ..core.ladder.ladder import Ladder
from ..core.sortkey import IN_GROUP, score_of, split_member
from .archive import Archive
from .published import StoreContent
from .publisher import by_shard
from .store import Layout, Store


class Difference(NamedTuple):
    board: str | None
    player_id: str | None
    problem: str


def compare(store: Store, layout: Layout, content: StoreContent) -> Iterator[Difference]:
    """Yields each entry in which the store differs from the content.

    It skips what is left of a retired span: no one reads that, and the next day's `retire` drops
    it.
    """
    held = {board for board in store.boards(layout) if board.span not in content.archived}
    for board in sorted({*held, *content.ids()} - {HISTOGRAMS}):
        expected: defaultdict[int, dict[bytes, bytes]] = defaultdict(dict)
        for shard, (_, players, keys) in by_shard(layout, content.standings(board)):
            expected[shard].update(zip(players, keys, strict=True))
        for shard in range(layout.shards):
            members, keys = store.dump(layout, shard, board)
            if board.is_ranked:
                problems = _problems(expected[shard], members, keys)
            else:
                wrong = {player for player, _ in keys.items() ^ expected[shard].items()}
                problems = dict.fromkeys(wrong, "the row differs")
            for player, problem in sorted(problems.items()):
                yield Difference(*whose(layout, board, player), problem)


def compare_archives(game: str, archived: dict[str, str], ladder: Ladder) -> Iterator[Difference]:
    for board in ladder.boards.ids():
        if board.span not in archived:
            continue
        try:
            members = ladder.boards.members(board).drop("member")
            if not members.equals(Archive(archived[board.span]).table(board, members.columns)):
                yield Difference(board.address(game), None, "its archive differs from the log")
        except Unavailable as error:
            yield Difference(board.address(game), None, str(error))


def whose(layout: Layout, board: BoardId, stored_id: bytes) -> tuple[str, str | None]:
    """Names the board and the player of a store's row. A distinct key is no one player's."""
    text = stored_id.decode(errors="replace")
    if board == RESTRICTIONS:
        return "bans and smurfs", text
    if not board.span:
        return board.region or f"ratings of {board.name}", text
    (ranked, table), (group, _, player_id) = board.parts(), text.rpartition(IN_GROUP)
    if table == DISTINCT:
        return f"the dense ranks of {ranked.address(layout.game)}", None
    return ranked.address(layout.game, group), player_id


def _problems(
    expected: dict[bytes, bytes], members: set[bytes], keys: dict[bytes, bytes]
) -> dict[bytes, str]:
    """Describes each player whose member or key is wrong."""
    true_members = {key + player for player, key in expected.items()}
    missing = [*(expected.items() - keys.items()), *map(_split, true_members - members)]
    wrong = [*(keys.items() - expected.items()), *map(_split, members - true_members)]
    held = {player: None for player, _ in missing} | dict(wrong)
    return {player: _problem(expected.get(player), key) for player, key in held.items()}


def _problem(true_key: bytes | None, held_key: bytes | None) -> str:
    true, held = _score(true_key), _score(held_key)
    if true == held:
        return f"{true} is right, but the tie order is not"
    return f"the store has {held}, and the log gives {true}"


def _split(member: bytes) -> tuple[bytes, bytes]:
    try:
        key, player_id = split_member(member)
        return player_id.encode(), key
    except (ValueError, IndexError):
        return member, b""


def _score(key: bytes | None) -> str:
    try:
        return "no entry" if key is None else str(score_of(key))
    except IndexError:
        return "an unreadable entry"
