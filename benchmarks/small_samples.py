"""What `forecast` serves when it learns from 50, 100 or 300 real people, judged on the rest of their trial.

Usage: small_samples.py DATA_DIRECTORY. `lowest log loss` is the candidate that would be served if the comparator were
not one. Every model has its default options. `auc` is at review 3; `pooled_auc` and `log_loss` are over all reviews.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from public_cases import load_dia, load_enrichd
from simulated_cases import design
from sklearn.metrics import log_loss, roc_auc_score

from caseness.methods import harness
from caseness.methods.base import Design
from caseness.methods.comparator import fit_comparator, predict_comparator
from caseness.methods.data import Cases
from caseness.resources import bounded

REPEATS = 20
MATERIAL_AUC_LOSS = 0.05
REVIEW = 3  # the first that `caseload` shows


def evaluate_subsample(settings: Design, cases: Cases, size: int, seed: int) -> list[dict[str, object]]:
    episode = cases.features.episode
    is_training = np.isin(episode, np.random.default_rng(seed).permutation(episode.max() + 1)[:size])
    train, test = (cases.take(np.flatnonzero(rows)) for rows in (is_training, ~is_training))
    method = harness.estimator(settings).fit(train.features, train.targets, is_final=True)
    comparator = fit_comparator(method, train.features, train.targets)
    predictions = method.predict(test.features) | predict_comparator(method, comparator, test.features)
    lowest = method.tables()["forecast_candidates"].set_index("model")["log_loss"].drop("comparator").idxmin()
    observed = test.targets.observed["event"]
    at_review = (test.features.columns["review"] == REVIEW).to_numpy()
    comparator_auc = roc_auc_score(observed[at_review], predictions["comparator", "event"].predicted[at_review])
    rows = []
    for policy, model in (("comparator", "comparator"), ("lowest log loss", lowest), ("served", "served")):
        predicted = predictions[model, "event"].predicted
        auc = roc_auc_score(observed[at_review], predicted[at_review])
        rows.append(
            {
                "policy": policy,
                "auc": auc,
                "auc_gain": auc - comparator_auc,
                "pooled_auc": roc_auc_score(observed, predicted),
                "log_loss": log_loss(observed, predicted),
                "is_materially_worse": auc < comparator_auc - MATERIAL_AUC_LOSS,
                "is_comparator": (method.served_model if model == "served" else model) == "comparator",
            }
        )
    return rows


def main(data_directory: Path) -> None:
    trials = {
        "dia": (load_dia(data_directory), design("forecast", "hamd17", reviews=5), (50, 100)),
        "enrichd": (load_enrichd(data_directory), design("forecast", "bdi"), (50, 100, 300)),
    }
    for name, (cases, settings, sizes) in trials.items():
        for size in sizes:
            rows = [row for seed in range(REPEATS) for row in evaluate_subsample(settings, cases, size, seed)]
            summary = (
                pd.DataFrame(rows)
                .groupby("policy")
                .agg(
                    auc=("auc", "mean"),
                    min_auc=("auc", "min"),
                    auc_gain=("auc_gain", "mean"),
                    standard_error=("auc_gain", "sem"),
                    pooled_auc=("pooled_auc", "mean"),
                    log_loss=("log_loss", "mean"),
                    materially_worse=("is_materially_worse", "sum"),
                    serves_comparator=("is_comparator", "sum"),
                )
            )
            print(f"{name}, {size} people, {REPEATS} subsamples\n{summary.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    with bounded(jobs=1):
        main(Path(sys.argv[1]))
