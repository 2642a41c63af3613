/* The key behind each episode_number. In claims, a person is their own episode. */
MODEL (name core.episode_keys, kind VIEW, grain episode_number, end '2020-01-01');

SELECT episode_number::INT, dataset::TEXT, person_id::TEXT, episode_id::TEXT FROM core.courses
UNION ALL
SELECT episode_number, dataset, person_id, person_id FROM core.people
