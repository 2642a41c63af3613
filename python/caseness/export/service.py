"""Service figures, by site and month."""

from collections.abc import Iterator
from statistics import NormalDist

from caseness.export.sheets import Record, Sheet, Source
from caseness.report.counts.service import DENOMINATORS, Cell, ServiceCounts
from caseness.report.service import small_sites
from caseness.report.tables import grouped

Z_SQUARED = NormalDist().inv_cdf(0.975) ** 2


def _records(source: Source) -> Iterator[Record]:
    tables = source.tables
    order = "dataset, site NULLS FIRST, month NULLS FIRST, measure"
    for dataset, rows in grouped(tables.select("service_figures", order), "dataset").items():
        counts = source.disclosure.get_service_counts(dataset)
        unnamed, about = small_sites(tables, dataset), [dataset, tables.datasets[dataset].is_simulated]
        measures = sorted({row.measure for row in rows})
        for cell, [row, *_] in grouped(rows, "site", "month").items():
            for measure in measures if row.site not in unnamed else ():
                values = _get_values(source, counts, cell, measure)
                # An empty denominator has no row, unless it is hidden: the row's absence would then reveal it.
                if values[1] != 0:
                    yield [*about, *cell, measure, *values, row.is_provisional, None in values]


def _get_values(source: Source, counts: ServiceCounts, cell: Cell, measure: str) -> Record:
    """Return the numerator, denominator, rate and interval, with None for those that are hidden."""
    numerator, denominator = counts.get_fraction(cell, measure)
    shown = [counts.get_shown_value(cell, name) for name in (measure, DENOMINATORS[measure])]
    if shown[0] is None or not shown[1] or not source.disclosure.is_rate_shown(numerator, denominator):
        return [*shown, None, None, None]
    rate = source.rules.round_rate(numerator.value / denominator.value)
    return [*shown, rate, *map(source.rules.round_rate, _get_wilson_interval(rate, shown[1]))]


def _get_wilson_interval(rate: float, denominator: int) -> tuple[float, float]:
    """Return the 95% interval from the figures as shown, so that it adds nothing to them."""
    spread = Z_SQUARED / denominator
    centre, margin = rate + spread / 2, (spread * rate * (1 - rate) + spread**2 / 4) ** 0.5
    return (centre - margin) / (1 + spread), (centre + margin) / (1 + spread)


SERVICE_FIGURES = Sheet(
    "service_figures",
    "Outcomes by month and site. An empty site or month means all of them. Sites under 11 people are left out.",
    [
        *("dataset", "is_simulated", "site", "month", "measure", "numerator", "denominator"),
        *("rate", "ci_lower", "ci_upper", "is_provisional", "has_hidden"),
    ],
    _records,
)
