"""Accuracy by review, the errors, sustained improvement, and the expected-score band."""

from collections.abc import Iterator
from itertools import accumulate, takewhile
from statistics import mean, quantiles
from typing import Any

from caseness.report.blocks import Block, Table, Text
from caseness.report.charts import Axis, Series, chart, share_axis, whole_axis
from caseness.report.methods import Parts, Story
from caseness.report.performance import MODELS, shown
from caseness.report.study import Sample
from caseness.report.tables import KEY, Row, grouped, matching
from caseness.report.words import FEWEST, HIDDEN, NOTHING, SPLITS, band_order, named, number, percent
from caseness.results.curves import select_steps

CAME_AGAIN = "attends_again=true"
PAPERS_MODELS = ("lstm", "logistic", "forest", "boosting", "ema")
VERDICTS = {
    "true_positive": "Forecast, and happened",
    "false_positive": "Forecast, but did not happen",
    "false_negative": "Not forecast, but happened",
    "true_negative": "Not forecast, and did not happen",
}


class Forecast(Story):
    paper = "Prasad et al. 2023"
    comparator = "a regression on the baseline and current scores alone"
    model_building = (
        "Each candidate model is fitted to the reviews so far, and calibrated. The comparator is served unless a "
        "candidate is clearly better on inner validation data."
    )
    predictor_handling = "A forecast sees only the scores measured by its review, and clicks from before it."
    missing_data = (
        "An episode needs two scores to have an outcome. Someone who leaves early is judged on their last score."
    )
    output = (
        "A probability at each review, and a class at the threshold that gave `specificity` on inner validation data."
    )

    def question(self) -> str:
        return f"At each review, can we tell who will have {self.event()}?"

    def when(self) -> str:
        limit = f" within {self.study.options['reviews']} reviews"
        return (when := super().when()) + limit * (when == "at their last score")

    def predictors(self) -> list[str]:
        return [*self.study.options["features"], *self.study.predictors]

    def lead(self, overall: Sample) -> Sample:
        """The first review that the caseload shows, or the nearest to it, among people who came again.

        If they have no AUC, it is everyone at review 1, where no outcome is known yet.
        """
        study, first = self.study, self.study.options["first_review"]
        samples = study.list_reviews(overall._replace(subgroup=CAME_AGAIN))
        judged = [sample for sample in samples if study.figure(sample, "auc")]
        judged = judged or [sample for sample in study.list_reviews(overall)[:1] if study.figure(sample, "auc")]
        unjudged = overall._replace(subgroup=CAME_AGAIN, review=first)
        return min(judged, key=lambda sample: abs((sample.review or 1) - first), default=unjudged)

    def describe(self, sample: Sample) -> str:
        return f"at review {sample.review or 1}" + (", among people who came again" if sample.subgroup else "")

    def findings(self) -> Iterator[str]:
        """What "off track" has meant, for clients like those that the caseload gives a forecast."""
        study, options = self.study, self.study.options
        if study.row.is_event_poor:
            return
        instrument = study.outcome["instrument"]
        scale = study.tables.instruments[instrument]
        is_case = "TRUE"
        if scale.caseness is not None:
            is_case = f'baselines."{instrument}" {">=" if scale.higher_is == "worse" else "<="} {scale.caseness}'
        groups = study.tables.rows(
            f"""SELECT predicted < {float(options["off_track_below"])} AS is_off_track,
                    count(DISTINCT person_id) FILTER (observed = 1) AS events,
                    count(DISTINCT person_id) FILTER (observed = 0) AS non_events,
                    sum(weight) AS weight, sum(weight * forecasts.observed) / sum(weight) AS rate
                FROM (
                    SELECT {KEY}, predicted, observed, weight FROM predictions
                    JOIN labels USING (study, {KEY}, outcome, observed)
                    WHERE {matching(study=study.name, split="test", review=options["first_review"])}
                        AND outcome_day > day
                ) AS forecasts
                SEMI JOIN (SELECT {KEY} FROM baselines WHERE {is_case}) USING ({KEY})
                GROUP BY 1 ORDER BY 1"""
        )
        if len(groups) == 2 and min(min(group.events, group.non_events) for group in groups) >= FEWEST:
            on, off = groups
            yield (
                f"Of the cases who came again after review {options['first_review']}, "
                f"{percent(off.weight / (on.weight + off.weight))} would have been marked off track there. "
                f"{percent(off.rate)} of those had {self.name} anyway, against {percent(on.rate)} of the rest."
            )

    def parts(self) -> Parts:
        return {
            "Accuracy by review": self._by_review,
            "Errors, and time to improvement": self._errors,
            "Expected response": self._expected,
        }

    def coverage(self) -> list[Row]:
        """The share of scores within their band, by dataset and review. NULL is all reviews."""
        return self.study.tables.rows(
            f"""SELECT dataset, split, review, count(*) AS n, avg((band_position = 'within')::INT) AS within,
                    avg((band_position = 'worse')::INT) AS worse, avg((band_position = 'better')::INT) AS better
                FROM expected_scores WHERE {matching(study=self.study.name)} AND split <> 'internal'
                GROUP BY dataset, split, ROLLUP (review) HAVING count(DISTINCT person_id) >= {FEWEST}
                ORDER BY split DESC, dataset, review NULLS FIRST"""
        )

    def _by_review(self) -> Iterator[Block | None]:
        study = self.study

        def series(name: str, pooled: Sample, metric: str, model: str, style: int) -> Series:
            points = [
                (sample.review or 1, figure.value, figure.ci_lower, figure.ci_upper)[: 2 if style else 4]
                for sample in study.list_reviews(pooled)
                if (figure := study.figure(sample, metric, model=model))
                and study.counts.metrics.is_shown(sample, metric, model=model)
            ]
            return Series(name, points, "marked", style)

        for lead in study.leads:
            came_again = lead._replace(review=None)
            for metric, name in (("auc", "AUC"), ("accuracy_at_half", "Accuracy")):
                lines = [series(label, came_again, metric, m, style) for style, (m, label) in enumerate(MODELS.items())]
                lines.append(series("Model, with dropouts", lead.overall, metric, "served", 2))
                yield chart(
                    f"{name} by review: {lead.place}",
                    lines,
                    whole_axis("Review"),
                    Axis(name, high=1),
                    "Among people who came again. A dropout's last score is also their outcome, which flatters."
                    if metric == "auc"
                    else "At a threshold of 50%. Where the event is rare, any model's accuracy is high.",
                )
            yield chart(
                f"The paper's models by review: {lead.place}",
                [series(m, came_again, "accuracy_at_half", m, style) for style, m in enumerate(PAPERS_MODELS)],
                whole_axis("Review"),
                Axis("Accuracy", high=1),
                "At a threshold of 50%, among people who came again. Only the LSTM's interval is drawn.",
            )
            yield Table(
                f"By review, among people who came again: {lead.place}",
                ["Review", "n", "Reach it", "AUC", "Comparator", "Sensitivity", "Specificity"],
                [
                    [str(sample.review or 1), study.format_size(sample), self._format_reach(sample)]
                    + [shown(study, sample, "auc", model=model) for model in MODELS]
                    + [shown(study, sample, metric) for metric in ("sensitivity", "specificity")]
                    for sample in study.list_reviews(came_again)
                ],
                "“Reach it” is the share of all tested episodes that get a forecast at that review.",
            )

    def _format_reach(self, sample: Sample) -> str:
        sizes, everyone = self.study.counts.metrics.sizes, sample._replace(subgroup=None)
        reach = self.study.figure(everyone, "share_predicted")
        if not reach or sample.review == 1:
            return percent(reach.value if reach else 1)
        first = sizes[everyone._replace(review=1)]
        return self.study.disclosure.format_rate(sizes[everyone], first, percent(reach.value))

    def _errors(self) -> Iterator[Block | None]:
        study, lead = self.study, self.study.lead
        instrument, review = named(study.outcome["instrument"]), lead.review or 1
        place: dict[str, Any] = {"dataset": lead.dataset, "split": lead.split, "review": review}
        errors = grouped(study.select("forecast_errors", **place), "verdict")
        changes = {v: [row.final_change for row in errors.get(v, []) for _ in range(row.n)] for v in VERDICTS}
        sizes = study.counts.metrics.declare_unweighted_confusion(
            lead._replace(subgroup=None), "served", {verdict: len(values) for verdict, values in changes.items()}
        )._asdict()
        described = [verdict for verdict in VERDICTS if study.disclosure.is_visibly_large(sizes[verdict])]
        courses = study.tables.rows(
            f"""SELECT verdict, score_review, sum(mean_score * n) / sum(n) AS score FROM forecast_trajectories
                WHERE {matching(study=study.name, **place)} GROUP BY ALL HAVING sum(n) >= {FEWEST} ORDER BY ALL"""
        )
        yield chart(
            f"Mean scores, by how the forecast at review {review} turned out",
            [
                Series(
                    name, [(row.score_review, row.score) for row in courses if row.verdict == verdict], "marked", style
                )
                for style, (verdict, name) in enumerate(VERDICTS.items())
                if verdict in described
            ],
            whole_axis("Review"),
            Axis(instrument, low=min([0, *(row.score for row in courses)])),
            f"Whether {self.name} was forecast, and happened. It includes dropouts, but no point for under {FEWEST}.",
        )
        survival = grouped(study.select("forecast_survival", "review", dataset=lead.dataset), "severity")
        yield chart(
            f"Time to {self.name} that lasts, by baseline score",
            [
                Series(severity, [(1, 0), *steps] if steps else [], "step", style)
                for style, severity in enumerate(sorted(filter(None, survival), key=band_order))
                for steps in [self._bin_survival(survival[severity])]
            ],
            whole_axis("Review"),
            share_axis("Reached it, and kept it"),
            "Kaplan-Meier estimates, which take those who left to be like those who stayed. "
            f"Each step is of {FEWEST} or more people.",
        )
        yield Table(
            f"Final change in {instrument}, by how the forecast at review {review} turned out",
            ["", "n", "Mean", "Lower quartile", "Median", "Upper quartile"],
            [
                [name, study.disclosure.format_count(sizes[verdict])]
                + (
                    [number(value, 1) for value in (mean(changes[verdict]), *quantiles(changes[verdict]))]
                    if verdict in described
                    else [HIDDEN if changes[verdict] else NOTHING] * 4
                )
                for verdict, name in VERDICTS.items()
                if errors
            ],
            "The outcome's score less the baseline.",
        )

    def _bin_survival(self, rows: list[Row]) -> list[tuple[float, float]]:
        """Return the share who have had the event, to two decimals, in steps of enough events."""
        kept = list(takewhile(lambda row: row.at_risk - row.events >= FEWEST, rows))
        indices = select_steps([list(accumulate(row.events for row in kept))], self.study.disclosure.auditor.rules)
        return [(kept[index].review, round(1 - kept[index].survival, 2)) for index in indices]

    def _list_coverage_rows(self) -> Iterator[list[str]]:
        disclosure, auditor = self.study.disclosure, self.study.disclosure.auditor
        for (dataset, split), rows in grouped(self.coverage(), "dataset", "split").items():
            counts = []
            for row in rows:
                size = disclosure.declare_size(dataset, row.n)
                parts = [auditor.declare(round(row.n * share)) for share in (row.within, row.worse, row.better)]
                auditor.declare_partition(size, parts)
                counts.append((size, *parts))
            columns = list(zip(*counts, strict=True))
            for total, *by_review in columns:
                auditor.declare_partition(total, by_review)
            for column in columns:
                auditor.release_each(column)
            for row, (size, *parts) in zip(rows, counts, strict=True):
                labels = [f"{dataset}, {SPLITS[split]}", str(row.review or "All"), disclosure.format_count(size)]
                yield [*labels, *(disclosure.format_rate(part, size) for part in parts)]

    def _expected(self) -> Iterator[Block | None]:
        study = self.study
        instrument = study.outcome["instrument"]
        curves = grouped(study.select("expected_curves", "baseline, review", fold=0), "baseline")
        if not curves:
            yield Text("Too few people reached a second review to draw a band.")
            return
        [usual] = study.tables.rows(
            f"""SELECT quantile_disc(baselines."{instrument}", [0.25, 0.5, 0.9]) AS baselines FROM baselines
                SEMI JOIN (SELECT * FROM cohort WHERE {matching(study=study.name)} AND is_included) USING ({KEY})"""
        )
        scale = study.tables.instruments[instrument]
        for baseline in dict.fromkeys(map(round, usual.baselines)):  # a prorated total may be one person's
            yield chart(
                f"From a first {named(instrument)} of {baseline:.3g}",
                [expected_series(baseline, curves.get(baseline, []))],
                whole_axis("Review"),
                Axis(named(instrument), scale.min_score, scale.max_score),
                "The mean score and its 80% band, among those still attending.",
            )
        yield Table(
            "How often the band held",
            ["Dataset", "Review", "Scores", "Within", "Worse", "Better"],
            list(self._list_coverage_rows()),
            "Each band was learned without the person it is judged on. The aim is 80%, with 10% on each side.",
            words=2,
        )


def expected_series(baseline: float, curve: list[Row]) -> Series:
    points = [(row.review, row.expected_score, row.band_lower, row.band_upper) for row in curve]
    return Series("", [(1, baseline, baseline, baseline), *points] if points else [])


STORY = Forecast
