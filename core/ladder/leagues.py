"""Decides which cohort each player joins. The ladder follows only what is then recorded."""

from collections import Counter
from collections.abc import Iterator
from itertools import count

import numpy as np

from ..address import GLOBAL, BoardId, cohort_name
from ..arrays import Ints
from ..board_rules import Cohorts as CohortRules
from ..entries import Joiner, Placement
from .boards import Boards
from .listing import Listing
from .names import CLAN, NOBODY
from .roster import ABSENT

PLACEMENT_PLAYERS = 500  # in one entry, which then fits any ledger
_WHY = {1: "promoted", 0: "stayed", -1: "relegated"}


def due_placements(boards: Boards, only_changed: bool = False) -> list[Placement]:
    """Returns the next placements: for each board, those of its earliest span that lacks some.

    Ask again once they are applied, since a span's leagues follow from the standings before it.
    `only_changed` is quicker, and right if none was due when the boards last forgot their changes.
    """
    due: dict[str, list[Placement]] = {}
    listings = boards.touched() if only_changed else boards.listings()
    with_cohorts = (one for one in listings if one.cohorts)
    for listing in sorted(with_cohorts, key=lambda one: boards.start_ms(one.board.span)):
        if listing.board.name not in due and len(slots := _unplaced(listing, only_changed)):
            due[listing.board.name] = list(_placements(boards, listing, slots))
    return [one for its in due.values() for one in its]


def place_all(boards: Boards) -> None:
    """Places everyone on a private ladder, as the `ladder` flow would."""
    while placements := due_placements(boards):
        for placement in placements:
            boards.place(placement)


def _unplaced(listing: Listing, only_changed: bool) -> Ints:
    tally = listing.tally
    slots = np.flatnonzero(tally.has_played & tally.changed if only_changed else tally.has_played)
    is_excluded = np.isin(tally.roster.players_in(slots), listing.excluded.of(tally))
    return slots[(listing.group_codes(slots) == NOBODY) & ~is_excluded]


def _placements(boards: Boards, listing: Listing, slots: Ints) -> Iterator[Placement]:
    """Fills each league's newest cohort, in the order of the players' first matches."""
    tally, cohorts, rules = listing.tally, listing.cohorts, listing.tally.board.cohorts
    assert cohorts is not None and rules
    players = tally.roster.players_in(slots)
    ids = listing.players.names(players).str.strip_prefix(CLAN)
    leagues = _leagues(boards, listing, rules, players)
    latest, sizes, joiners = dict(cohorts.latest), Counter[str](), []
    for _, player_id, (league, why) in sorted(
        zip(tally.began_ms(slots), ids, leagues, strict=True)
    ):
        for number in count(latest.get(league, 1)):
            if cohorts.sizes[name := cohort_name(league, number)] + sizes[name] < rules.size:
                latest[league], sizes[name] = number, sizes[name] + 1
                joiners.append(Joiner(player_id=player_id, league=league, cohort=number, why=why))  # pyright: ignore[reportArgumentType]
                break
    for start in range(0, len(joiners), PLACEMENT_PLAYERS):
        yield Placement(
            span=listing.board.span,
            board=listing.board.name,
            of_clans=tally.board.of == "clans",
            placed_before=len(cohorts.roster) + start,
            players=joiners[start : start + PLACEMENT_PLAYERS],
        )


def _leagues(
    boards: Boards, listing: Listing, rules: CohortRules, players: Ints
) -> list[tuple[str, str]]:
    """Returns each player's league and the reason for it, from their last cohort."""
    found, waiting = [(rules.leagues[0], "new")] * len(players), np.arange(len(players))
    start_ms, name = boards.start_ms(listing.board.span), listing.board.name
    spans = [(boards.start_ms(span), span) for span, board in boards.cohorts if board == name]
    for _, span in sorted((one for one in spans if one[0] < start_ms), reverse=True):
        cohorts = boards.cohorts[span, name]
        slots = cohorts.roster.find(players[waiting])
        rows, slots, waiting = (
            waiting[slots != ABSENT],
            slots[slots != ABSENT],
            waiting[slots == ABSENT],
        )
        if not len(rows):
            continue
        leagues = listing.labels.names(cohorts.cells["league"][slots])
        moves = boards.moves(BoardId(span, GLOBAL, name), slots).tolist()
        for row, league, move in zip(rows.tolist(), leagues, moves, strict=True):
            if league in rules.leagues:
                was = rules.leagues.index(league)
                now = min(max(was + move, 0), len(rules.leagues) - 1)
                found[row] = rules.leagues[now], _WHY[now - was]
    return found
