/* One questionnaire result per episode, instrument, day and visit, with at least one answer. */
MODEL (
  name results.assessments,
  kind VIEW,
  grain (dataset, person_id, episode_id, instrument, day, review, visit),
  tags published,
  end '2020-01-01'
);

SELECT
  dataset::TEXT,
  person_id::TEXT,
  episode_id::TEXT,
  instrument::TEXT,
  date::DATE, -- The date of the sitting, where it is known
  day::INT, -- Days since the episode's start
  visit::TEXT, -- The visit's name, where one is given
  review::INT, -- Counts the instrument's scored sittings in the episode, from 1; NULL if unscored
  total::DOUBLE, -- From the items where they are given; NULL if too many are missing
  NULLIF(items_answered, 0)::INT AS items_answered, -- NULL where only a total is given
  is_prorated::BOOLEAN, -- Whether the total is scaled up from incomplete items
  has_self_harm_flag::BOOLEAN -- Whether the self-harm item is above its lowest answer; NULL if unanswered
FROM core.sittings
JOIN core.courses USING (episode_number)
