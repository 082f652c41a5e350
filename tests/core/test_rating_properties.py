"""What holds of every match under every rating system, on seeded random matches."""

import math
import random
from itertools import combinations

import numpy as np
import pytest

from ladderlog.core import rules
from ladderlog.core.audit import reference
from ladderlog.core.audit.reference import Row
from ladderlog.core.ratings.rate import carry_all, new_room, rate
from ladderlog.core.ratings.row import settings_of
from ladderlog.core.times import DAY_MS
from support.deployment import first_few

SYSTEMS = ("elo", "glicko2", "trueskill", "openskill", "kalman")
ROOM = new_room()


def spread(rng, least, most):
    """Often one of the ends, and otherwise of any order of size between them."""
    return rng.choice([least, most, *(least * (most / least) ** rng.random() for _ in range(4))])


def extreme_rating(rng, system):
    """Any settings that a rules file may have."""
    if system == "elo":
        return {"k": spread(rng, 1e-3, 1e6)}
    if system == "kalman":
        return {name: spread(rng, 1e-3, 1e6) for name in ("deviation", "drift", "noise")}
    if system == "glicko2":
        deviation, volatility = spread(rng, 1e-3, 1e6), spread(rng, 1e-3, 1)
        return {
            "deviation": deviation,
            "min_deviation": deviation * rng.choice([0, 0.1, 1]),
            "volatility": min(volatility, 1),
            "max_volatility": 1,
            "tau": spread(rng, 0.01, 10),
            "period_days": spread(rng, 1e-3, 1e6),
        }
    rating = {name: spread(rng, 1e-3, 1e6) for name in ("sigma", "beta", "tau")}
    rating["tau"] *= rng.choice([0, 1])
    draws = {"draw_probability": rng.choice([0, 1e-5, 0.1, 0.99])}
    return rating | draws if system == "trueskill" else rating


def random_match(rng, system, is_extreme):
    """A mode, its settings, teams and ranks. Some teams are copies of others, seated otherwise."""
    table = {"rating": {"system": system} | (extreme_rating(rng, system) if is_extreme else {})}
    table["rating"] |= {"typical_margin": 1} if system == "kalman" else {}
    if rng.random() < 0.3:
        table["decay"] = {"after_days": 7, "per_day": 0.5}
        table["new_season"] = {"pull": 0.25, "inflate": 2}
    mode = rules.Mode.model_validate(table)
    settings = settings_of(mode)._replace(season_starts_ms=np.array([-30.0 * DAY_MS]))

    def row():
        played = 5, -rng.choice([0, 1000, DAY_MS, 20 * DAY_MS, 9000 * DAY_MS])
        value = rng.gauss(settings.value, settings.value / 4)
        uncertainty = settings.uncertainty * rng.choice([1, 0.1, rng.uniform(0.1, 1)])
        volatility = settings.volatility
        if is_extreme and rng.random() < 0.5:  # any seed
            value = rng.choice([-1, 1]) * spread(rng, 1e-3, 1e9)
            uncertainty = settings.uncertainty and rng.choice([0, 1, 1]) * spread(rng, 1e-3, 1e6)
            volatility = volatility and spread(rng, 1e-3, 1)
        return Row(round(value, 4), uncertainty, volatility, *played)

    sides, most = rng.choice([(2, 1), (2, 5), (3, 1), (4, 3), (8, 1), (30, 1)])
    kinds = [[row() for _ in range(rng.randint(1, most))] for _ in range(rng.randint(1, sides))]
    teams = [rng.sample(kind, len(kind)) for kind in rng.choices(kinds, k=sides)]
    places = rng.choice(
        [range(sides), rng.choices(range(sides), k=sides), rng.choices([0, 1], k=sides)]
    )
    return mode, settings, teams, [sum(other < one for other in places) for one in places]


def play(settings, teams, ranks, left=None):
    """The rows with which each team began, after decay and a new season, and those after."""
    side = np.array([at for at, team in enumerate(teams) for _ in team], np.int16)
    began = np.array([row for team in teams for row in team], float)
    ROOM.lobby[: len(side)], ROOM.rank[: len(teams)] = began, ranks
    rate(settings, ROOM, side, len(teams), np.array(left or [False] * len(side)), 0)
    carry_all(settings, began, np.zeros(len(side), np.int64))
    return [
        [[Row(*row) for row in rows[side == at].tolist()] for at in range(len(teams))]
        for rows in (began, ROOM.lobby[: len(side)])
    ]


@pytest.fixture(params=first_few(1, range(10)))
def seed(request):
    return request.param


@pytest.fixture(
    params=[(system, kind) for system in SYSTEMS for kind in ("usual", "extreme")], ids="-".join
)
def played(request, seed):
    """For each match: how its ratings are shown, the rows before and after, and the ranks."""
    (system, kind), rng = request.param, random.Random(seed)
    matches = []
    for _ in range(400):
        mode, settings, teams, ranks = random_match(rng, system, kind == "extreme")

        def shown(row, rating=mode.rating):
            return round(reference.shown(rating, row) * 1000)

        matches.append((shown, *play(settings, teams, ranks), ranks))
    return matches


def test_ratings_stay_finite_and_in_range(played):
    for _, _, after, _ in played:
        for row in (row for team in after for row in team):
            assert abs(row.value) <= 1e12 and 0 <= row.uncertainty < 1e7
            assert math.isfinite(row.volatility)


def test_a_win_never_lowers_the_shown_rating(played):
    wins = 0
    for shown, began, after, ranks in played:
        for at in (at for at, rank in enumerate(ranks) if rank == 0 < max(ranks)):
            for old, new in zip(began[at], after[at], strict=True):
                assert shown(new) >= shown(old)
                wins += 1
    assert wins > 400


def test_among_equals_a_better_place_never_ends_lower_and_the_same_place_ends_equal(played):
    pairs = {"ahead": 0, "tied": 0}
    for shown, began, after, ranks in played:
        teams = [sorted(zip(old, new, strict=True)) for old, new in zip(began, after, strict=True)]
        for one, other in combinations(sorted(range(len(ranks)), key=ranks.__getitem__), 2):
            if sorted(began[one]) != sorted(began[other]):
                continue
            is_tie = ranks[one] == ranks[other]
            pairs["tied" if is_tie else "ahead"] += 1
            for (_, ours), (_, theirs) in zip(teams[one], teams[other], strict=True):
                assert shown(ours) == shown(theirs) if is_tie else shown(ours) >= shown(theirs)
    assert min(pairs.values()) > 400


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_reference_agrees_on_usual_matches(system, seed):
    rng = random.Random(seed)
    for _ in range(60):
        mode, settings, teams, ranks = random_match(rng, system, is_extreme=False)
        began, after = play(settings, teams, ranks)
        expected = reference.rate(mode.rating, began, ranks, 0)
        assert np.concatenate(after) == pytest.approx(np.concatenate(expected), abs=1e-5)


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_leaver_is_rated_as_if_their_side_had_come_last(system):
    rng = random.Random(1)
    for _ in range(40):
        _, settings, teams, ranks = random_match(rng, system, is_extreme=False)
        left = [[seat > 0 and rng.random() < 0.6 for seat in range(len(team))] for team in teams]
        _, expected = play(settings, teams, ranks)
        for at in (at for at, gone in enumerate(left) if any(gone)):
            _, as_last = play(settings, teams, [*ranks[:at], len(ranks), *ranks[at + 1 :]])
            for seat in np.flatnonzero(left[at]):
                expected[at][seat] = as_last[at][seat]
        assert play(settings, teams, ranks, [one for team in left for one in team])[1] == expected
