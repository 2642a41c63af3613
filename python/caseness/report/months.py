"""Months along a chart's axis."""

import datetime

from caseness.report.charts import Axis


def month_number(month: datetime.date) -> int:
    return 12 * month.year + month.month - 1


def month_axis(title: str = "Month") -> Axis:
    def label(number: float) -> str:
        year, month = divmod(round(number), 12)
        return f"{year}-{month + 1:02}"

    return Axis(title, label=label, least_step=1, most_ticks=4, steps=(1, 2, 3, 6, 12, 24, 60, 120))
