"""Recognises the columns that hold totals and items, and the visit that each belongs to."""

import re
from collections import defaultdict
from dataclasses import dataclass

from caseness.drafting.samples import Sample
from caseness.sources.names import snake_case, squashed
from caseness.workspace.instruments import Instrument

# A stem, and the number that may follow it. The first that fits is taken. Any other instrument goes by its name.
SPELLINGS = {
    "phq8": ("phq_?8", ""),
    "phq9": ("phq|dpq", "9"),
    "gad7": ("gad", "7"),
    "bdi2": ("bdi_?(?:2|ii)", ""),
    "bdi": ("bdi|beck", ""),
    "hamd17": ("ham_?d|hdrs|hrsd", "17"),
    "madrs": ("madrs", ""),
    "cesd": ("ces_?d", "20"),
    "qids_sr": ("qids(?:_?sr)?", "16"),
    "ids_c": ("ids_?c", "30"),
    "sheehan": ("sheehan|sds", ""),
    "auditc": ("audit_?c", ""),
}
TOTAL = r"(?:_?(?:total|tot|tl|score|sum))*"
UNITS = {"d|days?": 1, "w|wks?|weeks?": 7, "m|mo|mos|months?": 30, "y|yrs?|years?": 365}
ORDINAL = "t|v|s|time|visit|session|wave|fu"
FIRST = "base(line)?|bl|pre|intake|first|initial|start"
# Names that give only an order, with days that keep it.
LATER = {"mid": 42, "post|end|last|final|discharge": 84, "follow_?up|fu": 168}
ASSUMED_STEP_DAYS = 7


@dataclass(frozen=True)
class Score:
    column: str
    instrument: str
    item: int | None
    visit: str  # what is left of the column's name; empty where each row is a sitting

    @property
    def name(self) -> str:
        return f"{self.instrument}_{self.item}" if self.item else self.instrument


def visit_day(visit: str) -> tuple[int, bool] | None:
    """The day that a visit's name suggests, and whether the name says as much. None if it is no visit."""
    if re.fullmatch(FIRST, visit):
        return 0, True
    for names, day in LATER.items():
        if re.fullmatch(names, visit):
            return day, False
    for unit, days in [*UNITS.items(), (f"{ORDINAL}|", 0)]:
        if found := re.fullmatch(rf"(?:{unit})_?(\d{{1,3}})|(\d{{1,3}})_?(?:{unit})", visit):
            return int(found[1] or found[2]) * (days or ASSUMED_STEP_DAYS), bool(days)
    return None


def scores_in(sample: Sample, instruments: dict[str, Instrument]) -> list[Score]:
    items = _items(sample, instruments)
    # The question after the last item, such as phq9_10, is no visit.
    stems = {re.sub(r"\d+$", "", score.column) for score in items}
    # Nor is phq9 a total beside phq1 and phq3, though other items be absent.
    stems |= {name[:-1] for name in sample.text if re.search(r"\D1$", name) and _are_items(sample, name[:-1])}
    scores = {(score.name, score.visit): score for score in items}
    for column, values in sample.numbers.items():
        is_item = any(score.column == column for score in items) or (
            column[-1].isdigit() and re.sub(r"\d+$", "", column) in stems
        )
        if not is_item and (found := _named(snake_case(column), list(instruments))):
            instrument = instruments[found[0]]
            is_flag = set(values) == {0, 1}  # a diagnosis, perhaps
            if _mostly_within(values, instrument.min, instrument.max) and not is_flag:
                scores.setdefault(found, Score(column, found[0], None, found[1]))
    return list(scores.values())


def _are_items(sample: Sample, stem: str) -> bool:
    """`phq9_1` and `phq9_3` may be totals at two visits, but `phq1` and `phq3` cannot."""
    return f"{stem}3" in sample.text and squashed(stem) in ("phq", "gad")


def _named(name: str, among: list[str]) -> tuple[str, str] | None:
    """The instrument and the visit that a name consists of."""
    as_named = {instrument: (instrument, "") for instrument in among if instrument not in SPELLINGS}
    for instrument, (stem, size) in (SPELLINGS | as_named).items():
        found = re.fullmatch(rf"(?:(.*)_)?(?:{stem}){TOTAL}(?:_?{size})?{TOTAL}(.*?){TOTAL}", name)
        if found and instrument in among:
            visit = re.sub(r"^(total|sum)$", "", found[1] or "") + found[2].strip("_")
            # Without a separator, a bare number is another scale, such as the PHQ-2.
            is_other_scale = visit.isdigit() and not re.search(rf"{size or '[a-z]'}_{visit}$", name)
            if not visit or (visit_day(visit) and not is_other_scale):
                return instrument, visit
    return None


def _items(sample: Sample, instruments: dict[str, Instrument]) -> list[Score]:
    """Items are columns whose names differ only in a number that counts up to the instrument's length."""
    families: defaultdict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for column in sample.text:
        name = snake_case(column)
        for digits in re.finditer(r"\d+", name):
            families[name[: digits.start()], name[digits.end() :]][int(digits[0])] = column
    scores = []
    for (before, after), members in families.items():
        step = 1 if 1 in members else 10  # NHANES counts in tens
        stem = re.sub(r"_?(q|item|i)?_?$", "", before)
        complete = [
            n for n, i in instruments.items() if i.items and {step * k for k in range(1, i.items + 1)} <= members.keys()
        ]
        found = _named(f"{before.rstrip('_')}{after}", complete) or _named(f"{stem}{after}", complete)
        if not found or 0 in members:
            continue
        instrument = instruments[found[0]]
        columns = [members[step * item] for item in range(1, (instrument.items or 0) + 1)]
        values = [value for column in columns for value in sample.numbers.get(column, [])]
        if _mostly_within(values, instrument.item_min or 0, (instrument.item_max or 0) + 1):
            scores += [Score(column, found[0], item, found[1]) for item, column in enumerate(columns, 1)]
    return scores


def _mostly_within(values: list[float], low: float, high: float) -> bool:
    return sum(low <= value <= high for value in values) >= 0.7 * len(values)
