"""How a standard normal's mean (v) and variance (1 - w) change once it is known to lie in a range.

Everything goes through a tail's mean and that mean's excess over the tail's start. Both keep their
digits where the tail itself underflows, and no two large numbers are subtracted.
"""

import math

from ..compiled import kernel


@kernel
def won(lead: float, margin: float) -> tuple[float, float]:
    """Returns v and w for a difference with mean `lead` that proved to be above `margin`."""
    mean, excess = _tail(margin - lead)
    return mean, min(mean * excess, 1.0)


@kernel
def tied(lead: float, margin: float) -> tuple[float, float]:
    """Returns v and w for a difference with mean `lead` that proved within `margin` of zero.

    The range is the tail beyond its near end less the tail beyond its far end. Moments are taken
    about the near end.
    """
    if margin < 1e-5:
        return -lead, 1.0
    near = abs(lead) - margin
    near_mean, near_excess = _tail(near)
    far_mean, far_excess = _tail(abs(lead) + margin)
    beyond = math.exp(-2 * abs(lead) * margin) * near_mean / far_mean  # the far tail's share
    far_lead = far_excess + 2 * margin
    near_square = 1 - near * near_excess
    far_square = 1 - far_mean * far_excess + far_lead**2
    excess = (near_excess - beyond * far_lead) / (1 - beyond)
    variance = (near_square - beyond * far_square) / (1 - beyond) - excess**2
    return math.copysign(near + excess, -lead), min(max(1 - variance, 0.0), 1.0)


@kernel
def _tail(x: float) -> tuple[float, float]:
    """Returns the mean of the tail beyond x, and that less x; far out, by a continued fraction."""
    if x < 25:
        mean = math.sqrt(2 / math.pi) / (math.erfc(x / math.sqrt(2)) * math.exp(x * x / 2))
        return mean, mean - x
    excess = 1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / (x + 6 / (x + 7 / x))))))
    return x + excess, excess
