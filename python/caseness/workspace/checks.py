"""Checks a study against the columns that its data has, before anything is built."""

import json
import re

import duckdb
import sqlglot
from sqlglot import exp

from caseness.database import QUERY_ERRORS, connect, explain
from caseness.errors import UserError, suggestion
from caseness.quoting import identifier
from caseness.workspace.codes import code_sets
from caseness.workspace.datasets import INPUTS, Dataset
from caseness.workspace.settings import Settings
from caseness.workspace.studies import Outcome, Study

KEY = ["dataset", "person_id", "episode_id"]
FIXED_COLUMNS = {
    **dict.fromkeys([*KEY, "treatment", "site"], "TEXT"),
    "start_date": "DATE",
    "sampling_weight": "DOUBLE",
}
CLAIMS_COLUMNS = {
    **dict.fromkeys([*KEY, "age_band", "sex", "race", "county_fips"], "TEXT"),
    **dict.fromkeys(["location", "shortage_area", "elixhauser_categories"], "TEXT"),
    **dict.fromkeys(["age", "charlson", "charlson_updated", "elixhauser", "elixhauser_count"], "DOUBLE"),
    **dict.fromkeys(["utilization_days", "condition_claims"], "DOUBLE"),
    **dict.fromkeys(["has_comorbidity", "has_follow_up"], "BOOLEAN"),
    "index_date": "DATE",
}
KNOWN_AT_THE_END = re.compile(
    r"end_date|treatment_contacts|(end|discharge|closure|termination|dropout)_?reason|reason_for_(discharge|ending)"
)
NOT_PREDICTORS = (*KEY, "start_date", "index_date")
NAMED_EVENTS = {"response": None, "remission": "remission", "reliable_improvement": "reliable_change"}
Characteristics = dict[str, dict[str, str]]  # by dataset, then name: `number` or `category`
type UsedColumns = tuple[dict[str, str], dict[str, str]]


def checked_columns(name: str, settings: Settings, characteristics: Characteristics) -> UsedColumns:
    """Return the SQL type of each column of `baselines` that the study uses, and the key that names each one."""
    study = settings.studies[name]
    try:
        with connect() as connection:
            _check_names(study, settings)
            if study.outcome is None:
                _check_code_sets(study, settings)
                return _with_types(KEY, _used_columns(connection, study, CLAIMS_COLUMNS), CLAIMS_COLUMNS)
            _check_outcome(connection, study.outcome, settings)
            return _baseline_columns(connection, study, study.outcome.instrument, settings, characteristics)
    except UserError as error:
        raise UserError(f"caseness.yaml: studies.{name}.{error}") from None


def has_row_number_ids(dataset: Dataset) -> bool:
    """Such an id passes to someone else as soon as a row is added or removed."""
    for source in (source for name in INPUTS for source in getattr(dataset, name)):
        rules = [rule for name, rule in (source.columns or {}).items() if name in ("person_id", "episode_id")]
        in_query = re.findall(r"(?i)([^,]*)\s(?:person|episode)_id\s*(?:,|from\b)", source.query or "")
        if any(
            re.search(r"(?i)\brow_number\b", text) for text in [*in_query, *(r.column or r.sql or "" for r in rules)]
        ):
            return True
    return False


def refuse_row_number_ids(settings: Settings, dataset: str, use: str) -> None:
    if dataset in settings.datasets and has_row_number_ids(settings.datasets[dataset]):
        raise UserError(
            f"{use}: this needs ids that stay with a person, but `{dataset}` takes them from `row_number`. "
            "Give its files an id column."
        )


def refuse_identifier_columns(settings: Settings, dataset: str, identifiers: dict[str, str]) -> None:
    """Raise `UserError` if a study names one of `identifiers`, the kinds of the columns that `dataset` left out."""
    for name, study in settings.studies.items():
        for key in ("predictors", "subgroups", "cluster", "include", "train_on") if dataset == study.dataset else ():
            words = re.findall(r"\w+", re.sub(r"'[^']*'", "", json.dumps(getattr(study, key)).lower()))
            if column := next((word for word in words if word in identifiers), None):
                raise UserError(
                    f"caseness.yaml: studies.{name}.{key}: `{column}` was not read, because it holds "
                    f"{identifiers[column]}. To use it, name it under the source's `columns`."
                )


def _check_names(study: Study, settings: Settings) -> None:
    for dataset in study.datasets:
        key = "dataset" if dataset == study.dataset else "external"
        if dataset not in settings.datasets:
            raise UserError(f"{key}: there is no dataset `{dataset}`. {suggestion(dataset, settings.datasets)}")
        if study.release:
            refuse_row_number_ids(settings, dataset, "release")
        claims = ["claims"] if study.protocol == "as_published" else ["claims", "enrollment"]
        for needed in claims if study.reads_claims else ["assessments"]:
            if not getattr(settings.datasets[dataset], needed):
                raise UserError(f"{key}: `{dataset}` has no `{needed}`, and the study needs that input.")
    for predictor in study.predictor_names:
        if predictor in NOT_PREDICTORS:
            raise UserError(f"predictors: `{predictor}` identifies an episode, so it cannot be a predictor.")


def _check_code_sets(study: Study, settings: Settings) -> None:
    known = code_sets(settings)
    for key in ("condition", "target", "exclusion"):
        if (name := study.options[key]) not in known:
            raise UserError(f"options.{key}: there is no code set `{name}`. {suggestion(name, known)}")


def _check_outcome(connection: duckdb.DuckDBPyConnection, outcome: Outcome, settings: Settings) -> None:
    if (instrument := outcome.instrument) not in settings.instruments:
        hint = suggestion(instrument, settings.instruments)
        raise UserError(f"outcome.instrument: there is no instrument `{instrument}`. {hint}")
    scores = [
        f"{prefix}{part}" for prefix in ["", *(f"{i}_" for i in settings.instruments)] for part in ("score", "baseline")
    ]
    types = {**dict.fromkeys(scores, "DOUBLE"), **dict.fromkeys(NAMED_EVENTS, "BOOLEAN")}
    for key in ("event", "non_response"):
        if (condition := getattr(outcome, key)) is None:
            continue
        columns = _condition_columns(connection, f"outcome.{key}", condition, types)
        if all(column.endswith("baseline") for column in columns):
            raise UserError(f"outcome.{key}: `{condition}` uses no later score, so there is nothing to predict.")
        for column in columns:
            if (field := NAMED_EVENTS.get(column)) and getattr(settings.instruments[instrument], field) is None:
                raise UserError(
                    f"outcome.{key}: `{column}` needs a threshold that {instrument} does not have. "
                    f"Set it, as `instruments: {{{instrument}: {{{field}: NUMBER}}}}`."
                )


def _used_columns(connection: duckdb.DuckDBPyConnection, study: Study, types: dict[str, str]) -> dict[str, list[str]]:
    """By the key that uses them."""
    used = {
        "predictors": study.predictor_names,
        "subgroups": study.subgroups,
        "cluster": [study.cluster or "person_id"],
    }
    for key, columns in used.items():
        for column in columns:
            _check_column(key, column, types)
    for key in ("include", "train_on"):
        used[key] = [c for sql in getattr(study, key) for c in _condition_columns(connection, key, sql, types)]
    return used


def _with_types(always: list[str], used: dict[str, list[str]], types: dict[str, str]) -> UsedColumns:
    keys = {column: key for key, columns in reversed(used.items()) for column in columns}
    return {column: types[column] for column in [*always, *(c for columns in used.values() for c in columns)]}, keys


def _baseline_columns(
    connection: duckdb.DuckDBPyConnection,
    study: Study,
    instrument: str,
    settings: Settings,
    characteristics: Characteristics,
) -> UsedColumns:
    own = characteristics[study.dataset]
    types = {
        **FIXED_COLUMNS,
        **dict.fromkeys(settings.instruments, "DOUBLE"),
        **{name: "DOUBLE" if kind == "number" else "TEXT" for name, kind in own.items()},
    }
    used = _used_columns(connection, study, types)
    for dataset in study.external:
        for column in own.keys() & {*used["predictors"], *used["include"]}:
            if (kind := characteristics[dataset].get(column)) is None:
                raise UserError(f"external: `{dataset}` has no column `{column}`, which the study uses.")
            if kind != own[column]:
                raise UserError(
                    f"external: `{column}` is a {own[column]} in `{study.dataset}` but a {kind} in `{dataset}`. "
                    "Code it the same way in both."
                )
    return _with_types([*KEY, "sampling_weight", "treatment", "site", instrument], used, types)


def _check_column(key: str, column: str, types: dict[str, str]) -> None:
    if KNOWN_AT_THE_END.fullmatch(column):
        raise UserError(f"{key}: `{column}` is known only at the end of treatment, so no study may use it.")
    if column not in types:
        raise UserError(f"{key}: there is no column `{column}`. {suggestion(column, types)}")


def _condition_columns(connection: duckdb.DuckDBPyConnection, key: str, sql: str, types: dict[str, str]) -> list[str]:
    try:
        condition = sqlglot.parse_one(sql, dialect="duckdb", into=exp.Condition)
    except sqlglot.errors.SqlglotError:
        raise UserError(f"{key}: `{sql}` is not a SQL condition. In a [list], quote one that has a comma.") from None
    if condition.find(exp.Query, exp.Window, exp.AggFunc, exp.Rand, exp.CurrentDate, exp.CurrentTimestamp):
        raise UserError(f"{key}: `{sql}` must depend on the episode's own row alone: no subquery, total or clock.")
    columns = [column.name.lower() for column in condition.find_all(exp.Column)]
    for column in columns:
        _check_column(key, column, types)
    empty = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in types.items())
    try:
        kind = connection.sql(f"SELECT ({condition.sql('duckdb')}) FROM (SELECT {empty})").types[0]
    except QUERY_ERRORS as error:
        raise UserError(f"{key}: `{sql}` cannot be run. {explain(error)[:300]}") from None
    if str(kind) != "BOOLEAN":
        raise UserError(f"{key}: `{sql}` must be true or false, such as `phq9 >= 10`.")
    return columns
