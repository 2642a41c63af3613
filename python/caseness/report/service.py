"""A service's outcomes, by site and by month."""

from collections.abc import Iterator

from caseness.report.blocks import Block, Part, Section, Table, Text
from caseness.report.charts import Series, chart, share_axis
from caseness.report.counts.disclosure import Disclosure
from caseness.report.months import month_axis, month_number
from caseness.report.tables import Row, Tables, grouped, matching
from caseness.report.words import FEWEST, NOTHING, estimate, percent

MEASURES = {
    "recovery": "Recovery",
    "reliable_recovery": "Reliable recovery",
    "reliable_improvement": "Reliable improvement",
    "reliable_deterioration": "Reliable deterioration",
}
COLUMNS = ["Finished courses", "Eligible for recovery", *MEASURES.values()]
DEFINITIONS = (
    "These follow NHS Talking Therapies, from the first and last PHQ-9 and GAD-7. A finished course has two or more "
    "contacts. The two recovery rates leave out those known to have begun below caseness, and the other two are among "
    "all finished courses. Anyone without two scores on both counts as neither recovered nor improved. "
    "Disorder-specific measures are left out, so these can differ from official figures."
)


def service_sections(disclosure: Disclosure) -> Iterator[Section]:
    """One for each dataset that has both questionnaires."""
    tables = disclosure.tables
    for row in tables.select("service_figures", site=None, month=None, measure="reliable_improvement"):
        parts = [Part.of("", _service, disclosure, row.dataset)]
        yield Section(f"service-{row.dataset}", f"Service figures: {row.dataset}", parts, tables.marks([row.dataset]))


def small_sites(tables: Tables, dataset: str) -> set[str]:
    """Those where under 11 people have ended a course."""
    query = f"""SELECT coalesce(site, '(missing)') AS site FROM baselines
        SEMI JOIN (SELECT * FROM episodes WHERE is_finished) USING (dataset, person_id, episode_id)
        WHERE {matching(dataset=dataset)} GROUP BY 1 HAVING count(DISTINCT person_id) < {FEWEST}"""
    return {row.site for row in tables.rows(query)}


def _service(disclosure: Disclosure, dataset: str) -> Iterator[Block | None]:
    tables, counts = disclosure.tables, disclosure.get_service_counts(dataset)
    yield Text(DEFINITIONS)
    hidden = small_sites(tables, dataset)
    sites = grouped(tables.select("service_figures", "site NULLS FIRST", dataset=dataset, month=None), "site")
    yield Table(
        "All months, by site",
        ["Site", *COLUMNS],
        [[site or "All sites", *_cells(disclosure, rows)] for site, rows in sites.items() if site not in hidden],
        "With 95% intervals. Sites see different people, and these rates do not allow for that. "
        f"Sites with under {FEWEST} people are left out.",
    )
    monthly = [
        row
        for row in tables.select("service_figures", "month", dataset=dataset, site=None)
        if row.month and counts.cells[None, row.month]["ended"].value >= FEWEST
    ]
    shown = (row for row in monthly if disclosure.is_rate_shown(*counts.get_fraction((None, row.month), row.measure)))
    by_measure = grouped((row for row in shown if not row.is_provisional), "measure")
    for measure, name in MEASURES.items():
        points = [
            (month_number(row.month), row.rate, row.ci_lower, row.ci_upper) for row in by_measure.get(measure, [])
        ]
        if len(points) > 2:
            axes = month_axis("Month of ending"), share_axis(name)
            yield chart(f"{name}, by month", [Series("", points, "marked")], *axes, "Hidden months have no point.")
    if monthly:
        yield Table(
            "All sites, by month",
            ["Month", *COLUMNS],
            [
                [f"{month:%Y-%m}" + " (provisional)" * bool(rows[0].is_provisional), *_cells(disclosure, rows)]
                for month, rows in reversed(grouped(monthly, "month").items())
            ],
            f"Months in which under {FEWEST} ended are left out. The table `service_figures` has each site's months.",
        )


def _cells(disclosure: Disclosure, rows: list[Row]) -> list[str]:
    counts, cell = disclosure.get_service_counts(rows[0].dataset), (rows[0].site, rows[0].month)
    rates = {
        row.measure: disclosure.format_rate(*counts.get_fraction(cell, row.measure), estimate(row, percent, "rate"))
        for row in rows
        if row.measure in MEASURES
    }
    return [
        *(disclosure.format_count(counts.cells[cell][name]) for name in ("finished_course", "cases")),
        *(rates.get(measure, NOTHING) for measure in MEASURES),
    ]
