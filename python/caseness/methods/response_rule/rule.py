"""The rule of thumb: a tree of depth 1 on the whole sample."""

import numpy as np
import pandas as pd

from caseness.methods.base import State
from caseness.methods.effects import pooled_effects
from caseness.methods.terms import Terms
from caseness.quoting import identifier, literal
from caseness.stats.pooling import pooled_logistic
from caseness.stats.random import state_for
from caseness.stats.regression import with_intercept
from caseness.stats.trees import Growth, fit_trees


def _stump(inputs: np.ndarray, event: np.ndarray) -> tuple[int, float] | None:
    """The best column, and the highest value on the lower side of its cut."""
    tree = fit_trees(inputs, event, 1, Growth(inputs.shape[1], 1), state_for(0))
    column = int(tree["feature"][0])
    return None if column < 0 else (column, float(inputs[inputs[:, column] <= tree["threshold"][0], column].max()))


def fit_rule(values: list[np.ndarray], events: list[np.ndarray], chosen: list[int]) -> State | None:
    """`values` holds the chosen terms in each imputation."""
    stacked, event = np.vstack(values), np.concatenate(events)
    if not (stump := _stump(stacked, event)):
        return None
    column, cut = stump
    is_above = stacked[:, column] > cut
    repeats = 0
    for inputs, own_event in zip(values, events, strict=True):
        own = _stump(inputs, own_event)
        repeats += bool(
            own and own[0] == column and np.array_equal(inputs[:, column] > own[1], inputs[:, column] > cut)
        )
    return {
        "term": chosen[column],
        "cut": cut,
        "rates": np.array([event[~is_above].mean(), event[is_above].mean()]),
        "counts": np.bincount(is_above) / len(values),
        "stability": repeats / len(values) if len(values) > 1 else np.nan,
    }


def is_above_cut(rule: State, terms: Terms, data: np.ndarray) -> np.ndarray:
    return terms.values(data, [rule["term"]])[:, 0] > rule["cut"]


def rule_tables(
    rule: State, terms: Terms, copies: list[np.ndarray], events: list[np.ndarray], cluster: np.ndarray
) -> dict[str, pd.DataFrame]:
    name, level = terms.level_of(rule["term"])
    column, cut = identifier(name), rule["cut"]
    if level is None:
        sides = [
            (f"{name} of {cut:g} or below", f"{column} <= {cut!r}"),
            (f"{name} above {cut:g}", f"{column} > {cut!r}"),
        ]
    else:
        sides = [
            (f"{name} is not {level}", f"{column} <> {literal(level)}"),
            (f"{name} is {level}", f"{column} = {literal(level)}"),
        ]
    # The odds ratio is for those above the cut or, in a category, for the side that does better.
    side = int(level is None or rule["rates"][1] >= rule["rates"][0])
    levels = terms.state["columns"][terms.columns_of([rule["term"]])[0]]["levels"] or []
    if len(levels) == 2:
        sides[0] = (f"{name} is {levels[0]}", sides[0][1])
    designs = [with_intercept(is_above_cut(rule, terms, copy) == side) for copy in copies]
    leaves = pd.DataFrame(sides, columns=["rule", "sql"])
    return {
        "rules": leaves.assign(n=rule["counts"].round().astype(int), event_rate=rule["rates"]),
        "effects": pooled_effects("rule", "event", [sides[side][0]], pooled_logistic(designs, events, cluster), True),
        "response_rule_cuts": pd.DataFrame(
            {
                "term": terms.field("name", [rule["term"]]),
                "cut": cut if level is None else np.nan,
                "stability": rule["stability"],
                "imputations": len(copies),
            }
        ),
    }
