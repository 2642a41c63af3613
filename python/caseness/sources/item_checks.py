"""Refuses items whose values are valid one by one, but are coded differently from the instrument."""

import math

from caseness.errors import UserError, format_cell
from caseness.sources.answers import get_item_max, reverse_answer
from caseness.sources.issues import MAX_BAD_ROWS
from caseness.sources.tables import Reader
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

# The least evidence from which the distribution of answers may refuse a file.
MIN_PEOPLE, MIN_SECOND_LOWEST_COUNT, MIN_Z_SCORE = 8, 30, 3
MIN_CORRELATION = 0.3
MAX_DISAGREEING_SHARE = 0.25
# Each check runs on each file, and then on all of the source's files together.
BY_FILE = "GROUP BY ROLLUP (file) ORDER BY file NULLS LAST"
FILE_LABEL = "coalesce(file, min(file) || ' and the other files of its source')"


def validate_item_coding(
    reader: Reader, source: Source, name: str, instrument: Instrument, forms: str, has_totals: bool
) -> None:
    """Raise UserError if the items are shifted, reversed twice, or at odds with the supplied totals.

    `forms` is a query for `file`, `person_id`, `total`, `answers`, `has_words` (some answer is not a number) and
    `above_count` (how many codes are one above their item's highest).
    """
    _validate_offset(reader, source, name, instrument, forms)
    if instrument.items and has_totals:
        _validate_totals(reader, source, name, instrument, forms)
    is_declared_raw = "already_reversed" in source.model_fields_set and not source.already_reversed
    if 0 < len(instrument.reversed) < (instrument.items or 0) and not is_declared_raw:
        _validate_correlation(reader, source, name, instrument, forms)


def _validate_offset(reader: Reader, source: Source, name: str, instrument: Instrument, forms: str) -> None:
    """Items coded from 1 never have the lowest answer, and either exceed the highest or pile up just above the lowest.

    A severe sample may lack the lowest answer too, but its answers pile up at the top.
    """
    low, offset = instrument.item_min or 0, source.item_offset
    # The codes of reverse-keyed items are compared as the file has them.
    code = reverse_answer("answer", instrument, "item") if source.already_reversed else "answer"
    forms = f"SELECT * REPLACE (list_transform(answers, lambda answer, item: {code}) AS answers) FROM ({forms})"
    query = f"SELECT file FROM ({forms}) GROUP BY file HAVING min(list_min(answers)) > {low} LIMIT 1"
    if not reader.connection.execute(query).fetchall():
        return
    is_highest = f"lambda answer, item: answer = {get_item_max(instrument, 'item')}"
    query = f"""SELECT {FILE_LABEL}, min(list_min(answers)), max(list_max(answers)), coalesce(sum(above_count), 0),
            count(DISTINCT person_id) FILTER (list_count(answers) > 0), bool_or(has_words), sum(list_count(answers)),
            sum(len(list_filter(answers, lambda answer: answer = {low + 1}))),
            sum(len(list_filter(answers, {is_highest}))), max(list_count(answers))
        FROM ({forms}) {BY_FILE}"""
    for row in reader.connection.execute(query).fetchall():
        file, lowest, highest, above_count, people, has_words, *counts, most_answers = row
        answer_count, second_count, highest_count = counts
        if lowest is None or lowest <= low:
            continue
        scale = f"the instrument runs from {low:g} to {instrument.item_max:g}"
        fix = f"If the file counts one higher, set `item_offset: {offset + 1}` on its source."
        if above_count > 1:
            raise UserError(
                f"{file}: the {name} items go above the highest answer and are never {low + offset:g}, "
                f"but {scale}. {fix}"
            )
        if (
            "item_offset" not in source.model_fields_set
            and instrument.has_short_scale
            and not has_words
            and most_answers > 1  # a log of self-harm answers alone has no lowest ones
            and highest > lowest
            and people >= MIN_PEOPLE
            and second_count >= MIN_SECOND_LOWEST_COUNT
            and second_count - highest_count > MIN_Z_SCORE * math.sqrt(second_count + highest_count)
        ):
            raise UserError(
                f"{file}: {second_count:,} of {answer_count:,} {name} answers are {low + 1:g} and none is {low:g}, "
                f"but {scale}. {fix} If the codes are right, set `item_offset: 0`."
            )


def _validate_totals(reader: Reader, source: Source, name: str, instrument: Instrument, forms: str) -> None:
    keyed = f"list_sum(list_transform(answers, lambda answer, item: {reverse_answer('answer', instrument, 'item')}))"
    step = (instrument.items or 0) - 2 * len(instrument.reversed)  # what adding 1 to each code adds to the total
    query = f"""SELECT {FILE_LABEL}, count(*), count_if(disagrees), count_if(disagrees AND total = list_sum(answers)),
            count_if(disagrees AND total = item_total - {step}), min((total, item_total)) FILTER (disagrees)
        FROM (
            SELECT *, {keyed} AS item_total, abs(total - item_total) > 1e-6 AS disagrees
            FROM ({forms}) WHERE total IS NOT NULL AND list_count(answers) = {instrument.items}
        ) {BY_FILE}"""
    for file, count, disagreeing, unreversed, shifted, example in reader.connection.execute(query).fetchall():
        if not disagreeing:
            continue
        leave_out = "If the totals are wrong, name only the items under the source's `columns`, or filter with `where`."
        if unreversed > max(count - disagreeing, disagreeing / 2):
            raise UserError(
                f"{file}: {unreversed:,} of {count:,} {name} totals match the items only if "
                f"{_describe_keying(source, instrument)} {leave_out}"
            )
        if shifted > max(1, count / 2):
            raise UserError(
                f"{file}: {shifted:,} of {count:,} {name} totals match the items only if each item is 1 lower. "
                f"If the file counts one higher, set `item_offset: {source.item_offset + 1}` on its source. {leave_out}"
            )
        if disagreeing > max(MAX_BAD_ROWS, MAX_DISAGREEING_SHARE * count):
            total, item_total = (format_cell(f"{value:g}") for value in example)
            raise UserError(
                f"{file}: {disagreeing:,} of {count:,} {name} totals disagree with their items, such as {total} where "
                f"the items give {item_total}. Check the item columns, `item_offset` and `already_reversed`. "
                f"{leave_out}"
            )


def _validate_correlation(reader: Reader, source: Source, name: str, instrument: Instrument, forms: str) -> None:
    """As they are asked, reverse-keyed items correlate negatively with the others. The test is Fisher's z."""
    others = [item for item in instrument.item_numbers if item not in instrument.reversed]
    query = f"""SELECT {FILE_LABEL}, corr(reversed_mean, other_mean), count(DISTINCT person_id)
        FROM (
            SELECT file, person_id, list_avg(list_select(answers, {instrument.reversed})) AS reversed_mean,
                list_avg(list_select(answers, {others})) AS other_mean
            FROM ({forms}) WHERE has_words IS NOT TRUE
        ) WHERE reversed_mean IS NOT NULL AND other_mean IS NOT NULL {BY_FILE}"""
    for file, correlation, people in reader.connection.execute(query).fetchall():
        if people < MIN_PEOPLE or correlation is None:
            continue
        if correlation > max(MIN_CORRELATION, math.tanh(MIN_Z_SCORE / math.sqrt(people - 3))):
            override = "" if source.already_reversed else " If they are stored as asked, set `already_reversed: false`."
            raise UserError(
                f"{file}: as scored, the reverse-keyed {name} items correlate at {-correlation:.2f} with the others. "
                f"They agree only if {_describe_keying(source, instrument)}{override}"
            )


def _describe_keying(source: Source, instrument: Instrument) -> str:
    items = ", ".join(map(str, instrument.reversed))
    if source.already_reversed:
        return f"items {items} are not yet reversed. If so, remove `already_reversed` from the source."
    return f"items {items} are already reversed. If so, set `already_reversed: true` on the source."
