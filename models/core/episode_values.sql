/* What the episodes files say about each episode, one row per value.
   Rows merge by key: of the files that give a value, the last by name wins. */
MODEL (name core.episode_values, kind FULL, grain (dataset, person_id, episode_id, name), end '2020-01-01');

SELECT
  dataset::TEXT,
  person_id::TEXT,
  COALESCE(given.episode_id, person_id)::TEXT AS episode_id,
  name::TEXT,
  ARG_MAX(text, (file, "row"))::TEXT AS text,
  ARG_MAX(number, (file, "row"))::DOUBLE AS number,
  ARG_MAX(date, (file, "row"))::DATE AS date
FROM input.episodes AS given
JOIN core.datasets USING (dataset)
WHERE problem IS NULL AND person_id IS NOT NULL AND (date IS NULL OR date <= last_plausible_date)
GROUP BY ALL
