"""The published tables that come from the ledger, which a run writes only after its models have passed."""

from typing import NamedTuple

from caseness.ledger.releases import INPUT_RULES


class Table(NamedTuple):
    description: str
    query: str
    comments: dict[str, str]


RELEASE = {"release": "The name that the fit is frozen under"}
RUN_ID = {"run_id": "A random id for the run"}

HISTORY_TABLES = {
    "releases": Table(
        "Each frozen fit, whether or not it is still in use.",
        f"""SELECT releases.* EXCLUDE (parameters), record AS input_rules FROM ledger.main.releases
            LEFT JOIN (FROM ledger.main.release_findings WHERE table_name = '{INPUT_RULES}') USING (study, release)
            ORDER BY study, fitted_at""",
        {
            **RELEASE,
            "fitted_at": "When it was frozen, in UTC",
            "trained_through": "The as_of date of its training data",
            "version": "The version of caseness that fitted it",
            "settings": "The settings that are frozen with it, as JSON",
            "model": "The model that it serves",
            "input_rules": "The scoring and dataset settings that are frozen with it, as JSON",
        },
    ),
    "prediction_history": Table(
        "Each live prediction, as first issued, with its outcome once that is known.",
        """SELECT issued.* EXCLUDE (definition), observed, is_awaited
           FROM ledger.main.issued AS issued
           JOIN ledger.main.outcomes USING (study, dataset, person_id, episode_id, outcome, definition)
           ORDER BY study, dataset, person_id, episode_id, day, outcome, issued_at""",
        {
            "day": "The day in the episode that the prediction was for",
            "review": "The review at which it was made",
            "predicted": "The prediction, as issued",
            "predicted_class": "Its class, as issued",
            "release": "The release that made it, if any",
            "issued_at": "When it was issued, in UTC",
            "as_of": "The date of the extract that it was issued from",
            "days_late": "The days from the one that it was for to as_of",
            "run_id": "The run that issued it",
            "is_awaited": "Whether its outcome could still arrive when it was last in the study",
        },
    ),
    "erasures": Table(
        "Each use of `caseness forget`. It names nobody.",
        "SELECT dataset, erased_at, hash FROM ledger.main.erasures ORDER BY erased_at",
        {
            "erased_at": "When, in UTC",
            "hash": "The id's hash, with a salt that only the ledger has. With it, a restored ledger is corrected",
        },
    ),
}
RUN_TABLES = {
    "runs": Table(
        "Each run that reached the ledger.",
        "FROM ledger.main.runs ORDER BY started_at",
        {
            **RUN_ID,
            "started_at": "When the run started, in UTC",
            "finished_at": "When it had built everything, in UTC",
            "version": "The version of caseness",
            "settings_hash": "A hash of caseness.yaml",
            "code_hash": "A hash of the code and models, the workspace's own included",
            "inputs": "Each file's hash, rows and counts by month, as JSON; `run_inputs` has them as rows",
            "models": "Each study's model_version and release, as JSON",
            "libraries": "The versions of Python and the main libraries, as JSON",
            "stages": "The seconds spent in each stage, and its peak memory in MB, as JSON",
        },
    ),
    "run_inputs": Table(
        "Each file behind each run.",
        """SELECT run_id, unnest(from_json(inputs,
               '[{"dataset": "TEXT", "input": "TEXT", "file": "TEXT", "sha256": "TEXT", "rows": "BIGINT",
                  "unmatched_rows": "BIGINT"}]'
           ), recursive := true) FROM ledger.main.runs""",
        {
            **RUN_ID,
            "input": "The input that it was read as",
            "file": "The file, as caseness.yaml names it",
            "sha256": "The SHA-256 of its bytes",
            "rows": "Its data rows, up to the last that was used",
            "unmatched_rows": "Those that belong to no episode",
        },
    ),
}
MONITORING = Table(
    "How the predictions did that were issued within 45 days, by release and by the month of their extract.",
    """SELECT study::TEXT AS study, release::TEXT AS release, month::DATE AS month, outcome::TEXT AS outcome,
           metric::TEXT AS metric, value::DOUBLE AS value, ci_lower::DOUBLE AS ci_lower, ci_upper::DOUBLE AS ci_upper,
           n::INT AS n, awaited::INT AS awaited
       FROM monitored ORDER BY study, release, month NULLS FIRST, outcome, metric""",
    {
        "release": "The release that issued them; NULL for a study that had none",
        "month": "The month's first day; NULL for all months",
        "metric": "Which figure this is",
        "value": "The estimate",
        "n": "The predictions with an outcome, which it rests on",
        "awaited": "Those still without one. While there are many, the figure is of the early finishers",
    },
)
