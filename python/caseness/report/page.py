"""`report.html`."""

import os
from collections.abc import Iterator
from pathlib import Path

import duckdb
from markupsafe import Markup

from caseness.report.blocks import Block, Part, Section, Table, Text
from caseness.report.cautions import caution_blocks
from caseness.report.counts.disclosure import Disclosure
from caseness.report.monitoring import monitoring
from caseness.report.opening import main_metric, opening, short_verdict
from caseness.report.participants import participants
from caseness.report.performance import METRICS, performance, shown, subgroups
from caseness.report.quality import data_quality
from caseness.report.rendering import render
from caseness.report.service import service_sections
from caseness.report.study import Study
from caseness.report.tables import Tables
from caseness.report.tripod import tripod


def write_report(connection: duckdb.DuckDBPyConnection, path: str | os.PathLike[str]) -> None:
    """`connection` has the published tables in its default catalog."""
    tables = Tables.current(connection)
    disclosure = Disclosure(tables)
    studies = disclosure.studies
    marks = tables.marks(tables.datasets)
    sections = [
        Section("summary", "Summary", [Part.of("", _summary, studies)]),
        *map(_study_section, studies),
        *service_sections(disclosure),
        Section("data-quality", "Data quality", [Part.of("", data_quality, disclosure)]),
    ]
    page = render("report.html", sections=sections, marks=marks, run=tables.last_run)
    Path(path).write_text(page, encoding="utf-8")


def _summary(studies: list[Study]) -> Iterator[Block]:
    if not studies:
        yield Text("This workspace has no studies, so the report describes only its data.")

    def row(study: Study) -> list[str]:
        outcome = next(iter(study.story.outcomes))
        metric = main_metric(outcome)
        link = Markup('<a href="#study-{0}">{0}</a>').format(study.name)
        marks = Markup().join(Markup(' <span class="mark">{}</span>').format(mark) for mark in study.marks)
        served, plain = (shown(study, study.lead, metric, outcome, model) for model in ("served", "comparator"))
        finding = f"{short_verdict(study)}."
        cautions = " ".join(block.lead for block in caution_blocks(study.cautions) if block.lead != finding)
        found = Markup('{} <div class="note">{}</div>').format(finding, cautions)
        return [link + marks, found, f"{METRICS[metric]} {served}", plain]

    yield Table(
        "Studies",
        ["Study", "Finding and cautions", "Model", "Comparator"],
        [row(study) for study in studies],
        "The comparator is a plain model that a study must beat to be worth using. AUC runs from 0.5 (chance) to 1, "
        "and R² up to 1. Brackets hold 95% intervals. Read a study's opening and cautions before you quote it.",
        words=2,
    )


def _study_section(study: Study) -> Section:
    parts = [
        Part.of("", opening, study),
        Part.of("Participants", participants, study),
        Part.of("Performance", performance, study),
        Part.of("Subgroups", subgroups, study),
        *(Part.of(title, build) for title, build in study.story.parts().items()),
        Part.of("Monitoring", monitoring, study),
        Part.of("For a journal", tripod, study),
    ]
    method = f"`{study.row.method}`" + f", after {study.story.paper}," * bool(study.story.paper)
    return Section(f"study-{study.name}", study.name, parts, study.marks, f"{method} on `{study.dataset}`")
