"""The core models, end to end, on a tiny dataset per rule."""

import datetime
import json

import pytest

from fhir_samples import PHQ9_CODES, build_response
from helpers import built, rows

ITEMS = ",".join(f"phq9_{n}" for n in range(1, 10))
# First and last PHQ-9, first and last GAD-7; then recovered, improved, deteriorated, reliably recovered.
NHS = [
    ((15, 9, 11, 7), (True, True, False, True)),
    ((10, 9, 8, 7), (True, False, False, False)),
    ((20, 10, 15, 7), (False, True, False, False)),
    ((18, 8, 3, 7), (True, False, False, False)),
    ((9, 2, 7, 2), (None, True, False, None)),
    ((12, 18, 9, 9), (False, False, True, False)),
    ((15, "", 12, ""), (False, False, False, False)),
    (("", "", "", ""), (False, False, False, False)),
    ((5, 3, "", ""), (False, False, False, False)),
]
FILES = {
    "caseness.yaml": """
        instruments:
          support: {min: 2, max: 10, items: 2, item_min: 1, item_max: 5, reversed: [2], higher_is: better}
          uneven: {min: 0, max: 8, items: 3, item_min: 0, item_max: 4, item_maxima: [4, 2, 2], reversed: 2, max_missing_items: 1}
        code_sets:
          parkinsons: {icd9: ["332.0"], icd10: ["g20*"]}
        datasets:
          scoring: {assessments: [items.csv, long.csv, support.csv]}
          forms: {assessments: ["forms_*.csv", {files: forms.json, format: fhir}]}
          conflicts: {assessments: "conflict_*.csv"}
          nhs: {episodes: nhs_episodes.csv, assessments: nhs_scores.csv}
          referrals: {episodes: "referrals_*.csv", assessments: referral_scores.csv, interactions: "clicks_*.csv"}
          idle: {assessments: idle.csv}
          twice: {assessments: twice.csv}
          bounds: {episodes: bounds.csv, assessments: "bounds_*.csv", as_of: 2024-12-01}
    """,
    "items.csv": f"""
        person_id,day,{ITEMS},phq9
        prorated,0,2,1,1,1,1,1,1,,,
        unscored,0,1,1,1,1,1,,,,2,7
        disagrees,0,1,1,1,1,1,1,1,1,0,12
        total_only,0,,,,,,,,,1,12
        blank,0,,,,,,,,,,
    """,
    "long.csv": "person_id,day,instrument,item,score\nlong,0,phq9,1,3\nlong,0,wsas,,30\n"
    + "".join(f"long,0,phq9,{item},1\n" for item in range(1, 9)),
    "forms_wide.csv": f"""
        person_id,date,{ITEMS},phq9,uneven_1,uneven_2,uneven_3,qids_sr,qids_sr_12
        two_boxes,2024-04-03,1,1,1,1,1,1,1,1,"1,2",,,,,,
        summed_blanks,2024-04-03,,,,,,,,,,0,,,,,
        uneven,2024-04-03,,,,,,,,,,,4,2,,,
        qids,2024-04-03,,,,,,,,,,,,,,14,3
    """,
    "forms_long.csv": "person_id,date,instrument,item,score\nq,2024-04-03,qids_sr,,9\nq,2024-04-03,qids_sr,12,1.5\n",
    "forms.json": json.dumps(
        [
            build_response(dict.fromkeys(PHQ9_CODES[:8], 2) | {PHQ9_CODES[8]: 0}),
            build_response(dict.fromkeys(PHQ9_CODES[:2], 0), authored="2024-04-03T16:00:00Z"),
            build_response(dict.fromkeys(PHQ9_CODES, 3), authored="2024-04-03T17:00:00Z", status="in-progress"),
        ]
    ),
    "twice.csv": "person_id,date,instrument,item,score\n"
    + "".join(f"p,2024-01-01 09:00,phq9,{item},3\n" for item in range(1, 10))
    + "".join(f"p,2024-01-01 15:00,phq9,{item},0\n" for item in range(1, 8)),
    "bounds.csv": "person_id,start_date,end_date,sampling_weight\np,2024-01-01,2024-03-01,900\nq,2024-01-01,2099-12-31,\n",
    "bounds_1.csv": "person_id,episode_id,date,phq9,gad7\n"
    + "".join(
        f"p,p,{date},{n},{n}\n"
        for date, n in [("2014-01-05", 0), ("2024-01-01", 15), ("2024-02-01", 2), ("2024-09-01", 20)]
    ),
    "bounds_2.csv": "person_id,day,phq9,Anxiety\nq,0,12,9\nq,400,3,2\n",
    "support.csv": "person_id,day,support_1,support_2\nreversed,0,4,1\n",
    "conflict_a.csv": """
        person_id,date,visit,phq9
        time,2024-01-01 15:00,,1
        file,2024-01-01,,1
        row,2024-01-01,,1
        row,2024-01-01,,2
        repeat,2024-01-01,,5
        visits,2024-01-01,post,4
        visits,2024-01-01,6 months,3
        visits,2024-01-01,week 10,2
        visits,2024-01-01,pre,1
    """,
    "conflict_b.csv": "person_id,date,phq9\ntime,2024-01-01 09:00,2\nfile,2024-01-01,2\nrepeat,2024-01-01,5\n",
    "nhs_episodes.csv": "person_id,treatment_contacts,sex\nonce,1,1\n" + "".join(f"{n},2,2\n" for n in range(len(NHS))),
    "nhs_scores.csv": "person_id,day,phq9,gad7\nonce,0,20,20\nonce,7,0,0\n"
    + "".join(f"{n},0,{a},{c}\n{n},50,{b},{d}\n" for n, ((a, b, c, d), _) in enumerate(NHS)),
    "referrals_1.csv": """
        person_id,episode_id,start_date,end_date,age,sex
        p,first,2024-01-01,2024-03-01,30,f
        p,second,2024-06-01,,30,f
    """,
    "referrals_2.csv": "person_id,episode_id,age\np,second,31\n",
    "referral_scores.csv": """
        person_id,date,phq9,gad7
        p,2024-01-03 12:00,20,
        p,2024-01-10,15,
        p,2024-01-18,12,9
        p,2024-04-01,11,
        p,2024-06-02,18,
        p,2024-06-16,,7
        stranger,2024-01-03,5,
    """,
    "clicks_1.csv": """
        person_id,date,action
        p,2024-01-03 11:00,view
        p,2024-01-03 13:00,view
        p,2024-01-03 13:00,view
        p,2024-01-09,view
        p,2024-01-09,view
        p,2024-01-10,view
    """,
    "clicks_2.csv": "person_id,date,action\np,2024-01-03 13:00,view\np,2024-01-09,view\n",
    "idle.csv": """
        person_id,date,phq9
        silent,2024-01-05,10
        active,2024-01-06,10
        last,2024-03-01,10
        last,2042-03-08,9
    """,
}


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    folder = built(tmp_path_factory.mktemp("rules"), FILES)
    return lambda dataset, columns, table: rows(folder, f"SELECT {columns} FROM {table} WHERE {dataset} ORDER BY ALL")


def test_forms_that_are_not_plain_sums(query):
    assert query("dataset = 'forms'", "person_id, round(total, 2), has_self_harm_flag", "assessments") == [
        ("a", 16, False),  # neither the later PHQ-2 nor the draft replaces an answer
        ("q", 9, True),
        ("qids", 14, True),
        ("summed_blanks", None, None),
        ("two_boxes", 9, True),
        ("uneven", 5.33, None),  # 4 of a possible 6, on a scale to 8
    ]
    assert query("dataset = 'forms'", "person_id, answer, problem IS NOT NULL", "safety_flags") == [
        ("a", 3, True), ("q", 2, False), ("qids", 3, False), ("two_boxes", 2, False),
    ]  # fmt: skip


def test_scoring(query):
    columns = "person_id, total, items_answered, is_prorated, has_self_harm_flag, review"
    assert query("dataset = 'scoring'", columns, "assessments") == [
        ("disagrees", 8, 9, False, False, 1),
        ("long", 9, 8, True, None, 1),
        ("prorated", pytest.approx(72 / 7), 7, True, None, 1),
        ("reversed", 9, 2, False, None, 1),
        ("total_only", 12, 1, False, True, 1),
        ("unscored", None, 6, False, True, None),
    ]
    assert query("dataset = 'scoring'", "person_id, file, row, column_name, value", "data_issues") == [
        ("disagrees", "items.csv", 3, "phq9", "12"),
        ("long", "long.csv", 1, "phq9_1", "3"),
        ("unscored", "items.csv", 2, "phq9", "7"),
    ]
    assert query("detail LIKE '%1 rows of `wsas`%'", "study, caution", "cautions") == [(None, "unknown_instrument")]


def test_the_later_score_wins_by_time_then_file_then_row(query):
    assert query("dataset = 'conflicts'", "person_id, review, total", "assessments") == [
        ("file", 1, 2), ("repeat", 1, 5), ("row", 1, 2), ("time", 1, 1), ("visits", 1, 1), ("visits", 2, 2),
        ("visits", 3, 3), ("visits", 4, 4),
    ]  # fmt: skip
    assert query("dataset = 'conflicts'", "person_id, value", "data_issues") == [
        ("file", "1"),
        ("row", "1"),
        ("time", "2"),
    ]


def test_nhs_flags(query):
    flags = "person_id, is_recovered, is_reliably_improved, is_reliably_deteriorated, is_reliably_recovered"
    expected = [(str(n), *outcomes) for n, (_, outcomes) in enumerate(NHS)]
    assert query("dataset = 'nhs'", flags, "episodes") == [*expected, ("once", None, None, None, None)]


def test_records_go_to_the_episode_whose_dates_contain_them(query):
    assert query("dataset = 'referrals' AND instrument = 'phq9'", "episode_id, day, review", "assessments") == [
        ("first", 2, 1), ("first", 9, 2), ("first", 17, 3), ("second", 1, 1),
    ]  # fmt: skip
    assert query("dataset = 'referrals'", "person_id, row", "data_issues") == [("p", 4), ("stranger", 7)]
    assert query("dataset = 'referrals'", "episode_id, is_finished", "episodes") == [
        ("first", True),
        ("second", False),
    ]


def test_baselines_merge_by_file_and_must_come_in_time(query):
    assert query("dataset = 'referrals'", "episode_id, age, sex, phq9, gad7", "baselines") == [
        ("first", 30, "f", 20, None),
        ("second", 31, "f", 18, 7),
    ]
    assert query("person_id = 'once'", "sex", "baselines") == [("1",)]


def test_clicks_are_counted_once_in_their_period(query):
    columns = "review, start_day, end_day, interactions, interactions_before"
    assert query("episode_id = 'first' AND instrument = 'phq9'", columns, "review_periods") == [
        (1, 2, 9, 3, 1),
        (2, 9, 17, 1, 3),
        (3, 17, None, 0, 1),
    ]


def test_silence_finishes_an_episode_and_a_typo_does_not_move_as_of(query):
    assert query("dataset = 'idle'", "as_of", "datasets") == [(datetime.date(2024, 3, 1),)]
    assert query("dataset = 'idle'", "person_id, episode_id, is_finished", "episodes") == [
        ("active", "active", False), ("last", "last", False), ("silent", "silent", True),
    ]  # fmt: skip
    assert query("dataset = 'idle'", "value", "data_issues") == [("2042-03-08",)]


def test_two_long_form_sittings_in_a_day_are_not_blended(query):
    assert query("dataset = 'twice'", "total, items_answered, has_self_harm_flag", "assessments") == [(0, 7, True)]


def test_records_far_outside_their_episode(query):
    assert query("dataset = 'bounds'", "value", "data_issues") == [("2014-01-05",), ("2025-02-04",), ("2099-12-31",)]
    assert query("dataset = 'bounds'", "is_finished, is_recovered", "episodes") == [(False, None), (True, True)]
    assert query("detail LIKE 'bounds:%'", "caution", "cautions") == [("missing_weights",), ("unread_column",)]


def test_code_sets_are_published(query):
    assert query("code_set = 'parkinsons'", "icd_version, code", "code_sets") == [(9, "3320"), (10, "G20*")]
