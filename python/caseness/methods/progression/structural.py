"""The marginal structural model: the target in each person-year, on exposure in the year before."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from caseness.methods.data import Targets
from caseness.methods.effects import pooled_effects
from caseness.methods.encoding import fit_scale, scaled
from caseness.methods.progression.inputs import varies_enough
from caseness.stats.regression import fit_linear, fit_logistic, with_intercept
from caseness.stats.weighting import stabilised_weights, weight_summary, weighted_regression

CONFOUNDERS = ["earlier_charlson", "earlier_claims", "earlier_utilization_days"]
COLUMNS = ["has_event", "is_censored", "is_exposed", "was_exposed", "latest_charlson", *CONFOUNDERS]
OWN_INTERCEPT_YEARS = 4  # later years share one
RIDGE = 0.01  # keeps a category with no events finite
RISK_RIDGE = 1.0  # for the model with every predictor, as for the plain logistic one


def _design(years: pd.DataFrame, by_person: np.ndarray, last: Sequence[np.ndarray] = ()) -> np.ndarray:
    """The intercept, the person's columns, earlier exposure, the year, and any others.

    The weights' numerators condition on those, so a model must adjust for them. It is filled a column at a time,
    since a copy would run to gigabytes.
    """
    person, period = years["person"].to_numpy(), np.minimum(years["year"].to_numpy(), OWN_INTERCEPT_YEARS)
    later = [years["was_exposed"], *(period == n for n in range(2, OWN_INTERCEPT_YEARS + 1)), *last]
    design = np.empty((len(years), 1 + by_person.shape[1] + len(later)), order="F")
    for place, column in enumerate(chain([1], (values[person] for values in by_person.T), later)):
        design[:, place] = column
    return design


def _exposure_design(years: pd.DataFrame, inputs: np.ndarray) -> np.ndarray:
    """With the year's own exposure in place of the first input."""
    design = _design(years, inputs)
    design[:, 1] = years["is_exposed"]
    return design


@dataclass(frozen=True)
class Panel:
    """Uncensored person-years, with the weights of the paper's equation 1 and their like for leaving cover."""

    years: pd.DataFrame
    fixed: np.ndarray  # by person
    weights: dict[str, np.ndarray]

    @classmethod
    def of(cls, targets: Targets, fixed: np.ndarray, truncation: float) -> Panel | None:
        if "has_event" not in targets.later or not targets.later["has_event"].values.nnz:
            return None
        cells = targets.later["has_event"].values.tocoo()
        years = pd.DataFrame({name: targets.later[name].values.data for name in COLUMNS})
        years["person"], years["year"] = cells.row, cells.col + 1
        years["earlier_utilization_days"] = np.log1p(years["earlier_utilization_days"])
        person, exposed, censored = (years[name].to_numpy() for name in ("person", "is_exposed", "is_censored"))
        varying = [years[name].to_numpy() for name in [*CONFOUNDERS, "latest_charlson"]]
        varying = [scaled(fit_scale(column), column) for column in varying]

        def weights_for(choice: np.ndarray, given: list[np.ndarray], confounders: list[np.ndarray]) -> np.ndarray:
            design = _design(years, fixed, last=[*given, *confounders])
            return stabilised_weights(person, choice, design[:, : -len(confounders)], design, ridge=RIDGE)

        treatment, censoring = weights_for(exposed, [], varying[:-1]), weights_for(censored, [exposed], varying)
        kept = censored == 0
        if not kept.any():
            return None
        combined = (treatment * censoring)[kept]
        weights = {
            "treatment": treatment[kept],
            "censoring": censoring[kept],
            "combined": combined,
            "truncated": combined.clip(*np.quantile(combined, [truncation, 1 - truncation])),
        }
        return cls(years[kept], fixed, weights)

    @property
    def has_events(self) -> bool:
        return bool(self.years["has_event"].any())

    @property
    def is_estimable(self) -> bool:
        """Whether enough exposed years, and enough others, end in the target."""
        return self.has_events and varies_enough(self.years.query("has_event == 1")[["is_exposed"]].to_numpy())[0]

    def last_weights(self, people: int) -> np.ndarray:
        """Each person's treatment weight over all their years, as the paper uses it."""
        weight = np.ones(people)
        weight[self.years["person"]] = self.weights["treatment"]
        return weight

    def risk_coefficients(self, inputs: np.ndarray, learns_from: np.ndarray) -> np.ndarray:
        """The model with every predictor, as it stands in year 1, which needs nothing after the landmark."""
        rows, event = learns_from[self.years["person"]], self.years["has_event"].to_numpy()
        fitted = fit_logistic(
            _exposure_design(self.years[rows], inputs), event[rows], self.weights["truncated"][rows], RISK_RIDGE
        )
        return fitted[: 1 + inputs.shape[1]]

    def predictor_effects(self, inputs: np.ndarray, terms: list[str], cluster: np.ndarray) -> pd.DataFrame:
        """That model's coefficients for `terms`, which name the inputs after exposure."""
        design, event = _exposure_design(self.years, inputs), self.years["has_event"].to_numpy()
        person = self.years["person"].to_numpy()
        fit = weighted_regression(design, event, self.weights["truncated"], cluster[person], ridge=RISK_RIDGE)
        rows = pooled_effects("msm", "event", ["", *terms, *[""] * OWN_INTERCEPT_YEARS], fit)[2:-OWN_INTERCEPT_YEARS]
        # A robust interval collapses for a category with next to no events, which would then seem to protect.
        rows.loc[~varies_enough(inputs[person[event == 1], 1:]), ["ci_lower", "ci_upper", "p_value"]] = np.nan
        return rows

    def effects(self, cluster: np.ndarray, is_linear: bool) -> pd.DataFrame:
        design = _exposure_design(self.years, with_intercept(self.fixed))
        event, cluster = self.years["has_event"].to_numpy(), cluster[self.years["person"]]
        weights = {
            "msm": self.weights["treatment" if is_linear else "combined"],
            "msm_truncated": self.weights["truncated"],
            "msm_unweighted": np.ones(len(event)),
        }
        terms = ["exposure", *[""] * (design.shape[1] - 2)]
        rows = [
            pooled_effects(model, "event", terms, fit, as_odds=not is_linear).query("term == 'exposure'")
            for model, weight in weights.items()
            for fit in [weighted_regression(design, event, weight, cluster, is_linear, RIDGE)]
        ]
        return pd.concat(rows)

    def diagnostics(self) -> dict[str, pd.DataFrame]:
        design = _exposure_design(self.years, with_intercept(self.fixed))
        weights = {"unweighted": np.ones(len(design)), "weighted": self.weights["combined"]}
        balance = [
            {"term": name, **{kind: fit_linear(design, values, w)[1] / values.std() for kind, w in weights.items()}}
            for name in CONFOUNDERS
            if np.ptp(values := self.years[name].to_numpy())
        ]
        return {
            "progression_weights": pd.DataFrame([{"kind": k, **weight_summary(w)} for k, w in self.weights.items()]),
            "progression_balance": pd.DataFrame(balance),
        }
