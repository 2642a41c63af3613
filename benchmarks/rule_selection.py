"""The power and the false positive rate of `response_rule`'s selection, with Monte Carlo standard errors.

Usage: rule_selection.py power | noise | clusters | thinking_healthy DATA_DIRECTORY
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from public_cases import load_thinking_healthy
from scipy.special import expit
from simulated_cases import app_trial, design

from caseness.methods import harness
from caseness.methods.data import Cases
from caseness.methods.response_rule.entry_test import FAMILYWISE_ERROR_RATE, EntryTest
from caseness.resources import bounded
from caseness.simulate.trials import APP_TRIAL_CUT


def format_rate(outcomes: Sequence[bool]) -> str:
    rate, count = np.mean(outcomes), len(outcomes)
    return f"{sum(outcomes)} of {count}, {rate:.1%} ± {np.sqrt(rate * (1 - rate) / count):.1%}"


def select_terms(cases: Cases, instrument: str, seed: int = 0) -> tuple[list[str], str | None, float]:
    """Return the served terms, and the rule's term and cut, from all learners with 1,000 splits and 10 imputations.

    An outer fold's fit takes a tenth of `splits` and a fifth of `imputations`. It selects as a final fit does, and is
    several times faster because it does not score the candidates that fail the entry test.
    """
    settings = design("response_rule", instrument, seed=seed, splits=10_000, imputations=50)
    method = harness.estimator(settings).fit(cases.features, cases.targets, is_final=False)
    if method.served_model == "base_rate":
        return [], None, np.nan
    names, rule = method.terms.field("name"), method.state["rule"]
    return [names[term] for term in method.state["chosen"]], names[rule["term"]], rule["cut"]


def measure_power(trial_count: int = 200) -> None:
    results = [select_terms(app_trial(seed=seed), "phq9") for seed in range(trial_count)]
    print("The planted predictor is served:", format_rate(["gad7" in terms for terms, _, _ in results]))
    print("It is served alone:", format_rate([terms == ["gad7"] for terms, _, _ in results]))
    print("The rule has its exact cut:", format_rate([result[1:] == ("gad7", APP_TRIAL_CUT) for result in results]))


def measure_noise(trial_count: int = 200) -> None:
    results = [select_terms(app_trial(seed=seed, odds_ratio=1), "phq9") for seed in range(trial_count)]
    print("Something is served on noise:", format_rate([bool(terms) for terms, _, _ in results]))


def measure_clusters(trial_count: int = 200, row_count: int = 600) -> None:
    """The entry test alone, where sites differ in their event rates and predictors, and no predictor has an effect."""
    for cluster_count in (3, 6, 12, 16, 40):
        rejections: dict[str, list[bool]] = {"by cluster": [], "ignoring clusters": []}
        for seed in range(trial_count):
            rng = np.random.default_rng([cluster_count, seed])
            sizes = rng.uniform(1, 4, cluster_count)
            cluster = np.unique(rng.choice(cluster_count, row_count, p=sizes / sizes.sum()), return_inverse=True)[1]
            site_values = rng.normal(size=(cluster_count, 8))[cluster]
            person_values = 0.5 * site_values[:, 2:] + rng.normal(size=(row_count, 6))
            inputs = np.column_stack([cluster % 2, site_values[:, 1], person_values[:, :3], person_values[:, 3:] > 1])
            event = (rng.random(row_count) < expit(0.7 * site_values[:, 0] - 0.5)).astype(float)
            for name, units in zip(rejections, (cluster, np.arange(row_count)), strict=True):
                [tests] = EntryTest([inputs], [event], units).run_step([frozenset()]).values()
                rejections[name].append(tests["adjusted_p_value"].min() <= FAMILYWISE_ERROR_RATE)
        print(f"{cluster_count} sites:", "; ".join(f"{name} {format_rate(r)}" for name, r in rejections.items()))


def measure_thinking_healthy(data_directory: str, seed_count: int = 20) -> None:
    cases = load_thinking_healthy(Path(data_directory))
    results = [select_terms(cases, "hamd17", seed) for seed in range(seed_count)]
    print("The rule is on the arm:", format_rate([str(term).startswith("treatment=") for _, term, _ in results]))
    print("Served terms:", {tuple(terms) for terms, _, _ in results})


if __name__ == "__main__":
    with bounded(jobs=1):
        globals()[f"measure_{sys.argv[1]}"](*sys.argv[2:])
