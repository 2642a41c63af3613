"""Reads questionnaires with a row per total or item."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from caseness.quoting import literal
from caseness.sources.answers import (
    CODING_HINT,
    answer_rule,
    get_item_max,
    mask_free_text,
    select_item_codes,
    total_rule,
)
from caseness.sources.blame import blamed_on
from caseness.sources.coding import DRAFT_PREFIX, under_our_names
from caseness.sources.conversion import Converted, convert
from caseness.sources.fields import IS_PLACEABLE, RECORD_COLUMNS, Field, record_fields
from caseness.sources.item_checks import validate_item_coding
from caseness.sources.self_harm import SelfHarmItem, parse_self_harm_answer, select_flagged_issues
from caseness.sources.tables import Reader, TextTable
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

IS_TOTAL = "(text_item IS NULL OR lower(text_item) IN ('total', 'sum'))"
# 3, q3, item 3 and phq9_3 are all item 3. Item 0 stands for the total.
ITEM = rf"""CASE WHEN {IS_TOTAL} THEN 0
    ELSE nullif(TRY_CAST(regexp_extract(item, '^(?:\pL+\W?\d*[\W_]+|\pL*)(\d+)$', 1) AS INTEGER), 0) END"""
SCORE = "CASE WHEN NOT isnan(score) THEN score END"
SELF_HARM_ANSWER = "CASE WHEN isnan(score) IS NOT TRUE THEN self_harm END"


def read_long(reader: Reader, source: Source, tables: list[TextTable], instruments: dict[str, Instrument]) -> list[str]:
    has_items = source.format == "fhir" or any("item" in table.values for table in tables)
    tables = [replace(table, values=_prepare_values(table, source, instruments)) for table in tables]
    names = f"({', '.join(map(literal, instruments))})"
    is_record = f"text_score IS NOT NULL AND text_instrument IN {names} AND text_draft IS NULL"
    fields = [
        *record_fields(source.missing, is_record, set(tables[0].values)),
        Field("visit", "id"),
        Field("instrument", "text", required_if="text_score IS NOT NULL"),
        Field(
            "item",
            "id",
            value=f"CASE WHEN text_instrument IN {names} THEN {ITEM} ELSE 0 END",
            problem="'not an item number'",
            hint="Give each item's number, and leave `item` empty for a total.",
        ),
        _build_score_field(source, instruments, has_items, _find_item_instruments(reader, source, tables, instruments)),
        Field("has_words", "text", value="(score IS NULL AND text_score IS NOT NULL)"),
        _build_self_harm_field(source, instruments),
        Field("draft", "text"),
        Field("form_id", "text"),
    ]
    converted = convert(reader, source, tables, fields, partial(_validate_coding, reader, source, instruments))
    self_harm = [
        SelfHarmItem(name, instrument, "score", f"CASE WHEN instrument = '{name}' THEN {SELF_HARM_ANSWER} END")
        for name, instrument in instruments.items()
        if instrument.self_harm_item
    ]
    is_known, is_read = f"instrument IN {names}", _is_read("instrument", "item", instruments)
    after_last = _choose("instrument", {name: (instrument.items or 0) + 1 for name, instrument in instruments.items()})
    with_drafts = _add_draft_issues(converted) if source.format == "fhir" else converted
    return [
        select_flagged_issues(with_drafts, self_harm, is_draft="draft IS NOT NULL"),
        f"""SELECT {RECORD_COLUMNS}, visit, instrument, CASE WHEN item = 0 THEN {SCORE} END AS supplied_total,
                nullif(item, 0) AS item, CASE WHEN item > 0 THEN {SCORE} END AS answer, form_id, TRUE AS is_long_form,
                {SELF_HARM_ANSWER} AS self_harm_answer
            FROM {converted.table} WHERE {IS_PLACEABLE} AND {is_read} AND draft IS NULL""",
        f"""SELECT file, row, instrument AS value,
                CASE WHEN {is_known} THEN 'unscored_item' ELSE 'unknown_instrument' END AS caution
            FROM {converted.table} WHERE NOT {is_known} OR (NOT {is_read} AND item <> {after_last})""",
    ]


def _choose(instrument: str, branches: Mapping[str, object]) -> str:
    return f"CASE {instrument} {' '.join(f'WHEN {literal(name)} THEN {sql}' for name, sql in branches.items())} END"


def _is_read(instrument: str, item: str, instruments: dict[str, Instrument]) -> str:
    last_item = _choose(instrument, {name: own.items or 0 for name, own in instruments.items()})
    lone_item = _choose(instrument, {name: own.last_item for name, own in instruments.items()})
    return f"({item} <= {last_item} OR {item} = {lone_item})"


def _prepare_values(table: TextTable, source: Source, instruments: dict[str, Instrument]) -> dict[str, str]:
    values = under_our_names(table.values, instruments)
    if source.format == "fhir":
        values["draft"] = f"CASE WHEN starts_with({values['score']}, '{DRAFT_PREFIX}') THEN 'draft' END"
        values["score"] = f"regexp_replace({values['score']}, '^{DRAFT_PREFIX}', '')"
    if source.format:
        values["score"] = mask_free_text(values["score"], source.missing)
    return values


def _find_item_instruments(
    reader: Reader, source: Source, tables: list[TextTable], instruments: dict[str, Instrument]
) -> list[Instrument]:
    """Return the instruments that have item rows. This reads the files once more, so only if `missing` needs it."""
    names: set[str] = set()
    for table in tables if any(code.isdecimal() for code in source.missing) else []:
        rows = f"SELECT {table.values['instrument']} AS name, {table.values['item']} AS text_item FROM {table.relation}"
        with blamed_on(table.file):
            query = f"SELECT DISTINCT name FROM ({rows}) WHERE NOT {IS_TOTAL}"
            names.update(name for (name,) in reader.connection.execute(query).fetchall())
    return [instrument for name, instrument in instruments.items() if name in names]


def _build_score_field(
    source: Source, instruments: dict[str, Instrument], has_items: bool, with_items: list[Instrument]
) -> Field:
    values, problems = {}, {}
    for name, instrument in instruments.items():
        total = total_rule("score", instrument)
        answer = answer_rule("score", "text_score", name, instrument, ITEM, source) if instrument.last_item else total
        values[name], problems[name] = (
            f"CASE WHEN {IS_TOTAL} THEN {for_total} ELSE {for_answer} END"
            for for_total, for_answer in zip(total, answer, strict=True)
        )
    value = _choose("text_instrument", values)
    # Beside items, codes such as 7 and 9 are meant for the items; as totals they are real.
    item_codes = [code for code in source.missing if has_items and code.isdigit()]
    is_skipped = [f"{_is_read('text_instrument', ITEM, instruments)} IS NOT TRUE"]
    for code in item_codes:
        is_coded = {n: code in select_item_codes(source, i, with_items) for n, i in instruments.items()}
        is_missing = f"CASE WHEN {IS_TOTAL} THEN {value} IS NULL ELSE {_choose('text_instrument', is_coded)} END"
        is_skipped.append(f"(score = {code} AND {is_missing})")
    return Field(
        "score",
        "number",
        [code for code in source.missing if code not in item_codes],
        # NaN marks a value that is no answer and yet no fault.
        value=f"CASE WHEN {' OR '.join(is_skipped)} THEN 'nan'::DOUBLE ELSE {value} END",
        problem=_choose("text_instrument", problems),
        hint=CODING_HINT,
    )


def _build_self_harm_field(source: Source, instruments: dict[str, Instrument]) -> Field:
    answers = {
        name: f"""CASE WHEN {ITEM} = {instrument.self_harm_item}
            THEN {parse_self_harm_answer("score", name, instrument, source)} END"""
        for name, instrument in instruments.items()
        if instrument.self_harm_item
    }
    return Field("self_harm", "number", value=_choose("text_instrument", answers) if answers else "")


def _add_draft_issues(converted: Converted) -> Converted:
    """Each answer on a draft is set aside. Added after conversion, these do not count as invalid values."""
    issue = f"""{{field: 'draft', value: printf('%g', {SCORE}), problem: 'on a draft form, which is not scored',
        column_name: instrument || coalesce('_' || nullif(item, 0), '')}}"""
    issues = f"CASE WHEN issues IS NULL AND draft IS NOT NULL AND NOT isnan(score) THEN [{issue}] ELSE issues END"
    return replace(converted, table=f"(SELECT * REPLACE ({issues} AS issues) FROM {converted.table})")


def _validate_coding(reader: Reader, source: Source, instruments: dict[str, Instrument], converted: Converted) -> None:
    """Pivot an instrument's rows into forms only if a check could fail, since that takes longer than reading them."""
    summary = f"""SELECT instrument, max(lowest), bool_or(has_totals) FROM (
            SELECT instrument, min({SCORE}) FILTER (item > 0) AS lowest, bool_or(item = 0) AS has_totals
            FROM {converted.table} WHERE draft IS NULL GROUP BY instrument, file
        ) WHERE lowest IS NOT NULL GROUP BY instrument ORDER BY instrument"""
    for name, lowest, has_totals in reader.connection.execute(summary).fetchall():
        instrument = instruments[name]
        if not (has_totals or instrument.reversed or lowest > instrument.item_min):
            continue
        total, *answers = (f"arg_max({SCORE}, row) FILTER (item = {n})" for n in range(instrument.last_item + 1))
        above = f"{get_item_max(instrument, 'item')} + {source.item_offset + 1}"
        is_above = f"lambda issue: issue.field = 'score' AND TRY_CAST(issue.value AS DOUBLE) = {above}"
        forms = f"""SELECT file, person_id, {total} AS total, [{", ".join(answers)}] AS answers,
                bool_or(has_words) FILTER (item > 0 AND isnan(score) IS NOT TRUE) AS has_words,
                sum(len(list_filter(issues, {is_above}))) FILTER (item > 0) AS above_count
            FROM {converted.table} WHERE instrument = '{name}' AND draft IS NULL
            GROUP BY file, person_id, episode_id, date, day, visit"""
        validate_item_coding(reader, source, name, instrument, forms, has_totals)
