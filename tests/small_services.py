"""Published tables for random small services, made without a build. Many of their counts are near the limits."""

import json

import numpy as np
import pandas as pd

from caseness.database import connect

SETTINGS = {
    **{"external": [], "include": [], "train_on": [], "cluster": None, "folds": 5, "seed": 0, "options": {}},
    "subgroups": ["site", "sex"],
    "predictors": ["age"],
    "outcome": {"instrument": "phq9", "event": "response", "day": 28},
}
TABLES = """
CREATE MACRO wilson(k, n, side) AS (k + 1.9207294103 + side * 1.9599639845 * sqrt(k * (n - k) / n + 0.9603647052)) / (n + 3.8414588207);
CREATE TABLE baselines AS SELECT 'd' AS dataset, person_id, person_id AS episode_id, site, sex, age, NULL::TEXT AS treatment FROM people;
CREATE TABLE datasets AS SELECT 'd' AS dataset, true AS is_simulated, DATE '2025-01-01' AS as_of;
CREATE TABLE episodes AS SELECT *, true AS is_finished FROM baselines;
CREATE TABLE assessments AS SELECT 'd' AS dataset, person_id, 'phq9' AS instrument, 0 AS day, age AS total, is_worse AS is_prorated FROM people;
CREATE TABLE caseload (reliably_worse_on TEXT);
CREATE TABLE data_issues (dataset TEXT, column_name TEXT, problem TEXT);
CREATE TABLE plans AS FROM (VALUES ('strict', 3), ('loose', 1)) AS plans(study, steps);
CREATE TABLE attrition AS
  SELECT study, 'd' AS dataset, step, 'criterion ' || step AS criterion, count(*) FILTER (passes >= step) AS remaining
  FROM people, plans, range(4) AS criteria(step) WHERE step <= steps GROUP BY ALL;
CREATE TABLE labels AS
  SELECT study, 'd' AS dataset, person_id, person_id AS episode_id, 'event' AS outcome,
    if(is_lost, NULL, event::INT) AS observed, if(is_lost, 'lost', 'observed') AS status
  FROM people, plans WHERE passes >= steps;
CREATE TABLE cohort AS
  SELECT study, dataset, person_id, episode_id, true AS is_included, true AS is_trainable, DATE '2024-01-01' AS index_date FROM labels;
CREATE TABLE studies AS
  SELECT study, 'other' AS method, 'd' AS dataset, 'cross_validated' AS protocol, 'm' AS model, '' AS model_version,
    NULL AS release, count(observed) AS n, coalesce(sum(observed), 0)::INT AS events, false AS is_event_poor, '{settings}' AS settings
  FROM labels GROUP BY study;
CREATE TABLE metrics AS
  SELECT study, 'd' AS dataset, 'served' AS model, 'event' AS outcome, 'test' AS split, if({review_count} > 1, review, NULL) AS review, subgroup,
    unnest(['event_rate', 'sensitivity', 'specificity', 'accuracy', 'ppv', 'auc']) AS metric,
    unnest([avg(observed), avg(called::INT) FILTER (event), avg(1 - called::INT) FILTER (NOT event), avg((called = event)::INT), avg(observed) FILTER (called), 0.7]) AS value,
    NULL::DOUBLE AS ci_lower, NULL::DOUBLE AS ci_upper, count(*) AS n
  FROM labels JOIN people USING (person_id), range(1, {review_count} + 1) AS all_reviews(review),
    unnest([NULL, 'site=' || site, 'sex=' || sex]) AS groups(subgroup)
  WHERE NOT is_lost AND review <= reviews GROUP BY study, all_reviews.review, subgroup;
DELETE FROM metrics WHERE value IS NULL;
CREATE TABLE service_figures AS
  SELECT 'd' AS dataset, site, DATE '2024-01-01' + to_months(month) AS month, measure, sum(flag::INT)::INT AS numerator,
    count(*) AS denominator, avg(flag::INT) AS rate, wilson(numerator, denominator, -1)::DOUBLE AS ci_lower,
    wilson(numerator, denominator, 1)::DOUBLE AS ci_upper, false AS is_provisional
  FROM (
    SELECT site, month,
      unnest(['finished_course', 'recovery', 'reliable_recovery', 'reliable_improvement', 'reliable_deterioration']) AS measure,
      unnest([
        NOT is_lost, if(is_case AND NOT is_lost, event, NULL), if(is_case AND NOT is_lost, event AND called, NULL),
        if(is_lost, NULL, called), if(is_lost, NULL, NOT called AND is_worse)
      ]) AS flag
    FROM people
  ) AS flags
  WHERE flag IS NOT NULL GROUP BY measure, CUBE (site, flags.month);
"""


def simulate_people(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([25, 80, 250, 700, 2500]))

    def draw_flag():
        """From a handful of people to about half."""
        return rng.random(size) < rng.choice([4 / size, 12 / size, 0.2, 0.45])

    def draw_category(levels):
        return rng.choice(levels, size, p=rng.dirichlet(np.full(len(levels), rng.choice([0.4, 3]))))

    event = draw_flag() ^ (rng.random() < 0.5)
    return pd.DataFrame(
        {
            "person_id": np.arange(size).astype(str),
            "site": draw_category(list("abcde")),
            "sex": draw_category(list("fmx")),
            "age": np.where(draw_flag(), np.nan, rng.normal(40, 10, size)),
            "month": draw_category([0, 1, 2, 3]).astype("int32"),
            "passes": np.select([draw_flag(), draw_flag(), draw_flag()], [0, 1, 2], 3),
            "reviews": np.select([draw_flag(), draw_flag()], [1, 2], 3),
            "is_lost": draw_flag(),
            "is_case": ~draw_flag(),
            "is_worse": draw_flag(),
            "event": event,
            "called": event ^ draw_flag(),
        }
    )


def publish_people(people, review_count=1):
    """Return a connection to the published tables of two nested studies and the service figures of `people`."""
    connection = connect()
    connection.register("people", people)
    return connection.execute(TABLES.format(settings=json.dumps(SETTINGS), review_count=review_count))
