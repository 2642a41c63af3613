"""The data-loss guard's rules, on the records of two runs."""

import hashlib

import pytest

from caseness import UserError
from caseness.erased_ids import Erased
from caseness.warehouse.data_loss import validate_inputs
from caseness.warehouse.input_records import redact_record

MONTHS = [f"{year}-{month:02}" for year in (2023, 2024, 2025) for month in range(1, 13)]


def build_record(counts, sha256="new", file="scores.csv", unmatched_rows=0, **other_measures):
    by_month = counts if isinstance(counts, dict) else dict(zip(MONTHS, counts, strict=False))
    monthly_counts = {"scores": {month: count for month, count in by_month.items() if count}, **other_measures}
    return {
        "dataset": "d",
        "input": "assessments",
        "file": file,
        "sha256": sha256,
        "rows": sum(by_month.values()),
        "kept_rows": sum(by_month.values()),
        "unmatched_rows": unmatched_rows,
        "monthly_counts": monthly_counts,
    }


TWO_YEARS = [100] * 24


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(TWO_YEARS, [100] * 25, id="growth"),
        pytest.param(TWO_YEARS, [95] * 24, id="corrections"),
        pytest.param(TWO_YEARS, [0, *TWO_YEARS], id="rolling window"),
        pytest.param(TWO_YEARS, [0] * 9 + [10, 45, 70, 90] + [100] * 12, id="window of episodes, shortened"),
        pytest.param([1, *[0] * 5, 100, 100, 100], [1, *[0] * 6, 100, 100, 100], id="window with an early typo"),
        pytest.param([100], [0, 90], id="one month at a time"),
        pytest.param([*TWO_YEARS, 0, 0, 1], TWO_YEARS, id="late typo removed"),
        pytest.param({"undated": 3}, {"undated": 2}, id="tiny"),
    ],
)
def test_ordinary_change_passes(old, new):
    assert validate_inputs([build_record(old, "old")], [build_record(new)]) is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        pytest.param(TWO_YEARS, [], "there are 0 scores, where the last run read 2,400", id="header only"),
        pytest.param(TWO_YEARS, [40] * 24, "there are 960 scores", id="cut by person"),
        pytest.param(TWO_YEARS, [75] * 24 + [10], "of the 2,400 scores", id="a quarter of the people"),
        pytest.param(TWO_YEARS, [0] * 14 + [100] * 10, "there are 1,000 scores", id="cut, newest first"),
        pytest.param(TWO_YEARS, [100] * 23, "100 of the 100 scores of 2024-12", id="stale extract"),
        pytest.param(TWO_YEARS, [100] * 9 + [0] + [100] * 15, "of 2023-10", id="missing month"),
        pytest.param([100], [70], "30 of the 100", id="single month"),
        pytest.param({"undated": 100}, {"undated": 70}, "30 of the 100", id="undated"),
    ],
)
def test_lost_rows_raise(old, new, message):
    with pytest.raises(UserError, match=rf"(?s)^scores\.csv: .*{message}.*--accept-data-loss"):
        validate_inputs([build_record(old, "old")], [build_record(new)])


def test_last_date_that_moves_back_raises_unless_it_is_a_correction():
    old = build_record(TWO_YEARS, "old") | {"last_date": "2024-12-28"}
    with pytest.raises(UserError, match="it runs to 2024-12-06, where the last run read to 2024-12-28"):
        validate_inputs([old], [build_record([100] * 23 + [25]) | {"last_date": "2024-12-06"}])
    assert validate_inputs([old], [build_record([100] * 23 + [98]) | {"last_date": "2024-12-06"}]) is None


@pytest.mark.parametrize(
    ("person_id", "name", "recorded", "label"),
    [
        ("P024", "in/scoresP024_a.csv", "in/scores[erased]_a.csv", "in/scores[erased]_a.csv"),
        ("P02", "scores_P024.csv", "scores_P024.csv", "scores_P024.csv"),
        ("9", "phq9.csv", "phq9.csv", "phq9.csv"),
        ("12", "2024_12.csv", "2024_[erased].csv", "2024_12.csv"),
    ],
)
def test_file_with_other_people_keeps_its_counts_after_an_erasure(person_id, name, recorded, label):
    erased = Erased("salt", [hashlib.sha256(f"salt{person_id}".encode()).hexdigest()])
    assert erased.redact_file_name(name, keeps_order=True) == label
    record = redact_record(build_record(TWO_YEARS, file=name), erased.redact_file_name(name), is_personal=False)
    assert record == build_record(TWO_YEARS, file=recorded)


def test_blank_self_harm_column_raises():
    with pytest.raises(UserError, match="there are 0 self-harm answers"):
        old = build_record(TWO_YEARS, "old", **{"self-harm answers": {"2024-12": 100}})
        validate_inputs([old], [build_record(TWO_YEARS)])


def test_missing_file_is_named_and_unchanged_files_pass():
    old = [build_record([100], "a", "a.csv"), build_record([0, 100], "b", "b.csv")]
    with pytest.raises(UserError, match=r"b\.csv \(gone\)"):
        validate_inputs(old, old[:1])
    assert validate_inputs(old[:1], [build_record([10], "a", "a.csv")]) is None  # a new `where`


def test_record_without_monthly_counts_is_compared_by_rows():
    old = {"dataset": "d", "input": "assessments", "file": "scores.csv", "sha256": "old", "rows": 2400}
    assert validate_inputs([old], [build_record([99] * 24)]) is None
    with pytest.raises(UserError, match="there are 960 rows"):
        validate_inputs([old], [build_record([40] * 24)])


def test_unmatched_rows_raise_until_accepted():
    matched, unmatched = build_record([1000], "a", "a.csv"), build_record([0, 100], "b", "b.csv", unmatched_rows=90)
    for previous, current in [([], [unmatched]), ([matched], [matched, unmatched])]:
        with pytest.raises(UserError, match=r"b\.csv: 90 of 100 rows match no episode"):
            validate_inputs(previous, current)
    assert validate_inputs([unmatched], [unmatched | {"sha256": "c", "unmatched_rows": 92}]) is None
    assert validate_inputs([], [unmatched | {"unmatched_rows": 40}]) is None
