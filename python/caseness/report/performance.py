"""How well a study predicts, against its comparator and in subgroups."""

from collections.abc import Iterator

from caseness.report.blocks import Block, Figure, Table, Text
from caseness.report.charts import Axis, Point, Series, bars, chart, share_axis
from caseness.report.counts.curves import get_binned_curves
from caseness.report.opening import chance_level, main_metric
from caseness.report.study import Sample, Study
from caseness.report.words import FEWEST, HIDDEN, SPLITS, estimate, percent, precise

MODELS = {"served": "Model", "comparator": "Comparator"}
METRICS = {
    "auc": "AUC",
    "auc_gain": "Gain in AUC",
    "r2": "R²",
    "r2_gain": "Gain in R²",
    "squared_correlation": "Squared correlation",
    "rmse": "Root mean squared error",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "accuracy": "Accuracy",
    "event_rate": "Event rate",
}
SUBGROUPS = {
    "attends_again=true": "Came again",
    "attends_again=false": "Did not come again, so the outcome was already known",
    "completed_all_reviews=true": "Completed every review",
    "completed_all_reviews=false": "Did not complete every review",
    "is_trainable=true": "Like those learned from",
    "is_trainable=false": "Too recent to learn from, or outside `train_on`",
    "is_complete=true": "In weeks whose outcomes are nearly all in",
    "part=validation": "The paper's validation part",
}
SHARES = {"sensitivity", "specificity", "ppv", "npv", "accuracy", "event_rate"}


def performance(study: Study) -> Iterator[Block | None]:
    if not study.leads:
        yield Text("Too few people could be tested to show any figure.")
    for outcome, name in study.story.outcomes.items():
        for sample in study.leads:
            place = sample.place + f", review {sample.review}" * bool(sample.review)
            yield _metrics(study, sample, outcome, f"{name.capitalize()}: {place}")
            yield from _curves(study, sample, outcome, f"{name}, {place}" if len(study.story.outcomes) > 1 else place)
        yield _models(study, outcome, name)


def subgroups(study: Study) -> Iterator[Block]:
    for outcome, name in study.story.outcomes.items():
        for lead in study.leads:
            yield _subgroups(study, lead, outcome, f"{name.capitalize()}: {lead.place}")


def shown(study: Study, sample: Sample, metric: str, outcome: str = "event", model: str = "served") -> str:
    """Return a metric with its interval, or a range if the counts behind it are hidden."""
    figure = study.figure(sample, metric, outcome, model)
    if figure and not study.counts.metrics.is_shown(sample, metric, outcome, model):
        fraction = study.counts.metrics.get_fraction(sample, metric, outcome, model)
        return study.disclosure.format_rate_range(*fraction) if fraction and fraction[1].value else HIDDEN
    if metric in SHARES:
        return estimate(figure, percent)
    return estimate(figure, precise) if metric.endswith("_gain") or metric == "brier" else estimate(figure)


def roc_chart(title: str, lines: list[Series]) -> Figure | None:
    return chart(
        f"ROC curve: {title}",
        [*lines, Series("Chance", [(0, 0), (1, 1)], "guide")],
        share_axis("False positive rate"),
        share_axis("Sensitivity"),
        f"The nearer the top left, the better it tells people apart. Points are {FEWEST} or more people apart.",
    )


def _metrics(study: Study, sample: Sample, outcome: str, title: str) -> Table:
    who = study.story.describe(sample)
    size = study.format_size(sample) if sample in study.sizes else "Too few"
    return Table(
        title,
        ["", *MODELS.values()],
        [
            [name, *(shown(study, sample, metric, outcome, model) for model in MODELS)]
            for metric, name in METRICS.items()
            if study.figure(sample, metric, outcome)
        ],
        f"{size} predictions{f', {who}' * bool(who)}, with 95% intervals and any sampling or "
        f"censoring weights. The comparator is {study.story.comparator}."
        + " Each model calls events at its own threshold."
        * (outcome != "score"),
    )


def _curves(study: Study, sample: Sample, outcome: str, title: str) -> Iterator[Block | None]:
    if sample not in study.sizes:
        return
    curves = {model: get_binned_curves(study, sample, outcome, model) for model in MODELS}
    if not curves["served"]:
        yield Text(f"The ROC curve, calibration and net benefit for {title} are hidden with its number of events.")
        return

    def points(curve: str, model: str) -> list[Point]:
        return curves[model].get(curve, [])

    def lines(curve: str) -> list[Series]:
        return [Series(name, points(curve, model), style=style) for style, (model, name) in enumerate(MODELS.items())]

    if points("roc", "served"):
        yield roc_chart(title, lines("roc"))
    elif outcome != "score":
        yield Text(f"The ROC curve for {title} is hidden, since no point of it has {FEWEST} people on every side.")
    served, plain = (points("calibration", model) for model in MODELS)
    values = [value for point in served + plain for value in point if value is not None] or [0, 1]
    low, high = (min(values), max(values)) if outcome == "score" else (0, min(1, round(max(values) + 0.05, 1)))
    axes = [
        Axis(f"{kind} score", low, high) if outcome == "score" else share_axis(f"{kind} chance", high)
        for kind in ("Predicted", "Observed")
    ]
    yield chart(
        f"Calibration: {title}",
        [
            Series("Model", served, "marked"),
            Series("Comparator", [point[:2] for point in plain], "marked", 1),
            Series("Perfect", [(low, low), (high, high)], "guide"),
        ],
        axes[0],
        axes[1],
        "Each point is a group with similar predictions. Below the diagonal, predictions were too high. "
        "Groups with a small count are pooled, which can mask a fault that the calibration slope shows.",
    )
    everyone = points("net_benefit_of_all", "served")
    top = max([0.02, *(y for _, y in everyone + points("net_benefit", "served"))]) * 1.1
    in_use = [x for model in MODELS for x, y in points("net_benefit", model) if y and abs(y) > top / 50]
    yield chart(
        f"Net benefit: {title}",
        [
            *lines("net_benefit"),
            Series("Call everyone", everyone, style=2),
            Series("Call nobody", [(0, 0), (1, 0)], "guide"),
        ],
        share_axis("Chance at which you would act", min(1, max([0.1, *in_use]) + 0.1)),
        Axis("Net benefit", -top / 4, top),
        "The model is worth acting on only at thresholds where its line is the highest. "
        f"Values are rounded to steps of {FEWEST} or more people.",
    )


def _models(study: Study, outcome: str, name: str) -> Table:
    metric, lead = main_metric(outcome), study.lead
    samples = {lead, Sample(lead.dataset, "internal"), Sample(lead.dataset, "internal", "part=validation")}
    rows = [
        (sample, row)
        for (sample, of, _, which), row in study.metrics.items()
        if (of, which) == (outcome, metric) and (sample == lead or (sample in samples and row.model not in MODELS))
    ]
    rows.sort(key=lambda pair: (pair[0] != lead, pair[1].model != "served", -pair[1].value, pair[1].model))
    drawn = bars([(row.value, row.ci_lower, row.ci_upper) for _, row in rows], chance_level(outcome))
    return Table(
        f"Every model tried, for {name}",
        ["Model", "Judged on", METRICS[metric], ""],
        [
            [
                row.model,
                "validation part" if sample.subgroup == "part=validation" else SPLITS[sample.split],
                estimate(row),
                bar,
            ]
            for (sample, row), bar in zip(rows, drawn, strict=True)
        ]
        * (len(rows) > len(MODELS)),
        f"`served` is the whole procedure, choice of model included; its final choice was `{study.row.model}`. "
        "The best of many on the same people is best partly by luck. The grey line is chance.",
        words=2,
    )


def _subgroups(study: Study, lead: Sample, outcome: str, title: str) -> Table:
    metric = main_metric(outcome)
    samples = sorted(
        (one for one in study.sizes if one.subgroup and one._replace(subgroup=None) == lead._replace(subgroup=None)),
        key=lambda one: (str(one.subgroup).partition("=")[0], _leading_number(str(one.subgroup)), one.subgroup),
    )
    figures = [study.figure(sample, metric, outcome) for sample in samples]
    drawn = bars([(f.value, f.ci_lower, f.ci_upper) if f else () for f in figures], chance_level(outcome))
    return Table(
        title + f", review {lead.review}" * bool(lead.review),
        ["Subgroup", "n", METRICS[metric], "", "Comparator", "Calibration slope", "Calibration intercept"],
        [
            [_subgroup_name(str(sample.subgroup)), study.format_size(sample), estimate(figure), bar]
            + [shown(study, sample, metric, outcome, "comparator")]
            + [shown(study, sample, f"calibration_{name}", outcome) for name in ("slope", "intercept")]
            for sample, figure, bar in zip(samples, figures, drawn, strict=True)
        ],
        f"Subgroups under {FEWEST} people are left out, and a dash is a figure that cannot be computed. "
        "Among many subgroups, some differ by luck alone."
        + " The rows other than “Came again” include dropouts, which flatters them."
        * bool(lead.review),
    )


def _subgroup_name(subgroup: str) -> str:
    return SUBGROUPS.get(subgroup) or subgroup.replace("baseline_severity=", "Baseline of ").replace("=", " = ", 1)


def _leading_number(subgroup: str) -> int:
    value = subgroup.partition("=")[2]
    digits = value[: len(value) - len(value.lstrip("0123456789"))]
    return int(digits[:18] or -1)
