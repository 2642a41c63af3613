"""FHIR resources: subjects, codes, versions, and mutated input."""

import json
import random
from datetime import date

import pytest

from caseness import UserError
from caseness.database import connect
from caseness.sources.blame import blamed_on
from caseness.sources.containers.opening import Opening
from caseness.sources.formats import fhir
from fhir_samples import PHQ9_CODES, build_bundle, build_observation, build_response, find_fault, mutate
from reading import read_files

SCORES = "person_id, instrument, item, coalesce(answer, supplied_total)"
IS_SCORE = "problem IS NULL AND caution IS NULL"


@pytest.fixture
def read(tmp_path):
    def read_resources(resources, select=SCORES, only=IS_SCORE, name="assessments"):
        content = "".join(json.dumps(resource) + "\n" for resource in resources)
        return read_files(tmp_path, name, {"a.ndjson": content}, select, only, format="fhir")

    return read_resources


def test_contained_observations_inherit_subject_date_and_withdrawal(read):
    bare = {key: value for key, value in build_observation("44260-8", 2).items() if key[:3] not in ("sub", "eff")}
    report = {
        "resourceType": "DiagnosticReport",
        "subject": {"reference": "Patient/b"},
        "effectiveDateTime": "2024-04-05",
    }
    reports = [report | {"contained": [bare], "status": status} for status in ("final", "entered-in-error")]
    assert read(reports, "person_id, date, item, answer", "TRUE") == [("b", date(2024, 4, 5), 9, 2)]


def test_subjects_resolve_to_the_patients_of_the_bundle(read):
    def build_patient(number, **entry):
        identifier = [{"system": "urn:mrn", "value": number}]
        return {"resource": {"resourceType": "Patient", "gender": "male", "identifier": identifier}, **entry}

    subjects = [
        {"reference": "urn:uuid:1"},
        {"reference": "urn:uuid:2"},  # the first patient again
        {"reference": "urn:uuid:3"},
        {"reference": "Patient?identifier=urn:mrn%7Cm3"},
        {"identifier": {"system": "urn:mrn", "value": "m1"}},
    ]
    entries = [{"resource": build_observation("44261-6", n, subject=subject)} for n, subject in enumerate(subjects)]
    entries += [build_patient("m1", fullUrl="urn:uuid:1"), build_patient("m1", fullUrl="urn:uuid:2")]
    entries += [build_patient("m3", fullUrl="urn:uuid:3", request={"method": "PUT", "url": "Patient/p3"})]
    bundle = [{"resourceType": "Bundle", "entry": entries}]
    assert read(bundle, "supplied_total, person_id") == list(enumerate(["1", "1", "p3", "p3", "1"]))
    assert read(bundle, "DISTINCT person_id", "TRUE", "episodes") == [("1",), ("p3",)]


def test_contained_patients_with_one_local_id_stay_apart(read):
    def build_contained(**elements):
        patient = {"resourceType": "Patient", "id": "p", **elements}
        return build_observation("44260-8", 1, subject={"reference": "#p"}, contained=[patient])

    resources = [build_contained(identifier=[{"value": value}]) for value in "ab"] + [build_contained()]
    assert read(resources, "person_id, answer, problem", "answer = 1") == [
        ("a", 1, None), ("b", 1, None), (None, 1, "required, but empty"),
    ]  # fmt: skip


def test_unknown_items_are_counted_and_never_read(read):
    answers = {"name": "Ann Example", "qa": 3, "/44249-1/qb": 1, "44260-8": 2, "44260-8-comment": "ask Ann"}
    rows = read([build_response(answers, questionnaire="phq9")], "item, answer, supplied_total, caution, value", "TRUE")
    skipped = (None, None, None, "unknown_instrument", "phq9 (items whose linkId has no known code)")
    assert rows == [(9, 2, None, None, None), *[skipped] * 4]


def test_local_links_resolve_by_questionnaire_number_or_text(read):
    questionnaire = {"resourceType": "Questionnaire", "id": "q", "url": "urn:q", "item": [{"linkId": "x", "code": [{"code": "44255-8"}]}]}  # fmt: skip
    by_text = build_response({"z": 3})
    by_text["item"][0]["text"] = "Thoughts that you would be better off dead, or of hurting yourself"
    resources = [
        build_response({"x": 0}, questionnaire="urn:q|2"),
        build_response({"x": 1}, questionnaire="#q", contained=[questionnaire]),
        build_response({"gad7-q3": 2, "phq9_0": 1, "phq9_1": 1}),
        by_text,
        questionnaire,
    ]
    assert read(resources) == [("a", "gad7", 3, 2), ("a", "phq9", 2, 0), ("a", "phq9", 2, 1), ("a", "phq9", 9, 3)]


def test_answer_values(read):
    cases = [
        ([{"valueCoding": {"code": "LA18938-3"}}], 2, None),
        ([{"valueCoding": {"code": "LA1-1", "display": "Several days"}}], 1, None),
        ([{"valueCoding": {"code": "4", "extension": [{"url": "urn:x/ordinalValue", "valueDecimal": 3}]}}], 3, None),
        ([{"valueInteger": 1}, {"valueCoding": {"code": "LA6570-1"}}], 2, "1 and LA6570-1"),
        ([{"valueString": "Ann Example"}], None, "[text]"),
        ([{"valueReference": {"display": "Ann Example"}}], None, "[text]"),
    ]
    responses = [build_response({}) | {"item": [{"linkId": "44260-8", "answer": answers}]} for answers, *_ in cases]
    expected = [(row, answer, value) for row, (_, answer, value) in enumerate(cases, 1)]
    assert read(responses, "row, max(answer), max(value)", "TRUE GROUP BY row") == expected


def test_latest_version_and_final_value_win(read):
    def build_version(resource_id, version, value, status="final"):
        subject = {"reference": f"Patient/{resource_id}"}
        return build_observation(
            "44260-8", value, id=resource_id, subject=subject, meta={"versionId": version}, status=status
        )

    resources = [
        *(build_version("amended", "10", 0), build_version("amended", "9", 2)),
        *(build_version("withdrawn", "1", 3), build_version("withdrawn", "2", 3, "entered-in-error")),
        *(build_observation("44261-6", 12), build_observation("44261-6", 3, status="preliminary")),
        build_observation("70274-6", 5, status="preliminary"),
    ]
    assert read(resources) == [("a", "gad7", None, 5), ("a", "phq9", None, 12), ("amended", "phq9", 9, 0)]
    assert read(resources, SCORES, "problem IS NOT NULL AND answer IS NOT NULL") == [("amended", "phq9", 9, 2)]


@pytest.mark.parametrize(
    ("resource", "message"),
    [
        (build_response({}) | {"item": {"linkId": "44260-8"}}, "`item` is not an array"),
        (build_response({}, group={}), "DSTU2"),
        ({"resourceType": "Bundle", "entry": [build_response({})]}, "under `resource`"),
        (build_response({}, resourceType="questionnaire_response"), "`resourceType`"),
        (build_response({"44260-8": 1}, resourceType="QuestionaireResponse"), "has answers"),
        (build_observation("44260-8", 1, resourceType="Observations"), "has answers"),
    ],
)
def test_malformed_resource_raises(read, resource, message):
    with pytest.raises(UserError, match=rf"a\.ndjson.*{message}"):
        read([resource])


def test_mutated_bundle_is_read_or_refused(tmp_path):
    rng, path, refusal_count = random.Random(0), tmp_path / "a.json", 0
    bundle = build_bundle([build_response(dict.fromkeys(PHQ9_CODES, 2)), build_observation("44261-6", 18)])
    with connect() as connection:
        for _ in range(120):
            mutant, mutated_path = mutate(bundle, rng)
            path.write_text(json.dumps(mutant))
            try:
                with blamed_on(path.name):
                    raw = fhir.layout(Opening(connection, path.name, path, tmp_path), "assessments").raw
            except UserError:
                refusal_count += 1
                continue
            rows = connection.execute(f"FROM {raw.relation}").fetchall()
            assert find_fault(rows, mutated_path, expected_counts=[9, 1]) is None, mutant
    assert 0 < refusal_count < 120
