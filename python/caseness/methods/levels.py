"""Matches the categories of new rows to the levels that a fit was trained on."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from caseness.errors import UserError
from caseness.methods.base import State
from caseness.methods.data import Cases
from caseness.methods.encoding import MAX_LEVELS
from caseness.methods.monitoring import MOST_LEVELS

MAX_UNSEEN_SHARE = {"external": 0.2, "own": 0.5}
MIN_UNSEEN_EPISODES = {"external": 6, "own": 20}


def find_nodes(node: Any, *keys: str) -> Iterator[State]:
    """Yield each dict nested in a fit's state that has all of `keys`. Its `tables` are not searched."""
    if isinstance(node, dict) and all(key in node for key in keys):
        yield node
    elif isinstance(node, dict | list):
        children = node if isinstance(node, list) else [child for key, child in node.items() if key != "tables"]
        for child in children:
            yield from find_nodes(child, *keys)


def get_trained_levels(fit: State) -> dict[str, set[str]]:
    """Return the levels of each categorical predictor of the final `fit`, unless it had too many to store."""
    levels: dict[str, set[str]] = {}
    for column in [*fit["reference"]["inputs"], *fit["method"].get("terms", {}).get("columns", [])]:
        levels.setdefault(column["name"], set()).update(column.get("levels") or ())
    for encoding in find_nodes(fit["method"], "numbers", "levels"):
        for name, level in encoding["levels"]:
            levels[name].add(level)
    return {name: own for name, own in levels.items() if 0 < len(own) < MAX_LEVELS}


def _normalize_level(level: str) -> str:
    return re.sub(r"(?<=[^\W\d_])[\s_-]+(?=[^\W\d_])|\s+", "", level).casefold()


def match_levels(fit: State, cases: Cases) -> Cases:
    """Return `cases` with each unseen level spelled as the one trained level that differs only in case or spacing."""
    predictors = cases.features.predictors.copy()
    for name, levels in get_trained_levels(fit).items():
        normalized = pd.Series(sorted(levels), [_normalize_level(level) for level in sorted(levels)])
        unambiguous = normalized[~normalized.index.duplicated(keep=False)]
        unseen = {level for level in predictors[name].dropna().unique() if isinstance(level, str)} - levels
        if spellings := {level: unambiguous.get(_normalize_level(level), level) for level in unseen}:
            predictors[name] = predictors[name].replace(spellings)
    return replace(cases, features=replace(cases.features, predictors=predictors))


def check_unseen_levels(fit: State, cases: Cases) -> Iterator[tuple[str, str]]:
    """Yield a caution for each dataset and predictor with levels that `fit` never saw, after `match_levels`.

    Raises `UserError` where so many are unseen that the column is probably coded differently.
    """
    is_first = cases.features.is_first
    about, predictors = cases.about[is_first], cases.features.predictors[is_first]
    for name, levels in get_trained_levels(fit).items():
        is_unseen = predictors[name].notna() & ~predictors[name].isin(levels)
        for dataset, unseen in is_unseen[is_unseen].groupby(about["dataset"]):
            is_in_dataset = about["dataset"] == dataset
            kind = "external" if about["fold"][is_in_dataset].isna().all() else "own"
            judged = is_in_dataset & (True if kind == "external" else about["status"] == "open")
            count, total = int(np.sum(is_unseen & judged)), int(np.sum(judged & predictors[name].notna()))
            # New values are normal in a column of many, such as therapists.
            if len(levels) < MOST_LEVELS and count >= max(MIN_UNSEEN_EPISODES[kind], MAX_UNSEEN_SHARE[kind] * total):
                raise UserError(
                    f"`{name}` has a value that the training rows lack in {count:,} of {total:,} "
                    f"{'' if kind == 'external' else 'open '}episodes of `{dataset}`. Code it as in the training "
                    "rows, with `sql` under the source's `columns`, or remove it from `predictors`."
                )
            yield (
                "unseen_levels",
                f"`{name}` has a value that the training rows lack in {len(unseen):,} episodes of {dataset}. "
                "They are scored as its commonest value.",
            )
