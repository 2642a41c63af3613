"""The index, its quartiles, and the funnel plot."""

import math
from collections.abc import Iterator

from caseness.report.blocks import Block, Figure, Table, Text
from caseness.report.charts import Axis, Series, bars, chart, share_axis, whole_axis
from caseness.report.counts.scopes import Classes, declare_classes
from caseness.report.effects import effects_table
from caseness.report.methods import Parts, Story
from caseness.report.study import Sample, Study
from caseness.report.tables import Row
from caseness.report.words import FEWEST, HIDDEN, estimate, named, number, p_value, percent, precise

ALIKE = "is_trainable=true"


class PrognosticIndex(Story):
    paper = "Rubenstein et al. 2007"
    model_building = (
        "Linear regression, with predictors chosen by a screen at p < 0.20, stepwise within domains at 0.15, stepwise "
        "overall at 0.05, and a least partial R² of 0.012. A logistic model of the event is then fitted on the index."
    )
    predictor_handling = "Numbers enter linearly, and a category enters or leaves whole."
    missing_data = "Missing predictors are imputed several times, and the fit is weighted for loss to follow-up."
    output = "An expected score, and a probability of the event."

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._quartile_classes: dict[tuple[Sample, str], list[tuple[Row, Classes]]] = {}

    @property
    def outcomes(self) -> dict[str, str]:
        return {"score": "the score", "event": self.name}

    def question(self) -> str:
        study = self.study
        return (
            f"From what is known at the start, what will someone's {named(study.outcome['instrument'])} be "
            f"{self.when()}? And who will have the event, {self.condition(study.outcome['event'])}?"
        )

    def lead(self, overall: Sample) -> Sample:
        """Milder people who were never learned from widen the spread of outcomes, which inflates R²."""
        alike = overall._replace(subgroup=ALIKE)
        return alike if alike in self.study.sizes else super().lead(overall)

    def describe(self, sample: Sample) -> str:
        return "among people like those it learned from" if sample.subgroup == ALIKE else super().describe(sample)

    def findings(self) -> Iterator[str]:
        if own := self.study.figure(self.study.lead, "squared_correlation", "score", "preliminary"):
            yield f"With the first third's weights, as in the paper, the squared correlation was {estimate(own)}."
        quartiles = self._quartiles(self.study.lead, "served")
        if [row.quartile for row, _ in quartiles] == [1, 2, 3, 4]:
            first, *_, last = (
                self.study.disclosure.format_rate(classes.events, classes.size, percent(row.event_rate))
                for row, classes in quartiles
            )
            yield f"Over everyone tested, its rate was {first} in the index's lowest quarter and {last} in its highest."

    def parts(self) -> Parts:
        return {"The index": self._index, "Risk by quartile": self._risk, "Sites against their case mix": self._sites}

    def _quartiles(self, sample: Sample, model: str) -> list[tuple[Row, Classes]]:
        """Return each quarter with 11 or more episodes, and its counts."""
        key = sample.overall, model
        if key not in self._quartile_classes:
            self._quartile_classes[key] = self._declare_quartiles(*key)
        return self._quartile_classes[key]

    def _declare_quartiles(self, sample: Sample, model: str) -> list[tuple[Row, Classes]]:
        study, auditor = self.study, self.study.disclosure.auditor
        rows = study.select("index_quartiles", "quartile", dataset=sample.dataset, split=sample.split, model=model)
        size, total = sum(row.n for row in rows), study.counts.metrics.get_classes(sample, "event")
        if not total or total.size.value != size:  # under `as_published`, the quarters are of the whole cohort
            total = declare_classes(study, sample.dataset, size, sum(round(row.n * row.event_rate) for row in rows))
        quartiles = []
        for row in rows:
            events = round(row.n * row.event_rate)
            classes = Classes(*map(auditor.declare, (row.n, events, row.n - events)))
            auditor.declare_partition(classes.size, classes[1:])
            quartiles.append((row, classes))
        columns = [[classes[index] for _, classes in quartiles] for index in range(len(total))]
        for whole, column in zip(total, columns, strict=True):
            auditor.declare_partition(whole, column, is_complete=True)
        for column in columns:
            auditor.release_each(column)
        return [(row, classes) for row, classes in quartiles if row.n >= FEWEST]

    def _index(self) -> Iterator[Block]:
        study = self.study
        note = "Points of expected score for each unit. The intervals ignore that these terms were selected. "
        yield effects_table(
            study, "Weights", "served", "coefficient", "score", note + "The table `rules` has the formula."
        )
        yield effects_table(study, "Weights without the baseline score", "alternate", "coefficient", "score")
        for refit in study.select("index_control_refit", model="served"):
            if refit.n >= FEWEST:
                size = study.disclosure.declare_size(study.dataset, refit.n, f"treatment={refit.control}")
                yield Text(
                    f"With its weights refitted on the {study.disclosure.format_count(size)} episodes of "
                    f"`{refit.control}`, the index correlates {number(refit.correlation)} with the original."
                )
        yield Table(
            "The five left-out predictors that would add most",
            ["Predictor", "Added R²", "p"],
            [
                [named(row.term), precise(row.partial_r2), p_value(row.p_value)]
                for row in study.select("index_add_back", "partial_r2 DESC, term LIMIT 5", model="served")
            ],
            "On the rows that it learned from.",
        )

    def _risk(self) -> Iterator[Block | None]:
        disclosure = self.study.disclosure
        for lead in self.study.leads:
            quartiles = self._quartiles(lead, "served")
            served, alternate = (
                [row for row, classes in self._quartiles(lead, model) if disclosure.auditor.release(*classes)]
                for model in ("served", "alternate")
            )
            yield chart(
                f"Event rate by quarter of the index: {lead.place}",
                [
                    Series("Observed", [(r.quartile, r.event_rate, r.ci_lower, r.ci_upper) for r in served], "marked"),
                    Series("Expected", [(r.quartile, r.expected_rate) for r, _ in quartiles], "marked", 1),
                    Series(
                        "Observed, for the index without the baseline score",
                        [(r.quartile, r.event_rate) for r in alternate],
                        "marked",
                        2,
                    ),
                ],
                whole_axis("Quarter, from the lowest expected score"),
                share_axis("Event rate"),
            )
            fits = self.study.select("index_fit", dataset=lead.dataset, split=lead.split, model="served")
            yield Table(
                f"Quarters of the index: {lead.place}",
                ["Quarter", "n", "Expected rate", "Observed rate"],
                [
                    [
                        str(row.quartile),
                        disclosure.format_count(classes.size),
                        percent(row.expected_rate),
                        disclosure.format_rate(classes.events, classes.size, estimate(row, percent, "event_rate")),
                    ]
                    for row, classes in quartiles
                ],
                "".join(
                    f"Hosmer-Lemeshow χ² is {number(fit.chi_squared, 1)} on {fit.degrees_of_freedom} degrees of "
                    f"freedom, and p is {p_value(fit.p_value)}. A small p suggests poor calibration."
                    for fit in fits
                ),
            )

    def _sites(self) -> Iterator[Block | None]:
        study = self.study
        instrument = study.outcome["instrument"]
        better = "lower" if study.tables.instruments[instrument].higher_is == "worse" else "higher"
        for lead in study.leads:
            found = study.select(
                "case_mix", "shrunken_difference, subgroup", dataset=lead.dataset, split=lead.split, outcome="score"
            )
            sites = [row for row in found if row.subgroup.startswith("site=")]
            rows = [row for row in sites if row.n >= FEWEST and not study.names_few(row.subgroup, lead.dataset)]
            if not sites:
                continue
            outside = sum(bool(row.is_outside_95) for row in rows)
            yield Text(
                f"Of {len(rows)} sites in `{lead.dataset}`, {outside} lie outside the 95% limits, where luck would put "
                f"about {len(rows) / 20:.1f}, and {sum(row.is_outlier for row in rows)} outside the 99.8% limits. "
                "A difference may be case mix that was not measured, so it is a reason to ask and not a verdict."
                + f" Sites left out for having under {FEWEST} people: {len(sites) - len(rows)}."
                * (len(rows) < len(sites))
            )
            sizes = {r.subgroup: study.counts.cohort.sites[lead.dataset, lead.split, r.subgroup] for r in rows}
            # A site's interval, shrinkage and position in the funnel each give its size.
            sized = [row for row in rows if study.disclosure.auditor.release(sizes[row.subgroup])]
            drawn = bars([(r.difference, r.ci_lower, r.ci_upper)[: 3 if r in sized else 1] for r in rows], 0)
            yield _funnel(sized, f"Funnel plot: {lead.place}", named(instrument), better)
            yield Table(
                f"Each site: {lead.place}",
                ["Site", "Outside", "n", "Observed", "Expected", "Difference", "", "Allowing for luck"],
                [
                    [
                        row.subgroup.removeprefix("site="),
                        "99.8%" if row.is_outlier else "95%" if row.is_outside_95 else "",
                        study.disclosure.format_count(sizes[row.subgroup]),
                        number(row.observed_mean, 1),
                        number(row.expected_mean, 1),
                        estimate(row, lambda value: number(value, 1), "difference")
                        if row in sized
                        else number(row.difference, 1),
                        bar,
                        number(row.shrunken_difference, 1) if row in sized else HIDDEN,
                    ]
                    for row, bar in zip(rows, drawn, strict=True)
                ],
                f"Mean {named(instrument)}, where {better} is better. Compare sites by the last column. "
                "A site whose size is hidden is not in the funnel plot.",
                words=2,
            )


def _funnel(sites: list[Row], title: str, instrument: str, better: str) -> Figure | None:
    if not sites:
        return None
    # Weights make a site's limit depend on more than its size. On this axis every site meets its own limit.
    width = sum(site.limit_95 * math.sqrt(site.n) for site in sites) / len(sites)
    points = [((width / site.limit_95) ** 2, site.difference, site.is_outlier) for site in sites]
    smallest, largest = min(x for x, *_ in points) * 0.8, max(x for x, *_ in points) * 1.1
    sizes = [smallest * (largest / smallest) ** (step / 24) for step in range(25)]
    limits = [("95% limits", width), ("99.8% limits", width * sites[0].limit_998 / sites[0].limit_95)]
    return chart(
        title,
        [
            Series("Site", [(x, y) for x, y, is_outlier in points if not is_outlier], "dots"),
            Series("Outlier", [(x, y) for x, y, is_outlier in points if is_outlier], "dots", 1),
            *(
                Series(name * (side > 0), [(n, side * limit / math.sqrt(n)) for n in sizes], "guide", style)
                for style, (name, limit) in enumerate(limits)
                for side in (1, -1)
            ),
        ],
        Axis("Effective number of episodes"),
        Axis(f"{instrument}, observed less expected"),
        f"{better.capitalize()} is better than expected. Small sites scatter more by luck.",
    )


STORY = PrognosticIndex
