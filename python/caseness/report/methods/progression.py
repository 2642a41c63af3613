"""Cumulative incidence, the weights and their balance, rankings, ROC curves, and the coding and linkage."""

from collections.abc import Iterator

from caseness.report.blocks import Block, Table
from caseness.report.charts import Axis, Series, bars, chart, share_axis
from caseness.report.counts.curves import get_binned_curves
from caseness.report.counts.metrics import VERDICTS
from caseness.report.counts.progression import bin_incidence, declare_descriptives, list_shown_entries
from caseness.report.effects import effects_table
from caseness.report.methods import Parts, Story
from caseness.report.months import month_axis, month_number
from caseness.report.performance import roc_chart, shown
from caseness.report.study import Sample
from caseness.report.tables import Row, grouped
from caseness.report.words import FEWEST, HIDDEN, NOTHING, estimate, number, p_value, percent

WEIGHT_FIGURES = {
    "mean": "Mean",
    "sd": "SD",
    "p01": "1st centile",
    "median": "Median",
    "p99": "99th centile",
    "max": "Largest",
}
WEIGHTINGS = {"msm": "Stabilised", "msm_truncated": "Stabilised and truncated", "msm_unweighted": "Unweighted"}
COMPARISONS = {
    "the stack and its two parts": ("ipm", "msm", "mlp"),
    "with predictors blanked and imputed": ("ipm", "ipm_imputed", "mlp", "mlp_imputed"),
}
TESTS = {"t_test": "t", "chi_squared": "χ²"}


class Progression(Story):
    paper = "Orimaye et al. 2024"
    comparator = "a regression on age and sex alone"
    unit = "people"
    characteristics_table = "progression_predictors"
    model_building = (
        "A marginal structural model, a multi-layer perceptron, their gradient-boosted stack, logistic regression and "
        "boosting are fitted. The comparator is served unless one is clearly better on inner validation data."
    )
    predictor_handling = "Predictors come from enrolment records, claims and county files."
    missing_data = "Leaving cover and reaching the end of the data are censoring, and never count as no diagnosis."

    @property
    def name(self) -> str:
        return "the diagnosis"

    def question(self) -> str:
        return f"Among people with a claim for `{self.study.options['condition']}`, who will have {self.event()}?"

    def event(self) -> str:
        options = self.study.options
        diagnosis = f"a diagnosis of `{options['target']}`"
        if self.study.is_as_published:
            return f"{diagnosis} at any later time"
        landmark = f"a landmark {options['landmark_days']:,} days after their first such claim"
        return f"{diagnosis} within {options['horizon_days']:,} days of {landmark}"

    def findings(self) -> Iterator[str]:
        if self.study.is_as_published:
            yield "Cases and controls were sampled one to one, so a score is not a risk."
        elif risk := self.study.figure(self.study.lead, "event_rate"):
            is_shown = self.study.counts.metrics.is_shown(self.study.lead, "event_rate")
            text = estimate(risk, _fine_percent) if is_shown else shown(self.study, self.study.lead, "event_rate")
            yield f"Allowing for those who left cover, the risk of the diagnosis was {text}."
        for effect in self.study.effects:
            if (effect.model, effect.term, effect.measure) == ("msm", "exposure", "odds_ratio"):
                yield (
                    f"After a year with a further claim for the condition, the odds ratio was {estimate(effect)}. "
                    "That is at most an association, and does not show a cause."
                )

    def parts(self) -> Parts:
        return {
            "Cumulative incidence": self._incidence,
            "Weights and balance": self._weights,
            "Predictors and calls": self._predictors,
            "The paper's models": self._papers_models,
            "Coding and linkage": self._coding,
        }

    def _incidence(self) -> Iterator[Block | None]:
        axes = Axis("Days since the landmark", 0, least_step=1), share_axis("Cumulative incidence", None)
        for dataset, rows in grouped(
            self.study.select("cumulative_incidence", "dataset, subgroup, day"), "dataset"
        ).items():
            curves = grouped(rows, "subgroup", "event")
            flow, release = self.study.counts.cohort.flows[dataset], self.study.disclosure.auditor.release
            totals = [("target", "Diagnosis", flow.classes.events), ("death", "Death without it", flow.deaths)]
            yield chart(
                f"Diagnosis and death: {dataset}",
                [
                    Series(name, bin_incidence([curves.get((None, event), [])])[0], style=style)
                    for style, (event, name, total) in enumerate(totals)
                    if total is None or release(total)
                ],
                *axes,
                "Death competes with diagnosis, and leaving cover is censoring. The bands are 95% intervals. "
                f"Points are {FEWEST} or more events apart.",
            )
            families: dict[str, list[str]] = {}
            for subgroup, event in curves:
                if subgroup and event == "target" and self._are_events_shown(dataset, subgroup):
                    families.setdefault(subgroup.partition("=")[0], []).append(subgroup)
            for family, members in families.items():
                binned = zip(members, bin_incidence([curves[member, "target"] for member in members]), strict=True)
                lines = [
                    Series(member.partition("=")[2], [point[:2] for point in points], style=style)
                    for style, (member, points) in enumerate(binned)
                ]
                yield chart(f"Diagnosis by {family}: {dataset}", lines, *axes)

    def _are_events_shown(self, dataset: str, subgroup: str) -> bool:
        samples = [s for s in self.study.sizes if (s.dataset, s.subgroup) == (dataset, subgroup)]
        return bool(samples) and all(self.study.counts.metrics.are_classes_shown(s, "event") for s in samples)

    def _weights(self) -> Iterator[Block]:
        study = self.study
        yield Table(
            "The association with exposure",
            ["Weights", "Difference in probability" if study.is_as_published else "Odds ratio", "p"],
            [
                [WEIGHTINGS.get(row.model, row.model), estimate(row), p_value(row.p_value)]
                for row in study.effects
                if row.term == "exposure"
            ],
            "Exposure is a claim for the condition in the year before. Weighting allows only for what claims record.",
        )
        yield Table(
            "Weights",
            ["Kind", "Person-years", *WEIGHT_FIGURES.values(), "Effective size"],
            [
                [
                    row.kind,
                    study.disclosure.format_count(study.disclosure.declare_size(study.dataset, row.n)),
                    *(number(getattr(row, name)) for name in WEIGHT_FIGURES),
                    number(row.effective_sample_size, 0),
                ]
                for row in study.select(
                    "progression_weights", "list_position(['treatment', 'censoring', 'combined'], kind)"
                )
                if row.n >= FEWEST
            ],
            "Stabilised weights should average near 1. A few large ones make the estimate fragile.",
        )
        rows = [
            row
            for row in study.select("progression_balance", "abs(unweighted) DESC, term")
            if not study.names_few(row.term)
        ]
        drawn = bars([(value,) for row in rows for value in (row.unweighted, row.weighted)], 0)
        yield Table(
            "Balance between exposed and unexposed years",
            ["Term", "Unweighted", "", "Weighted", ""],
            [
                [row.term, number(row.unweighted), before, number(row.weighted), after]
                for row, before, after in zip(rows, drawn[::2], drawn[1::2], strict=True)
            ],
            "Standardised differences. Beyond 0.1 either way, the groups still differ.",
        )

    def _list_descriptive_rows(self) -> Iterator[list[str]]:
        study, disclosure = self.study, self.study.disclosure
        rows = study.select("progression_descriptives", "variable, level", dataset=study.dataset)
        for variable, cells in grouped(rows, "variable").items():
            levels = declare_descriptives(study, cells)
            summaries = {(cell.level, cell.has_event): cell for cell in cells}
            # With the totals, a chi-squared p-value can be solved for a hidden cell.
            is_tested = None in levels or all(disclosure.auditor.release(n) for ns in levels.values() for n, _ in ns)
            test = [TESTS.get(cells[0].test, cells[0].test), p_value(cells[0].p_value) if is_tested else HIDDEN]
            for level, fractions in levels.items():
                if sum(count.value for count, _ in fractions) < FEWEST:
                    continue
                if level is None:
                    yield [variable, *(_format_moments(summaries.get((None, side))) for side in (True, False)), *test]
                else:
                    yield [f"{variable} = {level}", *(disclosure.format_count_and_rate(*f) for f in fractions), *test]
                test = ["", ""]

    def _format_confusion(self, sample: Sample, model: str, rows: list[Row]) -> list[str]:
        values = {row.verdict: row.n for row in rows}
        confusion = self.study.counts.metrics.declare_unweighted_confusion(sample, model, values)
        self.study.disclosure.auditor.release_each(confusion)
        return [model, sample.place, *map(self.study.disclosure.format_count, confusion)]

    def _predictors(self) -> Iterator[Block]:
        study = self.study
        yield Table(
            "With and without the diagnosis",
            ["", "With", "Without", "Test", "p"],
            list(self._list_descriptive_rows()),
            "Mean (SD), or count (share), unweighted. Each test is of the whole variable, and is not adjusted.",
        )
        for model in dict.fromkeys(row.model for row in study.effects if row.measure == "importance"):
            yield effects_table(
                study, f"What `{model}` leans on", model, "importance", note="Importance is not a cause."
            )
        matrices = grouped(study.select("confusion_matrices", "dataset, model, split"), "dataset", "model", "split")
        yield Table(
            "Confusion matrices",
            ["Model", "Judged on", *(verdict.replace("_", " ").capitalize() for verdict in VERDICTS)],
            [
                self._format_confusion(Sample(dataset, split), model, rows)
                for (dataset, model, split), rows in matrices.items()
            ],
            "Unweighted counts. A model whose name ends in `_imputed` is the sensitivity analysis, with "
            f"{percent(study.options['blanked_share'])} of its predictors' values blanked and imputed.",
            words=2,
        )

    def _papers_models(self) -> Iterator[Block | None]:
        study = self.study
        if study.lead not in study.sizes:
            return
        for title, models in COMPARISONS.items():
            lines = [
                Series(model, get_binned_curves(study, study.lead, "event", model).get("roc", []), style=style)
                for style, model in enumerate(models)
            ]
            yield roc_chart(title, lines)

    def _coding(self) -> Iterator[Block | None]:
        tables = self.study.tables
        for dataset in self.study.datasets:
            entries = grouped(tables.select("cohort_entries", "code_set, month", dataset=dataset), "code_set")
            yield chart(
                f"People with a first claim, by month: {dataset}",
                [
                    Series(
                        name,
                        [
                            (month_number(row.month), row.entries)
                            for row in list_shown_entries(self.study, dataset, rows)
                        ],
                        "dots",
                        style,
                    )
                    for style, (name, rows) in enumerate(entries.items())
                ],
                month_axis(),
                Axis("People", 0),
                "A jump may be a change in coding, as to ICD-10 in October 2015. Hidden months have no point.",
            )
            yield Table(
                f"Codes that cross a code set's edge at the change to ICD-10: {dataset}",
                ["Code set", "Direction", "ICD-9", "ICD-10"],
                [
                    [row.code_set, row.direction.replace("_", " "), row.icd9_code or NOTHING, row.icd10_code or NOTHING]
                    for row in tables.select("code_crossings", dataset=dataset)
                    if row.code_set in (self.study.options["condition"], self.study.options["target"])
                ],
                words=4,
            )
            yield Table(
                f"Linkage to counties: {dataset}",
                ["Link", "People", "Linked"],
                [self._format_linkage(row) for row in tables.select("county_linkage", dataset=dataset)],
            )

    def _format_linkage(self, row: Row) -> list[str]:
        disclosure = self.study.disclosure
        people, linked = (disclosure.declare_size(row.dataset, n) for n in (row.people, row.linked))
        return [row.link, disclosure.format_count(people), disclosure.format_count_and_rate(linked, people)]


def _fine_percent(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.1%}"


def _format_moments(cell: Row | None) -> str:
    if cell is None or not cell.n:
        return NOTHING
    return f"{number(cell.mean)} ({number(cell.sd)})" if cell.n >= FEWEST else HIDDEN


STORY = Progression
