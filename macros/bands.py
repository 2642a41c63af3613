"""The arithmetic that `expected_curves` repeats."""

from typing import Any

from sqlglot import exp
from sqlmesh import macro


def spread_at(distance: str) -> str:
    # With a floor, so that the line cannot close the band at one end of the scale.
    return f"GREATEST(spread + widening * ({distance}), spread / 3)"


@macro()
def band_spread(evaluator: Any, distance: exp.Column) -> str:
    """The usual size of an error, at this distance from the mean baseline."""
    return spread_at(distance.name)


@macro()
def on_the_scale(evaluator: Any, spreads: exp.Expr) -> str:
    """The score that lies this many spreads above the expected one, kept within the instrument's range."""
    distance = "baseline - mean_baseline"
    score = f"mean_score + slope * ({distance}) + {spreads.sql()} * {spread_at(distance)}"
    return f"LEAST(GREATEST(ROUND({score}, 6), min), max)"
