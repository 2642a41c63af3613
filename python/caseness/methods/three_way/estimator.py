"""Ranks predictors for two outcomes, fits a logistic model to each, and turns their ratio into three classes."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit

from caseness.methods.baseline import BaselineMethod
from caseness.methods.data import Features, Prediction, Predictions, Targets
from caseness.methods.effects import pooled_effects
from caseness.methods.equations import build_equation_table, format_expit_sql, format_mean_sql, format_standardised_sql
from caseness.methods.imputing import Incomplete, filled
from caseness.methods.splits import inner_folds
from caseness.methods.terms import Terms
from caseness.methods.three_way.cut_points import MIN_PREDICTIVE_VALUE, MIN_SHARE_FOUND, CutPoints, classify, search
from caseness.stats.pooling import pooled_logistic
from caseness.stats.regression import fit_logistic, with_intercept
from caseness.strict import Strict

CLASS_OF = {"event": "remitter", "non_response": "non_responder"}
RIDGE = 0.01  # only enough to stay finite where the classes separate


class ThreeWayOptions(Strict):
    bootstraps: int = Field(200, ge=10, le=10_000)
    imputations: int = Field(10, ge=2, le=1000)
    keep: int | None = Field(None, ge=1)


class ThreeWay(BaselineMethod):
    Options = ThreeWayOptions
    outcomes = ("event", "non_response")
    metric_aliases = {
        ("event", "ppv"): "adjusted_ppv",
        ("event", "sensitivity"): "adjusted_sensitivity",
        ("non_response", "ppv"): "adjusted_npv",
        ("non_response", "sensitivity"): "adjusted_specificity",
    }
    published_flaw = (
        "The paper chooses predictors and cut-points on the same people that it judges them on, and lets copies "
        "of one person fall in different folds of the lasso. Its bootstrap ignores clusters."
    )

    def fit(self, features: Features, targets: Targets, is_final: bool) -> Self:
        from caseness.methods.three_way.ranking import bootstrap_strengths, ranking, ranking_tables  # loads numba

        options, seed, as_published = self.design.options, self.design.seed, self.design.is_as_published
        terms = Terms.fit(features.predictors)
        incomplete = Incomplete.of(terms, features, {f"({name})": y for name, y in targets.observed.items()})
        group = self.resampling_groups(targets)
        self.state = {"terms": terms.state, "kept": {outcome: [] for outcome in self.outcomes}}
        if len(terms):
            bootstraps = self.resamples("bootstraps", is_final, divisor=5, fewest=10)
            draws = bootstrap_strengths(
                incomplete, terms, group, bootstraps, options["imputations"], not as_published, seed
            )
            for outcome, own in zip(self.outcomes, draws.swapaxes(0, 1), strict=True):
                table = ranking(own, options["keep"])
                self.state["kept"][outcome] = table.index[table["is_selected"]].tolist()
                self.keep_tables(ranking_tables(outcome, terms.field("name"), own, table) if is_final else {})

        copies = incomplete.completed(options["imputations"], seed)
        used = terms.columns_of([term for kept in self.state["kept"].values() for term in kept])
        self.state["filler"] = incomplete.filler(used, seed)
        self.state["coefficients"] = self._fit_logistic(copies, targets, slice(None))
        self.state["cuts"] = list(
            search(*self._chances_for_cuts(features, targets, copies), *targets.observed.values())
        )
        if is_final:
            self.keep_tables({"imputations": incomplete.diagnostics(copies, seed)})
            self._keep_results(features, targets, copies)
        return self

    def _design_matrix(self, data: np.ndarray, outcome: str) -> np.ndarray:
        return with_intercept(self.terms.standardised(data, self.state["kept"][outcome]))

    def _fit_logistic(
        self, copies: list[np.ndarray], targets: Targets, rows: np.ndarray | slice
    ) -> dict[str, np.ndarray]:
        """For each outcome, a row of coefficients per imputation."""
        return {
            outcome: np.array(
                [
                    fit_logistic(self._design_matrix(c[rows], outcome), y[rows], np.ones(len(y))[rows], RIDGE)
                    for c in copies
                ]
            )
            for outcome, y in targets.observed.items()
        }

    def _chances(self, coefficients: dict[str, np.ndarray], copies: list[np.ndarray]) -> np.ndarray:
        """The chance of remission, and under it that of non-response, averaged over imputations."""
        chances = [
            np.mean(
                [expit(self._design_matrix(copy, outcome) @ coefficients[outcome].T) for copy in copies], axis=(0, 2)
            )
            for outcome in self.outcomes
        ]
        return np.clip(chances, 1e-12, 1)

    def _chances_for_cuts(self, features: Features, targets: Targets, copies: list[np.ndarray]) -> np.ndarray:
        as_new = filled(self.state, features)  # the copies were imputed with the outcomes, so they would flatter
        if self.design.is_as_published:
            return self._chances(self.state["coefficients"], as_new)
        fold = inner_folds(features, targets.cluster, targets.observed["event"], 10)
        chances = np.empty((2, len(fold)))
        for rows in (fold == number for number in np.unique(fold)):
            chances[:, rows] = self._chances(
                self._fit_logistic(copies, targets, ~rows), [copy[rows] for copy in as_new]
            )
        return chances

    def predict(self, features: Features) -> Predictions:
        chances = self._chances(self.state["coefficients"], filled(self.state, features)).round(12).clip(1e-12)
        label = classify(CutPoints(*self.state["cuts"]), *chances)
        return {
            ("served", outcome): Prediction(chance, label == CLASS_OF[outcome], label)
            for outcome, chance in zip(self.outcomes, chances, strict=True)
        }

    def _keep_results(self, features: Features, targets: Targets, copies: list[np.ndarray]) -> None:
        terms, cuts = self.terms, CutPoints(*self.state["cuts"])
        for outcome, observed in targets.observed.items():
            designs = [self._design_matrix(copy, outcome) for copy in copies]
            pooled = pooled_logistic(designs, [observed] * len(copies), self.error_groups(targets))
            names = terms.field("name", self.state["kept"][outcome])
            for as_odds in (False, True):
                self.keep_tables({"effects": pooled_effects("logistic", outcome, names, pooled, as_odds)})
            pooled_sql = format_expit_sql(format_standardised_sql(terms, self.state["kept"][outcome], pooled.value))
            self.keep_tables(build_equation_table("logistic", outcome, pooled_sql))
            self.keep_tables(build_equation_table("served", outcome, self._chance_sql(outcome)))
        remits, fails = map(self._chance_sql, self.outcomes)
        calls = {
            "remitter": f"{remits} / {fails} > {cuts.b!r} AND {remits} > {cuts.c!r}" if cuts.b < np.inf else "FALSE",
            "non_responder": f"{remits} / {fails} < {cuts.a!r} AND {fails} > {cuts.c!r}" if cuts.a > 0 else "FALSE",
        }
        calls["neither"] = f"NOT ({calls['remitter']}) AND NOT ({calls['non_responder']})"
        by_class = pd.Series(targets.observed["event"]).groupby(self.predict(features)["served", "event"].label)
        rules = pd.DataFrame({"sql": calls, "n": by_class.size(), "event_rate": by_class.mean()})
        found = {"a": cuts.a or np.nan, "b": cuts.b if cuts.b < np.inf else np.nan, "c": cuts.c}
        self.keep_tables(
            {
                "rules": rules.fillna({"n": 0}).astype({"n": int}).reset_index(names="rule"),
                "three_way_cut_points": pd.DataFrame([found]),
            }
        )

    def _chance_sql(self, outcome: str) -> str:
        kept, fits = self.state["kept"][outcome], self.state["coefficients"][outcome]
        return format_mean_sql(format_expit_sql(format_standardised_sql(self.terms, kept, fit)) for fit in fits)

    @property
    def served_model(self) -> str:
        return "logistic" if any(self.state["kept"].values()) else "base_rate"

    def cautions(self, metrics: pd.DataFrame) -> Iterator[tuple[str, str]]:
        cuts = CutPoints(*self.state["cuts"])
        for name, is_silent in (("remitter", cuts.b == np.inf), ("non_responder", cuts.a == 0)):
            if is_silent:
                yield (
                    f"no_{name}_calls",
                    f"No cut-points are right {MIN_PREDICTIVE_VALUE:.0%} of the time while finding "
                    f"{MIN_SHARE_FOUND:.0%} of {name}s, so nobody is called one.",
                )
        tested = metrics.query("split == 'test' and metric in ('adjusted_ppv', 'adjusted_npv')")
        for figure in tested[tested["subgroup"].isna() & (tested["value"] < MIN_PREDICTIVE_VALUE)].itertuples():
            yield (
                "cut_points_fall_short",
                f"Held out, {figure.metric} is {figure.value:.2f}, under the {MIN_PREDICTIVE_VALUE:.2f} aimed for.",
            )
