"""Multiple imputation as the methods use it: of training rows, of new rows, and a check on both."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from caseness.methods.base import State
from caseness.methods.data import Features
from caseness.methods.parallel import in_parallel
from caseness.methods.terms import Terms

# The kernels are imported where they are used, so that checking settings does not load numba.

HIDDEN_SHARE = 0.1
CHECK_IMPUTATIONS = 4


@dataclass(frozen=True)
class Incomplete:
    """Training rows: the predictors, then any later values that help to impute them."""

    data: np.ndarray
    levels: np.ndarray
    names: list[str]
    predictors: int

    @classmethod
    def of(cls, terms: Terms, features: Features, later: dict[str, np.ndarray]) -> Incomplete:
        data = np.column_stack([terms.matrix(features.predictors), *later.values()])
        levels = np.r_[terms.levels, np.zeros(len(later), dtype=np.int64)]
        return cls(data, levels, [*features.predictors, *later], len(terms.levels))

    def imputed(self, rows: np.ndarray | slice, *seeds: int) -> np.ndarray:
        from caseness.stats.imputation import impute

        return impute(self.data[rows], self.levels, len(self.levels) - self.predictors, *seeds)

    def completed(self, count: int, seed: int) -> list[np.ndarray]:
        """One copy is enough where nothing is missing."""
        numbers = range(count if np.isnan(self.data).any() else 1)
        return list(in_parallel(lambda number: self.imputed(slice(None), seed, number), numbers))

    def filler(self, columns: list[int], seed: int) -> State:
        """For new rows, which have no later values."""
        from caseness.stats.imputation import fit_filler

        return fit_filler(self.data[:, : self.predictors], self.levels[: self.predictors], columns, seed)

    def diagnostics(self, copies: list[np.ndarray], seed: int) -> pd.DataFrame:
        """Hides a tenth of the known values, to compare the imputations' error with their spread."""
        is_missing = np.isnan(self.data)
        checked = np.flatnonzero(is_missing.any(axis=0) & ~is_missing.all(axis=0))
        is_hidden = np.zeros_like(is_missing)
        is_hidden[:, checked] = np.random.default_rng(seed).random((len(self.data), len(checked))) < HIDDEN_SHARE
        is_hidden &= ~is_missing
        thinned = Incomplete(np.where(is_hidden, np.nan, self.data), self.levels, self.names, self.predictors)
        guesses = np.array(thinned.completed(CHECK_IMPUTATIONS, seed + 1))
        rows = []
        for column in checked:
            missing, hidden = is_missing[:, column], is_hidden[:, column]
            # A category is summarised by its commonest level.
            known, imputed, truth, guessed = (
                (values == 0).astype(float) if self.levels[column] else values
                for values in (
                    self.data[~missing, column],
                    np.array([copy[missing, column] for copy in copies]),
                    self.data[hidden, column],
                    guesses[:, hidden, column],
                )
            )
            spread = np.sqrt(guessed.var(axis=0, ddof=1).mean()) if hidden.any() else 0
            ratio = np.sqrt(((guessed - truth) ** 2).mean()) / spread if spread else np.nan
            summary = (known.mean(), known.std(), imputed.mean(), imputed.std())
            rows.append((self.names[column], missing.sum(), missing.mean(), *summary, ratio))
        figures = ["observed_mean", "observed_sd", "imputed_mean", "imputed_sd", "error_to_spread"]
        return pd.DataFrame(rows, columns=["variable", "missing", "missing_share", *figures])


def filled(state: State, features: Features) -> list[np.ndarray]:
    """Completed copies of new rows, for a state with `terms` and `filler`."""
    from caseness.stats.imputation import fill

    return fill(state["filler"], Terms(state["terms"]).matrix(features.predictors))
