"""SPSS, Stata and SAS files, with their dates and value labels."""

import itertools
import re
from dataclasses import replace
from typing import Any

from caseness.errors import UserError, format_cell
from caseness.sources.containers.delimited import open_rows, spelled
from caseness.sources.containers.opening import Opening
from caseness.sources.raw import RawTable
from caseness.sources.value_labels import find_no_answer_codes

READERS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
# Display formats of dates and of timestamps. pyreadstat converts only the commonest spellings by itself.
STATA_FORMATS = r"%-?t?d.*", r"%-?t[cC].*"
SPSS_FORMATS = r"[AEJS]?DATE\d*", r"(DATETIME|YMDHMS)[\d.]*"
SAS_FORMATS = (
    r"(DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM)[BCDNPS]?|(E|B|IS)8601DA|WORDDAT[EX]|WEEKDAT[EX]|MONYY|YYMON|JULIAN|"
    r"NLDATE|EURDF(DD|DE))\d*\.?",
    r"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|(E|B|IS)8601D[NTZ]|NLDATM)[\d.]*",
)
DATE_FORMATS = {"dta": STATA_FORMATS, "sav": SPSS_FORMATS, "por": SPSS_FORMATS}


def open_statistical(opening: Opening) -> RawTable:
    import pyreadstat  # slow to import, and seldom needed

    # A transport file does not count its rows, but it is written in records of 80 bytes.
    if opening.path.suffix.lower() == ".xpt" and opening.path.stat().st_size % 80:
        raise UserError(f"{opening.file} is cut off, or is not a SAS transport file. Check that it was copied whole.")
    file_type = READERS[opening.path.suffix.lower()]
    read = getattr(pyreadstat, f"read_{file_type}")
    options: dict[str, Any] = {"output_format": "dict"}
    if opening.encoding != "utf-8":  # otherwise the file names its own
        options["encoding"] = opening.encoding
    try:
        _, about = read(str(opening.path), metadataonly=True, **options)
        formats = set(filter(None, about.original_variable_types.values()))
        options["extra_date_formats"], options["extra_datetime_formats"] = (
            [text for text in formats if re.fullmatch(pattern, text)]
            for pattern in DATE_FORMATS.get(file_type, SAS_FORMATS)
        )
        columns, about = read(str(opening.path), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, TypeError) as error:
        raise UserError(
            f"{opening.file} cannot be read: {format_cell(error)}. Check that it was copied whole, or set the "
            "source's `encoding`."
        ) from None
    labels = {}
    for name, meanings in about.variable_value_labels.items():
        by_code = {spelled(code): str(label).strip() for code, label in meanings.items()}
        values = {spelled(value) for value in columns[name]}
        # A quantity has labels only for its non-answers, even in an extract in which nobody answered.
        if values <= {"", *by_code} and find_no_answer_codes(by_code) != by_code.keys():
            labels[name] = by_code
        else:
            columns[name] = _without_refusals(columns[name], by_code)
    rows = itertools.chain([list(columns)], zip(*columns.values(), strict=True))
    return replace(open_rows(replace(opening, expected=frozenset(columns)), rows), value_labels=labels)


def _without_refusals(values: list[Any], labels: dict[str, str]) -> list[Any]:
    """A column that is only partly labelled is a quantity, in which 99 for "Refused" must not count as 99."""
    unlabelled = [
        value for value in set(values) if isinstance(value, int | float) and spelled(value) not in {"", *labels}
    ]
    codes = find_no_answer_codes(labels, unlabelled)
    return [None if spelled(value) in codes else value for value in values]
