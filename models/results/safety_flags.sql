/* Each form with a self-harm answer above the lowest: whatever its episode's state, whether or not it could be scored,
   and with or without a study. For review by a clinician; not a crisis alert. */
MODEL (
  name results.safety_flags,
  kind VIEW,
  grain (dataset, person_id, date, day, instrument, file, "row"),
  tags published,
  end '2020-01-01'
);

SELECT
  answers.dataset::TEXT,
  answers.person_id::TEXT, -- The person, within the dataset; NULL if the form has no usable id
  episode_id::TEXT, -- The course of treatment; NULL if the form belongs to none
  date::DATE, -- The form's date, where it is known
  day::INT, -- Days since the episode's start
  instrument::TEXT,
  answer::DOUBLE, -- The answer to the self-harm item, on the instrument's scale
  item_min::DOUBLE AS min_answer, -- The item's lowest answer, which is no flag
  item_max::DOUBLE AS max_answer, -- The item's highest answer
  is_latest::BOOLEAN, -- Whether the person has answered no self-harm item on a later day
  is_date_doubtful::BOOLEAN, -- Whether the date looks mistyped, such as by a year, so that the answer may be recent
  CASE
    WHEN courses.episode_number IS NULL THEN 'absent'
    WHEN NOT is_finished THEN 'open'
    WHEN has_dated_assessments AND NOT has_end_dates THEN 'idle'
    ELSE 'ended'
  END::TEXT AS episode_status, -- open; ended; idle (silent for idle_days, in a dataset without end dates); or absent
  problem::TEXT, -- Why the form is not in `assessments`, such as a draft or an unusable date; NULL if it is
  file::TEXT, -- The file, as caseness.yaml names it
  "row"::BIGINT -- The position among the file's data rows, from 1
FROM core.self_harm_answers AS answers
JOIN core.datasets AS datasets ON datasets.dataset = answers.dataset
LEFT JOIN core.courses AS courses ON courses.episode_number = answers.episode_number
WHERE is_flagged
