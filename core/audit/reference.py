"""One match's ratings, the slow way: from the `trueskill`, `glicko2` and `openskill` packages."""

import math
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

import glicko2
import trueskill
from openskill.models import PlackettLuce

from .. import rules
from ..times import DAY_MS

SCALE = 173.7178


class Row(NamedTuple):
    value: float
    uncertainty: float = 0.0
    volatility: float = 0.0
    games: float = 0
    last_played: float = 0


Teams = list[list[Row]]


def shown(rating: rules.Rating, row: Row) -> float:
    return row.value - (3 * row.uncertainty if isinstance(rating, rules.Gaussian) else 0)


def rate(rating: rules.Rating, teams: Teams, ranks: list[int], time_ms: int) -> Teams:
    """The rows of each team after the match."""
    match rating:
        case rules.Elo():
            rated = _elo(rating, teams, ranks)
        case rules.Glicko2():
            rated = _glicko2(rating, teams, ranks, time_ms)
        case rules.TrueSkill():
            rated = _trueskill(rating, teams, ranks)
        case rules.OpenSkill():
            rated = _openskill(rating, teams, ranks)
        case rules.Unrated():
            return teams

    def played(old: Row, new: Row) -> Row:
        return new._replace(games=old.games + 1, last_played=time_ms)

    return [list(map(played, old, new)) for old, new in zip(teams, rated, strict=True)]


class MendedGlicko2(glicko2.Player):
    """The package's `_f` squares the rating where the algorithm squares the deviation."""

    def _f(self, x: float, delta: float, v: float, a: float) -> float:
        spread = (self.rd / SCALE) ** 2 + v + math.exp(x)
        return math.exp(x) * (delta**2 - spread) / (2 * spread**2) - (x - a) / self._tau**2


class _MatchByMatch(MendedGlicko2):
    """Its rating period may be a fraction of one, and its volatility is bounded."""

    def __init__(self, rating: rules.Glicko2, row: Row, periods: float) -> None:
        super().__init__(*row[:3])  # pyright: ignore[reportArgumentType]
        self._tau = rating.tau
        self._max_volatility = rating.max_volatility
        self._periods = periods

    def _preRatingRD(self) -> None:
        self.vol = min(self.vol, self._max_volatility)
        self.rd = math.sqrt(self.rd**2 + self._periods * (self.vol * SCALE) ** 2)


def _share(rank: int, other: int) -> float:
    return 1 if rank < other else 0.5 if rank == other else 0


def _elo(rating: rules.Elo, teams: Teams, ranks: list[int]) -> Teams:
    def gain(ours: int) -> float:
        return rating.k * fmean(
            _share(ranks[ours], ranks[team]) - 1 / (1 + 10 ** ((means[team] - means[ours]) / 400))
            for team in range(len(teams))
            if team != ours
        )

    means = [fmean(row.value for row in team) for team in teams]
    return [[Row(row.value + gain(ours)) for row in team] for ours, team in enumerate(teams)]


def _glicko2(rating: rules.Glicko2, teams: Teams, ranks: list[int], time_ms: int) -> Teams:
    def periods(row: Row) -> float:
        return (time_ms - row.last_played) / DAY_MS / rating.period_days

    def aged(row: Row) -> float:
        growth = (periods(row) - 1) * (row.volatility * SCALE) ** 2
        if growth <= 0:
            return row.uncertainty
        return min(math.sqrt(row.uncertainty**2 + growth), rating.deviation)

    def update(row: Row, ours: int) -> Row:
        others = [team for team in range(len(teams)) if team != ours]
        one = _MatchByMatch(rating, row._replace(uncertainty=aged(row)), min(periods(row), 1))
        one.update_player(
            [row.value + means[team] - means[ours] for team in others],
            [math.sqrt(fmean(aged(them) ** 2 for them in teams[team])) for team in others],
            [_share(ranks[ours], ranks[team]) for team in others],
        )
        return Row(one.rating, max(min(one.rd, rating.deviation), rating.min_deviation), one.vol)

    means = [fmean(row.value for row in team) for team in teams]
    return [[update(row, ours) for row in team] for ours, team in enumerate(teams)]


def _trueskill(rating: rules.TrueSkill, teams: Teams, ranks: list[int]) -> Teams:
    def standing(team: int) -> tuple[float, ...]:
        total = sum(row.value for row in teams[team])
        variance = sum(row.uncertainty**2 + rating.tau**2 for row in teams[team])
        return ranks[team], round(-total, 8), round(-variance, 8), -len(teams[team])

    def update(row: Row, ours: int) -> Row:
        """The mean of what the row would get in the place of each team that equals its own."""
        variance = row.uncertainty**2 + rating.tau**2
        pulls, shrinks = [], []
        for team in (team for team in order if standing(team) == standing(ours)):
            old, new = teams[team][0], after[team][0]
            its_variance = old.uncertainty**2 + rating.tau**2
            pulls.append((new.mu - old.value) / its_variance)
            shrinks.append((its_variance - new.sigma**2) / its_variance**2)
        sigma = math.sqrt(variance - variance**2 * fmean(shrinks))
        return Row(row.value + variance * fmean(pulls), sigma)

    normal = NormalDist()  # the package's own is good to only seven digits
    backend = (lambda x: math.erfc(-x / math.sqrt(2)) / 2, normal.pdf, normal.inv_cdf)
    env: Any = trueskill.TrueSkill(
        rating.mu, rating.sigma, rating.beta, rating.tau, rating.draw_probability, backend
    )
    order = sorted(range(len(teams)), key=standing)
    groups = [[env.create_rating(*row[:2]) for row in teams[team]] for team in order]
    rated = env.rate(groups, [ranks[team] for team in order], min_delta=1e-12)
    after = dict(zip(order, rated, strict=True))
    return [[update(row, ours) for row in team] for ours, team in enumerate(teams)]


def _openskill(rating: rules.OpenSkill, teams: Teams, ranks: list[int]) -> Teams:
    model = PlackettLuce(rating.mu, rating.sigma, rating.beta, tau=rating.tau)
    groups = [[model.rating(row.value, row.uncertainty) for row in team] for team in teams]
    return [[Row(one.mu, one.sigma) for one in team] for team in model.rate(groups, [*ranks])]
