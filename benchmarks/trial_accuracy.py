"""Whether imputation, `response_rule` and `three_way` find planted truths, and nothing in noise.

Run it whole, or name parts: coverage, rule, noise, ranking. Resamples are reduced, as shown, to afford repeats.
"""

import itertools
import sys

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import sem
from simulated_cases import app_trial, design, exercise_trial

from caseness.methods import harness
from caseness.methods.evaluation import evaluate
from caseness.methods.imputing import Incomplete
from caseness.methods.terms import Terms
from caseness.simulate import trials
from caseness.stats.pooling import pool, pooled_logistic
from caseness.stats.regression import with_intercept


def coverage(repeats: int = 500, n: int = 400, imputations: int = 10) -> None:
    """A number, a binary, a category and the outcome each go missing at random, a fifth to a quarter of the time."""
    covered = []
    for seed in range(repeats):
        random = np.random.default_rng(seed)
        known = random.normal(size=n)
        number = 0.5 * known + random.normal(size=n)
        binary, category = random.random(n) < expit(known), np.searchsorted([-0.7, 0.7], known + random.normal(size=n))
        event = random.random(n) < expit(0.5 * number - 0.8 * binary + 0.4 * known)
        data = np.column_stack([known, number, binary, category, event])
        data[:, 1:][random.random((n, 4)) < expit(-1.4 + 0.7 * known)[:, None]] = np.nan
        copies = Incomplete(data, np.array([0, 0, 0, 3, 0]), [], 4).completed(imputations, seed)
        slopes = pooled_logistic([with_intercept(c[:, :3]) for c in copies], [c[:, 4] for c in copies], np.arange(n))
        values = np.array([[c[:, 1], c[:, 2], c[:, 3] == 2] for c in copies])
        means = pool(values.mean(axis=2), values.var(axis=2, ddof=1) / n, n - 1)
        truth = np.array([0.4, 0.5, -0.8, 0, 0.5, 0.31031])
        lower, upper = np.r_[slopes.lower[1:], means.lower], np.r_[slopes.upper[1:], means.upper]
        covered.append((lower <= truth) & (truth <= upper))
    names = ["slope of complete", "slope of number", "slope of binary", "mean", "share", "share of a level"]
    print(f"Coverage of pooled 95% intervals, {repeats} repeats")
    print(pd.Series(np.mean(covered, axis=0), names).to_string())


def rule() -> None:
    for protocol, (people, repeats) in itertools.product(("cross_validated", "as_published"), ((754, 30), (1500, 20))):
        settings, found = design("response_rule", "phq9", protocol, splits=1000, imputations=10), []
        for seed in range(repeats):
            cases = app_trial(people=people, seed=seed)
            method = harness.estimator(settings).fit(cases.features, cases.targets, is_final=True)
            tables, rule = method.tables(), method.state["rule"]
            is_found = Terms(method.state["terms"]).field("name", method.state["chosen"]) == ["gad7"]
            ratio = tables["effects"].query("model == 'rule'")["value"].item() if is_found else np.nan
            spread = tables["imputations"]["error_to_spread"].median()
            found.append(
                (is_found, bool(rule) and not is_found, is_found and rule["cut"] == trials.APP_TRIAL_CUT, ratio, spread)
            )
        print(f"response_rule, {protocol}, {people} enrolled, {repeats} repeats")
        print(
            pd.DataFrame(found, columns=["gad7 alone", "something else", "cut of 10", "odds ratio", "error to spread"])
            .mean()
            .round(2)
            .to_string()
        )


def _held_out_auc(settings, cases) -> tuple[float, bool]:
    fits = harness.fit_folds(settings, harness.training_cases(settings, cases))
    final = harness.estimator(settings, fits[harness.FINAL])
    metrics, _ = evaluate(final, cases, harness.score(settings, fits, cases), {})
    return metrics.query("model == 'served' and metric == 'auc'")["value"].mean(), final.served_model != "base_rate"


def noise() -> None:
    settings, selects = design("response_rule", "phq9", splits=500, imputations=10), []
    for seed in range(60):
        cases = app_trial(seed=seed, odds_ratio=1)
        selects.append(bool(harness.estimator(settings).fit(cases.features, cases.targets, True).state["chosen"]))
    print(f"response_rule on noise: selects something in {sum(selects)} of {len(selects)}")
    aucs = [_held_out_auc(settings, app_trial(seed=seed, odds_ratio=1))[0] for seed in range(8)]
    print(f"response_rule on noise: held-out AUC {np.mean(aucs):.3f} over {len(aucs)}")
    settings = design("three_way", "ids_c", bootstraps=10, imputations=2)
    aucs = [_held_out_auc(settings, exercise_trial(seed=seed, signal=0))[0] for seed in range(15)]
    print(f"three_way on noise: held-out AUC {np.mean(aucs):.3f} ± {sem(aucs):.3f} over {len(aucs)}")


def ranking() -> None:
    settings = design("three_way", "ids_c", bootstraps=20, imputations=2)
    for people, repeats in ((122, 20), (500, 6)):
        found = []
        for seed in range(repeats):
            cases = exercise_trial(people=people, seed=seed)
            table = harness.estimator(settings).fit(cases.features, cases.targets, True).tables()["three_way_rankings"]
            is_real = table["term"].isin(list(trials.EXERCISE_TRIAL_EFFECTS))
            flags = (
                is_real & (table["position"] <= 4),
                is_real & table["is_selected"],
                ~is_real & table["is_selected"],
            )
            found.append([flag.sum() / 2 for flag in flags])
        print(f"three_way, {people} people, {repeats} repeats; of 4 planted, in the top four / kept / others kept:")
        print(np.mean(found, axis=0).round(1))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["coverage", "rule", "noise", "ranking"]:
        globals()[part]()
