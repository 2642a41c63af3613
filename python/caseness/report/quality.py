"""What was read, and what was set aside."""

from collections.abc import Iterator

from caseness.report.blocks import Block, Table, Text
from caseness.report.cautions import caution_blocks
from caseness.report.counts.cohort import MISSING
from caseness.report.counts.disclosure import Disclosure
from caseness.report.tables import Row
from caseness.report.words import NOTHING, named


def data_quality(disclosure: Disclosure) -> Iterator[Block]:
    tables = disclosure.tables

    def marked(dataset: str) -> str:
        return dataset + tables.simulated_note(dataset)

    yield from caution_blocks(tables.select("cautions", study=None), disclosure)
    sizes = tables.rows(
        """SELECT dataset, as_of, count(DISTINCT person_id) AS people, count(person_id) AS episodes,
               count(*) FILTER (NOT is_finished) AS open
           FROM datasets LEFT JOIN episodes USING (dataset) GROUP BY dataset, as_of ORDER BY dataset"""
    )
    enrolled = {row.dataset: row.people for row in tables.select("county_linkage")}
    yield Table(
        "Datasets",
        ["Dataset", "As of", "People", "Episodes", "Still open"],
        [
            [marked(row.dataset), str(row.as_of or NOTHING), *_format_sizes(disclosure, row, enrolled.get(row.dataset))]
            for row in sizes
        ],
        words=2,
    )
    forms = tables.rows(
        """SELECT dataset, instrument, count(*) AS n, count(*) FILTER (is_prorated) AS prorated,
               count(*) - count(total) AS unscored
           FROM assessments GROUP BY dataset, instrument ORDER BY ALL"""
    )
    yield Table(
        "Questionnaires",
        ["Dataset", "Questionnaire", "Forms", "Prorated", "Too incomplete to score"],
        [[marked(row.dataset), named(row.instrument), *_format_form_counts(disclosure, row)] for row in forms],
        words=2,
    )
    # Neither values nor file names are read: either can name a person.
    issues = tables.rows(
        """SELECT dataset, coalesce(column_name, '') AS column_name, problem, count(*) AS n
           FROM data_issues GROUP BY ALL ORDER BY dataset, column_name, problem"""
    )
    yield Table(
        "Values set aside",
        ["Dataset", "Column", "Why", "Values"],
        [[marked(row.dataset), row.column_name, row.problem, _format_issue_count(disclosure, row)] for row in issues],
        "The table `data_issues` has each one's file, row and value.",
        words=3,
    )
    if not issues:
        yield Text("No value was set aside.")


def _format_sizes(disclosure: Disclosure, row: Row, enrolled: int | None) -> list[str]:
    people = disclosure.declare_size(row.dataset, enrolled or row.people)
    if not row.episodes:
        return [disclosure.format_count(people), NOTHING, NOTHING]
    episodes, ended = (disclosure.declare_size(row.dataset, n) for n in (row.episodes, row.episodes - row.open))
    still_open = disclosure.auditor.declare(row.open, ("open", row.dataset))
    disclosure.auditor.declare_partition(episodes, [ended, still_open])
    return [disclosure.format_count(count) for count in (people, episodes, still_open)]


def _format_form_counts(disclosure: Disclosure, row: Row) -> list[str]:
    forms = disclosure.declare_size(row.dataset, row.n)  # with one form each, this is the number of episodes
    parts = disclosure.auditor.declare_parts(forms, [row.prorated, row.unscored])
    return [disclosure.format_count(forms), *(disclosure.format_count_and_rate(part, forms) for part in parts)]


def _format_issue_count(disclosure: Disclosure, row: Row) -> str:
    """A characteristic that was set aside is missing at baseline, so the two counts share a scope."""
    return disclosure.format_count(disclosure.declare_size(row.dataset, row.n, f"{row.column_name}={MISSING}"))
