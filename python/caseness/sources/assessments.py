"""Reads questionnaires, given as totals, as items, or in long form."""

import re

from caseness.errors import UserError
from caseness.quoting import literal
from caseness.sources.answers import item_columns
from caseness.sources.fields import RECORD_TYPES
from caseness.sources.long_form import read_long
from caseness.sources.mapping import Vocabulary
from caseness.sources.names import snake_case, squashed
from caseness.sources.tables import Reader, TextTable
from caseness.sources.wide_form import read_wide
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

TYPES = {
    **RECORD_TYPES,
    "visit": "TEXT",
    "instrument": "TEXT",
    "supplied_total": "DOUBLE",
    "answers": "DOUBLE[]",
    "items_asked": "INT",
    "item": "INT",
    "answer": "DOUBLE",
    "self_harm_answer": "DOUBLE",  # after reverse keying, and the highest of several in one cell
    "form_id": "TEXT",  # where a file says which long rows were submitted together
    "is_long_form": "BOOLEAN",
    "caution": "TEXT",
}


def read(reader: Reader, sources: list[Source], instruments: dict[str, Instrument]) -> list[str]:
    scores = [*instruments, *(column for item in instruments.items() for column in item_columns(*item))]
    vocabulary = Vocabulary(
        "assessments",
        known=["person_id", "episode_id", "date", "day", "visit", "instrument", "item", "score", *scores],
        required=[("person_id",), ("date", "day")],
    )
    queries = []
    for source in sources:
        tables = reader.tables(source, vocabulary)
        long = [table for table in tables if {"instrument", "score"} <= table.values.keys()]
        wide = [table for table in tables if table not in long]
        for table in wide:
            _settle_items_named_as_totals(table, instruments)
            _check_can_be_scored(table, instruments)
        for table in long:
            _refuse_unread_items(table)
        queries += read_wide(reader, source, wide, instruments) if wide else []
        queries += read_long(reader, source, long, instruments) if long else []
        queries += [_unread_caution(t, column) for t in tables for column in _unread_scores(t, tables, instruments)]
    return queries


def _settle_items_named_as_totals(table: TextTable, instruments: dict[str, Instrument]) -> None:
    """Beside phq1 and phq3, a column called phq9 is the ninth item. It is left out if `columns` gives the scores."""
    unread = {squashed(column) for column in table.unread}
    named = [squashed(name) for name in table.values if name not in table.by_name]
    for name in sorted(instruments.keys() & set(table.by_name), reverse=True):
        if (stem := squashed(name).rstrip("0123456789")) != squashed(name) and {f"{stem}1", f"{stem}3"} <= unread:
            if not any(own.startswith(stem) for own in named):
                raise UserError(
                    f"{table.file}: `{table.labels[name]}` looks like an item beside `{stem}1`, not a total. Name the "
                    "items or the total under the source's `columns`; `caseness init` drafts them."
                )
            del table.values[name], table.labels[name]


def _refuse_unread_items(table: TextTable) -> None:
    """A long row without an item is a total, and any answer would pass for one."""
    likely = [c for c in table.unread if re.fullmatch("(item|question)(no|num|number|id|code|name)?", squashed(c))]
    if likely and "item" not in table.values:
        raise UserError(
            f"{table.file}: each row would be read as a total, but `{likely[0]}` suggests that rows are items. "
            "Name the columns to read under the source's `columns`, with `item` if they are."
        )


def _check_can_be_scored(table: TextTable, instruments: dict[str, Instrument]) -> None:
    found = False
    for name, instrument in instruments.items():
        columns = item_columns(name, instrument)
        absent = [column for column in columns if column not in table.values]
        others = set(columns) - set(absent) - {f"{name}_{instrument.self_harm_item}"}
        found = found or name in table.values or len(absent) < len(columns)
        if others and name not in table.values and len(absent) > instrument.max_missing_items:
            raise UserError(
                f"{table.file} has some {name} items but no column for {', '.join(absent[:9])}, so it cannot "
                "be scored. Name them, or a total, under the source's `columns`."
            )
    if not found:
        raise UserError(
            f"{table.file} has no scores. It needs totals (such as `phq9`), items (`phq9_1` to `phq9_9`), or "
            f"`instrument` and `score`. Not recognised: {', '.join(table.unread[:30]) or '(nothing)'}. "
            "Say which to use under the source's `columns`."
        )


def _unread_scores(table: TextTable, source: list[TextTable], instruments: dict[str, Instrument]) -> list[str]:
    """Columns that look like scores and were not read. The difficulty question after the items is expected."""
    expected = {squashed(f"{name}_{(i.items or 0) + 1}") for name, i in instruments.items()}
    if any(other.values.keys() - table.values.keys() for other in source):  # a column may have been renamed
        unread_everywhere = set.intersection(*({squashed(c) for c in other.unread} for other in source))
        return [c for c in table.unread if squashed(c) not in expected | unread_everywhere]
    prefixes = tuple(squashed(name) for name in instruments)
    return [c for c in table.unread if squashed(c).startswith(prefixes) and squashed(c) not in expected]


def _unread_caution(table: TextTable, column: str) -> str:
    return f"""SELECT {literal(table.file)} AS file, {literal(snake_case(column))} AS value,
        'unread_column' AS caution"""
