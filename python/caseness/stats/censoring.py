"""Weights that let people with a known outcome stand for those who were censored. Time is in whole days."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from caseness.stats.regression import fit_logistic, with_intercept

Cause = tuple[np.ndarray, np.ndarray]  # who it censored, and everyone's relative hazard of it
MOST_PERIODS, CENSORED_PER_PERIOD, FEWEST_TO_MODEL = 6, 500, 50


def modelled_causes(days: np.ndarray, is_censored: np.ndarray, inputs: np.ndarray) -> Iterator[Cause]:
    """One kind of censoring, split into periods, in each of which the hazards are proportional."""
    if is_censored.sum() < FEWEST_TO_MODEL:
        yield is_censored, np.ones(len(days))
        return
    periods = int(np.clip(is_censored.sum() // CENSORED_PER_PERIOD, 1, MOST_PERIODS))
    edges = np.linspace(0, days.max() + 1, periods + 1)
    for start, end in pairwise(edges):
        within = is_censored & (start <= days) & (days < end)
        exposure = np.minimum(days + 1, end) - start
        # Against days at risk, each so unlikely to be the one, odds ratios are hazard ratios.
        rows = np.r_[np.flatnonzero(within), np.flatnonzero(exposure > 0)]
        is_case, weight = np.arange(len(rows)) < within.sum(), np.r_[np.ones(within.sum()), exposure[exposure > 0]]
        slopes = fit_logistic(with_intercept(inputs[rows]), is_case.astype(float), weight, ridge=10.0)[1:]
        yield within, np.exp(inputs @ slopes)


def censoring_weights(days: np.ndarray, causes: list[Cause]) -> np.ndarray:
    """One over the chance of being uncensored on one's last day, or zero if censored.

    People are censored at the end of their last day, by each cause in turn.
    With equal hazards this is Kaplan-Meier, and the weighted event rate is the Aalen-Johansen estimate.
    """
    day = days.astype(int)
    size, log_chance = day.max() + 1, np.zeros(len(day))
    is_waiting = np.any([is_censored for is_censored, _ in causes], axis=0)
    is_known = ~is_waiting
    for is_censored, hazard in causes:
        staying = hazard.sum() - np.cumsum(np.bincount(day, hazard, size))
        at_risk = staying + np.bincount(day, hazard * is_waiting, size)
        share = np.bincount(day, hazard * is_censored, size) / np.maximum(at_risk, 1e-9)
        count = np.bincount(day, is_censored, size)
        # Kalbfleisch and Prentice's baseline: the day's censored share, per unit of their own hazard.
        steps = np.log1p(-share.clip(0, 1 - 1e-12)) * count / np.maximum(share * at_risk, 1e-300)
        log_chance += hazard * np.r_[0, np.cumsum(steps)][day]
        is_waiting = is_waiting & ~is_censored
    return np.where(is_known, np.exp(-np.where(is_known, log_chance, 0)), 0)
