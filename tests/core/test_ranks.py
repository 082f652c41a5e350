"""Visible ranks, and what the new settings of ratings do."""

import math
import random

import numpy as np
import pytest

from support.build import duel, ladder_of, match, ms, player, rules, tables

DAY_MS, START_MS = 86_400_000, ms("2026-03-01")
RANKED = """
seasons.every = "month"
boards.ranked.by = "rank"
[modes.duel]
rating = {{ system = "elo", k = 0.001 }}
ranks = {{ tiers = ["bronze", "silver", "gold"], divisions = 1, placement_games = 2, {} }}
"""


def points_after(results, keys="shield_games = 0"):
    """Ann's score after each win, loss, or new month. Her hidden rating stays at that of silver."""
    matches, scores, month = [], [], 3
    for at, result in enumerate(results):
        month += result == "|"
        if result != "|":
            sides = ("ann", f"p{at}")[:: 1 if result == "W" else -1]
            matches.append(duel(f"m{at}", ms(f"2026-0{month}-01") + at, *sides))
            table = tables(ladder_of(rules(RANKED.format(keys)), *matches))
            scores += [one[2] for one in table[f"2026-0{month}:global:ranked"] if one[1] == "ann"]
    return scores


def test_placement_counts_down_and_then_goes_by_the_hidden_rating():
    assert points_after("WL") == [-1, 150]


def test_points_lean_toward_the_hidden_rating():
    assert points_after("WLWWWWL")[1:] == [150, 170, 190, 209, 228, 206]
    assert points_after("WLLLLLW")[1:] == [150, 130, 110, 91, 72, 94]


def test_a_shield_holds_a_tier_for_some_games_and_a_floor_for_the_season():
    assert points_after("WLLLLLL", "shield_games = 4")[1:] == [150, 130, 110, 100, 100, 81]
    assert points_after("WLLLLLLL", 'floors = ["silver"]')[-3:] == [100, 100, 100]


def test_a_new_season_places_again_or_drops_divisions():
    assert points_after("WLW|WL")[3:] == [-1, 150]
    assert points_after("WLW|W", "new_season = 1")[3:] == [92]


def elo_by_hand(games):
    """FiveThirtyEight's rule, with K 20 and a home advantage of 65."""
    ratings = dict.fromkeys("abcdef", 1500.0)
    for home, away, ours, theirs, is_neutral in games:
        lead = ratings[home] - ratings[away] + (0 if is_neutral else 65)
        result = 0.5 if ours == theirs else float(ours > theirs)
        damping = 1 if ours == theirs else 0.001 * (lead if result else -lead) + 2.2
        factor = math.log(max(abs(ours - theirs), 1) + 1) * 2.2 / damping
        shift = 20 * factor * (result - 1 / (1 + 10 ** (-lead / 400)))
        ratings[home], ratings[away] = ratings[home] + shift, ratings[away] - shift
    return ratings


def test_elo_with_a_margin_and_a_home_advantage_agrees_with_a_plain_reference():
    rng = random.Random(0)
    games = [
        (*rng.sample("abcdef", 2), rng.randrange(30), rng.randrange(25), rng.random() < 0.2)
        for _ in range(500)
    ]
    matches = (
        match(
            f"m{at}",
            START_MS + at,
            player(home, ours, tags={"side": "home"}),
            player(away, theirs),
            tags={"neutral": "true"} if is_neutral else {},
        )
        for at, (home, away, ours, theirs, is_neutral) in enumerate(games)
    )
    elo = 'modes.duel.rating = { system = "elo", k = 20, margin = true, advantage = { home = 65 } }'
    ours = ladder_of(rules(elo), *matches).ratings("duel")
    assert dict(ours["player_id", "value"].rows()) == pytest.approx(elo_by_hand(games), abs=1e-9)


def test_own_stats_rank_players_better_after_ten_matches_than_openskill():
    """A player's kills are their skill plus twice as much luck, and the team with more wins."""
    rng = np.random.default_rng(0)
    skill, matches = rng.normal(size=500), []
    for at, seats in enumerate(
        np.concatenate([rng.permutation(500) for _ in range(10)]).reshape(-1, 10)
    ):
        kills = 10 + skill[seats] + 2 * rng.normal(size=10)
        won = kills[:5].sum() > kills[5:].sum()
        players = (
            player(
                f"{who:03}",
                team="ab"[seat // 5],
                outcome="win" if won == (seat < 5) else "loss",
                stats={"kills": float(kills[seat])},
            )
            for seat, who in enumerate(seats)
        )
        matches.append(match(f"m{at}", START_MS + at * 60_000, *players))

    def agreement(rating):
        values = ladder_of(rules(f"modes.duel.rating = {{ {rating} }}"), *matches).ratings("duel")
        return np.corrcoef(values["value"].rank(), skill.argsort().argsort())[0, 1]

    kalman = (
        'system = "kalman", typical_margin = 1, performance = "stats.kills", performance_spread = 2'
    )
    assert agreement('system = "openskill"') < 0.5 < 0.75 < agreement(kalman)
