"""How each person's follow-up ended: censoring weights, and cumulative incidence with death competing."""

import numpy as np
import pandas as pd

from caseness.errors import UserError
from caseness.methods.data import Targets
from caseness.stats.censoring import censoring_weights, modelled_causes

ENDINGS = ["target", "death", "horizon", "left", "end_of_data"]
CURVE_POINTS = 36


def follow_up(targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Days from the landmark, and what ended them."""
    days = targets.later["follow_up"].dense(ENDINGS)
    return np.nanmax(days, axis=1), np.array(ENDINGS)[np.isfinite(days).argmax(axis=1)]


def outcome_weights(targets: Targets, inputs: np.ndarray, horizon: int, is_prospective: bool = False) -> np.ndarray:
    """Both kinds of censoring may depend on the predictors.

    Only early starters reach the horizon before the data ends, so anything that changes over the years, such as age
    or coding, would otherwise seem to predict. The end of the data needs no weight among outcomes that arrived
    since a release, where earlier starters make up for it.
    """
    days, ending = follow_up(targets)
    if not (ending == "horizon").any():
        raise UserError(
            f"nobody is followed for the whole of `horizon_days` ({horizon}), so no risk by then can be estimated. "
            f"The longest follow-up is {days.max():.0f} days. Shorten `horizon_days`, `landmark_days` or "
            "`washout_days`, or add later claims."
        )
    is_cut = ending == "end_of_data"
    cut = [(is_cut, np.zeros(len(days)))] if is_prospective else modelled_causes(days, is_cut, inputs)
    return censoring_weights(days, [*modelled_causes(days, ending == "left", inputs), *cut])


def cumulative_incidence(targets: Targets, horizon: int) -> pd.DataFrame:
    from statsmodels.duration.survfunc import CumIncidenceRight

    days, ending = follow_up(targets)
    grid = np.unique(np.linspace(0, horizon, CURVE_POINTS + 1).round().astype(int))
    grid = grid[grid <= days.max()]
    at_risk = len(days) - np.searchsorted(np.sort(days), grid)
    status = (ending == "target") + 2 * (ending == "death")
    with np.errstate(all="ignore"):
        curves = CumIncidenceRight(days, status)
    step = np.searchsorted(curves.times, grid, side="right")
    frames = []
    for number, event in enumerate(["target", "death"][: status.max()]):
        risk, error = (np.r_[0, values[number]][step] for values in (curves.cinc, curves.cinc_se))
        with np.errstate(all="ignore"):  # on the log-log scale, which stays between 0 and 1
            spread = np.where((risk > 0) & (risk < 1), np.exp(1.96 * error / (risk * -np.log(risk))), np.nan)
        interval = {"ci_lower": risk**spread, "ci_upper": risk ** (1 / spread)}
        frames.append(pd.DataFrame({"event": event, "day": grid, "at_risk": at_risk, "incidence": risk, **interval}))
    return pd.concat(frames) if frames else pd.DataFrame()
