/* Which open clients should supervision look at first? It names people. */
SELECT
  study,
  dataset,
  person_id,
  episode_id,
  site,
  has_self_harm_flag,
  reliably_worse_on,
  is_off_track,
  band_position,
  predicted,
  withheld_reason,
  latest_scores,
  days_since_contact
FROM caseload
JOIN (SELECT dataset, person_id, episode_id, site FROM baselines) USING (dataset, person_id, episode_id)
LEFT JOIN (SELECT study, dataset, person_id, episode_id, observed FROM labels) USING (study, dataset, person_id, episode_id)
WHERE has_self_harm_flag
  OR reliably_worse_on IS NOT NULL
  OR is_off_track
  OR band_position = 'worse'
  OR (withheld_reason = 'outcome_due' AND observed = 0)
ORDER BY
  has_self_harm_flag IS TRUE DESC, reliably_worse_on IS NULL, predicted NULLS FIRST, study, dataset, person_id, episode_id
