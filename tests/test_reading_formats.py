"""Other file types, and the exports of other systems."""

import json
import shutil
from datetime import date, datetime
from functools import partial

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from caseness import UserError
from caseness.warehouse.variables import project_variables
from caseness.workspace.paths import Workspace
from caseness.workspace.settings import load_settings
from helpers import ROOT, write
from reading import read_files, read_workspace

APRIL_3 = date(2024, 4, 3)
WORDS = ["Not at all", "Several days", "More than half the days", "Nearly every day"]
CELLS = "person_id, name, coalesce(text, date::TEXT)"
IS_CELL = "name <> 'person_id'"


@pytest.fixture
def read(tmp_path):
    return partial(read_files, tmp_path)


def items(prefix, count):
    return ",".join(f"{prefix}_{n}" for n in range(1, count + 1))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_workbooks(read, tmp_path):
    scores = [["Scores\nfor April"], [], ["Person ID", "Date", "PHQ-9"], [1017, datetime(2024, 4, 3, 18), 10.5], [], ["001017", APRIL_3, "7"], [12345678901234567890, 45385, 1]]  # fmt: skip
    workbook(tmp_path / "a.xlsx", Notes=[["Read me"], ["date", "when it was sent"]], April=scores)
    expected = [(1, "1017", APRIL_3, 0.75, 10.5), (2, "001017", APRIL_3, None, 7), (3, None, None, None, None)]
    select = "row, person_id, date, time_of_day, supplied_total"
    assert read("assessments", {}, select, "TRUE", files="a.xlsx") == expected
    workbook(tmp_path / "b.xlsx", April=scores, May=scores[:4])
    assert read("assessments", {}, select, files="b.xlsx", sheet="may") == expected[:1]
    for source, message in [({}, "April, May.*`sheet`"), ({"sheet": "Aprl"}, "Did you mean `April`")]:
        with pytest.raises(UserError, match=message):
            read("assessments", {}, "*", files="b.xlsx", **source)


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "sav", "dta", "sas7bdat", "xpt", "zip", "json"])
def test_a_file_that_is_not_what_its_name_says(read, suffix):
    with pytest.raises(UserError, match=rf"^a\.{suffix} "):
        read("assessments", {f"a.{suffix}": "person_id,day,phq9\n1,0,5\n"}, "*")


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt", "sas7bdat"])
def test_statistical_files_keep_their_dates_and_ids(read, tmp_path, suffix):
    table = pd.DataFrame({"person_id": ["001017", "1017"], "date": [APRIL_3] * 2, "phq9": [0, None], "gad7": [3.5, 2]})
    getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")(table, str(tmp_path / f"a.{suffix}"))
    assert read("assessments", {}, "person_id, date, instrument, supplied_total", "TRUE", files=f"a.{suffix}") == [
        ("001017", APRIL_3, "gad7", 3.5), ("001017", APRIL_3, "phq9", 0), ("1017", APRIL_3, "gad7", 2),
    ]  # fmt: skip


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels(read, tmp_path, suffix):
    gad7 = {f"gad7_{n}": [1, 4] for n in range(1, 8)}
    sheehan = {f"sheehan_{n}": [0, 10] for n in range(1, 4)}
    table = pd.DataFrame({"id": [1, 2], "sex": [1, 2], "age": [40, 99], "visit": [0, 0], **gad7, **sheehan})
    labels = {
        "sex": {1: "Male", 2: "Female"},
        "age": {99: "Refused"},
        "visit": {0: "Baseline"},
        **{name: dict(enumerate(WORDS, 1)) for name in gad7},
        **{name: {0: "Not at all", 10: "Extremely"} for name in sheehan},
    }
    getattr(pyreadstat, f"write_{suffix}")(table, str(tmp_path / f"a.{suffix}"), variable_value_labels=labels)
    columns = {"person_id": "id", "sex": "sex", "code": {"column": "sex", "type": "number"}, "age": "age"}
    assert read("episodes", {}, CELLS, IS_CELL, files=f"a.{suffix}", columns=columns) == [
        ("1", "age", "40"), ("1", "code", "1"), ("1", "sex", "Male"), ("2", "code", "2"), ("2", "sex", "Female"),
    ]  # fmt: skip
    columns = {"person_id": "id", "day": 0, "visit": "visit", **{name: name for name in [*gad7, *sheehan]}}
    assert read("assessments", {}, "visit, answers", "TRUE", files=f"a.{suffix}", columns=columns, where="sex = '2'") == [
        ("Baseline", [3] * 7), ("Baseline", [10] * 3),
    ]  # fmt: skip


def test_long_rows_coded_in_loinc_or_snomed(read):
    content = """
        person_id,day,instrument,item,score
        1,0,720433000,,12
        1,0,445455005.0,,9
        1,0,44260-8,,LA6569-3
        1,0,44249-1,44255-8,3
        1,0,GAD-7,69736-7,Several days
        1,0,69722-7,,LA6573-5
        1,0,8480-6,,120
    """
    assert read("assessments", content, "row, instrument, item, supplied_total, answer, caution", "TRUE") == [
        (1, "phq9", None, 12, None, None), (2, "gad7", None, 9, None, None), (3, "phq9", 9, None, 1, None),
        (4, "phq9", 2, None, 3, None), (5, "gad7", 7, None, 1, None), (7, None, None, None, None, "unknown_instrument"),
    ]  # fmt: skip


def test_redcap(read):
    content = """
        study_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,email,age,race___1,race___2,intake_complete,seen,mood,gad7
        1,base_arm_1,,,a@b.org,30,1,0,2,2024-04-03,15,9
        1,week_4_arm_1,,,,,0,0,0,,,
        1,week_4_arm_1,phq,1,,,,,,2024-05-01,9,
    """
    columns = {"date": "seen", "phq9": "mood"}
    assert read("assessments", content, "row, visit, instrument, supplied_total", "TRUE", format="redcap", columns=columns) == [
        (1, "base_arm_1", "gad7", 9), (1, "base_arm_1", "phq9", 15), (3, "week_4_arm_1", "phq9", 9),
    ]  # fmt: skip
    assert read("episodes", content, f"DISTINCT {CELLS}", IS_CELL, format="redcap", columns={"years": "age"}) == [
        ("1", "race_1", "1"), ("1", "race_2", "0"), ("1", "years", "30"),
    ]  # fmt: skip


def test_redcap_samples(shared):
    for file, name, expected in [("longitudinal_data.csv", "age", 3), ("repeating_data.csv", "bmi", 2)]:
        select = (
            f"count(DISTINCT person_id) FILTER (name = '{name}'), count(*) FILTER (name IN ('email', 'sbp', 'dob'))"
        )
        found = read_files(shared / "data/formats/redcap", "episodes", {}, select, files=file, format="redcap")
        assert found == [(expected, 0)]


@pytest.mark.parametrize("sample", ["sample_header_rows.csv", "sample_legacy_header_rows.csv"])
def test_qualtrics(read, shared, sample):
    header = (shared / "data/formats/qualtrics" / sample).read_text(encoding="utf-8-sig")
    if "legacy" in sample:
        row = "R_1,Default,Ann,p1,a@b.org,10.1.2.3,{},2024-04-03 09:00:00,2024-04-03 10:00:00,1,12,fine,51.5,-0.1,-1,\n"
    else:
        row = "2024-04-03 09:00:00,2024-04-03 10:00:00,{},10.1.2.3,100,60,1,2024-04-10 10:00:00,R_1,Lee,Ann,a@b.org,p1,51.5,-0.1,email,EN,12,fine,\n"
    content = header + row.format(0) + row.format(1).replace("p1", "preview")
    scores = read("assessments", content, "row, person_id, date, supplied_total", "TRUE", format="qualtrics", columns={"phq9": "Q1"})  # fmt: skip
    assert scores == [(1, "p1", APRIL_3, 12)]
    assert read("episodes", content, CELLS, IS_CELL, format="qualtrics") == [("p1", "q1", "12"), ("p1", "q2", "fine")]
    with pytest.raises(UserError, match="no column `IPAddress`"):
        read("episodes", content, "*", format="qualtrics", columns={"ip": "IPAddress"})


def test_qualtrics_without_references_or_its_format(read):
    content = 'EndDate,ResponseId,ExternalReference,phq9\nEnd Date,Response ID,Reference,"Total\nof 9"\n'
    content += '"{""ImportId"":""endDate""}","{""ImportId"":""_recordId""}",{},{}\n2024-04-03,R_1,,4\n'
    assert read("assessments", content.encode(), "person_id, supplied_total", "TRUE", format="qualtrics") == [
        ("R_1", 4)
    ]
    with pytest.raises(UserError, match="format: qualtrics"):
        read("episodes", content.encode(), "*", columns={"person_id": "ResponseId"})


def test_nda(read):
    header = f"subjectkey,src_subject_id,interview_age,interview_date,sex,{items('gad7', 8)}\n"
    rows = "NDAR_A,1,366,04/03/2024,F,1,-9,1,1,1,1,1,3\nNDAR_A,1,367,05/01/2024,F,0,0,0,0,0,0,0,3\n"
    described = "The NDAR Global Unique Identifier,Subject ID,Age in months,Date,Sex" + ",Over two weeks" * 8 + "\n"
    files = {"submitted.csv": f"cde_gad7,01\n{header}{rows}", "downloaded.txt": (header + described + rows).replace(",", "\t")}  # fmt: skip
    assert read("assessments", files, "DISTINCT row, date, answers", "TRUE", format="nda") == [
        (1, APRIL_3, [1, None, 1, 1, 1, 1, 1]), (2, date(2024, 5, 1), [0] * 7),
    ]  # fmt: skip
    cells = read("episodes", files, f"DISTINCT {CELLS}", IS_CELL, format="nda")
    assert cells == [("NDAR_A", "age", "30.5"), ("NDAR_A", "sex", "F")]


def test_fhir_samples_agree_however_they_are_packed(read, shared):
    resources = [json.loads(path.read_text()) for path in sorted((shared / "data/formats/fhir").glob("*.json"))]
    observations = [resource for resource in resources if resource["resourceType"] == "Observation"]
    files = {
        "bundle.json": json.dumps({"resourceType": "Bundle", "entry": [{"resource": r} for r in observations]}),
        "lines.ndjson": "".join(json.dumps(resource) + "\n" for resource in observations),
        "response.json": json.dumps(resources[-1], indent=2),
        "questions.json": json.dumps(resources[-2]),
    }
    select = "file, person_id, date, max(supplied_total), list(answer ORDER BY item) FILTER (item > 0), count(value)"
    assert read("assessments", files, select, "TRUE GROUP BY ALL", format="fhir") == [
        (file, "example", date(2022, 11, 29), 12, [2, 2, 2, 2, 1, 1, 2, 0, 0], 0) for file in list(files)[:3]
    ]


def test_fhir_references_statuses_and_faults(read):
    def observation(code, status="final", **value):
        subject, coding = {"reference": "urn:uuid:9f"}, {"coding": [{"code": "local"}, {"code": code}]}
        return {"resource": {"resourceType": "Observation", "status": status, "subject": subject, "code": coding, "effectivePeriod": {"start": "2024-04-03T23:00:00-05:00"}, **value}}  # fmt: skip

    entries = [
        {"fullUrl": "urn:uuid:9f", "resource": {"resourceType": "Patient", "id": "p1", "gender": "female"}},
        observation("70274-6", valueQuantity={"value": 8}),
        observation("44261-6", "entered-in-error", valueInteger=20),
        observation("8480-6", valueInteger=120),
    ]
    files = {"a.json": json.dumps({"resourceType": "Bundle", "entry": entries})}
    found = read("assessments", files, "person_id, date, instrument, supplied_total", "TRUE", format="fhir")
    assert found == [("p1", APRIL_3, "gad7", 8)]
    assert read("episodes", files, CELLS, IS_CELL, format="fhir") == [("p1", "sex", "female")]
    deep = '{"resourceType": "QuestionnaireResponse", ' + '"item": [{' * 101 + "}]" * 101 + "}"
    faults = {files["a.json"][:-9]: "line 1.*cut off", "[1]": "not laid out as FHIR", deep: "100 deep", "[" * 10**5: "100 deep"}  # fmt: skip
    for content, message in faults.items():
        with pytest.raises(UserError, match=message):
            read("assessments", {"a.json": content}, "*", format="fhir")


BRIGHTEN = {
    "demographics.csv": "participant_id,gender,education,working,income_satisfaction,marital_status,race,age,startdate,study_arm,study\nB1,Female,High School,Yes,Can't make ends meet,Married/Partner,Asian,31,2014-08-01 07:00:00,EVO,Brighten-v1\n",
    "baseline.csv": f"participant_id,{items('phq9', 9)},baselinePHQ9date\nB1,{'2,' * 9}2014-08-01\n",
    "weekly.csv": f"participant_id,week,phq9Date,{items('phq9', 9)},sum_phq9\nB1,4,2014-08-29,{'1,' * 9}7\n",
    "gad.csv": f"participant_id,dt_response,{items('gad7', 8)},gad7_sum\nB1,2014-08-02,{'1,' * 7}3,10\n",
    "sds.csv": f"participant_id,dt_response,{items('sds', 3)},stress\nB1,2014-08-02,4,5,6,2\n",
    "alcohol.csv": f"participant_id,dt_response,{items('alc', 3)}\nB1,2014-08-02,1,0,2\n",
    "mania_psychosis.csv": f"participant_id,dt_response,{items('screen', 4)}\nB1,2014-09-20,0,0,0,1\nB1,2014-08-02,0,1,0,0\n",
    "sleep.csv": "participant_id,sleep_1\nB1,3\n",
}


def test_brighten_and_its_example(read, tmp_path):
    cells = dict(read("episodes", BRIGHTEN, "name, coalesce(text, date::TEXT)", format="brighten"))
    assert cells.items() >= {"treatment": "EVO", "start_date": "2014-08-01", "mania": "1", "psychosis": "0"}.items()
    folder = write(tmp_path / "example" / "export", BRIGHTEN).parent
    shutil.copy(ROOT / "examples/brighten/caseness.yaml", folder)
    assert read_workspace(folder, "assessments", "instrument, visit, supplied_total, list_sum(answers)", "TRUE") == [
        ("auditc", None, None, 3), ("gad7", None, None, 7), ("phq9", "4", 7, 1), ("phq9", None, None, 18), ("sheehan", None, None, 15),
    ]  # fmt: skip
    cells = dict(read_workspace(folder, "episodes", "name, text"))
    assert cells.items() >= {"is_partnered": "true", "makes_ends_meet": "false", "mania": "1", "psychosis": "0"}.items()
    workspace = Workspace.at(folder)
    studies = project_variables(workspace, load_settings(workspace))["studies"]
    assert [len(study["predictors"]) for study in studies] == [14, 14]


def test_omop_and_tuva_examples():
    omop, tuva = (partial(read_workspace, ROOT / "examples" / name, only="TRUE") for name in ("omop", "tuva"))
    claim, cover = "person_id, date, icd_version, diagnoses, utilization_days", "end_date, birth_date, sex, death_date"
    assert omop("claims", claim) == [
        ("1", date(2014, 5, 6), 9, "29620", 4), ("1", date(2017, 2, 13), 10, "G309", None), ("2", date(2016, 8, 20), 10, "F329", None),
    ]  # fmt: skip
    assert omop("enrollment", cover) == [
        (date(2017, 6, 30), date(1938, 7, 1), "male", date(2017, 6, 12)), (date(2019, 12, 31), date(1941, 3, 9), "female", None),
    ]  # fmt: skip
    assert omop("assessments", "instrument, supplied_total") == [("gad7", 9), ("phq9", 17)]
    assert tuva("claims", f"DISTINCT {claim}") == [
        ("p1", date(2014, 5, 6), 9, "29620 4019", 4), ("p2", date(2018, 2, 13), 10, "G309 I10 F329", None),
    ]  # fmt: skip
    assert tuva("enrollment", cover)[0] == (date(2018, 6, 30), date(1938, 7, 21), "male", date(2018, 6, 12))


def test_the_tuva_example_uses_tuvas_names(shared):
    for table in ("medical_claim", "eligibility"):
        names = pd.read_csv(shared / f"data/layouts/tuva_input_{table}.csv")["name"]
        assert set(pd.read_csv(ROOT / f"examples/tuva/{table}.csv")) <= set(names)


def test_items_are_not_taken_for_totals_when_columns_adds_to_a_format(read):
    export = f"record_id,seen,{items('phq', 9)},mood\n1,2024-04-03,1,2,3,0,1,2,3,1,2,15\n"
    with pytest.raises(UserError, match="`phq_9` looks like an item"):
        read("assessments", export, "*", format="redcap", columns={"date": "seen"})
    for total, score in [("mood", 15), ("phq_9", 2)]:
        columns = {"date": "seen", "phq9": total}
        assert read("assessments", export, "instrument, supplied_total", "caution IS NULL", format="redcap", columns=columns) == [("phq9", score)]  # fmt: skip


def test_long_items_are_not_taken_for_totals(read):
    with pytest.raises(UserError, match="`Question No` suggests that rows are items"):
        read("assessments", "person_id,day,instrument,Question No,score\n1,0,phq9,1,2\n", "*")


def test_dates_that_a_spreadsheet_swapped_or_that_start_with_the_year(read, tmp_path):
    rows = [[1, date(2024, 3, day), 5] for day in (1, 4, 7, 11)]
    workbook(tmp_path / "a.xlsx", April=[["person_id", "date", "phq9"], *rows, [1, "25/04/2024", 5]])
    with pytest.raises(UserError, match="swaps days and months"):
        read("assessments", {}, "*", files="a.xlsx")
    short = "person_id,date,phq9\n1,24-04-03,5\n1,24-12-25,5\n"
    with pytest.raises(UserError, match="24-04-03 may start with the year"):
        read("assessments", short, "*")
    assert read("assessments", short, "min(date)", date_format="%y-%m-%d") == [(APRIL_3,)]


def test_extracts_joined_with_their_columns_in_another_order(read):
    with pytest.raises(UserError, match=r"a\.csv: .*another order"):
        read("assessments", "person_id,day,phq9,gad7\n1,0,5,6\nperson_id,day,gad7,phq9\n2,0,6,5\n", "*")


def test_qualtrics_addresses_under_other_names_are_not_loaded(read):
    export = "ResponseId,EndDate,ExternalReference,Q5,Q6,Q7,GeoIP_Lat,lng\nR_1,2024-04-03,{},a@example.org,192.0.2.1,yes,51.5,0.1\n"  # fmt: skip
    assert read("episodes", export.format("p1"), CELLS, IS_CELL, format="qualtrics") == [("p1", "q7", "yes")]
    with pytest.raises(UserError, match="no `person_id`"):
        read("episodes", export.format("a@example.org"), "*", format="qualtrics")


def test_exports_that_were_edited_keep_their_people(read):
    moved = "date,record_id,phq9\n2024-04-03,7,5\n"
    assert read("assessments", moved, "person_id", format="redcap") == [("7",)]
    spaced = "subjectkey,interview_date,phq9\nThe GUID,Date of it,Total\nNDAR INV1,04/03/2024,5\n"
    assert read("assessments", spaced, "row, person_id", "TRUE", format="nda") == [(1, "NDAR INV1")]


def test_a_redcap_form_status_is_no_unread_score(read):
    export = "record_id,seen,phq9,phq9_complete,gad7_total\n1,2024-04-03,5,2,4\n"
    found = read("assessments", export, "value", "caution IS NOT NULL", format="redcap", columns={"date": "seen"})
    assert found == [("gad7_total",)]
