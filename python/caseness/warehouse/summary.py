"""The closing summary of a run: what was found, and where it is."""

import shlex
from collections.abc import Iterator

import duckdb

from caseness.report.leads import list_lead_figures
from caseness.report.study import Study
from caseness.report.tables import Tables
from caseness.workspace.paths import Workspace

Connection = duckdb.DuckDBPyConnection


def summary(connection: Connection, workspace: Workspace) -> str:
    lines = ["", *_datasets(connection)]
    for study in Study.all(Tables(connection)):
        lines += ["", *_study(connection, study)]
    return "\n".join(
        [
            *lines,
            *_cautions(connection, None),
            "",
            f"Published {workspace.published}",
            f'List its tables: caseness sql --workspace {shlex.quote(str(workspace.root))} "SHOW TABLES"',
        ]
    )


def _datasets(connection: Connection) -> Iterator[str]:
    counts = """SELECT dataset, as_of, has_self_harm_item,
            (SELECT count(*) FROM episodes WHERE dataset = datasets.dataset),
            (SELECT count(*) FROM assessments WHERE dataset = datasets.dataset),
            (SELECT count(DISTINCT person_id) FROM diagnoses WHERE dataset = datasets.dataset)
        FROM datasets ORDER BY dataset"""
    issues = "SELECT problem, count(*) AS n FROM data_issues WHERE dataset = ? GROUP BY 1 ORDER BY n DESC, 1"
    for dataset, as_of, has_self_harm_item, episodes, assessments, diagnosed in connection.execute(counts).fetchall():
        held = [f"{episodes:,} episodes, {assessments:,} assessments"] if episodes or not diagnosed else []
        held += [f"{diagnosed:,} people with a listed diagnosis"] if diagnosed else []
        yield f"{dataset}: {', '.join(held)}" + (f", as of {as_of}" if as_of else "")
        if episodes or has_self_harm_item:
            answers = _count_self_harm_answers(connection, dataset) if has_self_harm_item else "not recorded"
            yield f"  self-harm answers: {answers}"
        for problem, n in connection.execute(issues, [dataset]).fetchall():
            yield f"  {n:,} set aside in data_issues: {problem}"


def _count_self_harm_answers(connection: Connection, dataset: str) -> str:
    query = "SELECT count(*), count(DISTINCT person_id) FILTER (is_latest) FROM safety_flags WHERE dataset = ?"
    [(form_count, person_count)] = connection.execute(query, [dataset]).fetchall()
    return f"{form_count:,} in safety_flags; for {person_count:,} people, it is their latest answer"


def _study(connection: Connection, study: Study) -> Iterator[str]:
    row = study.row
    counts = f"{row.n:,} episodes with an outcome, {row.events:,} with the event"
    yield f"{study.name} ({row.method}): serves {row.model}; {counts}"
    heading = None
    for _, served, comparator in list_lead_figures(study):
        if heading != (heading := (served.dataset, served.split, served.outcome)):
            subgroup = f", {served.subgroup}" if served.subgroup else ""
            yield f"  {served.metric} for {served.outcome} on {served.dataset} ({served.split}{subgroup})"
        review = f"review {served.review}: " if served.review else ""
        interval = "" if served.ci_lower is None else f" ({served.ci_lower:.3f} to {served.ci_upper:.3f})"
        yield f"    {review}{served.value:.3f}{interval}" + (
            f"; comparator {comparator.value:.3f}" if comparator else ""
        )
    caseload = """SELECT count(*), count(*) FILTER (is_off_track), count(*) FILTER (has_self_harm_flag),
            bool_or(has_self_harm_item)
        FROM caseload JOIN datasets USING (dataset) WHERE study = ?"""
    [(open_episodes, off_track, flagged, is_recorded)] = connection.execute(caseload, [study.name]).fetchall()
    if open_episodes:
        self_harm = f"{flagged:,} with a self-harm flag" if is_recorded else "self-harm not recorded"
        yield f"  caseload: {open_episodes:,} open, {off_track:,} off track, {self_harm}"
    yield from _cautions(connection, study.name)


def _cautions(connection: Connection, study: str | None) -> Iterator[str]:
    for (detail,) in connection.execute(
        "SELECT detail FROM cautions WHERE study IS NOT DISTINCT FROM ?", [study]
    ).fetchall():
        yield f"{'  ' if study else ''}Caution: {detail}"
