"""`caseness init` drafts settings that read the files rightly, and leaves what it cannot know to the user."""

import json
import shutil
from datetime import date

import jsonschema
import pytest
from ruamel.yaml import YAML

from caseness import UserError
from caseness.drafting.workspace import write_draft
from caseness.sources.formats.cms_lds import headers
from caseness.warehouse.variables import project_variables
from caseness.workspace.paths import Workspace
from caseness.workspace.schema import settings_schema
from caseness.workspace.settings import load_settings
from helpers import ROOT, command, write
from reading import read_workspace
from test_reading_formats import BRIGHTEN

SCORES = "person_id, day, instrument, coalesce(supplied_total, list_sum(answers))"


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(settings_schema())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.fixture
def draft(tmp_path, validator):
    def run(files, **options):
        workspace = Workspace.at(write(tmp_path, files))
        text = write_draft(workspace, **options)
        validator.validate(YAML(typ="safe").load(text))
        return text, load_settings(workspace)

    return run


def switch_on(folder, start):
    settings = folder / "caseness.yaml"
    settings.write_text(settings.read_text().replace(f"# {start}", start))


@pytest.mark.parametrize(
    ("name", "forms", "study"),
    [("enrichd", 7_117, ("bdi", 8)), ("dia", 2 * 608, ("hamd17", 5)), ("nhanes", 5_093, None)],
)
def test_public_files(draft, shared, tmp_path, name, forms, study):
    shutil.copytree(shared / "data" / name, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    tmp_path.chmod(0o700)
    text, settings = draft({})
    assert ("# missing: [7, 9]" in text) == (name == "nhanes")
    assert read_workspace(tmp_path, "assessments", "count(*)") == [(forms,)]
    assert [(s.outcome.instrument, s.options["reviews"]) for s in settings.studies.values()] == [study] * bool(study)
    project_variables(Workspace.at(tmp_path), settings)


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("PHQ9_Baseline,phq9_week4,gad7_6m,phq9_change", "20,10,5,10", [(0, "phq9", 20), (28, "phq9", 10), (180, "gad7", 5)]),
        ("pre_bdi_ii,post_bdi_ii,phq2,gad", "30,12,3,", [(0, "bdi2", 30), (84, "bdi2", 12)]),
        (",".join(f"phq{n}" for n in range(1, 11)), "1," * 9 + "3", [(0, "phq9", 9)]),
        (",".join(f"gad7_q{n}_w{w}" for w in (0, 2) for n in range(1, 8)), "2," * 7 + "0," * 6 + "1", [(0, "gad7", 14), (14, "gad7", 1)]),
        (",".join(f"phq9_{n}" for n in range(1, 10)), "20," * 8 + "20", [(7 * n, "phq9", 20) for n in range(1, 10)]),
        ("days,measure,value", "3,PHQ-9,11", [(3, "phq9", 11)]),
    ],
)  # fmt: skip
def test_instruments_and_wide_visits(draft, tmp_path, header, row, expected):
    text, _ = draft({"a.csv": f"Exported today\nPatient ID,{header}\n007,{row}\n"})
    assert 'person_id: "Patient ID"  # GUESS' in text
    assert read_workspace(tmp_path, "assessments", SCORES, "TRUE") == [("007", *score) for score in expected]


def test_coding_and_date_order_are_never_guessed(draft, tmp_path):
    items = ",".join(f"gad7_{n}" for n in range(1, 8))
    _, settings = draft({"a.csv": f"id,seen,{items}\n1,03/04/2024,1,2,3,4,4,1,1\n"})
    [source] = settings.datasets["data"].assessments
    assert (source.date_format, source.item_offset, source.missing) == (None, 0, [])
    for line, message in [('date_format: "%d', "reads both ways"), ("item_offset", "item_offset: 1")]:
        with pytest.raises(UserError, match=message):
            read_workspace(tmp_path, "assessments", "*")
        switch_on(tmp_path, line)
    assert read_workspace(tmp_path, "assessments", "date, list_sum(answers)") == [(date(2024, 4, 3), 9)]


def test_files_of_different_studies_get_their_own_datasets(draft):
    people = "client_id,Gender,email,mood\n" + "".join(f"{n},f,{n}@a.org,x\n" for n in range(60))
    scores = "ID,day,madrs\n" + "".join(f"{n},{day},20\n" for n in range(60) for day in (0, 56))
    files = {"people.csv": people, "scores.csv": scores, "other.csv": "patient,day,phq9\nx,0,3\n", "notes.txt": "Hello"}
    text, settings = draft(files)
    assert {name: len(dataset.episodes) for name, dataset in settings.datasets.items()} == {"other": 0, "people": 1}
    assert [(s.method, s.predictors) for s in settings.studies.values()] == [("prognostic_index", ["madrs", "sex"])]
    assert "email" not in text
    assert "# Not read: notes.txt" in text


def test_known_formats(draft):
    observation = {"resourceType": "Observation", "code": {"coding": [{"code": "44261-6"}]}, "valueInteger": 3}
    files = {
        **BRIGHTEN,
        "r.csv": "study_id,redcap_event_name,date,phq9\n1,base,2024-01-01,3\n",
        "q.csv": "EndDate,IPAddress,ResponseId,PHQ total\nEnd Date,IP,Response ID,Total\n2024-01-01,10.1.2.3,R_1,4\n",
        "n.csv": "cde_phq9,01\nsubjectkey,interview_date,phq9\nNDAR_A,04/03/2024,5\n",
        "f.ndjson": json.dumps(observation),
        "inp.csv": "1," * (len(headers()["k_inpatient"]) - 1) + "1\n",
        "den.csv": "1," * (len(headers()["denominator"]) - 1) + "1\n",
        "ahrf.csv": "fips_st_cnty,hpsa_dent_23\n01001,1\n",
        "cover.csv": "person_id,start_date,end_date,county_fips,county_ssa\nm1,2016-01-01,2016-12-31,01001,01000\n",
        "gem.txt": "3310  G309    10000\n",
    }
    _, settings = draft(files)
    found = {
        (input_name, source.format)
        for dataset in settings.datasets.values()
        for input_name, sources in dataset
        if isinstance(sources, list)
        for source in sources
    }
    assert found == {
        *(("assessments", name) for name in ("brighten", "redcap", "qualtrics", "nda", "fhir")),
        *[("episodes", "brighten"), ("claims", "cms_lds"), ("enrollment", "cms_lds")],
        *[("enrollment", None), ("counties", None), ("icd_mappings", None)],
    }


@pytest.mark.parametrize(
    ("onset_step", "max_whole_bytes", "expected"),
    [(3, 10**6, [(180, 90, 365)]), (30, 10**6, []), (30, 0, [(180, 90, 365)])],
)
def test_claims_study_fits_the_span_and_the_events(draft, monkeypatch, onset_step, max_whole_bytes, expected):
    monkeypatch.setattr("caseness.drafting.claims_study.MAX_WHOLE_BYTES", max_whole_bytes)
    claims = [f"{n},2018-01-05,I10\n{n},2019-06-01,F329\n{n},2020-12-20,I10\n" for n in range(60)]
    claims += [f"{n},2020-02-01,G309\n" for n in range(0, 60, onset_step)]
    cover = "".join(f"{n},2018-01-01,2020-12-31\n" for n in range(60))
    files = {
        "claims.csv": "person_id,date,diagnosis\n" + "".join(claims),
        "cover.csv": f"person_id,start_date,end_date\n{cover}",
    }
    text, settings = draft(files)
    names = ("washout_days", "landmark_days", "horizon_days")
    assert [tuple(study.options[name] for name in names) for study in settings.studies.values()] == expected
    assert ("a study needs 15 people" in text) == (not expected)


def test_awkward_names_and_encodings(draft, tmp_path):
    files = {"it's #1 [ü].csv": 'id,"when: ""x""",null,phq9\nZoë,2024-04-03,a,3\n'.encode("cp1252")}
    with pytest.raises(UserError, match="--encoding"):
        draft(files)
    draft({}, encoding="cp1252")
    assert read_workspace(tmp_path, "assessments", "person_id, date") == [("Zoë", date(2024, 4, 3))]


def test_the_command_never_overwrites(tmp_path):
    assert command("init", cwd=write(tmp_path, {"a.csv": "id,phq9\n1,3\n"})).returncode == 0
    before = (tmp_path / "caseness.yaml").read_text()
    assert json.loads((tmp_path / before.splitlines()[0].split("$schema=")[1]).read_text())["required"] == ["datasets"]
    write(tmp_path, {"b.csv": "id,gad7\n1,3\n"})
    with pytest.raises(UserError, match="exists already"):
        write_draft(Workspace.at(tmp_path))
    assert (tmp_path / "caseness.yaml").read_text() == before


def test_the_schema_accepts_every_example(validator, shared):
    for path in [*ROOT.glob("examples/*/caseness.yaml"), *shared.glob("examples/*/caseness.yaml")]:
        validator.validate(YAML(typ="safe").load(path))


@pytest.mark.parametrize(
    "mistake",
    [
        "datasets: {d: {episodes: {files: a, encodng: x}}}",
        "datasets: {d: {episodes: {files: a, format: redcup}}}",
        "datasets: {D: {episodes: a}}",
        "{datasets: {d: {episodes: a}}, code_sets: {c: {icd9: [332.10]}}}",
        "{datasets: {d: {episodes: a}}, studies: {s: {method: forecast, dataset: d, options: {epoch: 3}}}}",
    ],
)
def test_the_schema_and_the_product_refuse_the_same(validator, tmp_path, mistake):
    assert not validator.is_valid(YAML(typ="safe").load(mistake))
    with pytest.raises(UserError, match="line 1"):
        load_settings(Workspace.at(write(tmp_path, {"caseness.yaml": mistake})))


def test_an_item_is_no_total_though_others_are_absent(draft):
    _, settings = draft({"a.csv": "id,day,phq_1,phq_3,phq_8,phq_9,phq_total\n1,0,1,3,2,1,12\n1,7,1,2,0,2,14\n"})
    [source] = settings.datasets["data"].assessments
    assert {name: rule.column for name, rule in source.columns.items() if "phq" in name} == {"phq9": "phq_total"}


def test_a_record_is_not_dated_by_a_birth_or_a_consent(draft):
    _, settings = draft(
        {
            "claims.csv": "id,dob,paid_date,service_date,dx1\n1,1940-01-15,2020-03-15,2020-01-15,G309\n",
            "scores.csv": "id,consent_date,phq_date,phq9\n1,2023-12-20,2024-01-01,12\n1,,2024-02-01,9\n",
        }
    )
    sources = [source for dataset in settings.datasets.values() for source in [*dataset.claims, *dataset.assessments]]
    assert {source.columns["date"].column for source in sources} == {"service_date", "phq_date"}
