"""Rows of the `equations` table: fitted models as SQL expressions on the predictors' own units."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from caseness.methods.terms import Terms


def format_standardised_sql(
    terms: Terms, picked: Sequence[int], coefficients: np.ndarray, binaries: bool = True
) -> str:
    """Return the linear predictor whose `coefficients`, intercept first, apply to `Terms.standardised` values."""
    is_scaled = binaries | ~np.array(terms.field("is_binary", picked), dtype=bool)
    mean, sd = (np.array(terms.field(name, picked), dtype=float) for name in ("mean", "sd"))
    slopes = coefficients[1:] / np.where(is_scaled, sd, 1)
    return terms.linear_sql(picked, np.r_[coefficients[0] - slopes @ (mean * is_scaled), slopes])


def format_expit_sql(log_odds_sql: str) -> str:
    return f"1 / (1 + exp(-({log_odds_sql})))"


def format_line_sql(coefficients: Sequence[float] | np.ndarray, value_sql: str) -> str:
    """Return the intercept plus the slope times `value_sql`."""
    return f"{coefficients[0]:.17e} + {coefficients[1]:.17e} * ({value_sql})"


def format_mean_sql(expressions: Iterable[str]) -> str:
    summands = list(expressions)
    return f"(({' + '.join(summands)}) / {len(summands)})"


def format_clipped_sql(value_sql: str, lower: float | None, upper: float | None) -> str:
    """NULL stays NULL, which it would not in DuckDB's LEAST and GREATEST."""
    limits = f"WHEN {value_sql} < {lower!r} THEN {lower!r} WHEN {value_sql} > {upper!r} THEN {upper!r}"
    return f"CASE {limits} ELSE {value_sql} END"


def build_equation_table(model: str, outcome: str, sql: str) -> dict[str, pd.DataFrame]:
    return {"equations": pd.DataFrame([{"model": model, "outcome": outcome, "sql": sql}])}
