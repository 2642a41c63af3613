"""A table of estimates from `effects`."""

from caseness.report.blocks import Table
from caseness.report.charts import bars
from caseness.report.study import Study
from caseness.report.words import estimate, named, number, p_value, precise

MEASURES = {"coefficient": "Coefficient", "odds_ratio": "Odds ratio", "importance": "Importance"}


def effects_table(study: Study, title: str, model: str, measure: str, outcome: str = "event", note: str = "") -> Table:
    rows = [
        row
        for row in study.effects
        if (row.model, row.measure, row.outcome) == (model, measure, outcome) and row.term != "intercept"
    ]
    rows.sort(key=lambda row: -row.value)
    is_ratio = measure == "odds_ratio"
    has_tests = measure != "importance" and any(row.p_value is not None for row in rows)
    drawn = bars([(row.value, row.ci_lower, row.ci_upper) for row in rows], int(is_ratio), is_ratio)
    return Table(
        title,
        ["Term", MEASURES[measure], "", *["p"] * has_tests],
        [
            [named(row.term), estimate(row, precise if measure == "importance" else number), bar]
            + [p_value(row.p_value)] * has_tests
            for row, bar in zip(rows, drawn, strict=True)
        ],
        note,
    )
