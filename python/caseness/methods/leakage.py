"""Detects a baseline column that is in fact filled in at the end of treatment."""

import numpy as np
import pandas as pd

MIN_OPEN_EPISODES = 3
MIN_OPEN_SHARE = 0.9
MAX_FILLED_RATIO = 0.15  # of the share that is filled in among open episodes, to that among finished ones
MAX_P_VALUE = 1e-4
MIN_CONTEMPORARIES = 5
PLACEHOLDERS = {
    *("0", "0.0", "-", "?", "n", "no", "false", "na", "n/a", "null", "none", "unknown", "tbc", "tbd", "pending"),
    *("open", "active", "ongoing", "current", "in treatment", "in progress", "not applicable", "not discharged"),
}


def _get_excess_p_value(has_value: pd.Series, is_member: pd.Series) -> float:
    """Return Fisher's one-sided p-value that members have the value more often than the other rows."""
    from scipy.stats import hypergeom  # slow to import, and needed only for a suspect column

    return float(hypergeom.sf((has_value & is_member).sum() - 1, len(has_value), has_value.sum(), is_member.sum()))


def is_filled_at_end(values: pd.Series, is_finished: pd.Series, start_date: pd.Series) -> bool:
    """Return whether open episodes nearly all hold a blank or one placeholder, which finished episodes do not."""
    if (~is_finished).sum() < MIN_OPEN_EPISODES or not is_finished.any():
        return False
    text = values.astype(str).str.lower().where(values.notna(), "null")
    is_blank = text.isin(PLACEHOLDERS) if text[~is_finished].isin(PLACEHOLDERS - {"null"}).any() else values.isna()
    candidates = [values.isna(), is_blank]
    # Any other value may be a new one, such as this year's, unless finished episodes of the same period lack it.
    is_contemporary = is_finished & (start_date >= start_date[~is_finished].quantile(0.25))
    is_usual = text == text[~is_finished].mode().iloc[0]
    if is_contemporary.sum() >= MIN_CONTEMPORARIES and is_usual[is_finished].mean() <= 0.02:
        candidates.append(is_usual)
    return any(
        has_value[~is_finished].mean() >= MIN_OPEN_SHARE
        and (~has_value[~is_finished]).mean() <= MAX_FILLED_RATIO * (~has_value[is_finished]).mean()
        and _get_excess_p_value(has_value, ~is_finished) < MAX_P_VALUE
        and not _was_discontinued(has_value[is_finished], start_date[is_finished])
        for has_value in candidates
    )


def _was_discontinued(is_blank: pd.Series, start_date: pd.Series) -> bool:
    """Whether the latest starters among finished episodes are blank too, as when a field is no longer collected."""
    recency = start_date.rank(method="first", ascending=False)
    return any(
        is_blank[recency <= count].mean() >= MIN_OPEN_SHARE and _get_excess_p_value(is_blank, recency <= count) < 0.01
        for count in (8, 20, 50)
    )


def is_outcome_score(values: pd.Series, outcome_score: pd.Series, baseline: pd.Series) -> bool:
    """Return whether a column repeats the outcome's score, in the episodes where that differs from the baseline."""
    is_comparable = values.notna() & outcome_score.notna() & (outcome_score != baseline)
    if values.dtype.kind != "f" or is_comparable.sum() < 20 or outcome_score[is_comparable].nunique() < 5:
        return False
    return bool(np.mean((values - outcome_score)[is_comparable].abs() <= 0.5) >= MIN_OPEN_SHARE)
