"""Decides which cohort each player joins. The ladder follows only what is then recorded."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..address import cohort_name
from ..arrays import Ints
from ..board_rules import Cohorts as CohortRules
from ..entries import Joiner, Placement, Why
from .boards import Boards
from .listing import Listing
from .names import CLAN, NOBODY
from .roster import ABSENT

PLACEMENT_PLAYERS = 500  # in one entry, which then fits any ledger
_WHY: dict[int, Why] = {1: "promoted", 0: "stayed", -1: "relegated"}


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
    slots = np.flatnonzero(tally.has_played)
    slots = slots[tally.changed[slots] != 0] if only_changed else slots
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
    arrivals = zip(tally.began_ms(slots).tolist(), ids, leagues, strict=True)
    for _, player_id, (league, why) in sorted(arrivals):
        number = latest.setdefault(league, 1)
        name = cohort_name(league, number)
        if cohorts.sizes[name] + sizes[name] >= rules.size:
            number = latest[league] = number + 1
        sizes[cohort_name(league, number)] += 1
        level = rules.leagues.index(league)
        joiners.append(
            Joiner(player_id=player_id, league=league, level=level, cohort=number, why=why)
        )
    for start in range(0, len(joiners), PLACEMENT_PLAYERS):
        yield Placement(
            span=listing.board.span,
            board=listing.board.name,
            edition=rules.edition,
            of_clans=tally.board.of == "clans",
            placed_before=len(cohorts.roster) + start,
            players=joiners[start : start + PLACEMENT_PLAYERS],
        )


def _leagues(
    boards: Boards, listing: Listing, rules: CohortRules, players: Ints
) -> list[tuple[str, Why]]:
    """Returns each player's league and the reason for it, from their last cohort.

    If their league is no longer listed, the one that now has its level stands in for it.
    """
    found: list[tuple[str, Why]] = [(rules.leagues[0], "new")] * len(players)
    waiting, top = np.arange(len(players)), len(rules.leagues) - 1
    start_ms, name = boards.start_ms(listing.board.span), listing.board.name
    keys = (key for key in reversed(boards.cohorts_in_force()) if key.board == name)
    for key in (key for key in keys if boards.start_ms(key.span) < start_ms):
        cohorts = boards.cohorts[key]
        slots = cohorts.roster.find(players[waiting])
        was_in_it = slots != ABSENT
        rows, slots, waiting = waiting[was_in_it], slots[was_in_it], waiting[~was_in_it]
        if not len(rows):
            continue
        leagues = listing.labels.names(cohorts.cells["league"][slots])
        levels, moves = cohorts.cells["level"][slots].tolist(), boards.moves(key, slots).tolist()
        for row, league, level, move in zip(rows.tolist(), leagues, levels, moves, strict=True):
            was = rules.leagues.index(league) if league in rules.leagues else min(level, top)
            now = min(max(was + move, 0), top)
            found[row] = rules.leagues[now], _WHY[now - was]
    return found
