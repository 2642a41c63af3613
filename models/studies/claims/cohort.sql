/* Everyone in the study's datasets: whether they are included, learned from, and in which fold.
   Under as_published, a seeded draw keeps as many people without the target as there are with it. */
MODEL (
  name study_@{study}.cohort,
  kind FULL,
  blueprints @study_blueprints('claims'),
  grain episode_number,
  audits (one_row_per(columns := (episode_number)), one_fold_per_person_and_cluster),
  end '2020-01-01'
);

WITH judged AS (
  SELECT
    dataset,
    person_id,
    @first_failed_step() AS failed_step,
    @meets_train_on() AS meets_train_on,
    @baseline_column(@cluster)::TEXT AS named_cluster
  FROM @cohort_inputs() AS baselines
), sampled AS (
  SELECT
    episode_number,
    index_date,
    meets_train_on,
    named_cluster,
    COALESCE(index_dates.failed_step, judged.failed_step) AS failed_step,
    ever_has_target
  FROM study_@{study}.index_dates AS index_dates
  LEFT JOIN judged USING (dataset, person_id)
), controls_left_out AS (
  SELECT episode_number
  FROM sampled
  JOIN core.people USING (episode_number)
  WHERE @is_as_published AND failed_step IS NULL
  QUALIFY NOT ever_has_target
    AND ROW_NUMBER() OVER (PARTITION BY dataset, ever_has_target ORDER BY MD5(@seed || ' control ' || person_id))
      > COUNT(CASE WHEN ever_has_target THEN 1 END) OVER (PARTITION BY dataset)
), everyone AS (
  SELECT
    people.episode_number,
    dataset,
    person_id,
    index_date,
    meets_train_on,
    named_cluster,
    COALESCE(named_cluster, CASE WHEN @cluster = 'person_id' THEN '' ELSE 'person ' END || person_id) AS cluster,
    CASE
      WHEN index_date IS NULL THEN 1
      WHEN left_out.episode_number IS NOT NULL THEN @last_step()
      ELSE failed_step
    END AS failed_step
  FROM core.people AS people
  LEFT JOIN sampled ON sampled.episode_number = people.episode_number
  LEFT JOIN controls_left_out AS left_out ON left_out.episode_number = people.episode_number
  WHERE dataset IN (@study_datasets())
), with_folds AS (
  SELECT *, @assign_fold(cluster, (named_cluster IS NOT NULL)) AS fold FROM everyone
)
SELECT
  episode_number::INT,
  dataset::TEXT,
  person_id::TEXT,
  person_id::TEXT AS episode_id,
  index_date::DATE,
  (failed_step IS NULL)::BOOLEAN AS is_included,
  failed_step::INT,
  reason::TEXT AS exclusion_reason,
  cluster::TEXT,
  (named_cluster IS NOT NULL)::BOOLEAN AS has_cluster,
  CASE WHEN dataset = @dataset THEN fold END::INT AS fold,
  FALSE::BOOLEAN AS is_stray,
  (dataset = @dataset AND failed_step IS NULL AND meets_train_on)::BOOLEAN AS is_trainable,
  1::DOUBLE AS weight
FROM with_folds
LEFT JOIN @criteria() AS criteria ON step = failed_step
