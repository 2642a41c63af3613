"""Bad values: how they are reported, and the limit above which they stop a run."""

from collections.abc import Callable, Mapping

import duckdb

from caseness.errors import UserError, format_cell
from caseness.sources.fields import UNLINKED
from caseness.sources.identifiers import mask_contact_details
from caseness.sources.sentinels import SENTINEL_HINT, SENTINEL_PROBLEM

MAX_BAD_SHARE = 0.05
MAX_BAD_ROWS = 5
# Every input's table ends with these. A row with a `problem` is a report on a value, not data.
ISSUE_TYPES = {"column_name": "TEXT", "value": "TEXT", "problem": "TEXT"}
# A mistyped birth date still identifies a person.
SHOWN_VALUE = f"""CASE WHEN field = 'birth_date' AND regexp_matches(value, '(\\d.*){{5}}') THEN '[identifier]'
    ELSE {mask_contact_details("value")} END"""


def select_issues(bad_values: str) -> str:
    """Return the rows for `data_issues`. `bad_values` is a query with these columns and `field`."""
    return f"SELECT file, row, person_id, column_name, {SHOWN_VALUE} AS value, problem FROM ({bad_values})"


def validate_issue_count(
    connection: duckdb.DuckDBPyConnection,
    bad_values: str,
    row_counts: Mapping[str, int],
    get_hint: Callable[[str], str],
) -> None:
    """Each file is checked too, so that years of clean extracts cannot hide one that is coded differently."""
    query = f"""SELECT file, count(*) FROM (
            SELECT file FROM ({bad_values}) GROUP BY file, row HAVING bool_and(problem <> '{UNLINKED}')
        ) GROUP BY file ORDER BY file"""
    bad_counts: dict[str, int] = dict(connection.execute(query).fetchall())
    groups = [([file], count, row_counts[file]) for file, count in bad_counts.items()]
    groups.append((list(bad_counts), sum(bad_counts.values()), sum(row_counts.values())))
    over_limit = next((group for group in groups if group[1] > max(MAX_BAD_ROWS, MAX_BAD_SHARE * group[2])), None)
    if not over_limit:
        return
    files, bad_count, row_count = over_limit
    summaries = connection.execute(
        f"""SELECT field, column_name, problem, count(*) AS n, min(row),
                list_sort(list(DISTINCT left(coalesce({SHOWN_VALUE}, '(empty)'), 30)))[:5]
            FROM ({bad_values}) WHERE list_contains($1, file) GROUP BY ALL ORDER BY n DESC, 1 LIMIT 5""",
        [files],
    ).fetchall()
    lines = [
        f"  `{column}`: {problem}, in {count:,} rows from row {row}: {format_cell(', '.join(values))}"
        for _, column, problem, count, row, values in summaries
    ]
    field, _, problem, *_ = summaries[0]
    raise UserError(
        f"{', '.join(sorted(files)[:3])}: {bad_count:,} of {row_count:,} rows hold a value that cannot be right, "
        "so the file is probably coded differently.\n"
        + "\n".join([*lines, SENTINEL_HINT if problem == SENTINEL_PROBLEM else get_hint(field)])
    )
