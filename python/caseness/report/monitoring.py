"""How a study's predictions have turned out since they were issued, and how far its inputs have moved."""

import datetime
from collections.abc import Iterator

from caseness.report.blocks import Block, Table, Text
from caseness.report.charts import Axis, Series, chart
from caseness.report.counts.scopes import Classes
from caseness.report.months import month_axis, month_number
from caseness.report.opening import main_metric
from caseness.report.performance import METRICS
from caseness.report.study import Study
from caseness.report.tables import Row, grouped
from caseness.report.words import FEWEST, NOTHING, estimate, named, number, percent


def monitoring(study: Study) -> Iterator[Block | None]:
    release = study.row.release
    if release is None:
        yield Text("This study is not frozen under a `release`, so it refits as its data changes.")
    yield Table(
        "Releases",
        ["Release", "Fitted", "Learned from data to", "Version"],
        [
            [
                row.release + " (in use)" * (row.release == release),
                f"{row.fitted_at:%Y-%m-%d}",
                str(row.trained_through or NOTHING),
                row.model_version,
            ]
            for row in study.select("releases", "fitted_at")
        ],
        words=4,
    )
    # `n` counts predictions, and a forecast makes one at each review.
    least = FEWEST * study.options.get("reviews", 1)
    issued = [row for row in study.select("monitoring", "month NULLS FIRST", release=release) if row.n >= least]
    if not issued:
        yield Text("Too few of the predictions that it has issued have an outcome yet to show a track record.")
    for outcome, rows in grouped(issued, "outcome").items():
        yield from _track_record(study, outcome, rows)
    yield _shifts(study)


def _track_record(study: Study, outcome: str, rows: list[Row]) -> Iterator[Block | None]:
    name, metrics = study.story.outcomes[outcome], [main_metric(outcome), "calibration_slope", "calibration_intercept"]
    rates = [] if outcome == "score" else ["mean_predicted", "event_rate"]
    months = {month: {row.metric: row for row in figures} for month, figures in grouped(rows, "month").items()}
    counts = _format_month_counts(study, months)
    yield Table(
        f"Predictions of {name}, as they were issued",
        [
            "Issued",
            "With an outcome",
            "Awaited",
            *["Predicted", "Observed"][: len(rates)],
            *map(METRICS.__getitem__, metrics),
        ],
        [
            [
                f"{month:%Y-%m}" if month else "All",
                *counts[month][:2],
                *(_format_rate(found.get(rate), counts[month][2]) for rate in rates),
                *(estimate(found.get(metric)) for metric in metrics),
            ]
            for month, found in months.items()
        ],
        "Early outcomes are not typical, so distrust a row with many awaited."
        + " Reviews are pooled and dropouts are included, which flatters." * bool(study.lead.review),
    )
    for metric, ideal in zip(metrics, (None, 1, 0), strict=True):
        points = [
            (month_number(r.month), r.value, r.ci_lower, r.ci_upper) for r in rows if r.month and r.metric == metric
        ]
        guide = [] if ideal is None else [(point[0], ideal) for point in points]
        if len(points) > 1:
            lines = [Series("", points, "marked"), Series("Ideal", guide, "guide")]
            yield chart(f"{METRICS[metric]} for {name}", lines, month_axis("Month issued"), Axis(METRICS[metric]))


def _format_rate(figure: Row | None, event_rate: str) -> str:
    if figure is None:
        return NOTHING
    return event_rate if figure.metric == "event_rate" else percent(figure.value)


def _format_month_counts(
    study: Study, months: dict[datetime.date | None, dict[str, Row]]
) -> dict[datetime.date | None, tuple[str, str, str]]:
    """Return each month's predictions with an outcome, those awaited, and the event rate. None is all months."""
    disclosure, auditor = study.disclosure, study.disclosure.auditor
    counts = {}
    for month, figures in months.items():
        row = next(iter(figures.values()))
        size = auditor.declare(row.n) if month else disclosure.declare_size(study.dataset, row.n)
        events = round(row.n * figures["event_rate"].value) if "event_rate" in figures else 0
        classes = Classes(size, auditor.declare(events), auditor.declare(row.n - events))
        auditor.declare_partition(size, classes[1:])
        counts[month] = (*classes, auditor.declare(row.awaited))
    for index, total in enumerate(counts.get(None, ())):
        auditor.declare_partition(total, (cells[index] for month, cells in counts.items() if month))
    for column in zip(*counts.values(), strict=True):
        auditor.release_each(column)
    return {
        month: (
            disclosure.format_count(size),
            disclosure.format_count(awaited),
            disclosure.format_rate(events, size),
        )
        for month, (size, events, _, awaited) in counts.items()
    }


def _shifts(study: Study) -> Table:
    shifts = [row for row in study.select("input_shift", "input, month NULLS FIRST") if row.n >= FEWEST]

    def format_shift(row: Row) -> str:
        """The months and the total share one scope, since the latest month can be nearly all of the total."""
        size = study.disclosure.format_count(study.disclosure.declare_size(study.dataset, row.n))
        return f"{number(row.stability_index)} (n = {size}{f', {row.month:%Y-%m}' if row.month else ''})"

    return Table(
        "How far its inputs have moved",
        ["Input", "Since the release", "Latest month"],
        [
            [named(name), format_shift(rows[0]), format_shift(rows[-1])]
            for name, rows in grouped(shifts, "input").items()
        ],
        "The population stability index, against the data that it learned from. Over 0.25 is a large shift, but "
        "chance alone gives up to about 10 / n.",
    )
