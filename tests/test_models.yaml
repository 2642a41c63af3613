# SQLMesh unit tests: `sqlmesh test`.
test_a_baseline_must_come_within_baseline_days:
  model: core.scores
  inputs:
    core.sittings:
      columns: {visit: TEXT, answers: "DOUBLE[]"}
      format: csv
      rows: |
        episode_number,instrument,day,time_of_day,review,total
        1,phq9,2,0,1,15
        1,phq9,9,0,2,8
        1,gad7,16,0,1,9
        1,bdi,17,0,1,30
    core.courses:
      columns: {start_date: DATE, end_date: DATE}
      rows: [{episode_number: 1, dataset: d}]
    core.datasets: [{dataset: d, baseline_days: 14}]
    core.instruments:
      query: SELECT 'phq9' AS instrument, 0::DOUBLE AS min, 27::DOUBLE AS max, [10, 15, 20] AS severity_cuts
  outputs:
    query:
      partial: true
      rows:
        - {instrument: phq9, review: 1, baseline: 15, severity: 15-19}
        - {instrument: phq9, review: 2, baseline: 15, severity: 15-19}
        - {instrument: gad7, review: 1, baseline: 9}
        - {instrument: bdi, review: 1}

test_the_later_of_two_scores_wins_and_a_self_harm_answer_is_kept:
  model: core.sittings
  inputs:
    core.forms:
      columns: {visit: TEXT, date: DATE, answers: "DOUBLE[]", is_prorated: BOOLEAN, total: DOUBLE}
      format: csv
      rows: |
        episode_number,instrument,day,time_of_day,file,row,total,items_answered,has_self_harm_flag
        1,phq9,0,0.4,b.csv,1,20,9,true
        1,phq9,0,0.6,a.csv,1,18,9,false
        1,phq9,7,0,a.csv,2,,3,false
        1,phq9,14,0,a.csv,3,11,9,false
  outputs:
    query:
      partial: true
      rows:
        - {day: 0, review: 1, total: 18, has_self_harm_flag: true}
        - {day: 7, has_self_harm_flag: false}
        - {day: 14, review: 2, total: 11, has_self_harm_flag: false}

test_prorating:
  model: core.forms
  inputs:
    core.timed_assessments:
      query: |
        SELECT episode_number, 'gad7' AS instrument, 0 AS day, FALSE AS is_long_form, 7 AS items_asked, answers,
          NULL::DOUBLE AS self_harm_answer
        FROM (VALUES
          (1, [1, 1, 1, 1, 1, 1, 3]),
          (2, [2, 1, 1, 1, 0, NULL, NULL]),
          (3, [2, 1, 1, 1, NULL, NULL, NULL])
        ) AS forms(episode_number, answers)
    core.long_answers:
      columns:
        {episode_number: INT, instrument: TEXT, day: INT, visit: TEXT, form: DOUBLE, item: INT, date: DATE,
         time_of_day: DOUBLE, file: TEXT, row: BIGINT, score: DOUBLE, self_harm_answer: DOUBLE}
      rows: []
    core.instruments:
      query: |
        SELECT 'gad7' AS instrument, 0 AS min, 21 AS max, 7 AS items, 0 AS item_min, 3 AS item_max,
          2 AS max_missing_items, []::INT[] AS reversed, NULL::INT AS self_harm_item, NULL::DOUBLE[] AS item_maxima
  outputs:
    query:
      partial: true
      rows:
        - {episode_number: 1, total: 9, is_prorated: false}
        - {episode_number: 2, total: 7, is_prorated: true}
        - {episode_number: 3, is_prorated: false}

test_where_episodes_overlap_the_later_one_takes_the_record:
  model: core.episode_windows
  inputs:
    core.referrals:
      columns: {start_date: DATE, end_date: DATE, first_mentioned_date: DATE}
      rows:
        - {episode_number: 1, dataset: d, person_id: p, episode_id: long, start_date: 2024-01-01, end_date: 2024-12-31}
        - {episode_number: 2, dataset: d, person_id: p, episode_id: short, start_date: 2024-03-01, end_date: 2024-03-31}
  outputs:
    query:
      partial: true
      rows:
        - {from_date: 2024-01-01, until_date: 2024-03-01, episode_number: 1}
        - {from_date: 2024-03-01, until_date: 2024-04-01, episode_number: 2}
        - {from_date: 2024-04-01, until_date: 2025-01-01, episode_number: 1}

test_outcome_is_the_last_score_by_discharge_or_the_last_review:
  model: study_depression.labels
  inputs:
    study_depression.cohort:
      query: SELECT UNNEST([1, 2, 3, 4]) AS episode_number, TRUE AS is_included
    core.courses:
      query: SELECT UNNEST([1, 2, 3, 4]) AS episode_number, UNNEST([TRUE, TRUE, FALSE, FALSE]) AS is_finished, 99 AS elapsed_days
    core.scores:
      columns: {visit: TEXT}
      format: csv
      rows: |
        episode_number,instrument,review,day,total,baseline,is_after_end
        1,phq9,1,0,16,16,false
        1,phq9,2,7,10,16,false
        1,phq9,3,97,16,16,true
        2,phq9,1,0,16,16,false
        2,phq9,2,90,2,16,true
        3,phq9,1,0,16,16,false
        3,phq9,2,7,2,16,false
        4,phq9,1,0,16,16,false
        4,phq9,8,70,11,16,false
        4,phq9,9,77,2,16,false
  outputs:
    query:
      partial: true
      rows:
        - {episode_number: 1, status: observed, observed: 1}
        - {episode_number: 2, status: lost}
        - {episode_number: 3, status: open}
        - {episode_number: 4, status: observed, observed: 0}

test_a_person_stays_in_one_fold_and_exclusions_have_reasons:
  model: study_depression.cohort
  inputs:
    core.scores: [{episode_number: 1, day: 0, review: 1}]
    core.baselines:
      - {dataset: simulated_clinic, person_id: p, episode_id: a, phq9: 12, sampling_weight: 1, age: 30, sex: f, site: s, treatment: t}
      - {dataset: simulated_clinic, person_id: p, episode_id: b, phq9: 12}
      - {dataset: simulated_clinic, person_id: p, episode_id: c}
    core.courses:
      - {episode_number: 1, dataset: simulated_clinic, person_id: p, episode_id: a, is_finished: true, elapsed_days: 182, start_date: 2024-01-01}
      - {episode_number: 2, dataset: simulated_clinic, person_id: p, episode_id: b, elapsed_days: 181}
      - {episode_number: 3, dataset: simulated_clinic, person_id: p, episode_id: c, elapsed_days: 400}
  outputs:
    query:
      partial: true
      rows:
        - {episode_id: a, fold: 1, is_included: true, is_trainable: true}
        - {episode_id: b, fold: 1, is_included: true, is_trainable: false}
        - {episode_id: c, fold: 1, is_included: false, is_trainable: false, exclusion_reason: no_baseline}

test_a_mixed_change_is_no_change:
  model: results.episodes
  inputs:
    core.scores:
      columns: {day: INT}
      format: csv
      rows: |
        episode_number,instrument,review,day,total,is_after_end
        1,phq9,1,0,18,false
        1,phq9,2,7,8,false
        1,gad7,1,0,3,false
        1,gad7,2,7,7,false
    core.instruments:
      - {instrument: phq9, caseness: 10, reliable_change: 6}
      - {instrument: gad7, caseness: 8, reliable_change: 4}
    core.sittings: [{episode_number: 1, day: 0}, {episode_number: 1, day: 7}]
    core.courses:
      columns: {start_date: DATE, end_date: DATE, treatment_contacts: INT}
      rows: [{episode_number: 1, dataset: d, person_id: p, episode_id: e, is_finished: true}]
  outputs:
    query:
      partial: true
      rows:
        - {is_counted: true, is_recovered: true, is_reliably_improved: false, is_reliably_deteriorated: false, is_reliably_recovered: false}
