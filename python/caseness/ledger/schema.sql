-- Format 1. A change here needs a new format version and a migration in file.py.

CREATE TABLE ledger (format_version INT NOT NULL, salt TEXT NOT NULL);

CREATE TABLE releases (
  study TEXT, release TEXT, model_version TEXT, fitted_at TIMESTAMP, trained_through DATE, version TEXT,
  settings TEXT, -- JSON
  model TEXT,
  parameters BLOB -- safetensors
);

-- Every row that the served model scored when it was frozen.
CREATE TABLE release_predictions (
  study TEXT, release TEXT, dataset TEXT, person_id TEXT, episode_id TEXT, review INT, day INT, outcome TEXT,
  split TEXT, fold INT, part TEXT, predicted DOUBLE, is_called BOOLEAN, predicted_class TEXT, observed DOUBLE,
  weight DOUBLE, is_trained BOOLEAN
);

-- Its metrics, curves, cautions and other tables, a row to a JSON record.
CREATE TABLE release_findings (study TEXT, release TEXT, table_name TEXT, record TEXT);

-- Rows are only ever added, unless their person is erased.
CREATE TABLE issued (
  study TEXT, dataset TEXT, person_id TEXT, episode_id TEXT, day INT, outcome TEXT, model_version TEXT, review INT,
  predicted DOUBLE, predicted_class TEXT, release TEXT, issued_at TIMESTAMP, as_of DATE, days_late INT,
  run_id TEXT,
  definition TEXT -- a hash of what the outcome meant then
);

-- The latest word on each issued prediction's outcome. It outlasts the episode's rows in the extract.
CREATE TABLE outcomes (
  study TEXT, dataset TEXT, person_id TEXT, episode_id TEXT, outcome TEXT, definition TEXT, observed DOUBLE,
  weight DOUBLE, is_awaited BOOLEAN
);

CREATE TABLE erasures (dataset TEXT, hash TEXT, erased_at TIMESTAMP);

CREATE TABLE runs (
  run_id TEXT, started_at TIMESTAMP, finished_at TIMESTAMP, version TEXT, settings_hash TEXT, code_hash TEXT,
  inputs TEXT, models TEXT, libraries TEXT, stages TEXT -- JSON
);
