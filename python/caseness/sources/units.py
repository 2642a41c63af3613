"""Numbers that are written with a unit, such as `71.5 kg` and `£1,200`."""

import re
from collections.abc import Sequence

from caseness.quoting import literal

# A unit may follow its number without a space only if it is one of these, so that `3A` and `2nd` stay categories.
ATTACHED_UNITS = "%|kgs?|lbs?|mg|mcg|ml|cm|mm|km|yrs?|y|years?|wks?|mins?|hrs?|m|kg/m2|mmhg|bpm|[£$€]"
NUMBER = r"[+-]?\d(?:[\d.,]*\d)?"
# Valid in both Python and DuckDB. Groups 1 and 4 are the unit, and groups 2 and 3 the number.
QUANTITY_PATTERN = (
    rf"(?i)^(?:([£$€¥₹]) ?({NUMBER})|({NUMBER})( ?(?:{ATTACHED_UNITS})| [a-zµ°][a-zµ/²]{{0,10}}2?(?: old)?)\.?)$"
)
SYNONYMS = {"y": "year", "yr": "year", "wk": "week", "hr": "hour", "min": "minute", "kilo": "kg", "pound": "lb"}
MAX_LEVELS = 6


def find_units(distinct_values: Sequence[str], value_count: int) -> list[str]:
    """Return the units of a column of quantities, or none for any other column.

    A few levels that repeat, such as doses of `10 mg` and `20 mg`, are a category.
    """
    matches = [match for value in distinct_values if (match := re.match(QUANTITY_PATTERN, value))]
    texts = [value for value in distinct_values if not re.match(f"{QUANTITY_PATTERN}|^{NUMBER}$", value)]
    spellings = {(match[1] or match[4]).lower().removesuffix(" old").strip().removesuffix("s") for match in matches}
    units = sorted({SYNONYMS.get(unit, unit) for unit in spellings})
    is_category = len(matches) <= MAX_LEVELS and (len(units) > 1 or value_count >= 2 * len(distinct_values))
    return [] if is_category or len(texts) > len(matches) / 4 else units


def strip_unit(text: str) -> str:
    return rf"regexp_replace({text}, {literal(QUANTITY_PATTERN)}, '\2\3')"
