/* Every episode of the study's datasets: whether it is included, learned from, and in which fold.
   A cluster's fold comes from a seeded hash of its id.
   A person stays in the fold of their first episode. A later episode in a cluster from another fold is a
   stray: it is never learned from, and no prediction for it is held out. */
MODEL (
  name study_@{study}.cohort,
  kind FULL,
  blueprints @study_blueprints('baseline', 'forecast'),
  grain episode_number,
  audits (one_row_per(columns := (episode_number)), one_fold_per_person_and_cluster),
  end '2020-01-01'
);

WITH judged AS (
  SELECT
    dataset,
    person_id,
    episode_id,
    sampling_weight,
    @baseline_column(@cluster) IS NOT NULL AS has_cluster,
    CASE WHEN @baseline_column(@instrument) IS NULL THEN 1 ELSE @first_failed_step() END AS failed_step,
    @meets_train_on() AS meets_train_on,
    COALESCE(@baseline_column(@cluster)::TEXT, 'person ' || person_id) AS own_cluster
  FROM @study_baselines() AS baselines
), with_folds AS (
  SELECT *, @assign_fold(own_cluster, has_cluster) AS own_fold FROM judged
), followed_up AS (
  SELECT episode_number FROM core.scores GROUP BY episode_number HAVING MAX(day) > MIN(day) OR MAX(review) > 1
), by_person AS (
  SELECT *, FIRST_VALUE(own_cluster) OVER person AS cluster, FIRST_VALUE(own_fold) OVER person AS fold
  FROM with_folds
  JOIN core.courses USING (dataset, person_id, episode_id)
  WINDOW person AS (PARTITION BY dataset, person_id ORDER BY start_date, episode_id)
)
SELECT
  episode_number::INT,
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  start_date::DATE AS index_date,
  (failed_step IS NULL)::BOOLEAN AS is_included,
  failed_step::INT,
  reason::TEXT AS exclusion_reason,
  cluster::TEXT,
  has_cluster::BOOLEAN,
  CASE WHEN dataset = @dataset THEN fold END::INT AS fold,
  (dataset = @dataset AND fold <> own_fold AND @protocol = 'cross_validated')::BOOLEAN AS is_stray,
  (
    dataset = @dataset
    AND failed_step IS NULL
    AND meets_train_on
    AND NOT is_stray
    AND (NOT @needs_follow_up OR episode_number IN (SELECT episode_number FROM followed_up))
    -- Among recent starters only the dropouts have finished.
    AND COALESCE(elapsed_days >= @maturity_days, TRUE)
  )::BOOLEAN AS is_trainable,
  -- The median of finished episodes, which a new client cannot move.
  COALESCE(
    sampling_weight,
    MEDIAN(CASE WHEN is_finished THEN sampling_weight END) OVER (PARTITION BY dataset),
    MEDIAN(sampling_weight) OVER (PARTITION BY dataset),
    1
  )::DOUBLE AS weight
FROM by_person
LEFT JOIN @criteria() AS criteria ON step = failed_step
