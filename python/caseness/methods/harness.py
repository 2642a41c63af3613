"""Fits a method inside outer folds, and gives each row a prediction from a model that may make it."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from caseness.errors import UserError
from caseness.methods.base import Design, Method, State
from caseness.methods.comparator import COMPARATOR, fit_comparator, predict_comparator
from caseness.methods.data import Cases, Prediction, Predictions, Scored
from caseness.methods.monitoring import input_reference
from caseness.methods.parallel import in_parallel, on_cores
from caseness.methods.registry import method_named

FINAL = 0  # the "fold" of the model fitted on everyone
MIN_PER_CLASS = 10
MIN_FOLD_TRAINING_EPISODES = 2
Fits = dict[int, State]  # by fold


def estimator(design: Design, fit: State | None = None) -> Method:
    return method_named(design.method)(design, fit and fit["method"])


def _is_training(design: Design, cases: Cases) -> np.ndarray:
    statuses = method_named(design.method).learns_from
    return (cases.about["is_trainable"] & cases.about["status"].isin(statuses)).to_numpy()


def training_cases(design: Design, cases: Cases) -> Cases:
    """The rows to learn from, once it is clear that a fit can be made and tested."""
    training = cases.take(np.flatnonzero(_is_training(design, cases)))
    _check_enough(design, cases, training)
    method = estimator(design)
    needed = method.needed_inputs(training.features)
    for dataset in cases.about.loc[cases.about["fold"].isna(), "dataset"].unique():
        rows = np.flatnonzero(cases.about["dataset"] == dataset)
        if lacking := needed - method.needed_inputs(cases.features.take(rows)):
            raise UserError(
                f"the external dataset `{dataset}` has no {', '.join(sorted(lacking))}, which the study uses. "
                "Add it to that dataset, or take the dataset out of `external`."
            )
    return training


def _check_enough(design: Design, cases: Cases, training: Cases) -> None:
    first = training.features.is_first
    own = cases.about[cases.features.is_first & cases.about["fold"].notna()]
    known = (own["status"] == "observed").sum()
    counts = f"{len(own):,} episodes are included, {known:,} have an outcome, and {first.sum():,} may be learned from"
    limiting = [name for name in design.options if name.endswith("_days")]
    keys = ["include", "train_on", *(["outcome"] if design.instrument else []), *limiting]
    advice = f"Check {', '.join(f'`{key}`' for key in keys)}."
    for outcome, observed in training.targets.observed.items():
        events, others = (observed[first] == 1).sum(), (observed[first] == 0).sum()
        if outcome == "score" and np.isfinite(observed).sum() < 2 * MIN_PER_CLASS:
            raise UserError(f"too few to fit. {counts}; it takes {2 * MIN_PER_CLASS}. {advice}")
        if outcome != "score" and min(events, others) < MIN_PER_CLASS:
            raise UserError(
                f"too few events to fit. {counts}: {events:,} with the {outcome} and {others:,} without. "
                f"It takes {MIN_PER_CLASS} of each. {advice}"
            )
    fold_sizes = training.about["fold"][first & training.is_learned_outcome].value_counts()
    if not design.is_as_published and fold_sizes.sum() - fold_sizes.max() < MIN_FOLD_TRAINING_EPISODES:
        raise UserError(
            f"{fold_sizes.max():,} of {fold_sizes.sum():,} episodes with an outcome are in one fold, which leaves too "
            "few to fit when that fold is held out. Choose a `cluster` with more groups."
        )


def model_version(design: Design, training: Cases, code: str) -> str:
    """A hash of the ordered training rows, the settings and the code."""
    features, targets = training.features, training.targets
    digest = hashlib.sha256(json.dumps([asdict(design), code, list(features.predictors)], sort_keys=True).encode())
    about = pd.DataFrame({**targets.observed, "weight": targets.weight, "cluster": targets.cluster})
    frame = pd.concat([features.columns, features.predictors, about, training.about["fold"]], axis=1)
    digest.update(pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes())
    for family, columns in sorted((features.sparse | targets.later).items()):
        if names := list(columns.counts()):
            values = columns.select(names)
            digest.update(json.dumps([family, names]).encode())
            for array in (values.data, values.indices, values.indptr):
                for block in np.array_split(array, len(array) // 10**6 + 1):
                    digest.update(block.astype(float).tobytes())
    return digest.hexdigest()[:16]


def fit_folds(
    design: Design,
    training: Cases,
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Fits:
    """The final model, and one for each fold that has seen none of that fold."""
    fold = training.about["fold"].to_numpy()
    if design.is_as_published:
        learns_from = {FINAL: estimator(design).published_parts(training.features, training.targets) != "test"}
    else:
        learns_from = {int(number): fold != number for number in [FINAL, *np.unique(fold)]}

    def fit_one(number: int) -> State:
        rows = np.flatnonzero(learns_from[number])
        features, targets = training.features.take(rows), training.targets.take(rows)
        targets = replace(targets, weight=estimator(design).weights(features, targets))
        method = estimator(design).fit(features, targets, is_final=number == FINAL)
        reference = input_reference(features) if number == FINAL else {}
        comparator = method.state.get(COMPARATOR) or fit_comparator(method, features, targets)
        return {"method": method.state, "comparator": comparator, "reference": reference}

    fits: Fits = {}
    report(0, len(learns_from))
    for number, fit in zip(learns_from, in_parallel(fit_one, learns_from), strict=True):
        fits[number] = fit
        report(len(fits), len(learns_from))
    return fits


def with_judging_weights(design: Design, cases: Cases, is_frozen: bool = False) -> Cases:
    """A frozen fit can score a dataset that is too young to judge. Its weights are then zero."""
    weight = np.zeros(len(cases.about))
    for dataset, rows in cases.about.groupby("dataset").indices.items():
        try:
            weight[rows] = estimator(design).weights(cases.features.take(rows), cases.targets.take(rows), is_frozen)
        except UserError as error:
            if not is_frozen:
                raise UserError(f"In `{dataset}`, {error}") from None
    return replace(cases, targets=replace(cases.targets, weight=weight))


def roles(design: Design, cases: Cases) -> pd.DataFrame:
    about = cases.about
    split = np.select(
        [
            about["status"] == "open",
            about["status"] != "observed",
            about["fold"].isna(),
            about["is_stray"] | design.is_as_published,
        ],
        ["live", "unobserved", "external", "internal"],
        "test",
    )
    part = np.full(len(about), None, dtype=object)
    if design.is_as_published:
        rows = np.flatnonzero(_is_training(design, cases))
        part[rows] = estimator(design).published_parts(cases.features.take(rows), cases.targets.take(rows))
    return pd.DataFrame({"split": split, "fold": about["fold"].where(split == "test"), "part": part})


def roles_after_release(cases: Cases, had_outcome: np.ndarray) -> pd.DataFrame:
    """For the frozen final model, which may have learned from any episode that had an outcome by then."""
    status = cases.about["status"]
    split = np.select(
        [status == "open", status != "observed", had_outcome], ["live", "unobserved", "internal"], "prospective"
    )
    return pd.DataFrame({"split": split, "fold": np.nan, "part": None})


def score(design: Design, fits: Fits, cases: Cases, row_roles: pd.DataFrame | None = None) -> Scored:
    row_roles = roles(design, cases) if row_roles is None else row_roles
    # A fold with no training rows has no model of its own, and the final one has seen none of it.
    scorer = row_roles["fold"].where(row_roles["fold"].isin(fits), FINAL).to_numpy(int)
    blocks = [rows for number in np.unique(scorer) for rows in cases.features.blocks(np.flatnonzero(scorer == number))]

    def predict(rows: np.ndarray) -> Predictions:
        fit, features = fits[scorer[rows[0]]], cases.features.take(rows)
        method = estimator(design, fit)
        return {**method.predict(features), **predict_comparator(method, fit["comparator"], features)}

    parts = list(on_cores(predict, blocks))
    order = np.argsort(np.concatenate(blocks))

    def in_row_order(key: tuple[str, str], field: str) -> np.ndarray:
        return np.concatenate([getattr(part[key], field) for part in parts])[order]

    return Scored(
        row_roles,
        {
            key: Prediction(
                in_row_order(key, "predicted"),
                in_row_order(key, "is_called"),
                None if first.label is None else in_row_order(key, "label"),
            )
            for key, first in parts[0].items()
        },
    )
