"""Observed against expected outcomes by group, with funnel limits and a shrunken estimate."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

MIN_FOR_LIMITS = 5
MIN_FOR_OUTLIER = 10


def funnel(
    observed: np.ndarray, expected: np.ndarray, variance: np.ndarray, weight: np.ndarray, groups: dict[str, np.ndarray]
) -> pd.DataFrame:
    """`variance` is each row's if its group has no effect. `groups` gives each group's rows, which do not overlap."""
    table = pd.DataFrame(
        [
            (name, len(rows), share @ observed[rows], share @ expected[rows], share**2 @ variance[rows])
            for name, rows in groups.items()
            for share in [weight[rows] / weight[rows].sum()]
        ],
        columns=["subgroup", "n", "observed_mean", "expected_mean", "variance"],
    )
    difference, noise = table["observed_mean"] - table["expected_mean"], table.pop("variance").clip(lower=1e-12)
    limit_95, limit_998 = (ndtri(1 - tail) * np.sqrt(noise) for tail in (0.025, 0.001))
    # The variance of true group effects, by DerSimonian and Laird's moments, about no effect.
    spread = max((difference**2 / noise - 1).sum() / (1 / noise).sum(), 0)
    return table.assign(
        difference=difference,
        ci_lower=difference - limit_95,
        ci_upper=difference + limit_95,
        shrunken_difference=difference * spread / (spread + noise),
        limit_95=limit_95,
        limit_998=limit_998,
        is_outside_95=(difference.abs() > limit_95).astype("boolean").where(table["n"] >= MIN_FOR_LIMITS),
        is_outlier=(difference.abs() > limit_998) & (table["n"] >= MIN_FOR_OUTLIER),
    )
