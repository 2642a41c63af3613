"""A study's TRIPOD+AI table (Collins et al., BMJ 2024;385:e078378), filled as far as the tables can fill it."""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from caseness.report.blocks import Block, Table
from caseness.report.cautions import format_detail, headline
from caseness.report.counts.scopes import declare_classes
from caseness.report.opening import main_metric
from caseness.report.performance import METRICS, shown
from caseness.report.study import Study
from caseness.report.tables import KEY, matching
from caseness.report.words import FEWEST, NOTHING, criterion, in_code, listed


@cache
def items() -> list[dict[str, str]]:
    with (Path(__file__).parent / "templates/tripod.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def tripod(study: Study) -> Iterator[Block]:
    filled = _data(study) | _analysis(study) | _results(study)
    if study.is_as_published:  # a method's own words describe its default protocol
        filled |= dict.fromkeys(["11", "12b", "15"], "As in the paper: see item 12a.")
    yield Table(
        "TRIPOD+AI checklist",
        ["Item", "Topic", "From this study", "For the authors to write"],
        [
            [
                item["item"],
                item["topic"],
                answer or NOTHING,
                item["left_to_authors"] or (NOTHING if answer else "All of it."),
            ]
            for item in items()
            for answer in [filled.get(item["item"])]
        ],
        "Numbered as in Collins et al., BMJ 2024;385:e078378. The topics are paraphrased: check the statement.",
        words=4,
    )


def _data(study: Study) -> dict[str, str]:
    story, tables = study.story, study.tables
    [found] = tables.rows(
        f"""SELECT strftime(min(index_date, {FEWEST})[{FEWEST}], '%B %Y') AS first,
                strftime(max(index_date, {FEWEST})[{FEWEST}], '%B %Y') AS last, count(index_date) AS dated,
                count(DISTINCT site) AS sites, count(DISTINCT treatment) AS treatments
            FROM (FROM cohort WHERE {matching(study=study.name, dataset=study.dataset)} AND is_included)
            LEFT JOIN (SELECT {KEY}, site, treatment FROM baselines) USING ({KEY})"""
    )
    sources = [f"`{name}`{tables.simulated_note(name)}" for name in study.datasets]
    criteria = [criterion(row.criterion) for row in study.select("attrition", "step", dataset=study.dataset)][1:]
    as_of, train_on = tables.datasets[study.dataset].as_of, list(map(criterion, study.settings["train_on"]))
    is_one = "is" if "treatment" in study.predictors else "is not"
    return {
        "4": f"To develop a model and evaluate it. {story.question()}",
        "5a": f"Developed on {sources[0]}" + f", and also evaluated on {listed(sources[1:])}" * bool(sources[1:]) + ".",
        "5b": f"Entry from {found.first} to {found.last}, apart from under {FEWEST} at each end, with data to {as_of}."
        if found.dated >= 2 * FEWEST and as_of
        else "",
        "6a": f"Sites recorded: {found.sites:,}." if found.sites else "",
        "6b": f"In order: {in_code(criteria)}." + f" Learned only from {in_code(train_on)}." * bool(train_on),
        "6c": f"Treatments recorded: {found.treatments:,}. Treatment {is_one} a candidate predictor."
        * bool(found.treatments),
        "7": "Every record went through the same checks. Impossible values were set aside: see Data quality.",
        "8a": f"The event is {story.event()}."
        + f" The nearest score within {study.outcome.get('window_days')} days counts."
        * bool(study.outcome.get("window_days"))
        + f" Non-response is `{study.outcome.get('non_response')}`." * bool(study.outcome.get("non_response")),
        "9a": f"Candidates: {in_code(story.predictors())}.",
        "11": story.missing_data,
        "16": "The same criteria, outcome and predictors apply throughout."
        if sources[1:]
        else "It was evaluated on the dataset that it was developed on.",
    }


def _analysis(study: Study) -> dict[str, str]:
    story, settings, run = study.story, study.settings, study.tables.last_run
    cluster, subgroups = settings["cluster"], settings["subgroups"]
    flaws = " ".join(row.detail for row in study.cautions if row.caution == "as_published")
    options = "; ".join(
        f"{name} {', '.join(map(str, value)) if isinstance(value, list) else value}"
        for name, value in study.options.items()
        if value is not None
    )
    software = f"caseness {run.version}" if run else "caseness"
    minimum = " ".join(format_detail(row, study.disclosure) for row in study.cautions if row.caution == "small_sample")
    return {
        "10": f"It rests on {study.size}. " + (minimum or "The sample was not found to be under Riley's minimum."),
        "12a": f"The paper's own design. {flaws}"
        if study.is_as_published
        else f"{settings['folds']} outer folds, with every step that learns repeated inside each. The final model is "
        "fitted on all folds.",
        "12b": story.predictor_handling,
        "12c": (f"After {story.paper}. " * bool(story.paper))
        + ("As the paper did it. " if study.is_as_published else f"{story.model_building} ")
        + f"Options: {options or 'none'}. Seed {settings['seed']}.",
        "12d": f"Intervals allow for `{cluster or 'person_id'}`"
        + (", and folds keep it whole." if not study.is_as_published else "."),
        "12e": "AUC (R² for a score), calibration (slope, intercept and curve), the Brier score and net "
        f"benefit, each beside {story.comparator}. Intervals leave out the variation from refitting.",
        "12g": f"By {software}, model version `{study.row.model_version}`. The table `predictions` has each one.",
        "13": "" if study.is_as_published else "The classes were not rebalanced.",
        "14": f"Performance is reported by {in_code(subgroups)}. Nothing was done to equalise it."
        if subgroups
        else "No `subgroups` were set, so fairness between groups was not examined.",
        "15": story.output,
        "18f": f"The analysis is {software}, under the Apache-2.0 licence. `studies.settings` has every setting.",
    }


def _results(study: Study) -> dict[str, str]:
    story = study.story
    [learned] = study.tables.rows(
        f"""SELECT count(observed) AS n, coalesce(sum(observed), 0)::INT AS events
            FROM labels JOIN cohort USING (study, {KEY})
            WHERE {matching(study=study.name, outcome="event")} AND is_trainable"""
    )
    figures = [
        f"{sample.place}{f', {who}' * bool(who)}, for {name}: "
        f"{METRICS[metric]} {shown(study, sample, metric, outcome)}, "
        f"calibration slope {shown(study, sample, 'calibration_slope', outcome)}."
        for sample in study.leads
        for outcome, name in story.outcomes.items()
        for metric, who in [(main_metric(outcome), story.describe(sample))]
    ]
    cluster, format_count = study.settings["cluster"], study.disclosure.format_count
    size, events, _ = declare_classes(study, study.dataset, learned.n, learned.events)
    return {
        "20a": "See Participants.",
        "20b": "See the baseline and missing-data tables under Participants.",
        "20c": "The baseline table has a column for each dataset."
        if study.datasets[1:]
        else "There is no other dataset.",
        "21": f"It rests on {study.size}. "
        + (
            ""
            if study.row.release
            else f"Eligible to be learned from: {format_count(size)}, with {format_count(events)} events. "
        )
        + "Each table of results gives its own n.",
        "22": f"The final model is `{study.row.model}`. "
        + (
            "`effects` has its estimates, and `rules` its rule or formula as SQL."
            if study.select("rules")
            else "It has no short formula, and is stored in the workspace."
        ),
        "23a": " ".join(figures),
        "23b": f"See Subgroups, by `{cluster}`." if cluster in study.settings["subgroups"] else "",
        "26": " ".join(dict.fromkeys(headline(row.caution) for row in study.cautions)),
    }
