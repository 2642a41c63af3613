"""SQL that reads dates as written, and decides between day-first and month-first."""

from dataclasses import astuple, dataclass

from caseness.errors import REDACTED, UserError, format_cell
from caseness.quoting import literal

NUMERIC_DATE = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})(\D|$)"
TIME = r"(?i)(?:[T\s:]+|,\s*)(\d{1,2}:\d{2}(?::\d{2}(?:\.\d+)?)?)\s*([ap]m)?\s*(?:z|utc|gmt|[+-]\d{2}:?(?:\d{2})?)?$"
# Two-digit years come first, since %Y would read 24 as the year 24.
NAMED_MONTHS = ["%d %b %y", "%d %b %Y", "%d %B %y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%y", "%d%b%Y"]


@dataclass(frozen=True)
class OrderEvidence:
    """An example from one column of one file of each kind of date written as three numbers."""

    day_first: str | None
    month_first: str | None
    either: str | None
    year_first: str | None  # if the column looks like 24-04-03 for 2024
    swapped: str | None  # if no year-first date has a day past the 12th

    def redact(self) -> OrderEvidence:
        """Return the same evidence, with no date that a message could quote."""
        return OrderEvidence(*(example and REDACTED for example in astuple(self)))


def order_evidence(text: str) -> list[str]:
    """Aggregates that fill an OrderEvidence."""
    first, second, third = (f"TRY_CAST(regexp_extract({text}, '{NUMERIC_DATE}', {n}) AS INTEGER)" for n in (1, 2, 3))
    conditions = (
        f"{first} BETWEEN 13 AND 31 AND {second} BETWEEN 1 AND 12",
        f"{second} BETWEEN 13 AND 31 AND {first} BETWEEN 1 AND 12",
        f"{first} BETWEEN 1 AND 12 AND {second} BETWEEN 1 AND 12 AND {first} <> {second}",
    )
    is_iso = f"{text} LIKE '____-__-%'"
    examples = [f"min(CASE WHEN {is_iso} THEN NULL WHEN {c} THEN {text} END)" for c in conditions]
    # Days range widely, and years do not.
    first, second, third = (f"CASE WHEN NOT {is_iso} THEN {part} END" for part in (first, second, third))
    ends_in_days = (
        f"max({second}) <= 12 AND min({third}) >= 1 AND max({third}) <= 31 "
        f"AND max({third}) - min({third}) > greatest(10, max({first}) - min({first}))"
    )
    iso_day = f"CASE WHEN {is_iso} THEN substr({text}, 9, 2) END"
    is_swapped = f"max({iso_day}) <= '12' AND count(DISTINCT {iso_day}) >= 4"
    return [
        *examples,
        f"CASE WHEN {ends_in_days} THEN coalesce({examples[0]}, {examples[2]}) END",
        f"CASE WHEN {is_swapped} THEN max(CASE WHEN {is_iso} THEN {text} END) END",
    ]


def is_day_first(file: str, column: str, own: OrderEvidence, whole_source: list[OrderEvidence]) -> bool:
    """A file's own dates decide; failing that, the same column in the source's other files."""
    if own.year_first:
        raise UserError(
            f"{file}: dates in `{column}` such as {format_cell(own.year_first)} may start with the year. "
            'Set the source\'s `date_format`, such as "%y-%m-%d" or "%d-%m-%y".'
        )
    if own.swapped and not own.either and (as_text := own.day_first or own.month_first):
        raise UserError(
            f"{file}: `{column}` has dates such as {format_cell(own.swapped)} up to the 12th of a month, and such "
            f"as {format_cell(as_text)} after it. A spreadsheet does that when it swaps days and months. Export the "
            "file again, or if the dates are right, set the source's `date_format`."
        )
    evidence = [own] if own.day_first or own.month_first or not own.either else whole_source
    day_first = next((e.day_first for e in evidence if e.day_first), None)
    month_first = next((e.month_first for e in evidence if e.month_first), None)
    fix = 'Set the source\'s `date_format`, such as "%d/%m/%Y" or "%m/%d/%Y".'
    if day_first and month_first:
        raise UserError(
            f"{file}: `{column}` has day-first dates ({format_cell(day_first)}) and month-first dates "
            f"({format_cell(month_first)}). {fix}"
        )
    if own.either and not (day_first or month_first):
        raise UserError(f"{file}: every date in `{column}` reads both ways, such as {format_cell(own.either)}. {fix}")
    return not month_first


def timestamp(text: str, day_first: bool, date_format: str | None) -> str:
    """The date and time as written, with any offset ignored, or NULL."""
    date = f"regexp_replace({text}, '{TIME}', '')"
    if date_format:
        pattern = literal(date_format.replace("%z", "").strip())
        offset = r"\s*(Z|[+-]\d{2}:?(\d{2})?)$"
        whole = f"regexp_replace({text}, '{offset}', '')" if "%z" in date_format else text
        # A workbook's date cells, and other columns, may be year first whatever the pattern.
        is_iso = "FALSE" if date_format.startswith("%Y") else f"{text} LIKE '____-%'"
        iso = f"CASE WHEN {is_iso} THEN {plain_timestamp(text, 'NULL')} END"
        timed = _with_time(f"try_strptime({date}, {pattern})", text)
        return f"coalesce({iso}, try_strptime({whole}, {pattern}), {timed})"
    order = "%d %m" if day_first else "%m %d"
    spaced = rf"regexp_replace(regexp_replace({date}, '(\d)(st|nd|rd|th)\b', '\1'), '[-/.,\s]+', ' ', 'g')"
    spelled = f"""CASE
        WHEN regexp_full_match({date}, '\\d{{8}}(\\.0)?') THEN try_strptime(left({date}, 8), '%Y%m%d')
        WHEN regexp_matches({date}, '^\\d{{4}}\\D') THEN try_strptime({spaced}, ['%Y %m %d', '%Y %b %d'])
        WHEN regexp_matches({date}, '{NUMERIC_DATE}') THEN try_strptime({spaced}, ['{order} %y', '{order} %Y'])
        ELSE try_strptime(regexp_replace({spaced}, '(?i)\\bsept\\b', 'Sep'), {NAMED_MONTHS})
    END"""
    other = f"""CASE
        WHEN regexp_full_match({text}, '([1-6]\\d|[3-9])\\d{{3}}([.,]\\d+)?')  -- a spreadsheet's count of days
            THEN TIMESTAMP '1899-12-30' + to_seconds(round(TRY_CAST(replace({text}, ',', '.') AS DOUBLE) * 86400))
        ELSE {_with_time(spelled, text)}
    END"""
    return plain_timestamp(text, other)


def plain_timestamp(text: str, otherwise: str) -> str:
    """The spellings that programs write, which are quick to read. Other text gives `otherwise`."""
    return f"""CASE
        WHEN {text} IS NULL THEN NULL
        WHEN {text} LIKE '____-__-__' OR {text} LIKE '____-__-_____:__:__' THEN TRY_CAST({text} AS TIMESTAMP)
        WHEN strlen({text}) = 8 AND TRY_CAST({text} AS UINTEGER) >= 10000000 THEN try_strptime({text}, '%Y%m%d')
        ELSE {otherwise}
    END"""


def _with_time(date: str, text: str) -> str:
    clock, half = (f"upper(regexp_extract({text}, '{TIME}', {group}))" for group in (1, 2))
    patterns = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%n", "%I:%M:%S%p", "%I:%M%p", "%I:%M:%S.%n%p"]
    time = f"CAST(try_strptime({clock} || {half}, {patterns}) AS TIMESTAMP) - TIMESTAMP '1900-01-01'"
    return f"({date}) + CASE WHEN {clock} = '' THEN INTERVAL 0 DAY ELSE {time} END"
