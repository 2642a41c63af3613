"""Who is in a study: the flow, the baseline table and what is missing."""

from collections.abc import Iterator
from itertools import pairwise

from caseness.report.blocks import Block, Flow, Table, Text
from caseness.report.counts.cohort import MISSING, Group, VariableCounts
from caseness.report.study import Study
from caseness.report.tables import Row
from caseness.report.words import FEWEST, HIDDEN, NOTHING, criterion, named, number

STATUSES = {"open": "still to come", "lost": "lost to follow-up", "censored": "no longer observed"}


def participants(study: Study) -> Iterator[Block]:
    if study.row.release:
        yield Text(
            f"These describe the data as it is now. `{study.row.release}` was fitted and tested on what there was then."
        )
    yield from (_flow(study, dataset) for dataset in study.datasets)
    disclosure, counts = study.disclosure, study.counts.cohort.variables
    sizes = {group: cell.size for (_, group), cell in counts.items() if cell.summary.people >= FEWEST}
    usual = [(study.dataset, True), (study.dataset, False), *((dataset, True) for dataset in study.datasets[1:])]
    groups = [group for group in usual if group in sizes]
    headings = [f"{_name_group(study, group)} (n = {disclosure.format_count(sizes[group])})" for group in groups]
    present = {variable for (variable, _), cell in counts.items() if cell.known.value}
    variables = {
        variable: [counts[variable, group] for group in groups]
        for variable in study.characteristics
        if variable in present and groups
    }
    yield Table(
        "At baseline",
        ["", *headings],
        [row for variable, cells in variables.items() for row in _baseline_rows(study, variable, cells)],
        "Mean (SD), or count (share of those with a value), unweighted."
        + " Where those who were lost differ, the results may not hold for people like them."
        * ((study.dataset, False) in groups),
    )
    yield Table(
        "Missing at baseline",
        ["", *headings],
        [
            [named(variable), *(disclosure.format_count_and_rate(cell.missing, cell.size) for cell in cells)]
            for variable, cells in variables.items()
            if any(cell.missing.value for cell in cells)
        ]
        or [["Any of the above", *("0" for _ in groups)]] * bool(variables),
        "" if study.is_as_published else study.story.missing_data,
    )
    yield _imputations(study)


def _name_group(study: Study, group: Group) -> str:
    dataset, has_outcome = group
    return dataset if dataset != study.dataset else "With an outcome" if has_outcome else "Outcome lost"


def _flow(study: Study, dataset: str) -> Flow:
    flow, format_count = study.counts.cohort.flows[dataset], study.disclosure.format_count
    boxes = []
    for (_, before), (condition, remaining) in pairwise([*flow.steps[:1], *flow.steps]):
        text = criterion(condition)
        text = f"`{text}`" if text in study.settings["include"] else text[:1].upper() + text[1:]
        excluded = before - remaining
        boxes.append((f"{format_count(excluded)} excluded" if excluded.value else "", format_count(remaining), text))
    unknown = [f"{format_count(n)} {STATUSES.get(status, status)}" for status, n in flow.without_outcome.items()]
    known, events, non_events = flow.classes
    boxes.append(("; ".join(unknown), format_count(known), "With an outcome"))
    if known.value >= FEWEST:
        deaths = f", of whom {format_count(flow.deaths)} died" if flow.deaths else ""
        name = study.story.name
        boxes.append((f"{format_count(non_events)} without {name}{deaths}", format_count(events), f"With {name}"))
    return Flow(f"Participant flow: {dataset}", boxes)


def _baseline_rows(study: Study, variable: str, cells: list[VariableCounts]) -> Iterator[list[str]]:
    if levels := cells[0].levels:
        for level in levels:
            if set(levels) not in ({"0", "1"}, {"false", "true"}) or level in ("1", "true"):
                shares = (study.disclosure.format_count_and_rate(cell.levels[level], cell.known) for cell in cells)
                yield [f"{variable} = {level}", *shares]
    else:
        places = 1 if (cells[0].summary.sd or 0) >= 2 else 2
        yield [named(variable), *(_format_moments(cell, places) for cell in cells)]


def _format_moments(cell: VariableCounts, places: int) -> str:
    if not cell.has_moments:
        return HIDDEN if cell.known.value else NOTHING
    return f"{number(cell.summary.mean, places)} ({number(cell.summary.sd, places)})"


def _imputations(study: Study) -> Table:
    disclosure = study.disclosure

    def format_missing(row: Row) -> str:
        total = disclosure.declare_size(study.dataset, round(row.missing / row.missing_share))
        missing = disclosure.declare_size(study.dataset, row.missing, f"{row.variable}={MISSING}")
        return disclosure.format_count_and_rate(missing, total)

    return Table(
        "Imputed values",
        ["", "Missing", "Observed mean", "Imputed mean", "Error over spread"],
        [
            [named(row.variable), format_missing(row)]
            + [number(value) for value in (row.observed_mean, row.imputed_mean, row.error_to_spread)]
            for row in study.select("imputations", "missing DESC, variable")
            if row.missing >= FEWEST and round(row.missing / row.missing_share) - row.missing >= FEWEST
        ],
        "Among those learned from, for variables with 11 or more values imputed. Error over spread is near 1.4 when "
        "the imputations are as uncertain as they should be.",
    )
