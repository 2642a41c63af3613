"""Splits inside a fit. An episode's rows always stay together."""

import numpy as np

from caseness.methods.data import Features

# Fewer clusters than this give so few distinct resamples that noise passes for a stable finding.
FEWEST_TO_RESAMPLE = 15


def inner_folds(features: Features, cluster: np.ndarray, observed: np.ndarray, folds: int) -> np.ndarray:
    """Deals whole clusters in turn, in order of their outcome so that each fold gets both kinds."""
    group = np.unique(cluster, return_inverse=True)[1]
    if group.max() == 0:  # one cluster cannot be divided any other way
        group = features.episode
    order = np.argsort(np.bincount(group, np.nan_to_num(observed)) / np.bincount(group), kind="stable")
    return np.argsort(order)[group] % folds


def stratified_parts(features: Features, observed: np.ndarray, shares: list[int], seed: int) -> np.ndarray:
    """A random split of episodes in these proportions, within each value of the outcome."""
    random = np.random.default_rng(seed)
    stratum = observed[features.is_first]
    part = np.zeros(len(stratum), dtype=int)
    for value in np.unique(stratum):
        members = random.permutation(np.flatnonzero(stratum == value))
        position = (np.arange(len(members)) + 0.5) / len(members)
        part[members] = np.searchsorted(np.cumsum(shares) / sum(shares), position)
    return part[features.episode]


def cluster_groups(cluster: np.ndarray, fewest: int = 2) -> np.ndarray:
    """Numbers the clusters from 0. With too few, each row is a group of its own."""
    group = np.unique(cluster, return_inverse=True)[1]
    return np.arange(len(group)) if group.max() + 1 < fewest else group


def resampled_rows(group: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A bootstrap of whole groups."""
    groups = group.max() + 1
    return np.repeat(np.arange(len(group)), np.bincount(random.integers(groups, size=groups), minlength=groups)[group])
