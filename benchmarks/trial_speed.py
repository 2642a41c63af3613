"""The trial methods against the usual tools, with every core on both sides.

The usual tools would take hours, so they are timed on a slice and extrapolated. It needs miceforest
(`uv pip install miceforest 'lightgbm<4.7'`), and R with glmnet and randomForest.
"""

import os
import shutil
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from simulated_cases import app_trial, exercise_trial
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from workspaces import CACHE

import caseness
from caseness.methods.imputing import Incomplete
from caseness.methods.terms import Terms
from caseness.methods.three_way.ranking import bootstrap_strengths
from caseness.simulate import trials
from caseness.simulate.files import write_tables

CORES = os.cpu_count() or 1
SEED = 41
RULE = """
datasets:
  trial: {{episodes: simulated_trial_episodes.csv, assessments: simulated_trial_assessments.csv}}
studies:
  rule:
    method: response_rule
    dataset: trial
    protocol: as_published
    outcome: {{instrument: phq9, day: 28, window_days: 3, event: score < 10 and score <= 0.5 * baseline}}
    predictors: {predictors}
    options: {{splits: {splits}, imputations: {imputations}}}
"""
RANKING_IN_R = """
suppressMessages({library(glmnet); library(randomForest)})
arguments <- commandArgs(TRUE); data <- read.csv(arguments[1])
one <- function(i) {
  d <- data[sample(nrow(data), replace = TRUE), ]; x <- as.matrix(d[, -1])
  coef(cv.glmnet(x, d[, 1], family = "binomial"), s = "lambda.min"); importance(randomForest(x, factor(d[, 1])))
}
cat(system.time(parallel::mclapply(seq_len(arguments[2]), one, mc.cores = as.integer(arguments[3])))[["elapsed"]])
"""


def timed(function, *arguments, **named):
    started = time.perf_counter()
    function(*arguments, **named)
    return time.perf_counter() - started


def report(work: str, ours: float, against: str, theirs: float) -> None:
    print(f"{work}: {ours:.1f} s; {against} {theirs:,.0f} s (extrapolated); {theirs / ours:,.1f} times faster")


def on_every_core(function, *arguments) -> list[float]:
    """The function times itself, so that starting the workers is not counted."""
    return Parallel(CORES)(delayed(function)(*arguments) for _ in range(CORES))


def one_split_each(inputs: np.ndarray, event: np.ndarray, candidates: list[tuple[str, list[int]]]) -> float:
    learners = {"logistic": LogisticRegression, "svm": LinearSVC, "knn": KNeighborsClassifier}
    learners |= {"tree": DecisionTreeClassifier, "forest": RandomForestClassifier}
    started = time.perf_counter()
    for name, columns in candidates:
        learner, _, depth = name.partition("_depth_")
        train, test, train_event, test_event = train_test_split(inputs[:, columns], event, test_size=0.2)
        model = learners[learner](**({"max_depth": int(depth)} if depth else {})).fit(train, train_event)
        roc_auc_score(
            test_event, model.decision_function(test) if learner == "svm" else model.predict_proba(test)[:, 1]
        )
    return time.perf_counter() - started


def rule(label: str, people: int, splits: int, imputations: int, is_continuous: bool = False) -> None:
    folder, tables, cases = CACHE / "rule", trials.simulate_app_trial(people, SEED), app_trial(people=people, seed=SEED)
    if is_continuous:
        random = np.random.default_rng(0)
        for frame in (tables["episodes"], tables["assessments"], cases.features.predictors):
            for name in {"age", "gad7", "sheehan", "auditc", "is_white", "is_working", "has_degree"} & set(frame):
                frame[name] = frame[name] * 0.97 + random.uniform(0, 0.3, len(frame))
    shutil.rmtree(folder, ignore_errors=True)
    write_tables(folder, "trial", tables)
    settings = RULE.format(predictors=trials.APP_TRIAL_PREDICTORS, splits=splits, imputations=imputations)
    (folder / "caseness.yaml").write_text(settings)
    ours = timed(subprocess.run, [sys.executable, "-m", "caseness", "run", "--quiet"], cwd=folder, check=True)

    terms, known = Terms.fit(cases.features.predictors, every_level=True), ~np.isnan(cases.targets.observed["event"])
    inputs = terms.standardised(Incomplete.of(terms, cases.features, {}).completed(1, 0)[0])
    event = np.where(known, cases.targets.observed["event"], np.arange(len(known)) % 2)
    record, position = caseness.open(folder).table("response_rule_candidates").execute(), terms.field("name").index
    candidates = [
        (
            row.model,
            [position(t) for t in [row.term, *steps["term"][steps["is_selected"] & (steps["step"] < row.step)]]],
        )
        for _, steps in record.groupby("model")
        for row in steps.itertuples()
    ]
    sampled = candidates[::5]
    theirs = (
        np.mean(on_every_core(one_split_each, inputs, event, sampled)) * len(candidates) / len(sampled) * splits / CORES
    )
    report(f"response_rule, {label}, {len(candidates)} candidates, {splits:,} splits", ours, "scikit-learn", theirs)


def imputation(label: str, people: int, count: int, is_continuous: bool = False) -> None:
    import miceforest

    cases = app_trial(people=people, seed=SEED)
    scores = cases.targets.later["scores"]
    later = dict(zip(scores.names, scores.dense(scores.names).T, strict=True))
    incomplete = Incomplete.of(Terms.fit(cases.features.predictors), cases.features, later)
    if is_continuous:
        incomplete.data[:, incomplete.levels == 0] += np.random.default_rng(0).uniform(
            0, 0.3, (len(incomplete.data), 1)
        )
    frame = pd.DataFrame(incomplete.data).add_prefix("x")
    incomplete.completed(1, 0)
    ours = timed(incomplete.completed, count, 0)
    kernel = miceforest.ImputationKernel(frame, num_datasets=2, mean_match_candidates=5, save_all_iterations_data=False)
    report(f"{count} imputations, {label}", ours, "miceforest", timed(kernel.mice, 5) * count / 2)


def one_ranking(inputs: np.ndarray, event: np.ndarray) -> float:
    rows = np.random.default_rng().integers(len(event), size=len(event))
    highest = np.abs(inputs.T @ (event - event.mean())).max()
    lasso = LogisticRegressionCV(
        Cs=np.logspace(0, 4, 100) / highest, cv=10, l1_ratios=[1], solver="liblinear", scoring="neg_log_loss"
    )
    with warnings.catch_warnings(action="ignore"):
        return timed(lasso.fit, inputs[rows], event[rows]) + timed(
            RandomForestClassifier(500).fit, inputs[rows], event[rows]
        )


def ranking(label: str, people: int, bootstraps: int, imputations: int, slice_in_r: int) -> None:
    """Our time includes imputing every bootstrap. The others are given complete data."""
    cases = exercise_trial(people=people, seed=SEED)
    terms, event = Terms.fit(cases.features.predictors), cases.targets.observed["event"]
    incomplete, fits = Incomplete.of(terms, cases.features, cases.targets.observed), 2 * bootstraps * imputations
    bootstrap_strengths(incomplete, terms, np.arange(people), 1, 1, False, 0)
    ours = timed(bootstrap_strengths, incomplete, terms, np.arange(people), bootstraps, imputations, False, 0)
    inputs = terms.standardised(incomplete.completed(1, 0)[0])
    work = f"three_way ranking, {label}, {fits:,} fits"
    report(work, ours, "scikit-learn", np.mean(on_every_core(one_ranking, inputs, event)) * fits / CORES)
    pd.DataFrame(np.c_[event, inputs]).to_csv(CACHE / "ranking.csv", index=False)
    command = ["Rscript", "-e", RANKING_IN_R, CACHE / "ranking.csv", str(slice_in_r), str(CORES)]
    report(work, ours, "R", float(subprocess.run(command, capture_output=True, check=True).stdout) * fits / slice_in_r)


if __name__ == "__main__":
    print("Compiling the kernels")
    rule("warm-up", 754, 100, 2)
    rule("the paper's size", 754, 10_000, 100)
    rule("continuous", 754, 2000, 20, is_continuous=True)
    rule("ten times the people", 7540, 2000, 20)
    imputation("the paper's size", 754, 100)
    imputation("continuous", 754, 20, is_continuous=True)
    imputation("ten times the people", 7540, 10)
    ranking("the paper's size", 122, 200, 10, 40)
    ranking("ten times the people", 1220, 20, 2, 6)
