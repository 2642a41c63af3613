"""Direct identifiers are left out unless the settings name them, and columns that only resemble them are kept."""

import pytest

from caseness import UserError
from caseness.drafting.workspace import write_draft
from caseness.sources.identifiers import ValueSample, classify_identifier
from caseness.workspace.paths import Workspace
from helpers import write
from reading import read_files

NAMES = [f"{first} {last}" for first in ("Ann", "Bo", "Zoë", "Li") for last in ("Example", "O'Sample", "van Test")]
PEOPLE = """
    person_id,Full Name,Q1,q2,DOB,sex,phone_sessions,age
    a1,Ann Example,ann@example.org,9990000018,1980-02-03,female,3,44
    a2,Bo Sample,,9990000026,1975-11-23,male,12,call 07700 900123
"""


def classify(name, values):
    is_numeric = all(value.lstrip("+-").replace(".", "", 1).isdigit() for value in values)
    unshared = [value for value in values if values.count(value) == 1]
    return classify_identifier(
        name, ValueSample(sorted(set(values)), is_numeric, len(unshared), len(unshared) / len(values))
    )


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("name,Surname,FORENAME,firstName,patient_name,Pt Name,PATIENTNAME,lname,name_first,next_of_kin,Vorname", ["Ann"]),
        ("nhs_no,NHSNumber,ssn,Social Security Number,MRN,medical_record_number,national_id,passport_no", ["123456"]),
        ("hospital_number,patient_id,MemberID,chart_no", ["H10023", "H10024"]),
        ("phone,Mobile No,tel_home,homePhone,telephone2,contact_number,cellphone", ["5550100"]),
        ("address,address_line_1,Street,home_address,addr2", ["The Old Mill"]),
        ("postcode,Post Code,zip,ZIP5,postal_code,home_zip_code,zip_at_intake", ["02139"]),
        ("dob,D.O.B.,date_of_birth,BirthDate,PersonBirthDate,birthday,born,BRTHDTC,dob_child", ["03/02/2012"]),
        ("dob,birth_dt", ["29254"]),
        ("latitude,LocationLongitude,lat", ["0.5"]),
        ("redcap_survey_identifier", ["ann.e"]),
        ("notes,clinician_comments", ["rang her sister"]),
        ("q1", ["no", "write to ann@example.org"]),
        *(("q1", [value]) for value in ("07700 900123", "+44 7700 900123", "(555) 010-4477", "555-010-4477", "07700900123")),
        *(("q1", [value]) for value in ("999 000 0018", "9990000018", "078-05-1120", "QQ 12 34 56 C", "192.0.2.7", "2001:db8::1")),
        *(("q1", [value]) for value in ("ZZ99 3VZ", "zz993vz", "K1A 0B1", "02139-4307", "12 High Street", "1980-02-03")),
        ("q1", NAMES),
        ("q1", [f"slept badly {n}" for n in range(30)]),
    ],
)  # fmt: skip
def test_identifier_is_recognised(names, values):
    assert [name for name in names.split(",") if not classify(name, values)] == []


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("treatment_name,site_name,drug_name,clinic name,country_of_birth,type_of_phone,contact,city", ["North Clinic", "CBT"]),
        ("mbi,years_at_address", ["40", "118"]),
        ("birth_year,year_of_birth,birth_weight,income,cell_count", ["1980", "1975"]),
        ("phone_sessions,sessions_by_phone,number_of_children,age_at_first_birth,ip,contact,first", ["0", "3", "21"]),
        ("has_phone,email,consent_email,nhs,address,mobile,has_passport,signature", ["yes", "no", "1"]),
        ("postcode_district,postcode", ["SW1", "ZZ9"]),
        ("consent_date,first_episode_onset", ["1999-02-03", "2001-05-06"]),
        ("referred,first_contact", ["2024-02-03"]),
        ("years_at_address,cost_to_nhs,white_cell", ["1200", "2 years"]),
        ("hospital_number,hospital_id,insurance_id", ["1001", "1001", "1002", "1002"]),
        ("household_id,therapist", [f"H{n:06}" for n in range(40)]),
        ("income", [str(20_000 + 997 * n) for n in range(40)]),
        ("blood_pressure", [f"{100 + n}/{60 + n}" for n in range(40)]),
        ("ethnicity", ["White British", "Black African", "Mixed Other"] * 9),
        ("snomed_code,created_at", ["370143000", "197480006"]),
        ("app_version", ["1.2.3.4"]),
        ("clock", ["12:30:00"]),
    ],
)  # fmt: skip
def test_lookalike_is_kept(names, values):
    assert [name for name in names.split(",") if classify(name, values)] == []


@pytest.mark.parametrize(
    ("source", "left_out"),
    [
        ({}, ["dob", "full_name", "q1", "q2"]),
        ({"format": "redcap", "columns": {"born": "DOB"}}, ["full_name", "q2"]),
        ({"files": {"people": "a.csv"}, "query": "SELECT q2, * EXCLUDE (q2) FROM people WHERE dob > ''"}, ["dob", "full_name", "q1"]),
    ],
)  # fmt: skip
def test_only_named_identifiers_are_read(tmp_path, source, left_out):
    rows = read_files(tmp_path, "episodes", PEOPLE, "caution, value, name, text", "TRUE", **source)
    reported = {value for caution, value, *_ in rows if caution == "identifier_column"}
    assert set(left_out) - {"full_name"} <= reported <= {*left_out, "q1"}
    markers = {"dob": "1980", "full_name": "Example", "q1": "@", "q2": "9990000018"}
    assert [name for name, marker in markers.items() if marker in str(rows)] == (
        [] if not source else ["dob"] if "format" in source else ["q2"]
    )
    assert (None, None, "sex", "female") in rows
    masked = "[text]" if "format" in source else "[identifier]"
    assert (None, masked, None, None) in rows  # the telephone number among the ages


def test_birth_date_is_not_quoted(tmp_path):
    header = "person_id,start_date,end_date,birth_date\n"
    issues = read_files(tmp_path, "enrollment", header + "1,2020-01-01,,1940-02-30\n", "value", "problem IS NOT NULL")
    assert issues == [("[identifier]",)]
    with pytest.raises(UserError, match=r"reads both ways, such as \[value\]"):
        read_files(tmp_path, "enrollment", header + "1,2020-01-01,,03/04/1940\n", "*")


def test_email_as_person_id_must_be_named(tmp_path):
    content = "person_id,day,phq9\nann@example.org,0,3\n"
    with pytest.raises(UserError, match="`person_id` holds email addresses"):
        read_files(tmp_path, "assessments", content, "*")
    columns = {name: name for name in ("person_id", "day", "phq9")}
    assert read_files(tmp_path, "assessments", content, "person_id", columns=columns) == [("ann@example.org",)]


@pytest.mark.parametrize("row", ["Ann Example,1980-02-03,phq9,12", "Ann Example,Leeds,x,x"])
@pytest.mark.parametrize(
    "source",
    [
        {},
        {"columns": {"person_id": "client"}},
        {"columns": {"person_id": "row_number"}, "where": "arm = '1'"},
        {"files": {"people": "a.csv"}, "query": "SELECT annex AS person_id FROM people"},
    ],
)
def test_first_row_of_headerless_file_is_not_quoted(tmp_path, row, source):
    with pytest.raises(UserError, match="does not look like a header") as error:
        read_files(tmp_path, "episodes", f"{row}\n{row}\n", "*", **source)
    assert "Example" not in str(error.value)


def test_init_drafts_no_identifier(tmp_path):
    files = {
        "people.csv": PEOPLE,
        "scores.csv": "person_id,geburtsdatum,seen,phq9\na1,1980-02-03,2024-01-20,3\na2,1975-11-23,2024-01-20,3\n",
        "headerless.csv": "David,Example,1980-02-03\nEnid,Sample,1975-11-23\n",
        "by_number.csv": "national_id,day,gad7\n9990000018,0,3\n9990000018,7,3\n",
    }
    draft = write_draft(Workspace.at(write(tmp_path, files)))
    absent = ("full_name", "q1", "q2", "dob", "geburtsdatum", "david", "example", "9990", "1980")
    assert [text for text in absent if text in draft.lower()] == []
    assert "phone_sessions: phone_sessions" in draft
    assert "# person_id: national_id  # DECIDE" in draft
