"""Builds the index and its alternate without baseline severity, and checks how they were chosen."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import expit

from caseness.errors import UserError, is_redacting, suggestion
from caseness.methods.base import Design, State
from caseness.methods.baseline import BaselineMethod
from caseness.methods.data import Cases, Features, Prediction, Predictions, Scored, Targets
from caseness.methods.effects import pooled_effects
from caseness.methods.equations import build_equation_table, format_clipped_sql, format_expit_sql, format_line_sql
from caseness.methods.imputing import Incomplete, filled
from caseness.methods.prognostic_index.development import Development, attrition_weights
from caseness.methods.prognostic_index.judging import judged_tables
from caseness.methods.prognostic_index.selection import staged_selection, step_tables
from caseness.methods.splits import stratified_parts
from caseness.methods.terms import Terms
from caseness.stats.pooling import Pooled, pooled_logistic
from caseness.stats.regression import with_intercept
from caseness.strict import Strict

USEFUL_R2 = 0.20
MIN_CONTROLS = 20


class PrognosticIndexOptions(Strict):
    imputations: int = Field(5, ge=2, le=1000)
    control: str | None = None


class PrognosticIndex(BaselineMethod):
    Options = PrognosticIndexOptions
    outcomes = ("score", "event")
    takes_domains = True
    paper_allows_for_clusters = True
    learns_from = ("observed", "lost")  # only to weight for attrition
    published_flaw = (
        "The paper imputes before its one random split, which ignores clusters, reports a squared correlation as "
        "R², and takes its final weights from everyone. Metrics are for its validation part, where its own estimate "
        "is model `preliminary`. The served model, its quartiles and case mix are judged on people it was fitted to."
    )

    def fit(self, features: Features, targets: Targets, is_final: bool) -> Self:
        terms, (score, event) = Terms.fit(features.predictors), targets.observed.values()
        count = self.resamples("imputations", is_final, divisor=5, fewest=2)
        incomplete = Incomplete.of(terms, features, {"(score)": score})
        copies, is_known = incomplete.completed(count, self.design.seed), ~np.isnan(score)
        weight = targets.weight * attrition_weights([terms.standardised(c) for c in copies], is_known, targets.weight)
        group = self.error_groups(targets)
        known_share = {} if self.design.is_as_published else features.predictors[is_known].notna().mean().to_dict()
        weight /= weight[is_known].mean()
        sample = Development(terms, copies, score, event, weight, group, known_share).take(is_known)
        chooser, imputations = sample, slice(None)
        if self.design.is_as_published:
            chooser, imputations = sample.take(self.published_parts(features, targets)[is_known] == "train"), slice(1)

        self.state = {"terms": terms.state, "indices": {}, "event_uses_clipped_index": True}
        regressions = chooser.regressions(imputations)
        for model, left_out in (("served", None), ("alternate", self.design.instrument)):
            domains = {domain: [n for n in names if n != left_out] for domain, names in self.design.domains.items()}
            chosen, steps = staged_selection(regressions, domains)
            self.state["indices"][model] = _fit_index(sample, chosen, self.design)
            if self.design.is_as_published:
                self.state["indices"][_named("preliminary", model)] = _fit_index(chooser, chosen, self.design)
            if is_final:
                self.keep_tables(step_tables(model, steps, regressions))
                self._keep_index(model, sample)
                self.keep_tables({"index_retests": _retests(chooser, chosen).assign(model=model)})
                self.keep_tables({"index_add_back": _add_back(sample, chosen, left_out).assign(model=model)})
                self._refit_on_controls(model, sample, features.columns["treatment"][is_known])
        used = [term for index in self.state["indices"].values() for term in index["picked"]]
        self.state["filler"] = incomplete.filler(terms.columns_of(used), self.design.seed)
        if is_final:
            self.keep_tables({"imputations": incomplete.diagnostics(copies, self.design.seed)})
        return self

    def _keep_index(self, model: str, sample: Development) -> None:
        index = self.state["indices"][model]
        picked, coefficients = index["picked"], index["coefficients"]
        names = sample.terms.field("name", picked)
        lower, upper = self.design.min_score, self.design.max_score
        event_model = _fit_event_model(sample, picked, coefficients, self.design)
        event_terms = ["index"] if len(event_model.value) > 1 else []
        effects = [
            pooled_effects(model, "score", names, sample.pooled(picked)),
            pooled_effects(model, "event", event_terms, event_model),
        ]
        if event_terms:
            effects.append(pooled_effects(model, "event", event_terms, event_model, as_odds=True))
        index_sql = format_clipped_sql(sample.terms.linear_sql(picked, coefficients), lower, upper)
        event_sql = format_expit_sql(format_line_sql(index["event_coefficients"], index_sql))
        self.keep_tables(build_equation_table(model, "score", index_sql))
        self.keep_tables(build_equation_table(model, "event", event_sql))
        words = " ".join(
            [f"{coefficients[0]:.3g}", *(f"{b:+.3g} * {n}" for b, n in zip(coefficients[1:], names, strict=True))]
        )
        title = "index" if model == "served" else "alternate index"
        rule = {
            "rule": f"{title}: {words}, clipped to [{lower:g}, {upper:g}]",
            "sql": index_sql,
            "n": len(sample.score),
            "event_rate": sample.event.mean(),
        }
        self.keep_tables({"effects": pd.concat(effects), "rules": pd.DataFrame([rule])})

    def _refit_on_controls(self, model: str, sample: Development, treatment: pd.Series) -> None:
        if (control := self.design.options["control"]) is None:
            return
        controls, index = sample.take((treatment == control).to_numpy()), self.state["indices"][model]
        if len(controls.score) < MIN_CONTROLS:
            advice = "" if is_redacting() else suggestion(control, treatment.dropna().unique())
            raise UserError(
                f"`options.control` is `{control}`, but {len(controls.score)} training episodes have that treatment; "
                f"it takes {MIN_CONTROLS}. {advice}"
            )
        # Treatment does not vary among controls, so it has no weight there.
        picked = sample.terms_of([name for name in index["names"] if name != "treatment"])
        pooled = controls.pooled(picked)
        indices = [sample.index(picked, pooled.value), sample.index(index["picked"], index["coefficients"])]
        correlation = np.corrcoef(indices)[0, 1] if picked else np.nan
        effects = pooled_effects(_named("control_arm", model), "score", sample.terms.field("name", picked), pooled)
        refit = {"model": model, "control": control, "n": len(controls.score), "correlation": correlation}
        self.keep_tables({"effects": effects, "index_control_refit": pd.DataFrame([refit])})

    def predict(self, features: Features) -> Predictions:
        terms, copies, predictions = self.terms, filled(self.state, features), {}
        for model, index in self.state["indices"].items():
            scores = np.array(
                [with_intercept(terms.values(c, index["picked"])) @ index["coefficients"] for c in copies]
            )
            intercept, slope = index["event_coefficients"]
            # The event model takes the index as it was fitted to it, which in some stored fits is unclipped.
            event_inputs = self.design.clip_scores(scores) if self.state.get("event_uses_clipped_index") else scores
            predictions[model, "score"] = Prediction.above(self.design.clip_scores(scores.mean(axis=0)), np.inf)
            predictions[model, "event"] = Prediction.above(expit(intercept + slope * event_inputs).mean(axis=0), 0.5)
        return predictions

    def published_parts(self, features: Features, targets: Targets) -> np.ndarray:
        third = stratified_parts(features, np.zeros(len(features)), [1, 2], self.design.seed) == 0
        return np.where(third, "train", "validation").astype(object)

    def judged_tables(self, cases: Cases, scored: Scored, subgroups: dict[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        return judged_tables(
            cases, scored, subgroups, self.state["indices"]["served"]["names"], self.design.is_as_published
        )

    @property
    def served_model(self) -> str:
        return "index" if self.state["indices"]["served"]["picked"] else "base_rate"

    def cautions(self, metrics: pd.DataFrame) -> Iterator[tuple[str, str]]:
        # Under `as_published`, only the preliminary weights have not seen the validation part.
        is_unseen = metrics["model"] == np.where(metrics["split"] == "internal", "preliminary", "served")
        found = metrics[is_unseen & (metrics["metric"] == "r2")]
        overall, alike = found[found["subgroup"].isna()], found[found["subgroup"] == "is_trainable=true"]
        if len(alike):  # milder people outside `train_on` widen the spread of outcomes, which inflates R²
            pooled = overall.query("split == 'test'")["value"].item()
            detail = f"R² is {pooled:.3f} with those outside `train_on`, and {alike['value'].item():.3f} without."
            yield "r2_pools_two_groups", f"{detail} Quote subgroup `is_trainable=true`."
            overall = pd.concat([alike, overall.query("split != 'test'")])
        for r2 in overall.itertuples():
            if not r2.ci_lower > 0:
                yield (
                    "no_better_than_the_mean",
                    f"On {r2.dataset}, R² is {r2.value:.3f}, and is not shown to be above zero.",
                )
            if r2.value < USEFUL_R2:
                yield (
                    "below_useful_r2",
                    f"On {r2.dataset}, R² is {r2.value:.3f}, under the paper's bar of {USEFUL_R2:.2f}.",
                )
        for name in sorted({"treatment", "site"} & set(self.state["indices"]["served"]["names"])):
            yield (
                f"{name}_in_index",
                f"`{name}` is in the index, so `case_mix` adjusts away the very differences that come from it. "
                "To compare sites, use a study without it.",
            )


def _named(variant: str, model: str) -> str:
    return variant if model == "served" else f"{variant}_{model}"


def _fit_event_model(sample: Development, picked: list[int], coefficients: np.ndarray, design: Design) -> Pooled:
    """Return the logistic regression of the event on the clipped index. It has no slope if either is constant."""
    indices = [design.clip_scores(inputs @ coefficients) for inputs in sample.designs(picked)]
    has_slope = np.ptp(indices[0]) > 0 and np.ptp(sample.event) > 0
    designs = [with_intercept(index)[:, : 2 if has_slope else 1] for index in indices]
    return pooled_logistic(designs, [sample.event] * len(designs), sample.cluster, sample.weight)


def _fit_index(sample: Development, names: list[str], design: Design) -> State:
    picked = sample.terms_of(names)
    coefficients = sample.coefficients(picked)
    event_coefficients = np.append(_fit_event_model(sample, picked, coefficients, design).value, 0.0)[:2]
    return {"names": names, "picked": picked, "coefficients": coefficients, "event_coefficients": event_coefficients}


def _retests(sample: Development, chosen: list[str]) -> pd.DataFrame:
    rows = []
    for number in range(len(sample.copies)):
        regressions = sample.regressions(slice(number, number + 1))
        rows += [(number + 1, name, *regressions.test(name, chosen)) for name in chosen]
    return pd.DataFrame(rows, columns=["imputation", "term", "p_value", "partial_r2"])


def _add_back(sample: Development, chosen: list[str], left_out: str | None) -> pd.DataFrame:
    regressions = sample.regressions()
    rows = [(name, *regressions.test(name, chosen)) for name in sample.groups if name not in [*chosen, left_out]]
    return pd.DataFrame(rows, columns=["term", "p_value", "partial_r2"])
