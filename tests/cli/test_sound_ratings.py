"""Ratings that must come out right, from files to boards, and what `verify` makes of them."""

from collections import Counter

import glicko2
import numpy as np
import pytest
from openskill.models import PlackettLuce

from ladderlog.core import rating_rules
from ladderlog.core.audit import recheck, reference
from support import build

BOARD = "arena:all:global"


def rules_of(system):
    return f'modes.it.rating.system = "{system}"\nboards.skill.by = "rating"\n'


def start(site, system, seeds=""):
    site.rules(f"[games.arena]\n{rules_of(system)}")
    if seeds:
        path = site.write("seeds.csv", f"player_id,rating,uncertainty\n{seeds}")
        site.run("seed", "arena", path, "--mode=it", "--at=2026-01-01")


def finish(site, day=1, **places):
    """Imports a match, and returns the board."""
    rows = [f"{day},2026-03-{day:02},{who},{place}\n" for who, place in places.items()]
    path = site.write("match.csv", "match_id,ended_at,player_id,place\n" + "".join(rows))
    site.run("import", "arena", path)
    return {who: float(score) for _, who, score in site.table(BOARD)}


def test_joint_winners_end_above_third_place(site):
    start(site, "openskill")
    shown = finish(site, a=1, b=1, c=3, d=4, e=5)
    assert shown["a"] == shown["b"] > shown["c"] > shown["d"] > shown["e"]
    assert shown["a"] == 2.256  # omega is 1 - 2/5, and delta 2 (1/5) (4/5)
    assert site.json("verify", "arena")["matches_recomputed"] == 1


@pytest.mark.parametrize("system", ["openskill", "trueskill"])
def test_a_win_that_was_certain_leaves_the_shown_rating_where_it_was(embedded, system):
    start(embedded, system, "ann,45,0.8\nbob,10,0.8")
    assert finish(embedded, ann=1, bob=2)["ann"] == 42.6
    assert embedded.json("verify", "arena")["matches_recomputed"] == 1


@pytest.mark.parametrize("bob", [1, 2], ids=["draw", "upset"])
def test_a_surprise_between_the_widest_seeds_gives_true_ratings(embedded, bob):
    """So far out, all that the result says is that the two performed alike."""
    start(embedded, "trueskill", "ann,-1e9,5\nbob,1e9,5")
    shown = finish(embedded, ann=1, bob=bob)
    variance, noise = 5**2 + (25 / 300) ** 2, (25 / 6) ** 2
    mu = 1e9 * noise / (variance + noise)
    sigma = (variance - variance**2 / (2 * (variance + noise))) ** 0.5
    expected = {"ann": -mu - 3 * sigma, "bob": mu - 3 * sigma}
    assert shown == pytest.approx(expected, abs=0.3)  # the margin of a draw makes up the rest
    assert all(abs(one) < 1e9 for one in finish(embedded, 2, cy=1, bob=2, ann=3).values())
    assert embedded.json("verify", "arena")["ok"]


def lobbies(system, players, matches=1):
    seats = [build.player(f"p{at}", place=at + 1) for at in range(players)]
    played = [build.match(f"m{at}", at, *seats) for at in range(matches)]
    # With the usual margin for a draw between each two of 1,000 places, the package gives up.
    more = "modes.it.rating.draw_probability = 0.001" if system == "trueskill" else ""
    return build.ladder_of(build.rules(rules_of(system) + more), *played)


@pytest.mark.parametrize("column", [0, 1], ids=["value", "uncertainty"])
@pytest.mark.parametrize("wrong", [np.nan, np.inf, -1e13])
def test_verify_fails_on_a_rating_that_is_not_finite_or_out_of_range(column, wrong):
    ladder = lobbies("trueskill", 2)
    assert recheck.recheck(ladder) == (1, [])
    ladder.rated_modes["it"].rows[0, column] = wrong
    assert "not finite or out of range" in str(recheck.recheck(ladder)[1])


def test_verify_fails_on_a_wild_rating_that_a_match_outside_its_sample_left(monkeypatch):
    monkeypatch.setattr(recheck, "SAMPLE_MATCHES", 0)
    ladder = lobbies("trueskill", 2, matches=2)
    segment = ladder.history.segments[0]
    state = segment.state.with_columns(segment.column("shown").clone().scatter(0, -(2**63)))
    ladder.history.segments[0] = segment.with_state(state)
    assert "not finite or out of range" in str(recheck.recheck(ladder)[1])


@pytest.mark.parametrize("system", ["elo", "glicko2", "trueskill", "openskill"])
def test_verify_finds_a_large_match_that_was_rated_wrongly(system):
    ladder = lobbies(system, 1000)
    assert recheck.recheck(ladder) == (1, [])
    segment = ladder.history.segments[0]
    state = segment.state.with_columns(segment.column("shown") + 5)
    ladder.history.segments[0] = segment.with_state(state)
    assert "gives" in recheck.recheck(ladder)[1][0]


@pytest.mark.parametrize(
    ("system", "owner", "name"),
    [
        ("glicko2", glicko2.Player, "_E"),
        ("elo", reference, "_share"),
        ("trueskill", reference, "sum"),
        ("openskill", reference, "sum"),
    ],
    ids=["glicko2", "elo", "trueskill", "openskill"],
)
def test_the_work_of_verify_grows_in_line_with_a_match(monkeypatch, system, owner, name):
    """It counts the calls of what the reference does for each pair of sides, or for each side."""
    ladders = {players: lobbies(system, players) for players in (100, 1000)}
    calls, original, rate = Counter(), getattr(owner, name, sum), PlackettLuce.rate

    def counted(*arguments):
        calls[players] += 1
        return original(*arguments)

    def all_pairs(model, teams, ranks):
        calls[players] += len(teams) ** 2
        return rate(model, teams, ranks)

    monkeypatch.setattr(owner, name, counted, raising=False)
    monkeypatch.setattr(PlackettLuce, "rate", all_pairs)
    for players in ladders:
        assert recheck.recheck(ladders[players]) == (1, [])
    assert 0 < calls[1000] <= 15 * calls[100]


@pytest.mark.parametrize("ranks", [[0, 1], [0, 0], [2, 0, 1, 3], [1, 0, 1, 1], [0, 1, 2, 2]])
def test_our_own_openskill_reference_is_the_package_unless_a_tie_is_ahead_of_someone(ranks):
    teams = [[reference.Row(20 + 3 * at, 8 - seat) for seat in range(at + 1)] for at in range(4)]
    teams, model = teams[: len(ranks)], PlackettLuce()
    theirs = model.rate([[model.rating(*row[:2]) for row in team] for team in teams], ranks)
    ours = reference.plackett_luce(rating_rules.OpenSkill(system="openskill"), teams, ranks)
    expected = np.array([(one.mu, one.sigma) for team in theirs for one in team])
    assert np.concatenate(ours)[:, :2] == pytest.approx(expected, abs=1e-9)
