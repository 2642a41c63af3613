"""Judges the predictions in the ledger as they were issued."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from caseness.stats.intervals import Sample
from caseness.stats.performance import EventPerformance, ScorePerformance

SHOWN = ("auc", "brier", "calibration_slope", "calibration_intercept", "event_rate", "r2", "rmse", "mean_predicted")
COLUMNS = ["study", "release", "month", "outcome", "metric", "value", "ci_lower", "ci_upper", "n", "awaited"]
# A study with no release issues a prediction again with each refit. The first is the one that counts.
# One issued long after its day is of someone known to have got that far without an outcome, and so is no fair test.
ISSUED = """
    SELECT study, release, outcome, strftime(coalesce(as_of, issued_at), '%Y-%m-01') AS month, predicted, observed,
        weight, is_awaited, md5_number_lower(dataset || ' ' || person_id) AS person
    FROM ledger.main.issued
    JOIN ledger.main.outcomes USING (study, dataset, person_id, episode_id, outcome, definition)
    WHERE coalesce(days_late, 0) <= 45
    QUALIFY row_number() OVER (
        PARTITION BY study, release, dataset, person_id, episode_id, day, outcome ORDER BY issued_at
    ) = 1
    ORDER BY study, dataset, person_id, episode_id, day, issued_at"""


def monitored(connection: duckdb.DuckDBPyConnection) -> pa.Table:
    issued, found = connection.execute(ISSUED).df(), []
    for (study, release, outcome), everything in issued.groupby(["study", "release", "outcome"], dropna=False):
        for month, rows in [(None, everything), *everything.groupby("month")]:
            known = rows[rows["observed"].notna() & (rows["weight"] > 0)]
            if known.empty:
                continue
            observed, weight, person, predicted = (
                known[name].to_numpy() for name in ("observed", "weight", "person", "predicted")
            )
            sample = Sample(observed, weight, person, np.zeros(len(known)))
            measure = ScorePerformance if outcome == "score" else EventPerformance
            figures = measure(sample, predicted, predicted > 0.5).metrics()
            figures["mean_predicted"] = sample.interval(sample.ratio(predicted))
            place, counts = (study, release, month, outcome), (len(known), rows["is_awaited"].sum())
            found += [(*place, m, *f, *counts) for m, f in figures.items() if m in SHOWN and np.isfinite(f.value)]
    return pa.Table.from_pandas(pd.DataFrame(found, columns=COLUMNS))
