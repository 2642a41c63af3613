"""Fits the structural model, the network, their stack and two benchmarks, and serves the comparator or a better one."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from caseness.errors import UserError
from caseness.methods.base import Design, State
from caseness.methods.candidates import ContestMethod
from caseness.methods.data import Cases, Features, Predictions, Scored, Targets
from caseness.methods.effects import pooled_effects
from caseness.methods.learners import constant_learner
from caseness.methods.progression import describing
from caseness.methods.progression.follow_up import cumulative_incidence, outcome_weights
from caseness.methods.progression.inputs import fit_inputs, fixed_columns, input_matrix
from caseness.methods.progression.learners import fit_member, member_log_odds
from caseness.methods.progression.options import ProgressionOptions
from caseness.methods.progression.sensitivity import fit_imputer, imputed_inputs
from caseness.methods.progression.structural import Panel
from caseness.methods.splits import inner_folds, stratified_parts
from caseness.stats.regression import fit_linear, with_intercept
from caseness.stats.weighting import weighted_regression

PAPERS_PREDICTORS = [
    *("age_band", "sex", "race", "location", "shortage_area"),
    *("has_comorbidity", "utilization_days", "condition_claims", "has_follow_up"),
]
STACKED = ("mlp", "msm")
BALANCED, HEAVY_WEIGHT = 0.1, 20
Split = tuple[np.ndarray, np.ndarray]  # which rows a member learns from, and which it is validated on


def _least_squares_inputs(panel: Panel | None, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The design and weights of the paper's structural model, which has one row per person and no exposure."""
    return with_intercept(inputs[:, 1:]), panel.last_weights(len(inputs)) if panel else np.ones(len(inputs))


class Progression(ContestMethod):
    Options = ProgressionOptions
    views = "claims"
    learns_from = ("observed", "lost", "open")  # the censored shape the weights
    comparator_columns = ("age", "is_female")
    comparator_inputs = "age and sex"
    roc_models = ("msm", "mlp", "ipm", "mlp_imputed", "ipm_imputed")
    optional_predictors: ClassVar[dict[str, str]] = {
        "location": "the rural-urban codes under `counties`, and for SSA county codes the crosswalk too",
        "shortage_area": "the Area Health Resources File under `counties`, and for SSA county codes the crosswalk too",
    }
    published_options: ClassVar[dict[str, Any]] = {"condition": "mdd"}
    published_flaw = (
        "The paper's predictors count claims made after the diagnosis, and a case must have a later claim, so much "
        "of its accuracy is reading the answer. Half of its sample are cases, so its scores are not risks. It "
        "ignores death and lost cover, and its stack learns from in-sample predictions."
    )

    @classmethod
    def default_predictors(cls, protocol: str) -> list[str]:
        return PAPERS_PREDICTORS + ([] if protocol == "as_published" else ["age", "charlson", "elixhauser"])

    @classmethod
    def constants(cls, design: Design) -> dict[str, Any]:
        options = design.options
        return {
            **{f"{name}_set": options[name] for name in ("condition", "target", "exclusion")},
            **{name: options[name] for name in ("washout_days", "landmark_days", "horizon_days", "shortage_kind")},
            "is_as_published": design.is_as_published,
        }

    def weights(self, features: Features, targets: Targets, is_prospective: bool = False) -> np.ndarray:
        if self.design.is_as_published:
            return targets.weight
        inputs = input_matrix(fit_inputs(features), features)
        return outcome_weights(targets, inputs, self.design.options["horizon_days"], is_prospective)

    def fit(self, features: Features, targets: Targets, is_final: bool) -> Self:
        options, seed = self.design.options, self.design.seed
        self.state = {"inputs": fit_inputs(features), "candidates": {}}
        inputs, event = input_matrix(self.state["inputs"], features), targets.observed["event"]
        if inputs.shape[1] == 1:
            raise UserError("none of the `predictors` varies among the training rows.")
        panel = Panel.of(targets, inputs[:, fixed_columns(self.state["inputs"])], options["truncation"])
        splits, weight = self._inner_splits(features, targets), targets.weight
        validating = [validates for _, validates in splits]

        def fit_on(values: np.ndarray, models: list[str]) -> dict[str, np.ndarray]:
            def fit_split(model: str, split: int) -> tuple[State, np.ndarray]:
                learns, validates = splits[split]
                if model == "msm":
                    member = self._fit_structural(panel, values, event, learns)
                else:
                    known = learns & ~np.isnan(event)
                    member = fit_member(model, values[known], event[known], weight[known], seed)
                return member, member_log_odds(member, values[validates])

            return self.fit_candidates(models, validating, targets, fit_split)

        scores = fit_on(inputs, ["logistic", "msm", "mlp", "boosting"])
        scores |= fit_on(expit(np.column_stack([scores[model] for model in STACKED])), ["ipm"])
        self.keep_tables({"progression_candidates": self.choose_served("ipm", scores, validating, features, targets)})
        keys = features.columns["draw"].to_numpy()
        self.state["imputer"] = fit_imputer(inputs, self.state["inputs"]["predictors"], keys, options, seed)
        if is_final:
            self._keep_findings(panel, inputs, targets)
        return self

    def _inner_splits(self, features: Features, targets: Targets) -> list[Split]:
        if self.design.is_as_published:
            return [(np.ones(len(features), dtype=bool),) * 2]
        fold = inner_folds(features, targets.cluster, np.nan_to_num(targets.observed["event"], nan=0.5), 3)
        return [(fold != number, fold == number) for number in np.unique(fold)]

    def _fit_structural(self, panel: Panel | None, inputs: np.ndarray, event: np.ndarray, rows: np.ndarray) -> State:
        if self.design.is_as_published:
            design, weight = _least_squares_inputs(panel, inputs)
            return {"kind": "least_squares", "coefficients": fit_linear(design, event, weight)}
        if panel is None or not panel.years["has_event"][rows[panel.years["person"]]].any():
            return constant_learner(event[rows & ~np.isnan(event)])
        return {"kind": "hazard", "coefficients": panel.risk_coefficients(inputs, rows)}

    def _keep_findings(self, panel: Panel | None, inputs: np.ndarray, targets: Targets) -> None:
        candidates, terms = self.state["candidates"], self.state["inputs"]["terms"][1:]
        effects = [describing.network_ranking(candidates["mlp"]["members"], terms)]
        if panel:
            self.keep_tables(panel.diagnostics())
        if panel and panel.is_estimable:
            effects.append(panel.effects(targets.cluster, is_linear=self.design.is_as_published))
        if (coefficients := self._structural_effects(panel, inputs, terms, targets)) is not None:
            effects += [coefficients, describing.structural_ranking(coefficients)]
        self.keep_tables({"effects": pd.concat(effects)})
        self.state["heaviest_weight"] = targets.weight.max()

    def _structural_effects(
        self, panel: Panel | None, inputs: np.ndarray, terms: list[str], targets: Targets
    ) -> pd.DataFrame | None:
        if self.design.is_as_published:
            design, weight = _least_squares_inputs(panel, inputs)
            fit = weighted_regression(design, targets.observed["event"], weight, targets.cluster, is_linear=True)
            return pooled_effects("msm", "event", terms, fit)
        return panel.predictor_effects(inputs, terms, targets.cluster) if panel and panel.has_events else None

    def predict(self, features: Features) -> Predictions:
        candidates, described = self.state["candidates"], self.state["inputs"]
        inputs, keys = input_matrix(described, features), features.columns["draw"].to_numpy()
        risks = self._risks(inputs, list(candidates))
        copies = imputed_inputs(self.state["imputer"], inputs, described["predictors"], keys)
        imputed = [self._risks(copy, [*STACKED, "ipm"]) for copy in copies]
        risks |= {f"{model}_imputed": np.mean([copy[model] for copy in imputed], axis=0) for model in ("ipm", "mlp")}
        by_model = {model: self.called(model.removesuffix("_imputed"), risk) for model, risk in risks.items()}
        return self.with_served(by_model, features)

    def _risks(self, inputs: np.ndarray, models: list[str]) -> dict[str, np.ndarray]:
        candidates, scores = self.state["candidates"], dict[str, np.ndarray]()
        for model in sorted(models, key=lambda model: model == "ipm"):
            # Rounded, so that a tree's cut never falls between two sums of the same row.
            values = expit(np.column_stack([scores[m] for m in STACKED]).round(9)) if model == "ipm" else inputs
            scores[model] = np.mean([member_log_odds(member, values) for member in candidates[model]["members"]], 0)
        return {model: self.risk(model, scores[model]) for model in models}

    def threshold(self, observed: np.ndarray, predicted: np.ndarray, weight: np.ndarray) -> float:
        """Few people's risk passes a half, so the call is a risk above the average."""
        return 0.5 if self.design.is_as_published else float(np.average(observed, weights=weight))

    def published_parts(self, features: Features, targets: Targets) -> np.ndarray:
        parts = stratified_parts(features, targets.observed["event"], [8, 2], self.design.seed)
        return np.array(["train", "test"], dtype=object)[parts]

    @property
    def candidate_parameters(self) -> int:
        return len(self.state["inputs"]["terms"])

    def judged_tables(self, cases: Cases, scored: Scored, subgroups: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        event = cases.targets.observed["event"]
        tables: dict[str, list[pd.DataFrame]] = {}

        def add(name: str, rows: Any, **place: str | None) -> None:
            tables.setdefault(name, []).append(pd.DataFrame(rows).assign(**place))

        for dataset, rows in cases.about.groupby("dataset").indices.items():
            known = rows[~np.isnan(event[rows])]
            described = describing.descriptives(cases.features.predictors.iloc[known], event[known])
            add("progression_descriptives", described, dataset=dataset)
            if len(judged := known[scored.is_judged[known]]):
                place = {"dataset": dataset, "split": scored.roles["split"].iat[judged[0]]}
                add("confusion_matrices", describing.confusion_matrices(cases, scored, judged), **place)
            # In a sample of cases and controls there is no risk to estimate.
            for subgroup, members in [] if self.design.is_as_published else [(None, rows), *subgroups.items()]:
                if len(members := np.intersect1d(members, rows)):
                    curves = cumulative_incidence(cases.targets.take(members), self.design.options["horizon_days"])
                    add("cumulative_incidence", curves, dataset=dataset, subgroup=subgroup)
        return {name: pd.concat([f for f in frames if len(f)] or frames) for name, frames in tables.items()}

    def cautions(self, metrics: pd.DataFrame) -> Iterator[tuple[str, str]]:
        yield from super().cautions(metrics)
        tables = self.tables()
        if "exposure" not in tables["effects"]["term"].to_numpy():
            detail = "Too few exposed or unexposed person-years end in the target to estimate the effect of exposure."
            yield "no_exposure_estimate", detail
        else:
            yield (
                "association_only",
                "The estimate for `exposure` is an association. The weights allow only for what claims record, and "
                "depression can be an early sign of dementia as well as a cause.",
            )
        for row in tables["progression_balance"].itertuples() if "progression_balance" in tables else ():
            if abs(row.weighted) > BALANCED:
                yield "unbalanced", f"After weighting, `{row.term}` differs by {row.weighted:.2f} SD with exposure."
        if (heaviest := self.state["heaviest_weight"]) > HEAVY_WEIGHT:
            yield (
                "heavy_censoring",
                f"So few are followed to the horizon that one person stands for up to {heaviest:.0f}. "
                "Consider a shorter `horizon_days`.",
            )
