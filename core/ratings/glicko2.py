"""Glicko-2, rated match by match. Symbols follow Glickman's description of the system."""

import math

from ..arrays import Floats, Ints
from ..compiled import kernel
from .row import LAST_PLAYED, UNCERTAINTY, VALUE, VOLATILITY, Settings
from .sides import EVERY_SIDE, SIZE, TOTAL, VARIANCE, share, sum_sides

SCALE = 173.7178
INFORMATION, SURPRISE = range(4, 6)


@kernel
def glicko2(
    settings: Settings, lobby: Floats, side: Ints, rank: Ints, sums: Floats, only: int, time_ms: int
) -> None:
    """A match is one game against each opposing side, at the gap between the sides' means.

    Deviation grows as phi^2 += sigma^2 for each period since the player's last match, fractions
    included. The last period is the one being rated, and takes the new volatility.
    """
    for i in range(len(lobby)):
        age(settings, lobby, i, time_ms)
    sum_sides(lobby, side, sums, 0.0)
    for ours in range(len(rank)):
        if only != EVERY_SIDE and ours != only:
            continue
        information, surprise = 0.0, 0.0
        for theirs in range(len(rank)):
            if theirs != ours:
                size = sums[theirs, SIZE]
                lead = sums[ours, TOTAL] / sums[ours, SIZE] - sums[theirs, TOTAL] / size
                score = share(rank[ours], rank[theirs])
                more, surprised = game(lead, sums[theirs, VARIANCE] / size, score)
                information += more
                surprise += surprised
        sums[ours, INFORMATION], sums[ours, SURPRISE] = information, surprise
    for i in range(len(lobby)):
        if only == EVERY_SIDE or side[i] == only:
            periods = min(_periods(settings, lobby, i, time_ms), 1.0)
            update(settings, lobby, i, sums[side[i], INFORMATION], sums[side[i], SURPRISE], periods)


@kernel
def age(settings: Settings, lobby: Floats, i: int, time_ms: int) -> None:
    idle_periods = _periods(settings, lobby, i, time_ms) - 1
    if idle_periods > 0:
        aged = lobby[i, UNCERTAINTY] ** 2 + idle_periods * (lobby[i, VOLATILITY] * SCALE) ** 2
        lobby[i, UNCERTAINTY] = min(math.sqrt(aged), settings.uncertainty)


@kernel
def game(lead: float, their_variance: float, score: float) -> tuple[float, float]:
    """Returns one game's terms of 1/v and of delta/v: g^2 E (1 - E), and g (s - E)."""
    g = 1 / math.sqrt(1 + 3 * their_variance / (SCALE * math.pi) ** 2)
    expected = 1 / (1 + math.exp(-g * lead / SCALE))
    return g * g * expected * (1 - expected), g * (score - expected)


@kernel
def update(
    settings: Settings, lobby: Floats, i: int, information: float, surprise: float, periods: float
) -> None:
    """phi' = (1 / (phi^2 + periods sigma'^2) + 1/v)^(-1/2), and mu' = mu + phi'^2 sum g (s - E).

    Without bounds on the deviation and the volatility, ratings diverge over very many games.
    """
    v = 1 / max(information, 1e-12)
    phi2 = (lobby[i, UNCERTAINTY] / SCALE) ** 2
    sigma = _volatility(lobby[i, VOLATILITY], phi2 + v, (v * surprise) ** 2, settings.tau)
    sigma = min(sigma, settings.max_volatility)
    phi2 = 1 / (1 / (phi2 + periods * sigma**2) + 1 / v)
    deviation = min(math.sqrt(phi2) * SCALE, settings.uncertainty)
    lobby[i, VALUE] += phi2 * surprise * SCALE
    lobby[i, UNCERTAINTY] = max(deviation, settings.min_uncertainty)
    lobby[i, VOLATILITY] = sigma


@kernel
def _periods(settings: Settings, lobby: Floats, i: int, time_ms: int) -> float:
    return (time_ms - lobby[i, LAST_PLAYED]) / settings.period_ms


@kernel
def _volatility(sigma: float, spread: float, delta2: float, tau: float) -> float:
    """Finds the root of `_f` by the Illinois method, where spread = phi^2 + v."""
    start = a = math.log(sigma**2)
    b = math.log(delta2 - spread) if delta2 > spread else a - tau
    f_a, f_b = _f(a, start, spread, delta2, tau), _f(b, start, spread, delta2, tau)
    while delta2 <= spread and f_b < 0:
        b -= tau
        f_b = _f(b, start, spread, delta2, tau)
    for _ in range(100):
        if abs(b - a) <= 1e-6:
            break
        c = a + (a - b) * f_a / (f_b - f_a)
        f_c = _f(c, start, spread, delta2, tau)
        a, f_a = (b, f_b) if f_c * f_b <= 0 else (a, f_a / 2)
        b, f_b = c, f_c
    return math.exp(a / 2)


@kernel
def _f(x: float, start: float, spread: float, delta2: float, tau: float) -> float:
    e = math.exp(x)
    return e * (delta2 - spread - e) / (2 * (spread + e) ** 2) - (x - start) / tau**2
