"""P-values of paired differences, and their adjustment for having made several."""

from __future__ import annotations

import math
from collections.abc import Mapping

_MOST_DEGREES = 1e7  # Beyond this Student's t is the normal, and log-gamma loses digits.


def two_sided(t: float, degrees: float) -> float:
    """Give the chance that Student's t on these degrees, whole or not, is at least this far from zero."""
    if not t or not math.isfinite(t * t):
        return 0.0 if t else 1.0
    half = min(degrees, _MOST_DEGREES) / 2
    x, rest = half / (half + t * t / 2), t * t / (2 * half + t * t)
    if not rest:
        return 1.0
    gammas = math.lgamma(half + 0.5) - math.lgamma(half) - math.lgamma(0.5)
    front = math.exp(gammas - half * math.log1p(t * t / (2 * half)) + 0.5 * math.log(rest))
    if x < (half + 1) / (half + 2.5):
        return front * _beta_fraction(half, 0.5, x) / half
    return 1 - 2 * front * _beta_fraction(0.5, half, rest)


def _beta_fraction(a: float, b: float, x: float) -> float:
    """Work out the continued fraction of the incomplete beta function, by Lentz's method."""
    upper, lower = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    value = lower
    for m in range(1, 10_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        for term in (even, odd):
            upper, lower = 1 + term / upper, 1 / (1 + term * lower)
            value *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    return value


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Adjust p-values so that the chance of any false finding among them is at most the level chosen."""
    adjusted, highest = {}, 0.0
    for place, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        adjusted[name] = highest = max(highest, min(1.0, (len(p_values) - place) * p_values[name]))
    return adjusted
