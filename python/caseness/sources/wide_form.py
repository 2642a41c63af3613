"""Reads questionnaires with a column per total or item."""

from dataclasses import replace

from caseness.quoting import identifier, literal
from caseness.sources.answers import (
    CODING_HINT,
    answer_rule,
    get_item_max,
    is_code_between,
    item_columns,
    mask_free_text,
    select_item_codes,
    total_rule,
)
from caseness.sources.conversion import Converted, convert
from caseness.sources.fields import IS_PLACEABLE, RECORD_COLUMNS, Field, record_fields
from caseness.sources.item_checks import validate_item_coding
from caseness.sources.self_harm import SelfHarmItem, parse_self_harm_answer, select_flagged_issues
from caseness.sources.tables import Reader, TextTable
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument


def read_wide(reader: Reader, source: Source, tables: list[TextTable], instruments: dict[str, Instrument]) -> list[str]:
    columns = {name for table in tables for name in table.values}
    asked = {name: [c for c in item_columns(name, i) if c in columns] for name, i in instruments.items()}
    present = {name: i for name, i in instruments.items() if name in columns or asked[name]}
    with_items = {name: instrument for name, instrument in present.items() if asked[name]}
    scores = []
    for name, instrument in present.items():
        # Beside items, codes such as 7 and 9 are meant for the items; as totals they are real.
        codes = [c for c in source.missing if not (with_items and is_code_between(c, instrument.min, instrument.max))]
        scores.append(Field(name, "number", codes, *total_rule(identifier(name), instrument)))
        codes = select_item_codes(source, instrument, list(with_items.values()))
        for item, column in zip(instrument.item_numbers, item_columns(name, instrument), strict=True):
            if column in columns:
                rule = answer_rule(identifier(column), f"text_{column}", name, instrument, item, source)
                scores.append(Field(column, "number", codes, *rule, hint=CODING_HINT))
    has_answers = f"coalesce({', '.join(f'text_{field.name}' for field in scores)}) IS NOT NULL"
    fields = [*record_fields(source.missing, has_answers, columns), Field("visit", "id"), *scores]
    for name in with_items:
        is_word = " OR ".join(f"({identifier(column)} IS NULL AND text_{column} IS NOT NULL)" for column in asked[name])
        fields.append(Field(f"{name}__has_words", "text", value=f"({is_word})"))
    self_harm = {}
    for name, instrument in with_items.items():
        if (column := f"{name}_{instrument.self_harm_item}") in columns:
            self_harm[name] = SelfHarmItem(name, instrument, column, f"{name}__self_harm")
            value = parse_self_harm_answer(column, name, instrument, source)
            fields.append(Field(self_harm[name].answer, "number", value=value))
    answers = {
        name: f"[{', '.join(f'{name}_{n}' if f'{name}_{n}' in columns else 'NULL' for n in range(1, i.last_item + 1))}]"
        for name, i in with_items.items()
    }

    def validate_coding(converted: Converted) -> None:
        for name, instrument in with_items.items():
            item = f"list_position({item_columns(name, instrument)}, issue.field)"
            above = f"{get_item_max(instrument, item)} + {source.item_offset + 1}"
            is_above = f"lambda issue: {item} IS NOT NULL AND TRY_CAST(issue.value AS DOUBLE) = {above}"
            forms = f"""SELECT file, person_id, {identifier(name)} AS total, {answers[name]}::DOUBLE[] AS answers,
                {name}__has_words AS has_words, len(list_filter(issues, {is_above})) AS above_count
                FROM {converted.table}"""
            validate_item_coding(reader, source, name, instrument, forms, has_totals=name in columns)

    tables = [_clear_coded_totals(table, source, with_items) for table in tables]
    if source.format:
        tables = [_mask_scores(table, scores) for table in tables]
    converted = convert(reader, source, tables, fields, validate_coding)
    queries = [select_flagged_issues(converted, list(self_harm.values()))]
    for name in present:
        values = ", ".join([identifier(name), *asked[name], "self_harm_answer"])
        queries.append(
            f"""SELECT {RECORD_COLUMNS}, visit, '{name}' AS instrument, {identifier(name)} AS supplied_total,
                    {answers.get(name, "NULL")}::DOUBLE[] AS answers, {len(asked[name])} AS items_asked,
                    ({self_harm[name].answer if name in self_harm else "NULL"})::DOUBLE AS self_harm_answer,
                    FALSE AS is_long_form
                FROM {converted.table} WHERE {IS_PLACEABLE} AND coalesce({values}) IS NOT NULL"""
        )
    return queries


def _mask_scores(table: TextTable, scores: list[Field]) -> TextTable:
    masked = {f.name: mask_free_text(table.values[f.name], f.missing) for f in scores if f.name in table.values}
    return replace(table, values=table.values | masked)


def _clear_coded_totals(table: TextTable, source: Source, instruments: dict[str, Instrument]) -> TextTable:
    """A total such as 9 is a missing code after all where each of its items holds that same code."""
    values = dict(table.values)
    for name, instrument in instruments.items():
        items = [values[column] for column in item_columns(name, instrument) if column in values]
        codes = [literal(code) for code in source.missing if is_code_between(code, instrument.min, instrument.max)]
        if codes and name in values and len(items) > 1:
            total = values[name]
            is_coded = " AND ".join([f"{total} IN ({', '.join(codes)})", *(f"{item} = {total}" for item in items)])
            values[name] = f"CASE WHEN {is_coded} THEN NULL ELSE {total} END"
    return replace(table, values=values)
