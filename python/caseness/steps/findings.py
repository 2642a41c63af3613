"""Judges a study's stored predictions. Under a frozen release, it adds what has happened since to what was found."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sqlglot import exp

from caseness.errors import UserError
from caseness.methods import harness, monitoring
from caseness.methods.base import State
from caseness.methods.cautions import cautions
from caseness.methods.data import Cases, Prediction, Predictions, Scored
from caseness.methods.evaluation import METRICS, evaluate
from caseness.methods.levels import check_unseen_levels, match_levels
from caseness.progress import track_step
from caseness.steps.caches import smaller_cache
from caseness.steps.frozen import frozen_cases, rows_against_release, stored
from caseness.steps.output import as_result
from caseness.steps.study import StudyTables

Tables = list[tuple[str, pd.DataFrame]]


def evaluate_study(study: StudyTables) -> Iterator[exp.Query]:
    with track_step(f"Evaluating {study.name}"), smaller_cache(study.connection, 0.5):
        query = _all_findings(study)
    yield from as_result(study.connection, query)


def _all_findings(study: StudyTables) -> str:
    fit, parts = study.fits(only_final=True)[harness.FINAL], []
    if study.is_frozen:
        found = stored(study, "release_findings", "table_name, record").to_pandas()
        found = found[~found["record"].str.contains('"unseen_levels"')]  # it is counted again below
        metrics = pd.DataFrame(map(json.loads, found["record"][found["table_name"] == "metrics"]), columns=METRICS)
        cases = frozen_cases(study, fit, with_sparse=False)
        tables = _since_release(study, fit, cases, metrics)
        parts.append(f"SELECT table_name, record::JSON AS record FROM {study.offer('found_then', found)}")
    else:
        cases = harness.with_judging_weights(study.design, match_levels(fit, study.cases(with_sparse=False)))
        tables = _findings(study, fit, cases)
    try:
        tables.append(("cautions", pd.DataFrame(check_unseen_levels(fit, cases), columns=["caution", "detail"])))
    except UserError as error:
        raise UserError(f"caseness.yaml: studies.{study.name}.predictors: {error}") from None
    parts += [
        f"SELECT '{name}' AS table_name, to_json(found) AS record FROM {study.offer(f'found_{n}', frame)} AS found"
        for n, (name, frame) in enumerate(tables)
        if len(frame)
    ]
    return " UNION ALL ".join(parts)


def _findings(study: StudyTables, fit: State, cases: Cases) -> Tables:
    method, subgroups = harness.estimator(study.design, fit), study.subgroups()
    scored = Scored(harness.roles(study.design, cases), _stored_predictions(study))
    metrics, curves = evaluate(method, cases, scored, subgroups)
    return [
        ("metrics", metrics),
        ("curves", curves),
        ("cautions", cautions(method, cases, scored, metrics)),
        *((name, frame.assign(dataset=study.settings["dataset"])) for name, frame in method.tables().items()),
        *method.judged_tables(cases, scored, subgroups).items(),
    ]


def _since_release(study: StudyTables, fit: State, cases: Cases, frozen_metrics: pd.DataFrame) -> Tables:
    if not len(cases.about):
        return []
    rows = rows_against_release(study)
    roles = harness.roles_after_release(cases, rows["had_outcome"].to_numpy())
    roles.loc[(roles["split"] == "prospective") & (cases.targets.weight == 0), "split"] = "internal"
    rows["split"] = roles["split"]
    complete = monitoring.complete_rows(rows, study.design.options.get("horizon_days"))
    subgroups = {**study.subgroups(), monitoring.COMPLETE: complete}
    is_all_complete = len(complete) == (rows["split"] == "prospective").sum()
    is_fair_sample = is_all_complete or monitoring.is_steady(rows[cases.features.is_first])
    scored = Scored(roles, _stored_predictions(study))
    metrics, curves = evaluate(harness.estimator(study.design, fit), cases, scored, subgroups)
    new = np.flatnonzero(rows["is_new"] & cases.features.is_first & (rows["dataset"] == study.settings["dataset"]))
    shift = monitoring.input_shift(fit["reference"], cases.features, new, rows["month"])
    warnings = monitoring.monitoring_cautions(frozen_metrics, metrics, shift, is_fair_sample)
    found = pd.DataFrame(warnings, columns=["caution", "detail"])
    shift["release"] = study.settings["release"]
    return [("metrics", metrics), ("curves", curves), ("input_shift", shift), ("cautions", found)]


def _stored_predictions(study: StudyTables) -> Predictions:
    """NaN where a model has not scored a row."""
    scores, predictions = study.table("scores"), {}
    for model, outcome in study.connection.execute(
        f"SELECT DISTINCT model, outcome FROM {scores} ORDER BY ALL"
    ).fetchall():
        columns = study.connection.execute(
            f"""SELECT coalesce(predicted, 'nan') AS predicted, is_called IS TRUE AS is_called
                FROM {study.table("features")}
                LEFT JOIN (FROM {scores} WHERE model = ? AND outcome = ?) USING (episode_number, review)
                ORDER BY episode_number, review""",
            [model, outcome],
        ).fetchnumpy()
        predictions[model, outcome] = Prediction(**columns)
    return predictions
