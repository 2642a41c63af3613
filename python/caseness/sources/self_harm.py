"""Keeps the self-harm answers of rows and cells that cannot be scored."""

from dataclasses import dataclass

from caseness.quoting import identifier, literal
from caseness.sources.answers import answer_rule, parse_highest_answer, reverse_answer
from caseness.sources.conversion import Converted
from caseness.sources.fields import IS_PLACEABLE, RECORD_COLUMNS
from caseness.sources.issues import SHOWN_VALUE
from caseness.workspace.datasets import Source
from caseness.workspace.instruments import Instrument

FLAG_TYPE = "STRUCT(instrument TEXT, item INT, answer DOUBLE, issue_index INT)"


@dataclass(frozen=True)
class SelfHarmItem:
    """Where a converted table holds one instrument's self-harm item."""

    name: str
    instrument: Instrument
    field: str  # the item's own field
    answer: str  # SQL for what `parse_self_harm_answer` gave, which is NULL in the rows of other items


def parse_self_harm_answer(field: str, name: str, instrument: Instrument, source: Source) -> str:
    """Return SQL for the answer in `field` after reverse keying. Of several answers in one cell, it is the highest."""
    item, text = instrument.self_harm_item or 0, identifier(f"text_{field}")
    answer, _ = answer_rule(identifier(field), text, name, instrument, item, source)
    highest = parse_highest_answer(text, name, instrument, item, source)
    return f"coalesce({reverse_answer(answer, instrument, item)}, CASE WHEN {text} IS NOT NULL THEN {highest} END)"


def select_flagged_issues(converted: Converted, items: list[SelfHarmItem], is_draft: str = "FALSE") -> str:
    """Return a query for the rejected values, with each unscored self-harm answer above the lowest joined to one.

    The answer takes its own cell's issue, or else the row's first, which says why the row is not scored.
    """
    fields = "list_transform(issues, lambda issue: issue.field)"
    is_unscored = f"NOT ({IS_PLACEABLE}) OR {is_draft}"
    is_person = "issues[1].problem <> 'a row of totals'"
    flags = [
        f"""CASE WHEN {item.answer} > {item.instrument.item_min} AND {is_person} THEN {{
            instrument: {literal(item.name)}, item: {item.instrument.self_harm_item}, answer: {item.answer},
            issue_index: coalesce(list_position({fields}, {literal(item.field)}), CASE WHEN {is_unscored} THEN 1 END)
        }} END"""
        for item in items
    ]
    return f"""
        WITH flagged AS (
            SELECT {RECORD_COLUMNS}, issues, [{", ".join(flags)}]::{FLAG_TYPE}[] AS flags
            FROM {converted.table} WHERE issues IS NOT NULL
        ), by_issue AS (
            SELECT *, unnest(issues) AS issue, unnest(range(1, len(issues) + 1)) AS issue_index FROM flagged
        ), matched AS (
            SELECT *, list_filter(flags, lambda flag: flag.issue_index = issue_index) AS issue_flags FROM by_issue
        )
        SELECT file, row, person_id, issue.column_name, {SHOWN_VALUE} AS value, flag.instrument, flag.item,
            flag.answer, flag.answer AS self_harm_answer,
            issue.problem || CASE WHEN flag <> issue_flags[1] THEN ', for ' || flag.instrument ELSE '' END AS problem,
            CASE WHEN flag IS NOT NULL THEN COLUMNS('^(episode_id|date|day|time_of_day)$') END
        FROM (
            SELECT *, issue.field, issue.value, unnest(list_resize(issue_flags, greatest(len(issue_flags), 1))) AS flag
            FROM matched
        )"""
