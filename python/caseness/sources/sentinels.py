"""Finds codes for no answer, such as 999 and -9, that stand far outside the other values of a numeric column."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import duckdb

from caseness.quoting import literal
from caseness.sources.names import split_words

LONG_CODES = (
    *(10**width - offset for width in range(2, 10) for offset in (1, 2, 3, 4)),  # 99, 98, 997, 9996
    *(int(digit * width) for digit in "678" for width in range(2, 10)),
    *(99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99),
)
SENTINEL_CODES = frozenset({7, 8, 9, *range(-9, 0), *LONG_CODES, *(-code for code in LONG_CODES)} - {66, 96})
SENTINEL_PROBLEM = "a code for no answer, far outside the other values"
SENTINEL_HINT = (
    "If these mean no answer, list them under the source's `missing`; if they are real, under `not_missing`."
)
SIGNED_WORDS = {"change", "chg", "diff", "difference", "delta", "gain", "improvement", "net", "balance", "z", "offset"}
MAX_AGE = 120


@dataclass(frozen=True)
class ColumnRange:
    """The values of a column that are taken to be real."""

    low: float
    high: float
    count: int


def find_sentinels(
    connection: duckdb.DuckDBPyConnection, numbers: str, real_values: Collection[float], min_magnitude: float = 0
) -> dict[str, list[float]]:
    """Return the sentinel codes by column name. `numbers` is a query with the columns `name` and `number`."""
    candidates = literal(sorted(code for code in SENTINEL_CODES - set(real_values) if abs(code) >= min_magnitude))
    groups = connection.execute(
        f"""SELECT name, code, min(number), max(number), count(*)
            FROM ({numbers}) LEFT JOIN unnest({candidates}::DOUBLE[]) AS candidates(code) ON code = number
            WHERE number IS NOT NULL GROUP BY name, code ORDER BY name, abs(code) NULLS FIRST, code DESC"""
    ).fetchall()
    present = {(name, code) for name, code, *_ in groups}
    ranges: dict[str, ColumnRange] = {}
    sentinels: dict[str, list[float]] = {}
    # Candidates come nearest to zero first, and each one that is not a sentinel widens the range.
    for name, code, low, high, count in groups:
        if (real := ranges.get(name)) is None:
            ranges[name] = ColumnRange(low, high, count)
        elif not _continues_below_zero(name, code, real, present) and _is_sentinel(
            split_words(name), code, count, real
        ):
            sentinels.setdefault(name, []).append(code)
        else:
            ranges[name] = ColumnRange(min(low, real.low), max(high, real.high), real.count + count)
    return sentinels


def _continues_below_zero(name: str, code: float, real: ColumnRange, present: set[tuple[str, float]]) -> bool:
    """Return whether `code` is the -1 of a run 0, -1, -2, -3. Beside values in the thousands, such a run is codes."""
    return code == -1 and real.low == 0 and real.high < 1_000 and {(name, -2), (name, -3)} <= present


def _is_sentinel(words: list[str], code: float, count: int, real: ColumnRange) -> bool:
    if real.low <= code <= real.high:
        return False
    is_signed = real.low < 0 or not SIGNED_WORDS.isdisjoint(words)
    is_age = bool(re.fullmatch(r"(\w+_)?age(_(years|yrs|baseline|at_\w+))?", "_".join(words))) and not is_signed
    if code < 0 and not is_signed:
        return is_age or code < -9 or _is_negative_sentinel(code, count, real)
    magnitude = max(-real.low, real.high, 1)
    ratio = abs(code) / magnitude
    if abs(code) <= 9:  # only beside a flag or a z-score, since counts reach 9
        return ratio >= 3.5 and count >= 2 and real.count >= 10
    if is_age and code <= MAX_AGE:
        return ratio >= 2 and count >= 3
    return ratio >= 7 or (real.count >= 5 and ratio >= (2 if count >= 2 else 3))


def _is_negative_sentinel(code: float, count: int, real: ColumnRange) -> bool:
    """Judge a code from -9 to -1 in a column that has no other negative value."""
    if real.count < 10:
        return real.low >= 10 and real.high < 4 * real.low
    has_gap = real.low - code >= (3 if count >= 2 else 7)
    is_rating = real.low >= 1 and real.high >= 4 and count >= 2  # a signed scale would have a 0
    return has_gap or is_rating or real.high >= 100
