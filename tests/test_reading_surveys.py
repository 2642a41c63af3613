"""REDCap and Qualtrics exports in their less common forms."""

from functools import partial

import pytest

from caseness import UserError
from reading import read_files

CELLS, IS_CELL = "DISTINCT person_id, name, text", "name <> 'person_id' AND problem IS NULL"


@pytest.fixture
def read(tmp_path):
    return partial(read_files, tmp_path)


def test_redcap_label_export(read):
    content = """
        Record ID,Event Name,History (choice=Anxiety),history___2,Complete?,Seen,PHQ-9,Complete?
        1,Baseline,Checked,Unchecked,Complete,2024-03-01,12,Complete
        1,Week 4,Unchecked,Unchecked,Complete,2024-03-29,9,Complete
        2,Baseline,Unchecked,Unchecked,Incomplete,,,Incomplete
    """
    assert read("episodes", content, CELLS, IS_CELL, format="redcap") == [
        ("1", "history_2", "0"), ("1", "history_choice_anxiety", "1"),
    ]  # fmt: skip
    scores = read("assessments", content, "visit, supplied_total", "TRUE", format="redcap", columns={"date": "Seen"})
    assert scores == [("Baseline", 12), ("Week 4", 9)]


def test_redcap_checkbox_is_null_only_on_an_unopened_form(read):
    content = """
        record_id,age,intake_complete,history_timestamp,box___1,box___2,smoker,history_complete
        complete,30,2,,0,0,,2
        other_box,30,2,,0,1,,0
        other_field,30,2,,0,0,1,0
        unopened,30,2,[not completed],0,0,,0
        no_status,30,2,,0,0,,
    """
    assert read("episodes", content, "person_id, number", "name = 'box_1'", format="redcap") == [
        ("complete", 0), ("other_box", 0), ("other_field", 0),
    ]  # fmt: skip


def test_qualtrics_previews_and_spam_are_left_out(read):
    kept = ["0", "4", "16", "IP Address", "Imported", "Offline", ""]
    dropped = ["1", "9.0", "40", "Survey Preview Spam", "Imported Spam", "Offline Survey Preview", "Survey Test"]
    rows = [f"R_{status},2024-03-01,{status},anonymous,3\n" for status in kept + dropped]
    content = "ResponseId,EndDate,Status,DistributionChannel,phq9_9\n" + "".join(rows) + "R_de,,Vorschau,preview,3\n"
    assert read("assessments", content, "person_id", "TRUE", format="qualtrics") == [(f"R_{s}",) for s in sorted(kept)]


def test_qualtrics_legacy_reference_and_unreadable_date(read):
    content = """
        ResponseID,EndDate,ExternalDataReference,Finished,phq9_9
        ResponseID,EndDate,ExternalDataReference,Finished,Thoughts
        R_1,2024-03-01 09:05:00,P7,0,1
        R_2,unknown,P7,1,2
    """
    assert read("assessments", content, "person_id, self_harm_answer, answer, problem", "TRUE", format="qualtrics") == [
        ("P7", 1, None, None), ("P7", 2, 2, "not a date"),
    ]  # fmt: skip


DUPLICATES = """
    ResponseId,EndDate,RecipientEmail,Q1,Q1,Q12,Q3
    Response ID,End Date,Recipient Email,Mood total,"Anxiety, total",Age,What is your name?
    {},{},"{""ImportId"":""recipientEmail""}","{""ImportId"":""QID4""}","{""ImportId"":""QID7""}",{},"{""ImportId"":""QID9_TEXT""}"
    R_1,2024-03-01,ann@example.org,12,7,20,Ann
"""


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"column": "Q1", "occurrence": 1}, {"column": "q1", "occurrence": 2}),
        ("QID4", "QID7"),
        ("Mood total", "Anxiety, total"),
    ],
)
def test_qualtrics_questions_with_one_name_are_read_by_alias(read, first, second):
    source = {"format": "qualtrics", "columns": {"phq9": first, "gad7": second}}
    assert read("assessments", DUPLICATES, "instrument, supplied_total", "TRUE", **source) == [
        ("gad7", 7),
        ("phq9", 12),
    ]
    assert read("episodes", DUPLICATES, CELLS, IS_CELL, format="qualtrics", columns={"worry": second}) == [
        ("R_1", "q12", "20"), ("R_1", "worry", "7"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "header", "columns"), [("assessments", "Q1", {"phq9": "Q1"}), ("assessments", "phq9", {"visit": "Q12"}), ("episodes", "Q1", None)]
)  # fmt: skip
def test_qualtrics_duplicate_name_error_names_the_fix(read, name, header, columns):
    content = DUPLICATES.replace("Q1,Q1,", f"{header},{header},")
    with pytest.raises(UserError, match=rf"`columns`, as `{{column: {header}, occurrence: "):
        read(name, content, "*", format="qualtrics", columns=columns)


def test_qualtrics_recipient_has_no_alias(read):
    with pytest.raises(UserError, match="no column `Recipient Email`"):
        read("episodes", DUPLICATES, "*", format="qualtrics", columns={"a": "QID4", "b": "Recipient Email"})


@pytest.mark.parametrize("source", [{"format": "qualtrics"}, {"format": "redcap", "columns": {"date": "EndDate"}}])
def test_text_typed_into_a_score_is_never_quoted(read, source):
    cells = ["Ann Example", "07700900123", "Several days, ask Ann", "Declined", "99"]
    rows = "".join(f'R_{n},2024-03-01,"{cell}"\n' for n, cell in enumerate(cells))
    header, source = "ResponseId,EndDate,phq9_9\n", source | {"missing": ["declined"]}
    assert read("assessments", header + rows, "row, value, answer", "problem IS NOT NULL", **source) == [
        (1, "[text]", None), (2, "[text]", None), (3, "Several days, [text]", 1), (5, "99", None),
    ]  # fmt: skip
    with pytest.raises(UserError, match="`phq9_9`: not an answer") as error:
        read("assessments", header + rows * 2, "*", **source)
    assert "Ann" not in str(error.value) and "0770" not in str(error.value)


def test_qualtrics_question_that_asks_for_a_name_is_reported_as_left_out(read):
    assert read("episodes", DUPLICATES, "value", "caution IS NOT NULL", format="qualtrics", columns={"a": "QID4"}) == [
        ("q3",)
    ]


def test_text_typed_into_a_numeric_question_is_never_quoted(read):
    content = "ResponseId,EndDate,Q1\nR_1,2024-03-01,30\nR_2,2024-03-01,41\nR_3,2024-03-01,ask Ann\n"
    assert read("episodes", content, "row, value", "problem IS NOT NULL", format="qualtrics") == [(3, "[text]")]


def test_redcap_column_first_filled_in_late_is_no_characteristic(read):
    content = "record_id,redcap_event_name,phq9,sex,helped\n" + "".join(
        f"{n},consent_arm_1,,,\n{n},visit_1_arm_1,15,f,\n{n},visit_2_arm_1,9,,\n{n},visit_3_arm_1,4,,yes\n"
        for n in range(3)
    )
    assert read("episodes", content, "DISTINCT name", IS_CELL, format="redcap") == [("sex",)]
    named = {"format": "redcap", "columns": {"helped": "helped"}}
    assert read("episodes", content, "DISTINCT name", IS_CELL, **named) == [("helped",), ("sex",)]


def test_nda_column_first_filled_in_late_is_no_characteristic(read):
    content = "subjectkey,interview_date,sex,helped\nNDAR1,01/15/2025,,yes\nNDAR1,11/15/2024,F,\n"
    assert read("episodes", content, "DISTINCT name", IS_CELL, format="nda") == [("sex",)]
