"""Forward selection for every learner and depth at once, on shared random splits."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from caseness.methods.parallel import in_parallel
from caseness.methods.response_rule.entry_test import FAMILYWISE_ERROR_RATE, EntryTest, StepTests
from caseness.stats import split_scoring
from caseness.stats.random import state_for

MIN_GAIN = 0.02
FALSE_DISCOVERY_RATE = 0.05
SPLITS_PER_TASK = 128
FIRST_COLUMN = {
    "logistic": split_scoring.LOGISTIC,
    "svm": split_scoring.SVM,
    "tree": split_scoring.TREE,
    "forest": split_scoring.FOREST,
    "knn": split_scoring.KNN,
}
Picked = tuple[int, ...]


@dataclass
class Search:
    """One learner at one depth: what it has chosen, and its AUC in each split."""

    learner: str
    depth: int
    aucs: np.ndarray
    chosen: list[int] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.learner}_depth_{self.depth}" if self.depth else self.learner

    @property
    def column(self) -> int:
        return FIRST_COLUMN[self.learner] + max(self.depth - 1, 0)

    @property
    def auc(self) -> float:
        return float(np.nanmean(self.aucs))

    def candidates(self, terms: Iterable[int]) -> dict[int, Picked]:
        return {term: tuple(sorted([*self.chosen, term])) for term in terms if term not in self.chosen}


@dataclass(frozen=True)
class Splits:
    """Each split draws one imputation, then a fifth of the groups to test on."""

    inputs: list[np.ndarray]  # by imputation
    events: list[np.ndarray]
    group: np.ndarray
    count: int
    seed: int

    def _tasks(self) -> list[tuple[int, int, int]]:
        drawn = np.bincount(np.random.default_rng(self.seed).integers(len(self.inputs), size=self.count))
        return [
            (imputation, start, min(SPLITS_PER_TASK, times - start))
            for imputation, times in enumerate(drawn.tolist())
            for start in range(0, times, SPLITS_PER_TASK)
        ]

    def _draws(self, task: tuple[int, int, int], trees: int) -> tuple[np.ndarray, np.ndarray]:
        return split_scoring.draw_splits(self.group, task[2], trees, state_for(self.seed, *task[:2]))

    def aucs(self, wanted: dict[Picked, np.ndarray]) -> dict[Picked, np.ndarray]:
        trees = split_scoring.FOREST_TREES * any(mask[split_scoring.FOREST :].any() for mask in wanted.values())

        def run(task: tuple[int, int, int]) -> list[np.ndarray]:
            inputs, event, draws = self.inputs[task[0]], self.events[task[0]], self._draws(task, trees)
            return [
                split_scoring.split_aucs(
                    *split_scoring.as_cells(inputs[:, picked]), event, *draws, mask, state_for(self.seed, *task[:2], 1)
                )
                for picked, mask in wanted.items()
            ]

        parts = zip(*in_parallel(run, self._tasks()), strict=True)
        return {picked: np.concatenate(part) for picked, part in zip(wanted, parts, strict=True)}

    def can_judge(self) -> np.ndarray:
        """By term and split. Test clusters that all share a value, such as one arm, say nothing of that term."""
        if self.group.max() + 1 == len(self.group):
            return np.ones((self.inputs[0].shape[1], self.count), dtype=bool)
        tested = (self.inputs[task[0]][rows] for task in self._tasks() for rows in self._draws(task, 0)[0])
        return np.array([(inputs != inputs[0]).any(axis=0) for inputs in tested]).T


def forward_selection(
    splits: Splits, learners: list[str], names: list[str], entry_test: EntryTest | None, is_final: bool
) -> tuple[list[Search], pd.DataFrame]:
    """Every search as it ended, and a row for each candidate at each step.

    With no `entry_test`, the paper's entry rule applies. Unless `is_final`, a candidate that fails `entry_test` is
    not scored and has no row, which changes no selection.
    """
    searches = [
        Search(learner, depth, np.full(splits.count, 0.5))
        for learner in learners
        for depth in (range(1, split_scoring.DEPTHS + 1) if learner in ("tree", "forest") else [0])
    ]
    steps, going, can_judge = [], searches, splits.can_judge()
    while going := [search for search in going if len(search.chosen) < len(names)]:
        tests = entry_test.run_step(frozenset(search.chosen) for search in going) if entry_test else {}
        if not is_final:
            tests = {chosen: rows[_passes_entry_test(rows)] for chosen, rows in tests.items()}
        wanted: dict[Picked, np.ndarray] = {}
        for search in going:
            for picked in _list_candidates(search, names, tests).values():
                wanted.setdefault(picked, np.zeros(split_scoring.COLUMNS, dtype=bool))[search.column] = True
        if not wanted:
            break
        aucs = splits.aucs(wanted)
        taken = [_step(search, aucs, can_judge, names, tests) for search in going]
        steps += taken
        going = [search for search, step in zip(going, taken, strict=True) if len(step) and step["is_selected"].any()]
    return searches, pd.concat(steps) if steps else pd.DataFrame()


def _passes_entry_test(rows: pd.DataFrame) -> pd.Series:
    return rows["adjusted_p_value"] <= FAMILYWISE_ERROR_RATE


def _list_candidates(search: Search, names: list[str], tests: StepTests) -> dict[int, Picked]:
    return search.candidates(tests[frozenset(search.chosen)].index if tests else range(len(names)))


def _step(
    search: Search, aucs: dict[Picked, np.ndarray], can_judge: np.ndarray, names: list[str], tests: StepTests
) -> pd.DataFrame:
    if not (candidates := _list_candidates(search, names, tests)):
        return pd.DataFrame()
    scores = np.array([aucs[picked][:, search.column] for picked in candidates.values()])
    is_usable = ~np.isnan(scores[0])
    if not is_usable.any():
        return pd.DataFrame()
    gains = (scores - search.aucs)[:, is_usable]
    step = pd.DataFrame({"model": search.name, "step": len(search.chosen) + 1, "term": [names[t] for t in candidates]})
    for name, values in (("auc", scores[:, is_usable]), ("gain", gains)):
        step[name] = values.mean(axis=1)
        step[f"{name}_lower"], step[f"{name}_upper"] = np.percentile(values, [2.5, 97.5], axis=1)
    judges = can_judge[list(candidates)][:, is_usable]
    step["share_without_gain"] = 1 - ((gains > 1e-12) & judges).sum(axis=1) / np.maximum(judges.sum(axis=1), 1)
    if tests:
        step = step.join(tests[frozenset(search.chosen)].reset_index(drop=True))
        passes = _passes_entry_test(step)
    else:
        passes = false_discovery_control(step["share_without_gain"]) <= FALSE_DISCOVERY_RATE
    step["may_enter"], step["is_selected"] = passes & (step["gain"] >= MIN_GAIN), False
    if step["may_enter"].any():
        best = step["auc"].where(step["may_enter"]).idxmax()
        step.loc[best, "is_selected"] = True
        search.chosen.append(list(candidates)[best])
        search.aucs = scores[best]
    return step
