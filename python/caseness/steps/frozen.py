"""What a study's release holds in the ledger, lined up with the study's rows as they are now."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa

from caseness.errors import UserError
from caseness.ledger.file import reading
from caseness.methods import harness
from caseness.methods.base import State
from caseness.methods.data import Cases
from caseness.methods.levels import match_levels
from caseness.methods.monitoring import as_trained
from caseness.steps.study import StudyTables
from caseness.workspace.paths import Workspace


def stored(study: StudyTables, table: str, columns: str) -> pa.Table:
    with reading(Workspace.at(study.settings["workspace"])) as ledger:
        query = f"SELECT {columns} FROM ledger.main.{table} WHERE study = ? AND release = ?"
        return ledger.execute(query, [study.name, study.settings["release"]]).to_arrow_table()


def frozen_cases(study: StudyTables, fit: State, with_sparse: bool = True) -> Cases:
    cases = match_levels(fit, study.cases(with_sparse))
    try:
        cases = replace(cases, features=as_trained(fit["reference"], cases.features))
    except UserError as error:
        raise UserError(
            f"caseness.yaml: studies.{study.name}.release: {error} Code it as it was, or give `release` a new name."
        ) from None
    return harness.with_judging_weights(study.design, cases, is_frozen=True)


def rows_against_release(study: StudyTables) -> pd.DataFrame:
    """A row for each of the feature view's. It also leaves `kept_scores`: test predictions that still apply."""
    study.connection.register("stored_rows", stored(study, "release_predictions", "* EXCLUDE (study, release)"))
    cohort, features = study.table("cohort"), study.table("features")
    study.connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE frozen_rows AS
            SELECT episode_number, stored_rows.* FROM stored_rows JOIN {cohort} USING (dataset, person_id, episode_id);
            CREATE OR REPLACE TEMP TABLE kept_scores AS
            SELECT frozen_rows.* FROM frozen_rows
            SEMI JOIN {features} USING (episode_number, review, day)
            JOIN {study.table("labels")} AS labels USING (episode_number, outcome)
            QUALIFY bool_and((frozen_rows.observed = labels.observed) IS TRUE)
                OVER (PARTITION BY episode_number, review)"""
    )
    return study.connection.execute(
        f"""SELECT dataset, coalesce(had_outcome, FALSE) AS had_outcome, last_review IS NULL AS is_new,
                coalesce(review <= last_review, FALSE) AS was_seen, kept.is_kept IS NOT NULL AS is_kept,
                date_trunc('week', index_date + day) AS week, strftime(index_date, '%Y-%m-01') AS month,
                (as_of - (index_date + day))::DOUBLE AS elapsed_days
            FROM {features}
            JOIN {cohort} USING (episode_number)
            JOIN {study.resolve("core.datasets")} USING (dataset)
            LEFT JOIN (
                SELECT episode_number, count(observed) > 0 AS had_outcome, max(review) AS last_review
                FROM frozen_rows GROUP BY episode_number
            ) USING (episode_number)
            LEFT JOIN (SELECT DISTINCT episode_number, review, TRUE AS is_kept FROM kept_scores) AS kept
                USING (episode_number, review)
            ORDER BY episode_number, review"""
    ).df()
