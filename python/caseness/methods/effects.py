"""Rows of the `effects` table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from caseness.stats.pooling import Pooled


def pooled_effects(
    model: str, outcome: str, terms: Sequence[str], pooled: Pooled, as_odds: bool = False
) -> pd.DataFrame:
    """From coefficients whose first is the intercept."""
    figures = {"value": pooled.value, "ci_lower": pooled.lower, "ci_upper": pooled.upper}
    rows = pd.DataFrame(
        {
            "model": model,
            "outcome": outcome,
            "term": ["intercept", *terms],
            "measure": "odds_ratio" if as_odds else "coefficient",
            **{name: np.exp(values.clip(max=700)) if as_odds else values for name, values in figures.items()},
            "p_value": pooled.p_value,
            "is_penalised": pooled.is_penalised,
        }
    )
    return rows[int(as_odds) :].dropna(subset="value")


def resampled_effects(model: str, outcome: str, terms: Sequence[str], measure: str, draws: np.ndarray) -> pd.DataFrame:
    """The mean of the draws, which run down the first axis, with a percentile interval."""
    lower, upper = np.percentile(draws, [2.5, 97.5], axis=0)
    figures = {"value": draws.mean(axis=0), "ci_lower": lower, "ci_upper": upper}
    return pd.DataFrame({"model": model, "outcome": outcome, "term": list(terms), "measure": measure, **figures})
