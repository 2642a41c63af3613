"""The calls, the ratio's densities, the rankings and the elbow."""

import math
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean

from caseness.report.blocks import Block, Figure, Table
from caseness.report.charts import Axis, Series, bars, chart, whole_axis
from caseness.report.effects import effects_table
from caseness.report.methods import Parts, Story
from caseness.report.performance import shown
from caseness.report.tables import Row, grouped
from caseness.report.words import FEWEST, HIDDEN, SPLITS, estimate, named, number, precise
from caseness.results.curves import find_pool_edges
from caseness.results.rules import CMS

CALLS = {"event": "remitter", "non_response": "non-responder"}
GROUPS = {"remitter": "Remitted", "non_responder": "Did not respond", "neither": "Neither"}


class ThreeWay(Story):
    paper = "Rethorst et al. 2017"
    model_building = (
        "For each outcome, predictors are ranked over bootstraps by a lasso and a random forest, and cut at the "
        "elbow of their rank sums. A logistic model is fitted to those that are kept."
    )
    predictor_handling = "Predictors are standardised, and each level of a category is a term."
    missing_data = "Missing predictors are imputed many times, by chained forests with predictive mean matching."
    output = (
        "Two probabilities, and a call of remitter, non-responder or neither. The cut-points on their ratio cover "
        "the most people with calls that are right 70% of the time and find 20% of their group."
    )

    @property
    def outcomes(self) -> dict[str, str]:
        return {"event": "remission", "non_response": "non-response"}

    def question(self) -> str:
        remits, fails = (self.condition(self.study.outcome[key]) for key in self.outcomes)
        return (
            "Who will remit, who will not respond, and for whom can we not say? "
            f"The first means {remits} and the second {fails}, {self.when()}."
        )

    def findings(self) -> Iterator[str]:
        study = self.study
        for outcome, call in CALLS.items() if study.lead in study.sizes else ():
            right = study.figure(study.lead, "ppv", outcome)
            if not right:
                yield f"Nobody who was tested was called “{call}”."
            elif (text := shown(study, study.lead, "ppv", outcome)) == HIDDEN:
                yield f"How often calls of “{call}” were right is hidden, since it rests on a small count."
            else:
                usual = shown(study, study.lead, "event_rate", outcome).partition(" (")[0]
                blind = "" if usual == HIDDEN else f", where calling everyone one would be right {usual}"
                yield f"Calls of “{call}” were right {text} of the time{blind}."

    def parts(self) -> Parts:
        return {"The three calls": self._calls, "Rankings": self._rankings}

    def _calls(self) -> Iterator[Block | None]:
        study = self.study
        yield Table(
            "How the calls did",
            ["Call", "Judged on", "Right", "Share of that group found"],
            [
                [call, lead.place, *(shown(study, lead, metric, outcome) for metric in ("ppv", "sensitivity"))]
                for lead in study.leads
                for outcome, call in CALLS.items()
            ],
            "The aim is 70% right, finding 20%. A dash means that nobody got the call.",
            words=2,
        )
        yield self._densities()

    def _densities(self) -> Figure | None:
        study, lead = self.study, self.study.lead
        bins = study.select("three_way_ratios", "ratio_from", dataset=lead.dataset, split=lead.split)
        classes = [study.counts.metrics.get_classes(lead, outcome) for outcome in CALLS]
        if not (classes[0] and classes[1]):
            return None
        remitters, non_responders = classes[0].events, classes[1].events
        sizes = [remitters, non_responders, classes[0].size - remitters - non_responders]
        by_group = grouped((row for row in bins if row.ratio_from and math.isfinite(row.ratio_from)), "true_group")
        pools = {group: _pool_ratios(rows) for group, rows in by_group.items() if sum(r.n for r in rows) >= FEWEST}
        if not (centres := [centre for pooled in pools.values() for centre, _ in pooled]):
            return None
        low, high = math.floor(min(centres)) - 2, math.ceil(max(centres)) + 2
        grid = [low + (high - low) * step / 60 for step in range(61)]
        lines = []
        for style, ((group, name), size) in enumerate(zip(GROUPS.items(), sizes, strict=True)):
            if group in pools:  # smoothed over a doubling
                heights = [
                    sum(share * math.exp(-((x - centre) ** 2) / 2) for centre, share in pools[group]) for x in grid
                ]
                points = [(x, height / math.sqrt(2 * math.pi)) for x, height in zip(grid, heights, strict=True)]
                lines.append(Series(f"{name} ({study.disclosure.format_count(size)})", points, style=style))
        top = max((y for line in lines for _, y in line.points), default=0)
        for cuts in study.select("three_way_cut_points"):
            lines += [
                Series(f"{name} {number(cut)}", [(math.log2(cut), 0), (math.log2(cut), top)], "guide", style)
                for style, (name, cut) in enumerate([("Non-responder below", cuts.a), ("Remitter above", cuts.b)])
                if cut
            ]
        return chart(
            f"The ratio of the two chances, by what happened ({SPLITS[lead.split]})",
            lines,
            Axis("Chance of remission over chance of non-response", low, high, _ratio, least_step=1),
            Axis("Density", 0),
            "The less the curves overlap, the more people can be called. The cut-points are the final model's.",
        )

    def _rankings(self) -> Iterator[Block | None]:
        study = self.study
        rankings = grouped(study.select("three_way_rankings", "position"), "outcome")
        for outcome, name in self.outcomes.items():
            rows = rankings.get(outcome, [])
            yield chart(
                f"The elbow, for {name}",
                [
                    Series(
                        label,
                        [(row.position, row.rank_sum) for row in rows if row.is_selected == is_kept],
                        "dots",
                        style,
                    )
                    for style, (label, is_kept) in enumerate([("Kept", True), ("Left out", False)])
                ],
                whole_axis("Place"),
                Axis("Sum of the two ranks", 0),
                "A lower sum is a stronger predictor. The elbow often keeps some noise.",
            )
        effects = {(row.model, row.outcome, row.term): row for row in study.effects}
        for outcome, name in self.outcomes.items():
            note = "Per standard deviation. The intervals ignore that these terms were selected, so they flatter."
            yield effects_table(study, f"The model for {name}", "logistic", "odds_ratio", outcome, note)
            rows = [row for row in rankings.get(outcome, []) if ("lasso", outcome, row.term) in effects]
            lasso = [effects["lasso", outcome, row.term] for row in rows]
            yield Table(
                f"Every predictor's rank, for {name}",
                ["Term", "Kept", "Rank sum", "Lasso coefficient", "", "Forest importance"],
                [
                    [
                        named(row.term),
                        "yes" if row.is_selected else "no",
                        f"{row.rank_sum:g}",
                        estimate(effect),
                        bar,
                        estimate(effects.get(("forest", outcome, row.term)), precise),
                    ]
                    for row, effect, bar in zip(
                        rows, lasso, bars([(e.value, e.ci_lower, e.ci_upper) for e in lasso], 0), strict=True
                    )
                ],
                "Means over bootstraps, with percentile intervals.",
                words=2,
            )


def _pool_ratios(bins: list[Row]) -> list[tuple[float, float]]:
    """Return the mean log2 ratio and the share, both rounded, of each pool of adjacent bins with enough people."""
    sizes, pools = [row.n for row in bins], []
    for start, stop in pairwise([*find_pool_edges(sizes, CMS), len(bins)]):
        centres = [min(max(math.log2(row.ratio_from) + 0.25, -10), 10) for row in bins[start:stop]]
        pools.append((round(fmean(centres, sizes[start:stop]), 1), round(sum(sizes[start:stop]) / sum(sizes), 2)))
    return pools


def _ratio(doublings: float) -> str:
    return f"{2**doublings:g}" if doublings >= 0 else f"1/{2**-doublings:g}"


STORY = ThreeWay
