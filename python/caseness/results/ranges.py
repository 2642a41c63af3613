"""Ranges that stand in for hidden counts and rates.

The true value is at least `MARGIN` people from either end. Its position depends on `seed`, which the reader does not
have, so that the algorithm cannot be inverted to find it.
"""

import math
import random

MARGIN = 2
COUNT_RANGE_WIDTH = 20


def get_count_range(count: int, seed: int) -> tuple[int, int]:
    """Return exclusive bounds that are multiples of 10. A lower bound of 0 is inclusive."""
    offset = random.Random(f"{seed} {count}").randrange(COUNT_RANGE_WIDTH - 9 - 2 * MARGIN)
    lower = (count - MARGIN - offset) // 10 * 10
    return max(lower, 0), max(lower, 0) + COUNT_RANGE_WIDTH


def get_rate_range(numerator: int, denominator: int, seed: int) -> tuple[int, int]:
    """Return bounds in whole percent. A numerator near 0 or `denominator` is bounded no closer than its count is."""
    rng = random.Random(f"{seed} {numerator} {denominator}")
    minority = min(numerator, denominator - numerator)
    lower, upper = get_count_range(minority, seed)
    if lower:
        lower, upper = minority - MARGIN, minority + MARGIN
    lower_percent = max(math.floor(100 * (lower - 3 * rng.random()) / denominator), 0)
    upper_percent = min(math.ceil(100 * (upper + 3 * rng.random()) / denominator), 100)
    return (lower_percent, upper_percent) if minority == numerator else (100 - upper_percent, 100 - lower_percent)
