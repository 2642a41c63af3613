"""Fits a study, or takes its frozen release, or reuses the fit of the same training rows, settings and code."""

import logging
from collections.abc import Iterator

import pandas as pd
from sqlglot import exp

from caseness.errors import UserError
from caseness.fingerprints import code_hash
from caseness.methods import harness
from caseness.methods.data import Cases
from caseness.methods.storage import from_bytes, to_bytes
from caseness.progress import track_step
from caseness.steps.caches import smaller_cache
from caseness.steps.frozen import stored
from caseness.steps.leakage import validate_baseline_columns
from caseness.steps.output import as_result
from caseness.steps.study import StudyTables
from caseness.workspace.paths import Workspace

log = logging.getLogger(__name__)


def fit_study(study: StudyTables) -> Iterator[exp.Query]:
    validate_baseline_columns(study)
    if study.is_frozen:
        frame = stored(study, "releases", "0 AS fold, model_version, model, parameters").to_pandas()
    else:
        with smaller_cache(study.connection, 0.5):
            frame = _fitted(study)
    yield from as_result(study.connection, f"SELECT * FROM {study.offer('fits', frame)}")


def _fitted(study: StudyTables) -> pd.DataFrame:
    try:
        _check_datasets(study)
        training = harness.training_cases(study.design, study.cases(with_later=True))
        code = study.settings["method_code"] + code_hash("caseness.methods.harness", "caseness.methods.storage")
        version = harness.model_version(study.design, training, code)
        fits = _cached_fits(study, training, Workspace.at(study.settings["workspace"]), version)
    except UserError as error:
        raise UserError(f"caseness.yaml: studies.{study.name}: {error}") from None
    rows = [
        (fold, version, harness.estimator(study.design, fit).served_model, to_bytes(fit)) for fold, fit in fits.items()
    ]
    return pd.DataFrame(rows, columns=["fold", "model_version", "model", "parameters"])


def _check_datasets(study: StudyTables) -> None:
    """Names the likely cause where a whole dataset has nothing to offer."""
    settings, outcome = study.settings, study.settings["outcome"]
    for dataset in [settings["dataset"], *settings["external"]]:
        [(with_baseline, with_cluster, included, observed)] = study.connection.execute(
            f"""SELECT count(*) FILTER (failed_step IS DISTINCT FROM 1), count(*) FILTER (has_cluster),
                    count(outcome), count(observed)
                FROM {study.table("cohort")} LEFT JOIN {study.table("labels")} USING (episode_number)
                WHERE dataset = ?""",
            [dataset],
        ).fetchall()
        if outcome is None and not included:
            steps = f"SELECT remaining, criterion FROM {study.table('attrition')} WHERE dataset = ? ORDER BY step"
            counts = [f"  {n:,}: {text}" for n, text in study.connection.execute(steps, [dataset]).fetchall()]
            raise UserError("\n".join([f"nobody in `{dataset}` is left after the study's criteria.", *counts]))
        if not with_baseline:
            raise UserError(
                f"nobody in `{dataset}` has a baseline on {outcome['instrument']}. Check that its assessments "
                "files hold such scores, and that their ids and dates match its episodes."
            )
        if not with_cluster and dataset == settings["dataset"]:
            raise UserError(f"`cluster` is `{settings['cluster']}`, but no episode in `{dataset}` has one.")
        if outcome and not observed and (included or dataset != settings["dataset"]):
            when = "".join(f" with `{key}: {outcome[key]}`" for key in ("day", "until_day", "visit") if outcome[key])
            raise UserError(
                f"no included episode in `{dataset}` has an outcome{when}. Check that it has later scores on every "
                f"instrument in `{outcome['event']}`, and that some episodes have finished."
            )


def _cached_fits(study: StudyTables, training: Cases, workspace: Workspace, version: str) -> harness.Fits:
    path = workspace.private("fits") / f"{version}.safetensors"
    if path.exists():
        log.info("Reusing the fit of %s", study.name)
        return {int(fold): fit for fold, fit in from_bytes(path.read_bytes()).items()}
    description = f"Fitting {study.name} on {training.features.is_first.sum():,} episodes"
    with track_step(description, "fits") as report_progress, smaller_cache(study.connection, 0.1):
        fits = harness.fit_folds(study.design, training, report_progress)
    partial = path.with_suffix(".partial")
    partial.write_bytes(to_bytes({str(fold): fit for fold, fit in fits.items()}))
    partial.replace(path)
    return fits
