"""The paper's equation 1, and the search for its cut-points."""

from typing import NamedTuple

import numpy as np

MIN_PREDICTIVE_VALUE = 0.7
MIN_SHARE_FOUND = 0.2
MOST_RATIOS = 400
CLASSES = np.array(["neither", "remitter", "non_responder"], dtype=object)


class CutPoints(NamedTuple):
    """An `a` of 0 calls no non-responder, and an infinite `b` no remitter."""

    a: float = 0.0
    b: float = np.inf
    c: float = 0.0


def classify(cuts: CutPoints, remits: np.ndarray, fails: np.ndarray) -> np.ndarray:
    ratio = remits / fails
    return CLASSES[((ratio > cuts.b) & (remits > cuts.c)) + 2 * ((ratio < cuts.a) & (fails > cuts.c))]


def _coverage(is_called: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How many each row of calls covers, or 0 if it falls short of the paper's two bars."""
    called, right = is_called.sum(axis=1), is_called @ truth
    qualifies = (right >= MIN_PREDICTIVE_VALUE * called - 1e-9) & (right >= MIN_SHARE_FOUND * truth.sum() - 1e-9)
    return called * qualifies


def search(remits: np.ndarray, fails: np.ndarray, remitted: np.ndarray, failed: np.ndarray) -> CutPoints:
    """The cut-points that make a call on both sides if any do, and among those, on the most people."""
    ratio = remits / fails
    distinct = np.unique(ratio.round(9))
    between = np.sqrt(distinct[1:] * distinct[:-1])[:: len(distinct) // MOST_RATIOS + 1]
    cuts = np.r_[0, distinct[0] / 2, between, distinct[-1] * 2, np.inf]
    is_below, is_above = ratio < cuts[:, None], ratio > cuts[:, None]
    best, best_worth = CutPoints(), 0
    for c in np.arange(0, 100, 2) / 100:
        covered = (_coverage(is_below & (fails > c), failed), _coverage(is_above & (remits > c), remitted))
        low, high = (np.where(counts > 0, counts + len(ratio), -np.inf) for counts in covered)
        low[0] = high[-1] = 0  # making no call is always allowed
        worth = np.maximum.accumulate(low) + high
        if worth[b := int(np.argmax(worth))] > best_worth:
            best, best_worth = CutPoints(float(cuts[np.argmax(low[: b + 1])]), float(cuts[b]), float(c)), worth[b]
    return best
