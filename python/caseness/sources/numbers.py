"""SQL that reads numbers as people write them."""

NO_ANSWER = ("na", "n/a", "#n/a", "null", "nan", ".")
COMMA_GROUPED = r"[+\x{2212}-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
POINT_GROUPED = r"[+\x{2212}-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"
SPACE_GROUPED = r"[+\x{2212}-]?[1-9]\d{0,2}(\p{Z}\d{3})+([.,]\d+)?"
# Text that is not a number as programs write them, but may be one as people do.
NEEDS_CARE = r",|\x{2212}|\d\p{Z}\d{3}"


def decimal_evidence(text: str, separator: str) -> list[str]:
    """Aggregates for whether a column writes one and a half as 1,5, whether as 1.5, and for a value like 1.200."""

    def shows(mark: str, unless: str) -> str:
        fraction = rf"regexp_full_match({text}, '[+\x{{2212}}-]?[\d.,\p{{Z}}]*\d[{mark}]\d+')"
        return f"bool_or(contains({text}, '{mark}') AND {fraction} AND NOT regexp_full_match({text}, '{unless}'))"

    either = f"min(CASE WHEN contains({text}, '.') AND regexp_full_match({text}, '{POINT_GROUPED}') THEN {text} END)"
    # Between semicolons, even 1,125 is a decimal.
    return [shows(",", "" if separator == ";" else COMMA_GROUPED), shows(".", POINT_GROUPED), either]


def number(text: str, has_decimal_comma: bool = False) -> str:
    """The finite number that the text spells, or NULL."""
    grouped, group_mark = (POINT_GROUPED, ".") if has_decimal_comma else (COMMA_GROUPED, ",")
    plain = (
        f"CASE WHEN contains({text}, '{group_mark}') AND regexp_full_match({text}, '{grouped}') "
        f"THEN replace({text}, '{group_mark}', '') "
        f"WHEN strlen({text}) > 4 AND regexp_full_match({text}, '{SPACE_GROUPED}') "
        rf"THEN regexp_replace({text}, '\p{{Z}}', '', 'g') ELSE {text} END"
    )
    return plain_number(f"replace(replace({plain}, ',', '.'), chr(8722), '-')")


def plain_number(text: str) -> str:
    """For text without a comma. DuckDB would also take 1_000, +-1, inf and nan."""
    value = f"TRY_CAST({text} AS DOUBLE)"
    return f"""CASE WHEN strlen({text}) < 3 THEN {value}
        WHEN isfinite({value}) AND NOT contains({text}, '_') AND NOT prefix({text}, '+-') THEN {value} END"""
