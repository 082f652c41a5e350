"""One match's ratings, from the `trueskill`, `glicko2` and `openskill` packages."""

import math
from statistics import NormalDist, fmean
from typing import NamedTuple

import glicko2
import trueskill
from openskill.models import PlackettLuce

DAY_MS = 86_400_000


class Row(NamedTuple):
    value: float
    uncertainty: float = 0.0
    volatility: float = 0.0
    games: int = 0
    last_played: int = 0


class MendedGlicko2(glicko2.Player):
    """The package's `_f` squares the rating where the algorithm squares the deviation."""

    def _f(self, x, delta, v, a):
        spread = (self.rd / 173.7178) ** 2 + v + math.exp(x)
        return math.exp(x) * (delta**2 - spread) / (2 * spread**2) - (x - a) / self._tau**2


def newcomer(rating):
    if rating.system == "elo":
        return Row(rating.start)
    if rating.system == "glicko2":
        return Row(rating.start, rating.deviation, rating.volatility)
    return Row(rating.mu, rating.sigma)


def shown(rating, row):
    return row.value - (3 * row.uncertainty if rating.system in ("trueskill", "openskill") else 0)


def rate(rating, teams, ranks, time_ms):
    """The rows of each team after the match."""
    rated = globals()[f"_{rating.system}"](rating, teams, ranks, time_ms)
    return [
        [
            Row(*new)._replace(games=old.games + 1, last_played=time_ms)
            for old, new in zip(*pair, strict=True)
        ]
        for pair in zip(teams, rated, strict=True)
    ]


def _share(rank, other):
    return 1 if rank < other else 0.5 if rank == other else 0


def _elo(rating, teams, ranks, _):
    means = [fmean(row.value for row in team) for team in teams]
    gains = [
        rating.k
        * fmean(
            _share(ranks[a], ranks[b]) - 1 / (1 + 10 ** ((means[b] - means[a]) / 400))
            for b in range(len(teams))
            if b != a
        )
        for a in range(len(teams))
    ]
    return [[(row.value + gain,) for row in team] for team, gain in zip(teams, gains, strict=True)]


def _glicko2(rating, teams, ranks, time_ms):
    def periods(row):
        return (time_ms - row.last_played) / DAY_MS / rating.period_days if row.games else 0

    def aged(row):
        growth = max(periods(row) - 1, 0) * (row.volatility * 173.7178) ** 2
        return min(math.sqrt(row.uncertainty**2 + growth), rating.deviation)

    class Player(MendedGlicko2):
        _tau = rating.tau

        def _preRatingRD(self):
            self.vol = min(self.vol, rating.max_volatility)
            self.rd = math.sqrt(self.rd**2 + self.periods * (self.vol * 173.7178) ** 2)

    def update(row, ours):
        others = [team for team in range(len(teams)) if team != ours]
        one = Player(row.value, aged(row), row.volatility)
        one.periods = min(periods(row), 1)
        one.update_player(
            [row.value + means[team] - means[ours] for team in others],
            [math.sqrt(fmean(aged(them) ** 2 for them in teams[team])) for team in others],
            [_share(ranks[ours], ranks[team]) for team in others],
        )
        return one.rating, max(min(one.rd, rating.deviation), rating.min_deviation), one.vol

    means = [fmean(row.value for row in team) for team in teams]
    return [[update(row, ours) for row in team] for ours, team in enumerate(teams)]


def _trueskill(rating, teams, ranks, _):
    normal = NormalDist()
    backend = (lambda x: math.erfc(-x / math.sqrt(2)) / 2, normal.pdf, normal.inv_cdf)
    env = trueskill.TrueSkill(
        rating.mu, rating.sigma, rating.beta, rating.tau, rating.draw_probability, backend
    )

    def standing(team):
        total = sum(row.value for row in teams[team])
        variance = sum(row.uncertainty**2 + rating.tau**2 for row in teams[team])
        return ranks[team], round(-total, 8), round(-variance, 8), -len(teams[team])

    order = sorted(range(len(teams)), key=standing)
    groups = [
        [trueskill.Rating(row.value, row.uncertainty) for row in teams[team]] for team in order
    ]
    after = dict(
        zip(order, env.rate(groups, [ranks[team] for team in order], min_delta=1e-12), strict=True)
    )

    def update(row, ours):
        """The mean of what the row would get in the place of each team that equals its own."""
        variance, pulls, shrinks = row.uncertainty**2 + rating.tau**2, [], []
        for team in (team for team in order if standing(team) == standing(ours)):
            old, new = teams[team][0], after[team][0]
            its_variance = old.uncertainty**2 + rating.tau**2
            pulls.append((new.mu - old.value) / its_variance)
            shrinks.append((its_variance - new.sigma**2) / its_variance**2)
        return row.value + variance * fmean(pulls), math.sqrt(
            variance - variance**2 * fmean(shrinks)
        )

    return [[update(row, ours) for row in team] for ours, team in enumerate(teams)]


def _openskill(rating, teams, ranks, _):
    model = PlackettLuce(rating.mu, rating.sigma, rating.beta, tau=rating.tau)
    groups = [[model.rating(row.value, row.uncertainty) for row in team] for team in teams]
    return [[(one.mu, one.sigma) for one in team] for team in model.rate(groups, list(ranks))]
