"""Imputes, selects for every learner, serves the best, and states its rule of thumb."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit

from caseness.methods.base import Design, State
from caseness.methods.baseline import BaselineMethod
from caseness.methods.data import Features, Prediction, Predictions, Targets
from caseness.methods.effects import pooled_effects, resampled_effects
from caseness.methods.equations import (
    build_equation_table,
    format_expit_sql,
    format_line_sql,
    format_mean_sql,
    format_standardised_sql,
)
from caseness.methods.imputing import Incomplete, filled
from caseness.methods.splits import inner_folds, resampled_rows
from caseness.methods.terms import Terms
from caseness.stats.calibration import platt_scaling
from caseness.stats.pooling import pooled_logistic
from caseness.stats.regression import with_intercept
from caseness.strict import OneOrMore, Strict

if TYPE_CHECKING:  # these load numba, which checking settings should not
    from caseness.methods.response_rule.selection import Search

Learner = Literal["logistic", "svm", "tree", "forest", "knn"]
SERVED_IMPUTATIONS = 10
MIN_FOLLOW_UP_SCORES = 10
SVM_BOOTSTRAPS = 400
MIN_FOLD_IMPUTATIONS = 5  # fewer leave the entry test too few degrees of freedom
SCORE_MARGIN = 0.02


class ResponseRuleOptions(Strict):
    imputations: int = Field(100, ge=2, le=1000)
    splits: int = Field(10_000, ge=100, le=1_000_000)
    learners: OneOrMore[Learner] = Field(list(get_args(Learner)), min_length=1)


class ResponseRule(BaselineMethod):
    Options = ResponseRuleOptions
    learns_from = ("observed", "lost")
    published_flaw = (
        "The paper imputes once, with the outcome, before any split, scores imputed outcomes as if they were "
        "observed, and reports the AUC that it selected on. Its splits ignore clusters."
    )

    @classmethod
    def constants(cls, design: Design) -> dict[str, Any]:
        return {"needs_follow_up": True, "uses_later_scores": True}

    def fit(self, features: Features, targets: Targets, is_final: bool) -> Self:
        from caseness.methods.response_rule.entry_test import EntryTest
        from caseness.methods.response_rule.rule import fit_rule, rule_tables
        from caseness.methods.response_rule.selection import Splits, forward_selection

        options, seed = self.design.options, self.design.seed
        imputations = self.resamples("imputations", is_final, divisor=5, fewest=MIN_FOLD_IMPUTATIONS)
        count = self.resamples("splits", is_final, divisor=10, fewest=500)
        terms = Terms.fit(features.predictors, every_level=True)
        incomplete = Incomplete.of(terms, features, self._later_scores(features, targets))
        copies = incomplete.completed(imputations, seed)
        events = [_events(targets, incomplete.data[:, -1], copy[:, -1]) for copy in copies]
        inputs = [terms.standardised(copy, binaries=False) for copy in copies]
        splits = Splits(inputs, events, self.resampling_groups(targets), count, seed)
        group = self.error_groups(targets)
        entry_test = None if self.design.is_as_published else EntryTest(inputs, events, group)
        learners = [name for name in get_args(Learner) if name in options["learners"]]
        searches, record = forward_selection(splits, learners, terms.field("name"), entry_test, is_final)
        best_depths = [max((s for s in searches if s.learner == name), key=lambda s: s.auc) for name in learners]
        # Learners that rank people alike tie, and the simplest comes first.
        best = max(best_depths, key=lambda search: round(search.auc, 9))

        self.state = {
            "terms": terms.state,
            "chosen": best.chosen,
            "learner": best.learner,
            "filler": incomplete.filler(terms.columns_of(best.chosen), seed),
            "rate": np.mean(events),
            "rule": None,
        }
        if best.chosen:
            self.state |= self._fit_served(best, inputs, events, inner_folds(features, targets.cluster, events[0], 5))
            self.state["rule"] = fit_rule([terms.values(copy, best.chosen) for copy in copies], events, best.chosen)
        if is_final:
            self.keep_tables({"imputations": incomplete.diagnostics(copies, seed)})
            record = _with_coefficients(record, terms.field("name"), inputs, events, group)
            self.keep_tables(_selection_tables(record, best_depths, len(features)))
            for search in best_depths:
                self.keep_tables(self._coefficients(search, terms, inputs, events, group))
            if best.chosen and best.learner in ("logistic", "svm"):
                self.keep_tables(build_equation_table("served", "event", self._format_served_sql()))
            if self.state["rule"]:
                self.keep_tables(rule_tables(self.state["rule"], terms, copies, events, group))
        return self

    def _later_scores(self, features: Features, targets: Targets) -> dict[str, np.ndarray]:
        """The baseline, the follow-up scores, and last the outcome's own score."""
        scores = targets.later["scores"]
        names = [n for n, count in scores.counts().items() if count >= MIN_FOLLOW_UP_SCORES and n != "outcome"]
        later = dict(zip([*names, "outcome"], scores.dense([*names, "outcome"]).T, strict=True))
        has_baseline = self.design.instrument in features.predictors
        baseline = {} if has_baseline else {"(baseline)": features.columns["baseline"].to_numpy()}
        return baseline | {f"({name})": values for name, values in later.items()}

    def _fit_served(
        self, search: Search, inputs: list[np.ndarray], events: list[np.ndarray], fold: np.ndarray
    ) -> State:
        from caseness.methods.response_rule.learners import fit_learner, learner_scores

        def fit(imputation: int, rows: np.ndarray | slice) -> State:
            data, event = inputs[imputation][rows][:, search.chosen], events[imputation][rows]
            return fit_learner(search.learner, search.depth, data, event, self.design.seed, imputation)

        scores, observed = np.empty(len(fold)), np.empty(len(fold))
        for number in np.unique(fold):
            imputation, rows = int(number) % len(inputs), fold == number
            scores[rows] = learner_scores(fit(imputation, ~rows), inputs[imputation][rows][:, search.chosen])
            observed[rows] = events[imputation][rows]
        return {
            "members": [fit(number, slice(None)) for number in range(min(len(inputs), SERVED_IMPUTATIONS))],
            "calibration": platt_scaling(_as_log_odds(scores), observed, np.ones(len(fold))),
        }

    def _coefficients(
        self, search: Search, terms: Terms, inputs: list[np.ndarray], events: list[np.ndarray], group: np.ndarray
    ) -> dict[str, pd.DataFrame]:
        from caseness.methods.response_rule.learners import fit_learner

        if not search.chosen or search.learner not in ("logistic", "svm"):
            return {}
        names, inputs = terms.field("name", search.chosen), [data[:, search.chosen] for data in inputs]
        if search.learner == "logistic":
            pooled = pooled_logistic([with_intercept(data) for data in inputs], events, group)
            sql = format_expit_sql(format_standardised_sql(terms, search.chosen, pooled.value, binaries=False))
            effects = pooled_effects("logistic", "event", names, pooled)
            return {"effects": effects, **build_equation_table("logistic", "event", sql)}
        random, draws = np.random.default_rng(self.design.seed), []
        for draw in range(SVM_BOOTSTRAPS):
            rows, imputation = resampled_rows(group, random), draw % len(inputs)
            draws.append(fit_learner("svm", 0, inputs[imputation][rows], events[imputation][rows])["coefficients"])
        coefficients = np.roll(draws, 1, axis=1)  # the intercept moves from last to first
        return {"effects": resampled_effects("svm", "event", ["intercept", *names], "coefficient", coefficients)}

    def _format_served_sql(self) -> str:
        """Return `predict` for a linear learner as SQL: the members' mean score, then its calibration."""
        chosen, members = self.state["chosen"], self.state["members"]
        score = format_mean_sql(
            format_expit_sql(format_standardised_sql(self.terms, chosen, np.roll(member["coefficients"], 1), False))
            for member in members
        )
        log_odds = f"ln(({score} + {SCORE_MARGIN:e}) / ({1 + SCORE_MARGIN:e} - {score}))"
        return format_expit_sql(format_line_sql(self.state["calibration"], log_odds))

    def predict(self, features: Features) -> Predictions:
        from caseness.methods.response_rule.learners import learner_scores
        from caseness.methods.response_rule.rule import is_above_cut

        state, terms = self.state, self.terms
        served = by_rule = np.full(len(features), state["rate"])
        copies = filled(state, features)
        if state["chosen"]:
            inputs = np.vstack([terms.standardised(copy, state["chosen"], binaries=False) for copy in copies])
            scores = np.mean([learner_scores(member, inputs) for member in state["members"]], axis=0)
            served = expit(with_intercept(_as_log_odds(scores)) @ state["calibration"]).reshape(len(copies), -1).mean(0)
        if rule := state["rule"]:
            by_rule = np.mean([rule["rates"][is_above_cut(rule, terms, copy).astype(int)] for copy in copies], axis=0)
        return {("served", "event"): Prediction.above(served, 0.5), ("rule", "event"): Prediction.above(by_rule, 0.5)}

    @property
    def served_model(self) -> str:
        has_signal = self.state["chosen"] and self.state["calibration"][1] > 0
        return self.state["learner"] if has_signal else "base_rate"

    def cautions(self, metrics: pd.DataFrame) -> Iterator[tuple[str, str]]:
        if rule := self.state["rule"]:
            stability = f" The same cut was found in {rule['stability']:.0%} of imputations."
            yield (
                "cut_chosen_on_the_same_data",
                "The rule's predictor and cut were chosen on the data that its odds ratio comes from, so that ratio "
                f"is likely too strong.{'' if np.isnan(rule['stability']) else stability}",
            )


def _as_log_odds(scores: np.ndarray) -> np.ndarray:
    """A leaf or five neighbours can be unanimous, which is no ground for certainty."""
    return np.log((scores + SCORE_MARGIN) / (1 + SCORE_MARGIN - scores))


def _events(targets: Targets, known_scores: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Observed outcomes, and for the rest, what the study's `event` makes of the imputed score."""
    event = targets.observed["event"].copy()
    lost, known = np.flatnonzero(np.isnan(event)), np.flatnonzero(~np.isnan(event))
    table = targets.later.get("event_by_score")
    # Only the scores that these rows have: `table.names` also depends on rows that are not learned from.
    if len(lost) and table and len(names := sorted(table.counts(), key=float)) > 1:
        grid = np.array(names, dtype=float)
        distances = np.abs(grid - scores[lost, None])
        # A score whose event also depends on another instrument is absent from `grid`, and stays NaN.
        is_on_grid = distances.min(axis=1) <= np.diff(grid).min() / 2 + 1e-9
        nearest_events = table.take(lost).dense(names)[np.arange(len(lost)), distances.argmin(axis=1)]
        event[lost] = np.where(is_on_grid, nearest_events, np.nan)
    for row in np.flatnonzero(np.isnan(event)):  # the event needs other scores too: follow those who scored alike
        distance = np.abs(known_scores[known] - scores[row])
        alike = known[distance == distance.min()]
        event[row] = event[alike[(row + int(scores.sum())) % len(alike)]]
    return event


def _with_coefficients(
    record: pd.DataFrame, names: list[str], inputs: list[np.ndarray], events: list[np.ndarray], group: np.ndarray
) -> pd.DataFrame:
    """For each logistic candidate that may enter, so that the runners-up can be read beside the choice."""
    if record.empty:
        return record
    record, figures = record.reset_index(drop=True), np.full((len(record), 3), np.nan)
    logistic = record[record["model"] == "logistic"]
    for row in logistic[logistic["may_enter"]].itertuples():
        before = logistic["term"][logistic["is_selected"] & (logistic["step"] < row.step)]
        picked = [names.index(name) for name in [*before, row.term]]
        pooled = pooled_logistic([with_intercept(data[:, picked]) for data in inputs], events, group)
        figures[row.Index] = pooled.value[-1], pooled.lower[-1], pooled.upper[-1]
    record[["coefficient", "coefficient_lower", "coefficient_upper"]] = figures
    return record


def _selection_tables(record: pd.DataFrame, best_depths: list[Search], n: int) -> dict[str, pd.DataFrame]:
    if record.empty:
        return {}
    estimates = [
        (search.learner, search.auc, *np.nanpercentile(search.aucs, [2.5, 97.5]))
        for search in best_depths
        if search.chosen
    ]
    metrics = pd.DataFrame(estimates, columns=["model", "value", "ci_lower", "ci_upper"])
    return {
        "selection": record[["model", "step", "term", "is_selected"]].assign(outcome="event", score=record["auc"]),
        "response_rule_candidates": record.assign(is_best_depth=record["model"].isin([s.name for s in best_depths])),
        "metrics": metrics.assign(outcome="event", split="internal", metric="auc", n=n),
    }
