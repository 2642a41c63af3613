"""Records each live prediction when it is first issued, and its outcome when that arrives or is corrected."""

import datetime

import duckdb

from caseness.ledger.releases import Study

KEY = "study, dataset, person_id, episode_id, outcome"


def record(connection: duckdb.DuckDBPyConnection, study: Study, run_id: str, now: datetime.datetime) -> None:
    """From the warehouse's tables to the attached ledger."""
    connection.execute(
        """CREATE OR REPLACE TEMP TABLE current_predictions AS
           SELECT *, $1 AS definition FROM results.predictions WHERE study = $2 AND list_contains($3, dataset)""",
        [study["definition"], study["study"], study["datasets_with_ids"]],
    )
    connection.execute(
        f"""INSERT INTO ledger.main.issued BY NAME
            SELECT {KEY}, day, model_version, review, predicted, predicted_class, definition, as_of,
                as_of - (index_date + day) AS days_late, $1::TEXT AS release, $2 AS issued_at, $3 AS run_id
            FROM current_predictions
            JOIN core.datasets USING (dataset)
            JOIN (SELECT dataset, person_id, episode_id, index_date FROM study_{study["study"]}.cohort)
                USING (dataset, person_id, episode_id)
            ANTI JOIN ledger.main.issued USING ({KEY}, day, model_version)
            -- A stale extract makes old episodes look open, but the release has already seen how they ended.
            ANTI JOIN (FROM ledger.main.release_predictions WHERE release = $1 AND observed IS NOT NULL)
                USING ({KEY}, day)
            WHERE split = 'live'
            QUALIFY review = max(review) OVER (PARTITION BY {KEY}, day)""",
        [study["release"], now, run_id],
    )
    connection.execute(
        f"""MERGE INTO ledger.main.outcomes AS known
            USING (
                SELECT {KEY}, definition, observed, weight, split = 'live' AS is_awaited
                FROM current_predictions SEMI JOIN ledger.main.issued USING ({KEY}, definition) WHERE review = 1
            ) AS latest USING ({KEY}, definition)
            WHEN MATCHED AND (
                known.observed IS DISTINCT FROM latest.observed OR known.is_awaited <> latest.is_awaited
                OR known.weight IS DISTINCT FROM latest.weight
            ) THEN UPDATE
            WHEN NOT MATCHED THEN INSERT"""
    )
    connection.execute("DROP TABLE current_predictions")
