"""One match's ratings, the slow way: from the `trueskill`, `glicko2` and `openskill` packages."""

import math
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from itertools import accumulate, groupby
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

import glicko2
import trueskill
from openskill.models import PlackettLuce

from .. import rating_rules as rules
from ..ratings.row import MAX_VALUE
from ..times import DAY_MS

SCALE = 173.7178
OPENSKILL_SIDES = 100  # the most that go to the package, which takes time by their square


class Row(NamedTuple):
    value: float
    uncertainty: float = 0.0
    volatility: float = 0.0
    games: float = 0
    last_played: float = 0


class Terms(NamedTuple):
    """What bears on one player's rating in a match, besides the order of finish."""

    advantage: float = 0.0
    weight: float = 1.0
    score: float = math.nan  # their side's
    performance: float = math.nan


Teams = list[list[Row]]
TeamTerms = list[list[Terms]]
Rater = Callable[[int, int], Row]  # gives the new row of a team's seat


def shown(rating: rules.Rating, row: Row) -> float:
    return row.value - (3 * row.uncertainty if isinstance(rating, rules.Gaussian) else 0)


def rate(
    rating: rules.Rating,
    teams: Teams,
    ranks: list[int],
    time_ms: int,
    terms: TeamTerms | None = None,
) -> Teams:
    """Returns the rows of each team after the match."""
    rated = rater(rating, teams, ranks, time_ms, terms or [[Terms()] * len(one) for one in teams])
    return [[rated(at, seat) for seat in range(len(team))] for at, team in enumerate(teams)]


def rater(
    rating: rules.Rating, teams: Teams, ranks: list[int], time_ms: int, terms: TeamTerms
) -> Rater:
    """Returns a function that rates one player.

    Making it, and each call, take time in line with the size of the match.
    """

    def weighed(at: int, seat: int) -> Row:
        old, new, (advantage, weight, *_) = teams[at][seat], published(at, seat), terms[at][seat]
        value = old.value + weight * (new.value - advantage - old.value)
        regained = max(1 - weight, 0) * max(old.uncertainty - new.uncertainty, 0)
        return _bounded(new._replace(value=value, uncertainty=new.uncertainty + regained))

    helped = [
        [row._replace(value=row.value + its.advantage) for row, its in zip(*pair, strict=True)]
        for pair in zip(teams, terms, strict=True)
    ]
    match rating:
        case rules.Elo():
            published = _elo(rating, helped, ranks, terms)
        case rules.Glicko2():
            published = _glicko2(rating, helped, ranks, time_ms)
        case rules.Kalman():
            published = _kalman(rating, helped, ranks, time_ms, terms)
        case rules.TrueSkill():
            published = _seats_of(_trueskill(rating, helped, ranks))
        case rules.OpenSkill():
            published = _seats_of(_openskill(rating, helped, ranks))
        case rules.Unrated():
            return _seats_of(teams)
    is_gaussian = isinstance(rating, rules.TrueSkill | rules.OpenSkill)
    ordered = _in_order(rating, teams, helped, ranks, weighed) if is_gaussian else weighed
    first, last = min(ranks), max(ranks)

    def rated(at: int, seat: int) -> Row:
        old, new = teams[at][seat], ordered(at, seat)
        if first == ranks[at] < last and shown(rating, new) < shown(rating, old):
            surer = old._replace(uncertainty=min(old.uncertainty, new.uncertainty))
            gained = shown(rating, surer) - shown(rating, old)
            new = _lifted(rating, new, surer._replace(value=old.value - gained))
        return new._replace(games=old.games + 1, last_played=time_ms)

    return rated


def _seats_of(teams: Teams) -> Rater:
    return lambda at, seat: teams[at][seat]


def _bounded(row: Row) -> Row:
    return row._replace(value=min(max(row.value, -MAX_VALUE), MAX_VALUE))


def _lifted(rating: rules.Rating, row: Row, floor: Row) -> Row:
    """Returns the row, raised to a floor both in value and as shown."""
    value = max(row.value, floor.value)
    if not isinstance(rating, rules.Gaussian):
        return row._replace(value=value)
    return Row(value, (value - max(shown(rating, row), shown(rating, floor))) / 3)


def _strength(rating: rules.Gaussian, team: list[Row]) -> tuple[float, ...]:
    """Returns a key that sorts teams strongest first, and is the same for equal ones."""
    variance = math.fsum(row.uncertainty**2 + rating.tau**2 for row in team)
    return round(-math.fsum(row.value for row in team), 8), round(-variance, 8), -len(team)


def _in_order(
    rating: rules.TrueSkill | rules.OpenSkill,
    teams: Teams,
    helped: Teams,
    ranks: list[int],
    rated: Rater,
) -> Rater:
    """Lifts each player to their equals on equal teams that finished behind."""
    floors: dict[tuple[float, ...], Row] = {}
    after = [[*team] for team in teams]
    worst_first = sorted(range(len(teams)), key=ranks.__getitem__, reverse=True)
    for _, tied in groupby(worst_first, ranks.__getitem__):
        behind = dict(floors)
        for at in tied:
            strength = _strength(rating, helped[at])
            for seat, old in enumerate(teams[at]):
                equals = *strength, round(old.value, 8), round(old.uncertainty, 8)
                new = after[at][seat] = _lifted(
                    rating, new := rated(at, seat), behind.get(equals, new)
                )
                floors[equals] = _lifted(rating, new, floors.get(equals, new))
    return _seats_of(after)


class MendedGlicko2(glicko2.Player):
    """Glicko-2 with the package's `_f` mended: it squared the rating in place of the deviation."""

    def _f(self, x: float, delta: float, v: float, a: float) -> float:
        spread = (self.rd / SCALE) ** 2 + v + math.exp(x)
        return math.exp(x) * (delta**2 - spread) / (2 * spread**2) - (x - a) / self._tau**2


class _MatchByMatch(MendedGlicko2):
    """Glicko-2 with fractional rating periods, and with bounds on the volatility and on v."""

    def __init__(self, rating: rules.Glicko2, row: Row, periods: float) -> None:
        super().__init__(row.value, row.uncertainty, row.volatility)  # pyright: ignore[reportArgumentType]
        self._tau = rating.tau
        self._max_volatility = rating.max_volatility
        self._periods = periods

    def _v(self, rating_list: list[float], RD_list: list[float]) -> float:
        return min(super()._v(rating_list, RD_list), 1e12)

    def _preRatingRD(self) -> None:
        self.vol = min(self.vol, self._max_volatility)
        self.rd = math.sqrt(self.rd**2 + self._periods * (self.vol * SCALE) ** 2)


def _share(rank: int, other: int) -> float:
    return 1 if rank < other else 0.5 if rank == other else 0


def _elo(rating: rules.Elo, teams: Teams, ranks: list[int], terms: TeamTerms) -> Rater:
    def surprise(ours: int, theirs: int) -> float:
        lead, took = means[ours] - means[theirs], _share(ranks[ours], ranks[theirs])
        margin, factor = abs(terms[ours][0].score - terms[theirs][0].score), 1.0
        if rating.margin and not math.isnan(margin):
            damping = {1: 2.2 + lead / 1000, 0.5: 1, 0: 2.2 - lead / 1000}[took]
            factor = math.log(max(margin, 1) + 1) * 2.2 / max(damping, 1)
        return factor * (took - 1 / (1 + 10 ** (-lead / 400)))

    def update(ours: int, seat: int) -> Row:
        row, others = teams[ours][seat], (team for team in range(len(teams)) if team != ours)
        k = rating.first_k if row.games < rating.first_games else rating.k
        return Row(row.value + k * fmean(surprise(ours, team) for team in others))

    means = [fmean(row.value for row in team) for team in teams]
    return update


def _kalman(
    rating: rules.Kalman, teams: Teams, ranks: list[int], time_ms: int, terms: TeamTerms
) -> Rater:
    """No package has this system, so these are the textbook's equations."""

    def variance(row: Row) -> float:
        idle_days = (time_ms - row.last_played) / DAY_MS
        return min(row.uncertainty**2 + idle_days * rating.drift**2, rating.deviation**2)

    def observed(ours: int, theirs: int) -> float:
        sign = 2 * _share(ranks[ours], ranks[theirs]) - 1
        typical = sign * (terms[ours][0].score - terms[theirs][0].score) / rating.typical_margin
        return rating.noise * sign * (min(typical**rating.power, 5) if typical > 0 else 1)

    def corrected(
        mean: float, prior: float, h: float, error: float, s: float
    ) -> tuple[float, float]:
        return mean + prior * h * error / s, max(prior - (prior * h) ** 2 / s, 0)

    @cache
    def by_margin(ours: int) -> list[tuple[float, float]]:
        others = [team for team in range(len(teams)) if team != ours]
        error = fmean(observed(ours, team) - means[ours] + means[team] for team in others)
        s = spreads[ours] + sum(spreads[team] for team in others) / len(others) ** 2
        return [
            corrected(row.value, variance(row), 1 / len(teams[ours]), error, s)
            for row in teams[ours]
        ]

    def update(ours: int, seat: int) -> Row:
        (mean, prior), own = by_margin(ours)[seat], terms[ours][seat].performance
        mates = [at for at, its in enumerate(terms[ours]) if not math.isnan(its.performance)]
        if rating.performance_spread and seat in mates and len(mates) > 1:
            z = (
                own - fmean(terms[ours][at].performance for at in mates)
            ) / rating.performance_spread
            lead, h = mean - fmean(by_margin(ours)[at][0] for at in mates), 1 - 1 / len(mates)
            error = rating.noise * min(max(z, -5), 5) - lead
            mean, prior = corrected(mean, prior, h, error, h * (prior + rating.noise**2))
        return Row(mean, math.sqrt(prior))

    means = [fmean(row.value for row in team) for team in teams]
    spreads = [fmean(map(variance, team)) / len(team) + rating.noise**2 / 2 for team in teams]
    return update


def _glicko2(rating: rules.Glicko2, teams: Teams, ranks: list[int], time_ms: int) -> Rater:
    def periods(row: Row) -> float:
        return (time_ms - row.last_played) / DAY_MS / rating.period_days

    def aged(row: Row) -> float:
        growth = (periods(row) - 1) * (row.volatility * SCALE) ** 2
        if growth <= 0:
            return row.uncertainty
        return min(math.sqrt(row.uncertainty**2 + growth), rating.deviation)

    def update(ours: int, seat: int) -> Row:
        row, others = teams[ours][seat], [team for team in range(len(teams)) if team != ours]
        one = _MatchByMatch(rating, row._replace(uncertainty=aged(row)), min(periods(row), 1))
        one.update_player(
            [row.value + means[team] - means[ours] for team in others],
            [deviations[team] for team in others],
            [_share(ranks[ours], ranks[team]) for team in others],
        )
        return Row(one.rating, max(min(one.rd, rating.deviation), rating.min_deviation), one.vol)

    means = [fmean(row.value for row in team) for team in teams]
    deviations = [math.sqrt(fmean(aged(row) ** 2 for row in team)) for team in teams]
    return update


def _trueskill(rating: rules.TrueSkill, teams: Teams, ranks: list[int]) -> Teams:
    """Rates by the package. Equal teams that tied each get the mean of their places' results."""

    def variance(row: Row) -> float:
        return row.uncertainty**2 + rating.tau**2

    def update(row: Row, pull: float, shrink: float) -> Row:
        sigma = math.sqrt(variance(row) - variance(row) ** 2 * shrink)
        return Row(row.value + variance(row) * pull, sigma)

    normal = NormalDist()  # the package's own is good to only seven digits
    backend = (lambda x: math.erfc(-x / math.sqrt(2)) / 2, normal.pdf, normal.inv_cdf)
    settings = rating.mu, rating.sigma, rating.beta, rating.tau, rating.draw_probability
    env: Any = trueskill.TrueSkill(*settings, backend)
    widest = math.sqrt(max(sum(map(variance, team)) for team in teams))
    draw_margin = trueskill.calc_draw_margin(rating.draw_probability, 2, env)
    if len(set(ranks)) < len(ranks) and draw_margin < 1e-4 * widest:
        raise FloatingPointError("the package loses its digits in so narrow a draw")
    standings = [(rank, _strength(rating, team)) for rank, team in zip(ranks, teams, strict=True)]
    order = sorted(range(len(teams)), key=standings.__getitem__)
    groups = [[env.create_rating(r.value, r.uncertainty) for r in teams[team]] for team in order]
    rated = env.rate(groups, [ranks[team] for team in order], min_delta=1e-12)
    pulls, shrinks = defaultdict(list), defaultdict(list)
    for team, after in zip(order, rated, strict=True):
        # The least certain player moves most, and so shows the team's update to the most digits.
        old, new = max(zip(teams[team], after, strict=True), key=lambda pair: variance(pair[0]))
        pulls[standings[team]].append((new.mu - old.value) / variance(old))
        shrinks[standings[team]].append((variance(old) - new.sigma**2) / variance(old) ** 2)
    means = {standing: (fmean(pulls[standing]), fmean(shrinks[standing])) for standing in pulls}
    return [[update(row, *means[standings[at]]) for row in team] for at, team in enumerate(teams)]


def _openskill(rating: rules.OpenSkill, teams: Teams, ranks: list[int]) -> Teams:
    """The package rates the match, unless it is large or has a tie that is not for last."""
    last = max(ranks)
    ahead = [rank for rank in ranks if rank < last]
    if len(teams) > OPENSKILL_SIDES or len(set(ahead)) < len(ahead):
        return plackett_luce(rating, teams, ranks)
    model = PlackettLuce(rating.mu, rating.sigma, rating.beta, tau=rating.tau)
    groups = [[model.rating(row.value, row.uncertainty) for row in team] for team in teams]
    return [[Row(one.mu, one.sigma) for one in team] for team in model.rate(groups, [*ranks])]


def plackett_luce(rating: rules.OpenSkill, teams: Teams, ranks: list[int]) -> Teams:
    """Weng and Lin's update in decimals, with Breslow's rule for a tie that is not for last."""
    variances = [sum(row.uncertainty**2 + rating.tau**2 for row in team) for team in teams]
    c = math.sqrt(sum(variances) + len(teams) * rating.beta**2)
    strengths = [Decimal(sum(row.value for row in team) / c).exp() for team in teams]
    order = sorted(range(len(teams)), key=ranks.__getitem__)
    places = [list(tied) for _, tied in groupby(order, ranks.__getitem__)]
    fields = [*accumulate(sum(strengths[at] for at in tied) for tied in reversed(places))][::-1]
    after: Teams = [[] for _ in teams]
    over_fields = over_squares = Decimal(0)
    for tied, field in zip(places, fields, strict=True):
        wins = Decimal(1 if tied is places[-1] else len(tied))
        over_fields += wins / field
        over_squares += wins / field**2
        for at in tied:
            omega = float(wins / len(tied) - strengths[at] * over_fields)
            delta = float(strengths[at] * over_fields - strengths[at] ** 2 * over_squares)
            for row in teams[at]:
                variance = row.uncertainty**2 + rating.tau**2
                kept = max(1 - variance * math.sqrt(variances[at]) * delta / c**3, 1e-4)
                after[at].append(Row(row.value + variance * omega / c, math.sqrt(variance * kept)))
    return after
