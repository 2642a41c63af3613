"""Which counts are small, and how the others are rounded."""

import math
from dataclasses import dataclass

MIN_GROUP_SIZE = 11  # under either rule, a site, subgroup or category with fewer people is not named
INTERVAL_STEPS = 20  # a widened interval ends on multiples of 5%


@dataclass(frozen=True)
class Rules:
    name: str
    description: str
    min_cell_size: int  # the smallest positive count that may be shown
    hides_zero: bool
    protects_differences: bool  # whether a small difference between two shown counts is itself a hidden cell
    rounding_base: int
    rate_decimals: int

    def is_small(self, count: int) -> bool:
        return 0 < count < self.min_cell_size or (count == 0 and self.hides_zero)

    def is_small_difference(self, difference: int) -> bool:
        return 0 < abs(difference) < self.min_cell_size

    def round_count(self, count: int) -> int:
        return (count + self.rounding_base // 2) // self.rounding_base * self.rounding_base

    def round_rate(self, rate: float) -> float:
        """Round half up to `rate_decimals`."""
        scale: int = 10**self.rate_decimals
        return int(round(scale * rate, 9) + 0.5) / scale

    def round_interval(self, lower: float, upper: float) -> tuple[float, float]:
        """Round a rate's interval. Where counts are rounded it is widened, since its width would give them back."""
        if self.rounding_base == 1:
            return self.round_rate(lower), self.round_rate(upper)
        return math.floor(lower * INTERVAL_STEPS) / INTERVAL_STEPS, math.ceil(upper * INTERVAL_STEPS) / INTERVAL_STEPS

    def is_masked_by_rounding(self, count: int) -> bool:
        """Return whether `count - 1` and `count + 1` would both be shown as the same number as `count`."""
        return count > self.min_cell_size and self.round_count(count - 1) == self.round_count(count + 1)


CMS = Rules(
    name="cms",
    description=(
        "No count from 1 to 10 is shown. Nor is its rate, nor any figure from which it could be solved, so a hidden "
        "cell is not always a small one."
    ),
    min_cell_size=11,
    hides_zero=False,
    protects_differences=True,
    rounding_base=1,
    rate_decimals=4,
)
NHS = Rules(
    name="nhs",
    description=(
        "Counts under 5 are hidden, zero included, and the rest are rounded to the nearest 5. Rates come from the "
        "unrounded counts, to a whole percent. Any figure from which a hidden count could be solved is hidden too, so "
        "a hidden cell is not always a small one."
    ),
    min_cell_size=5,
    hides_zero=True,
    protects_differences=False,
    rounding_base=5,
    rate_decimals=2,
)
RULES = {rules.name: rules for rules in (CMS, NHS)}
