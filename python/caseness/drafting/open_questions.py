"""What a draft leaves to the user, because a wrong guess would change results without a sign."""

import re

from caseness.drafting.draft import Line
from caseness.drafting.questionnaires import Score
from caseness.drafting.samples import Sample
from caseness.sources.dates import NUMERIC_DATE
from caseness.workspace.instruments import Instrument


def date_order(sample: Sample, columns: list[str]) -> list[Line]:
    for column in columns:
        dates = [found for text in sample.text.get(column, []) if (found := re.match(NUMERIC_DATE, text or ""))]
        if dates and all(max(int(date[1]), int(date[2])) <= 12 for date in dates):
            mark, year = dates[0][0][len(dates[0][1])], "%Y" if len(dates[0][3]) == 4 else "%y"
            return [
                Line(
                    "date_format", f'"{mark.join(parts)}"', f"DECIDE: if `{column}` has the {first} first", is_off=True
                )
                for first, parts in (("day", ("%d", "%m", year)), ("month", ("%m", "%d", year)))
            ]
    return []


def item_coding(sample: Sample, scores: list[Score], instruments: dict[str, Instrument]) -> list[Line]:
    lines: list[Line] = []
    strays: set[float] = set()
    for name in dict.fromkeys(score.instrument for score in scores):
        instrument, own = instruments[name], [score for score in scores if score.instrument == name]
        low, high = instrument.item_min or 0, instrument.item_max or 0
        answers = {value for score in own if score.item for value in sample.numbers.get(score.column, [])}
        totals = {value for score in own if not score.item for value in sample.numbers.get(score.column, [])}
        if answers and low not in answers and not lines:
            note = f"DECIDE: no {name} item is {low:g}. Use this if the file counts from {low + 1:g}"
            lines.append(Line("item_offset", "1", note, is_off=True))
        strays |= {value for value in answers if not low <= value <= high + (low not in answers)}
        strays |= {value for value in totals if not instrument.min <= value <= instrument.max}
    if strays:
        codes = ", ".join(f"{value:g}" for value in sorted(strays)[:6])
        note = "DECIDE: these are off the scale, and will be set aside. Use this if they mean no answer"
        lines.append(Line("missing", f"[{codes}]", note, is_off=True))
    return lines
