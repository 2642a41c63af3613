"""Numbers and names as a reader expects them, with small counts hidden."""

import math
import re
from collections.abc import Callable, Iterable

from caseness.report.tables import Row
from caseness.results.ranges import get_count_range
from caseness.results.rules import MIN_GROUP_SIZE

FEWEST = MIN_GROUP_SIZE
HIDDEN = "hidden"
NOTHING = "\N{EN DASH}"
SPLITS = {
    "test": "held out",
    "external": "other data",
    "prospective": "after release",
    "internal": "not held out",
}
INSTRUMENTS = {
    "phq9": "PHQ-9",
    "phq8": "PHQ-8",
    "gad7": "GAD-7",
    "sheehan": "Sheehan",
    "auditc": "AUDIT-C",
    "bdi": "BDI",
    "bdi2": "BDI-II",
    "hamd17": "HAM-D",
    "madrs": "MADRS",
    "cesd": "CES-D",
    "ids_c": "IDS-C",
    "qids_sr": "QIDS-SR",
}


def is_number(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def format_count_range(count: int, seed: int) -> str:
    lower, upper = get_count_range(count, seed)
    return f"{lower:,}\N{EN DASH}{upper:,}" if lower else f"<{upper}"


def number(value: float | None, places: int = 2) -> str:
    if value is None or not math.isfinite(value):
        return NOTHING
    return (f"{value:z,.{places}f}" if abs(value) < 1e7 else f"{value:.0e}").replace("-", "\N{MINUS SIGN}")


def precise(value: float | None) -> str:
    return number(value, 3)


def percent(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return NOTHING
    # Rounding must not turn "a few" into "none", or "nearly all" into "all".
    return "<1%" if 0 < round(value, 9) <= 0.005 else ">99%" if 0.995 <= round(value, 9) < 1 else f"{value:z.0%}"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else precise(value)


def estimate(row: Row | None, shown: Callable[[float | None], str] = number, column: str = "value") -> str:
    """With its interval, where it has one."""
    if row is None:
        return NOTHING
    text = shown(getattr(row, column))
    has_interval = is_number(row.ci_lower) and is_number(row.ci_upper)
    return f"{text} ({shown(row.ci_lower)} to {shown(row.ci_upper)})" if has_interval else text


def named(name: str) -> str:
    return INSTRUMENTS.get(name, name)


def criterion(condition: str) -> str:
    """A user's condition, unless it could name someone, as a list of those who withdrew does."""
    return "a condition on ids" if re.search(r"\b(person|episode)_id\b", condition, re.IGNORECASE) else condition


def listed(names: Iterable[str]) -> str:
    *others, last = list(names) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def in_code(names: Iterable[str]) -> str:
    return listed(f"`{name}`" for name in names)


def band_order(severity: str) -> tuple[int, str]:
    """Puts `5-9` before `10-14`."""
    return len(severity), severity
