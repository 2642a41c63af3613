"""What a reader must know about a study's results."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from caseness.methods.base import Method
from caseness.methods.data import Cases, Scored
from caseness.methods.splits import FEWEST_TO_RESAMPLE
from caseness.stats.sample_size import cox_snell_r2, riley_minimum, shrunken_r2

Caution = tuple[str, str]


def cautions(method: Method, cases: Cases, scored: Scored, metrics: pd.DataFrame) -> pd.DataFrame:
    found = [
        *_on_the_sample(method, cases, scored),
        *_on_the_comparator(method, metrics),
        *_on_missing_predictors(method, cases),
        *_on_separation(method),
        *method.cautions(metrics),
    ]
    if method.design.is_as_published:
        found.append(("as_published", f"For replication only. {method.published_flaw}"))
    if method.served_model == "base_rate":
        found.append(("no_predictor", "Nothing predicted the outcome, so the study serves the base rate."))
    clusters = len(np.unique(cases.targets.cluster[cases.about["is_trainable"]]))
    if clusters < FEWEST_TO_RESAMPLE:
        detail = f"There are only {clusters} clusters. Outer folds keep them whole, but intervals are rough"
        found.append(("few_clusters", f"{detail}, and any resampling inside a fit draws episodes."))
    if strays := (cases.about["is_stray"] & cases.features.is_first).sum():
        detail = f"{strays:,} later episodes lie in a cluster from another fold than their person's first."
        found.append(("people_in_two_clusters", f"{detail} They are neither learned from nor counted in metrics."))
    return pd.DataFrame(found, columns=["caution", "detail"])


def _on_the_sample(method: Method, cases: Cases, scored: Scored) -> Iterator[Caution]:
    about = cases.about
    n = (cases.is_learned_outcome & cases.features.is_first).sum()
    parameters = max(method.candidate_parameters, 1)
    is_in_sample = method.design.is_as_published and not (scored.roles["part"] == "test").any()
    judged = cases.is_learned_outcome if is_in_sample else scored.is_judged
    for outcome, observed in cases.targets.observed.items():
        rows = judged & about["fold"].notna().to_numpy() & ~np.isnan(observed)
        if outcome == "score" or len(np.unique(observed[rows])) < 2:
            continue
        predicted = scored.predictions["served", outcome].predicted
        r2 = cox_snell_r2(observed[rows], predicted[rows], cases.targets.weight[rows])
        kind = f"an out-of-sample Cox-Snell R² of {r2:.3f}"
        if is_in_sample:  # as it stands, it would ask for too few people
            apparent, r2 = r2, shrunken_r2(r2, parameters, n)
            kind = f"a Cox-Snell R² of {r2:.3f} (shrunk from {apparent:.3f} in sample)"
        basis = f"{parameters} candidate parameters and {kind} for `{outcome}`"
        firsts = rows & cases.features.is_first
        prevalence = np.average(observed[firsts], weights=cases.targets.weight[firsts])
        if r2 <= 0:
            yield (
                "small_sample",
                f"With {basis}, no sample size meets Riley's criteria. There are {n:,} episodes.",
            )
        elif n < (minimum := riley_minimum(parameters, r2, prevalence)):
            yield (
                "small_sample",
                f"{n:,} episodes were learned from. Riley's minimum is {minimum:,}, with {basis}.",
            )


def _on_the_comparator(method: Method, metrics: pd.DataFrame) -> Iterator[Caution]:
    overall = metrics[(metrics["model"] == "served") & metrics["review"].isna() & metrics["subgroup"].isna()]
    for auc in overall[(overall["metric"] == "auc") & ~(overall["ci_lower"] > 0.5)].itertuples():
        yield (
            "no_better_than_chance",
            f"On {auc.dataset}, the model is not shown to predict `{auc.outcome}` at all: AUC is {auc.value:.3f}, "
            "and its interval includes 0.5.",
        )
    for gain in overall[overall["metric"].isin(["auc_gain", "r2_gain"])].itertuples():
        if not gain.ci_lower > 0:
            interval = "" if np.isnan(gain.ci_lower) else f" (95% interval {gain.ci_lower:.3f} to {gain.ci_upper:.3f})"
            yield (
                "no_gain_over_comparator",
                f"On {gain.dataset}, the model is not shown to predict `{gain.outcome}` better than a regression "
                f"on {method.comparator_inputs}: {gain.metric} is {gain.value:.3f}{interval}.",
            )


def _on_separation(method: Method) -> Iterator[Caution]:
    effects = method.state.get("tables", {}).get("effects", [])
    for model, outcome in sorted({(r["model"], r["outcome"]) for r in effects if r.get("is_penalised") is True}):
        yield (
            "classes_separate",
            f"In model `{model}`, the predictors all but decide `{outcome}` for some people, so its logistic effects "
            "are Firth's penalised ones, and their intervals are rough. Look for a rare category, or for a predictor "
            "that gives the outcome away.",
        )


def _on_missing_predictors(method: Method, cases: Cases) -> Iterator[Caution]:
    known = cases.features.predictors.notna().groupby(cases.features.episode).any()
    datasets = cases.about["dataset"][cases.features.is_first].to_numpy()
    for (dataset, name), share in known.groupby(datasets).mean().stack().items() if len(known.columns) else ():
        if share == 0 and name in method.optional_predictors:
            yield "predictor_dropped", f"Nobody in {dataset} has `{name}`. It needs {method.optional_predictors[name]}."
        elif share < 0.5:
            yield (
                "mostly_missing_predictor",
                f"`{name}` is missing for {1 - share:.0%} of episodes in {dataset}.",
            )
