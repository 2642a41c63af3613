AUDIT (name total_within_scale);

SELECT forms.episode_number
FROM @this_model AS forms
JOIN core.instruments AS instruments ON instruments.instrument = forms.instrument
WHERE forms.total NOT BETWEEN instruments.min AND instruments.max OR forms.items_answered > instruments.items;

AUDIT (name flags_follow_their_denominators);

SELECT *
FROM @this_model
WHERE (NOT is_counted AND COALESCE(is_recovered, is_reliably_improved, is_reliably_deteriorated) IS NOT NULL)
  OR (is_recovered IS NOT NULL AND NOT is_case_at_start)
  OR (is_reliably_improved AND is_reliably_deteriorated);
