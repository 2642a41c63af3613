"""The caseload page. It names people, so it is a separate file, for its owner alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
from markupsafe import Markup

from caseness.errors import UserError, suggestion
from caseness.quoting import identifier, literal
from caseness.report.blocks import Text
from caseness.report.caseload_origin import PageOptions, get_workspace, register_page
from caseness.report.cautions import caution_blocks
from caseness.report.charts import Axis, Scale, Series, drawing, label, shapes_of
from caseness.report.files import replacing
from caseness.report.methods.forecast import expected_series
from caseness.report.opening import calibration, short_verdict
from caseness.report.rendering import render
from caseness.report.safety import RECENT_DAYS, build_safety_list
from caseness.report.study import Study
from caseness.report.tables import KEY, Row, Tables, grouped, matching
from caseness.report.words import listed, named, percent

GROUPS = ("Self-harm flag", "Off track, or doing worse", "Everyone else")
POSITIONS = {"worse": "worse than", "better": "better than", "within": "within"}
Filters = dict[str, list[str]]  # a column of `baselines`, and the values that it may have


@dataclass
class Client:
    row: Row
    marks: list[str]
    alerts: list[str]
    facts: list[str]
    forecast: str
    band: str
    plot: Markup

    @property
    def group(self) -> str:
        return GROUPS[0 if self.row.has_self_harm_flag else 1 if self.alerts else 2]


@dataclass
class Caseload:
    study: Study
    datasets: list[Row]
    trust: list[Text]
    groups: dict[str, list[Client]]


def write_caseload(
    connection: duckdb.DuckDBPyConnection, path: Path, where: Sequence[str] = (), study: str | None = None
) -> int:
    """`where` holds `column=value` filters. Gives the number of open episodes on the page."""
    if "report" in path.name.lower() or path.suffix.lower() not in (".html", ".htm"):
        raise UserError(
            f"The caseload names people, so its file cannot be `{path.name}`. Choose a name that ends in .html and "
            "does not contain `report`."
        )
    page, episode_count = render_caseload(connection, where, study)
    with replacing(path, "caseload", is_private=True) as draft:
        draft.write_text(page, encoding="utf-8")
    register_page(get_workspace(connection), path)
    return episode_count


def render_caseload(connection: duckdb.DuckDBPyConnection, where: Sequence[str], study: str | None) -> tuple[str, int]:
    """Return the page, and the number of open episodes on it."""
    tables = Tables.current(connection)
    if "safety_flags" not in tables.columns:
        raise UserError("An earlier version of caseness published these tables. Run `caseness run` first.")
    studies = _forecasts(tables, study)
    filters = _filters(tables, where)
    caseloads = [_caseload(one, filters) for one in studies]
    page = render(
        "caseload.html",
        options=PageOptions(str(get_workspace(connection).root), list(where), study).to_json(),
        safety=build_safety_list(tables, _condition(tables, filters) if filters else None),
        recent_days=RECENT_DAYS,
        datasets=list(tables.datasets.values()),
        caseloads=caseloads,
        filters=[
            f"{name} = {' or '.join(value or '(missing)' for value in values)}" for name, values in filters.items()
        ],
        unlisted=[*_unassigned(tables, filters), *_elsewhere(tables, studies, filters)],
        run=tables.last_run,
        flagged=GROUPS[0],
    )
    clients = (client.row for caseload in caseloads for group in caseload.groups.values() for client in group)
    return page, len({(row.dataset, row.person_id, row.episode_id) for row in clients})


def _forecasts(tables: Tables, name: str | None) -> list[Study]:
    studies = {study.name: study for study in Study.all(tables) if study.row.method == "forecast"}
    if name is not None and name not in studies:
        raise UserError(f"--study: there is no forecast study `{name}`. {suggestion(name, studies)}")
    return [studies[name]] if name else list(studies.values())


def _filters(tables: Tables, where: Sequence[str]) -> Filters:
    columns = tables.columns["baselines"]
    filters: Filters = {}
    for condition in where:
        name, sign, value = (part.strip() for part in condition.partition("="))
        name = name.lower()
        if not sign:
            raise UserError(f"--where {condition}: write a column and a value, such as --where site=North.")
        if name not in columns:
            raise UserError(f"--where {condition}: `baselines` has no column `{name}`. {suggestion(name, columns)}")
        # A misspelt name must not read as an empty caseload.
        if value and not tables.rows(f"SELECT 1 FROM baselines WHERE {_condition(tables, {name: [value]})} LIMIT 1"):
            seen = tables.rows(f"SELECT DISTINCT {identifier(name)}::TEXT AS text FROM baselines ORDER BY 1")
            known = [row.text for row in seen if row.text]
            raise UserError(f"--where {condition}: no episode has that {name}. {suggestion(value, known)}")
        filters.setdefault(name, []).append(value)
    return filters


def _condition(tables: Tables, filters: Filters) -> str:
    def matches(name: str, value: str) -> str:
        column = identifier(name)
        if not value:
            return f"{column} IS NULL"
        if tables.columns["baselines"][name] == "DOUBLE":
            return f"{column} = TRY_CAST({literal(value)} AS DOUBLE)"
        return f"lower({column}::TEXT) = lower({literal(value)})"

    either = (" OR ".join(matches(name, value) for value in values) for name, values in filters.items())
    return " AND ".join(f"({condition})" for condition in either) or "TRUE"


def _unassigned(tables: Tables, filters: Filters) -> Iterator[str]:
    """Someone with no therapist is on no therapist's page."""
    for name, values in filters.items():
        is_blank = f"{identifier(name)} IS NULL"
        [found] = tables.rows(
            f"""SELECT count(DISTINCT ({KEY})) AS n
                FROM caseload SEMI JOIN (SELECT {KEY} FROM baselines WHERE {is_blank}) USING ({KEY})"""
        )
        safety = build_safety_list(tables, is_blank)
        if (found.n or safety.people) and "" not in values:
            flagged = f"{len(safety.people):,}" if safety.is_recorded else "not recorded"
            yield (
                f"Open episodes with no `{name}` are not on this page: {found.n:,}, and nor are recent self-harm "
                f"answers from people with none: {flagged}. See them with `--where {name}=`."
            )


def _elsewhere(tables: Tables, studies: list[Study], filters: Filters) -> Iterator[str]:
    """A filter can match clients of a dataset that none of these studies reads."""
    read = {name for study in studies for name in study.datasets}
    for row in tables.rows(
        f"""SELECT dataset, count(*) AS n FROM (SELECT {KEY} FROM episodes WHERE NOT is_finished)
            SEMI JOIN (SELECT {KEY} FROM baselines WHERE {_condition(tables, filters)}) USING ({KEY})
            GROUP BY dataset ORDER BY dataset"""
    ):
        if row.dataset not in read:
            yield f"Open episodes of `{row.dataset}` are not on this page, since no study here reads it: {row.n:,}."


def _caseload(study: Study, filters: Filters) -> Caseload:
    tables, instrument = study.tables, study.outcome["instrument"]
    chosen = f"""(SELECT * FROM caseload WHERE {matching(study=study.name)}) AS caseload
        SEMI JOIN (SELECT {KEY} FROM baselines WHERE {_condition(tables, filters)}) USING ({KEY})"""
    worst_first = "DESC" if tables.instruments[instrument].higher_is == "worse" else "ASC"
    rows = tables.rows(
        f"""SELECT caseload.*, site, start_date, exclusion_reason, is_included, coalesce(fold, 0) AS fold, observed
            FROM {chosen} JOIN cohort USING (study, {KEY})
            JOIN (SELECT {KEY}, site, start_date FROM baselines) USING ({KEY})
            LEFT JOIN (SELECT study, {KEY}, observed FROM labels) USING (study, {KEY})
            ORDER BY last_self_harm_day IS NULL, latest_score {worst_first} NULLS LAST, days_since_contact DESC,
                dataset, person_id, episode_id"""
    )
    scores = grouped(
        tables.rows(
            f"""SELECT {KEY}, assessments.review, total FROM {chosen} JOIN assessments USING ({KEY})
                WHERE {matching(instrument=instrument)} AND total IS NOT NULL ORDER BY assessments.review"""
        ),
        *KEY.split(", "),
    )
    curves = grouped(study.select("expected_curves", "review"), "fold", "baseline")
    groups: dict[str, list[Client]] = {name: [] for name in GROUPS}
    is_harm = study.row.is_event_poor
    for row in sorted(rows, key=lambda row: (not row.reliably_worse_on, -len(_alerts(row, is_harm)))):
        curve = curves.get((row.fold, row.baseline), []) if row.is_included else []
        plot = _plot(study, row, scores.get((row.dataset, row.person_id, row.episode_id), []), curve)
        marks = tables.marks([row.dataset]) + study.marks[-1:] * study.is_as_published
        client = Client(row, marks, _alerts(row, is_harm), list(_facts(row)), _forecast(study, row), _band(row), plot)
        groups[client.group].append(client)
    return Caseload(study, [tables.datasets[name] for name in study.datasets], _trust(study, is_harm), groups)


def _trust(study: Study, is_harm: bool) -> list[Text]:
    limit, avoiding = percent(study.options["off_track_below"]), " of avoiding that" if is_harm else ""
    meaning = f"A forecast is the chance of {study.story.event()}. Off track means under {limit}{avoiding}."
    verdict = f"The report's finding: {short_verdict(study).lower()}. The comparator is {study.story.comparator}."
    to_scale = () if study.is_as_published else calibration(study, study.lead, "event")
    tested = " ".join([*study.story.findings(), *to_scale, verdict])
    # The other cautions are about how to quote its figures, not about a client.
    cautions = caution_blocks([row for row in study.cautions if row.caution != "dropout_flatters"])
    headlines = " ".join(caution.lead for caution in cautions)
    return [
        Text(f"{meaning} {tested}"),
        *[Text(f"{headlines} The report has the details.", "Cautions.", "caution")] * bool(cautions),
    ]


def _alerts(row: Row, is_harm: bool) -> list[str]:
    alerts = {
        "Self-harm flag": row.has_self_harm_flag,
        "Reliably worse": row.reliably_worse_on,
        "Off track": row.is_off_track,
        # Otherwise someone off track would drop down the page on the day that the forecast came true.
        "Poor outcome": row.withheld_reason == "outcome_due" and row.observed == is_harm,
        "Worse than expected": row.band_position == "worse",
    }
    return [name for name, applies in alerts.items() if applies]


def _facts(row: Row) -> Iterator[str]:
    if row.latest_scores:
        pairs = (score.rsplit(" ", 1) for score in row.latest_scores.split(", "))
        yield f"Latest: {', '.join(f'{named(name)} {total}' for name, total in pairs)}."
    if row.reliably_worse_on:
        yield f"Reliably worse than at first on {listed(map(named, row.reliably_worse_on.split(', ')))}."
    if row.days_since_contact is None:
        yield "No dated questionnaire."
    else:
        yield f"Days since a questionnaire: {row.days_since_contact:,}."
    if row.days_since_interaction is not None:
        yield f"Days since last online: {row.days_since_interaction:,}."
    if row.has_self_harm_flag is None:
        yield "No self-harm item has been answered."
    elif row.last_self_harm_day is not None:
        since = "" if row.has_self_harm_flag else ", but not on the latest answer"
        yield f"Thoughts of self-harm reported on day {row.last_self_harm_day} of treatment{since}."


def _forecast(study: Study, row: Row) -> str:
    instrument = named(study.outcome["instrument"])
    event = study.story.name if study.story.name != "the event" else f"`{study.outcome['event']}`"
    result = "" if row.observed is None else f", and got there {'with' if row.observed else 'without'} {event}"
    reasons = {
        "no_baseline": f"there is no {instrument} from the start of treatment",
        "excluded": f"they do not meet the study's condition `{row.exclusion_reason}`",
        "not_a_case": f"their first {instrument} was not at the level of a case",
        "too_early": f"forecasts start at review {study.options['first_review']}",
        "outcome_due": f"they are past the last review that is forecast{result}",
    }
    if row.withheld_reason:
        return f"No forecast: {reasons.get(row.withheld_reason, row.withheld_reason)}."
    return f"Chance of {event}: {percent(row.predicted)}."


def _band(row: Row) -> str:
    if row.band_position:
        return (
            f"Scored {row.latest_score:.3g} at review {row.review}, {POSITIONS[row.band_position]} the usual "
            f"{row.band_lower:.1f} to {row.band_upper:.1f} from a first score of {row.baseline:.3g}."
        )
    if not row.is_included:
        return ""
    return (
        "One score so far." if row.review == 1 else f"Too few others reached review {row.review} to say what to expect."
    )


def _plot(study: Study, row: Row, scores: list[Row], curve: list[Row]) -> Markup:
    if not scores:
        return Markup()
    name = study.outcome["instrument"]
    scale = study.tables.instruments[name]
    last = max(study.options["reviews"], scores[-1].review)
    across = Scale(Axis("", 1, last, least_step=1, most_ticks=8), [], 30, 212)
    up = Scale(Axis("", scale.min_score, scale.max_score), [], 74, 7)
    band = expected_series(row.baseline, [point for point in curve if point.review <= last])
    own = Series("", [(score.review, score.total) for score in scores], "marked", 4)
    shapes = [
        '<path class="axis" d="M30 7V74H212"/>',
        *(label(f"{end:g}", 24, up(end) + 4, "end") for end in (scale.min_score, scale.max_score)),
        *(label(f"{review:g}", across(review), 88) for review in across.ticks()),
        *(shapes_of(series, across, up) for series in (band, own) if series.points),
    ]
    description = f"{named(name)} by review: {', '.join(f'{score.total:.3g}' for score in scores)}"
    return drawing(shapes, 220, 92, description, "course")
