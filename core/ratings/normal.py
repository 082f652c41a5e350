"""How a standard normal's mean (v) and variance (1 - w) change once it is known to lie in a range.

Everything goes through the Mills ratio, which stays finite where the normal tail underflows.
"""

import math

from ..compiled import inner_kernel


@inner_kernel
def won(lead: float, margin: float) -> tuple[float, float]:
    """v and w for a difference with mean `lead` that turned out to be above `margin`."""
    v = 1 / _mills(margin - lead)
    return v, min(v * (v + lead - margin), 1.0)


@inner_kernel
def tied(lead: float, margin: float) -> tuple[float, float]:
    """v and w for a difference with mean `lead` that turned out to be within `margin` of zero."""
    if margin < 1e-5:
        return -lead, 1.0
    near, far = abs(lead) - margin, abs(lead) + margin
    density_ratio = math.exp(-2 * abs(lead) * margin)
    mass = _mills(near) - density_ratio * _mills(far)
    v = (1 - density_ratio) / mass
    return math.copysign(v, -lead), min(v * v + (far * density_ratio - near) / mass, 1.0)


@inner_kernel
def _mills(x: float) -> float:
    """The tail beyond x, divided by the density at x. Far out, by its continued fraction."""
    if x < 25:
        return math.sqrt(math.pi / 2) * math.erfc(x / math.sqrt(2)) * math.exp(x * x / 2)
    return 1 / (x + 1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / (x + 6 / x))))))
