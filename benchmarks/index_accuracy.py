"""Whether `prognostic_index` finds planted predictors and sites, and nothing in noise; and how fast it selects."""

import time

import numpy as np
import pandas as pd
import statsmodels.api as sm
from simulated_cases import design, practices

from caseness.methods import harness
from caseness.methods.cautions import cautions
from caseness.methods.evaluation import evaluate
from caseness.methods.imputing import Incomplete
from caseness.methods.prognostic_index.development import Development
from caseness.methods.prognostic_index.judging import variance_within
from caseness.methods.prognostic_index.selection import staged_selection
from caseness.methods.terms import Terms
from caseness.simulate.primary_care import DOMAINS, EFFECTS
from caseness.stats.funnel import funnel
from caseness.stats.stepwise import Test

REPEATS = 8
PLANTED = {*EFFECTS, "work"}


def study(**simulation) -> dict[str, float]:
    (cases, truth), settings = practices(**simulation), design("prognostic_index", "cesd")
    fits = harness.fit_folds(settings, harness.training_cases(settings, cases))
    scored, final = harness.score(settings, fits, cases), harness.estimator(settings, fits[harness.FINAL])
    metrics, _ = evaluate(final, cases, scored, {})
    known = ~np.isnan(cases.targets.observed["score"])
    score, weight = cases.targets.observed["score"][known], cases.targets.weight[known]
    true_r2 = 1 - weight @ (score - truth[known]) ** 2 / (weight @ (score - np.average(score, weights=weight)) ** 2)
    sites = final.judged_tables(cases, scored, {})["case_mix"].query("outcome == 'score'")
    chosen, is_first = set(final.state["indices"]["served"]["names"]), sites["subgroup"].str.endswith("001")
    r2 = metrics.query("model == 'served' and metric == 'r2' and subgroup.isna() and review.isna()")["value"].item()
    return {
        "planted found, of 5": len(chosen & PLANTED),
        "others chosen": len(chosen - PLANTED),
        "held-out r2": r2,
        "true r2": true_r2,
        "says no better than the mean": "no_better_than_the_mean"
        in set(cautions(final, cases, scored, metrics)["caution"]),
        "sites outside 95%": sites["is_outside_95"][~is_first].mean(),
        "first site is an outlier": sites["is_outlier"][is_first].item(),
    }


class Refitted:
    """The same selection, with statsmodels fitting each candidate model once."""

    def __init__(self, sample: Development) -> None:
        self.sample, self.groups, self.fits = sample, sample.groups, {}
        self.inputs = sample.terms.standardised(sample.copies[0])

    def _fit(self, names: frozenset[str]):
        if names not in self.fits:
            columns = self.inputs[:, [column for name in names for column in self.groups[name]]]
            self.fits[names] = sm.WLS(
                self.sample.score, np.c_[np.ones(len(columns)), columns], self.sample.weight
            ).fit()
        return self.fits[names]

    def test(self, name: str, others: list[str]) -> Test:
        smaller, larger = self._fit(frozenset(others) - {name}), self._fit(frozenset(others) | {name})
        return Test(larger.compare_f_test(smaller)[1], larger.rsquared - smaller.rsquared)


def selection_speed() -> None:
    for people in (1471, 14_710):
        cases, _ = practices(people=people, subthreshold=0, seed=99)
        terms, (score, event) = Terms.fit(cases.features.predictors), cases.targets.observed.values()
        copies = Incomplete.of(terms, cases.features, {"score": score}).completed(1, 0)
        sample = Development(terms, copies, score, event, cases.targets.weight, cases.targets.cluster).take(
            ~np.isnan(score)
        )
        seconds, chosen = [], []
        for regressions in (Refitted, Development.regressions):
            runs = []
            for _ in range(3):
                started = time.perf_counter()
                names, _ = staged_selection(regressions(sample), DOMAINS)
                runs.append(time.perf_counter() - started)
            seconds.append(min(runs))
            chosen.append(names)
        print(
            f"{people:,} people: statsmodels {seconds[0]:.3f} s, caseness {seconds[1]:.3f} s, "
            f"{seconds[0] / seconds[1]:.1f} times faster; same variables: {chosen[0] == chosen[1]}"
        )


def funnel_limits(repeats: int = 100) -> None:
    """With the true expected scores, which is quick enough to repeat often."""
    shares = []
    for seed in range(repeats):
        cases, truth = practices(seed=seed, case_mix=1.0)
        score, site = cases.targets.observed["score"], cases.features.columns["site"]
        known = np.flatnonzero(~np.isnan(score))
        groups = {name: known[rows] for name, rows in site[known].groupby(site).indices.items()}
        table = funnel(score, truth, variance_within(score - truth, groups), cases.targets.weight, groups)
        shares.append(table["is_outside_95"].mean())
    print(f"Sites outside the 95% limits around the true expectation, {repeats} cohorts: {np.mean(shares):.3f}")


if __name__ == "__main__":
    selection_speed()
    funnel_limits()
    scenarios = {
        "as the paper": {},
        "noise": {"signal": 0},
        "unequal case mix, one poor site": {"case_mix": 1.0, "first_practice_effect": 8},
    }
    means = {
        name: pd.DataFrame([study(seed=seed, **simulation) for seed in range(REPEATS)]).astype(float).mean()
        for name, simulation in scenarios.items()
    }
    print(f"Means over {REPEATS} simulated cohorts\n{pd.DataFrame(means).round(3).to_string()}")
