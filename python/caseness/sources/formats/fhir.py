"""FHIR resources, alone, in bundles or as NDJSON. Questionnaires become long rows, coded in LOINC or SNOMED."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import unquote

from caseness.errors import UserError
from caseness.sources.coding import DRAFT_PREFIX
from caseness.sources.containers.delimited import open_rows
from caseness.sources.containers.opening import Opening
from caseness.sources.formats.base import Layout, columns
from caseness.sources.formats.fhir_answers import (
    Answer,
    has_answers,
    read_observation,
    read_questionnaire,
    read_response,
)
from caseness.sources.formats.fhir_json import (
    ElementError,
    Json,
    get_object,
    get_objects,
    get_text,
    parse_documents,
    walk_resources,
)
from caseness.sources.limits import MAX_JSON_DEPTH

HEADERS = {"assessments": ["person_id", "date", "instrument", "score"], "episodes": ["person_id", "sex", "birth_year"]}
WITHDRAWN = ("entered-in-error", "cancelled")
DRAFTS = ("in-progress", "stopped", "draft")
PROVISIONAL = ("registered", "preliminary")
Row = list[str | None]
Resources = Iterable[tuple[Json, Json, Json]]  # as `walk_resources` yields them


def layout(opening: Opening, input_name: str) -> Layout:
    by_name = HEADERS[input_name]
    with opening.text() as file:
        read_resources = partial(_read_resources, opening.file, text := file.read())
    try:
        # A bulk export has one type in each file, and is then parsed only once.
        needs_index = input_name == "episodes" or '"Patient"' in text or '"Questionnaire"' in text
        index = Index.build(read_resources() if needs_index else [])
        rows = list(_build_answer_rows(read_resources(), index) if input_name == "assessments" else index.patient_rows)
    except RecursionError:
        raise UserError(f"{opening.file} is nested more than {MAX_JSON_DEPTH} deep, which is the limit.") from None
    except ElementError as error:
        raise UserError(
            f"{opening.file} is JSON, but not laid out as FHIR R4 resources: {error}. Export it again."
        ) from None
    rules = columns(form_id="form_id") if input_name == "assessments" else {}
    header = [*by_name, *rules]
    return Layout(open_rows(replace(opening, expected=frozenset(header)), [header, *rows]), rules, by_name=by_name)


def _read_resources(file: str, text: str) -> Resources:
    for document in parse_documents(file, text):
        yield from walk_resources(document, {}, {})


def _parse_id(reference: str) -> str:
    return re.sub(r"^urn:(uuid|oid):|^.*Patient/|/_history/.*", "", reference)


def _format_identifier(identifier: Json) -> str:
    return f"{get_text(identifier, 'system')}|{get_text(identifier, 'value')}"


@dataclass
class Index:
    """What a resource may refer to elsewhere in its file."""

    person_ids: dict[str, str] = field(default_factory=dict)  # by a Patient's `fullUrl`, or `system|value`
    patient_rows: list[Row] = field(default_factory=list)
    questionnaires: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def build(cls, resources: Resources) -> Index:
        index = cls()
        for resource, entry, parent in resources:
            if resource["resourceType"] == "Patient" and not parent:
                index._add_patient(resource, entry)
            elif resource["resourceType"] == "Questionnaire" and not parent:
                names = [get_text(resource, "url"), get_text(entry, "fullUrl")]
                names += [prefix + own for prefix in ("", "Questionnaire/") if (own := get_text(resource, "id"))]
                index.questionnaires |= dict.fromkeys(filter(None, names), read_questionnaire(resource))
        return index

    def _add_patient(self, patient: Json, entry: Json) -> None:
        """In a transaction a Patient has no `id` yet, so it takes that of an earlier one or its entry's address."""
        identifiers = [_format_identifier(own) for own in get_objects(patient, "identifier") if get_text(own, "value")]
        address, target = get_text(entry, "fullUrl"), get_text(get_object(entry, "request"), "url")
        candidates = [
            get_text(patient, "id"),
            _parse_id(target) if re.fullmatch(r"Patient/[^/?]+", target) else "",
            *(self.person_ids.get(key, "") for key in identifiers),
            _parse_id(address),
        ]
        person_id = next(filter(None, candidates), "")
        if person_id and address:
            self.person_ids[address] = person_id
        for key in identifiers:  # one that two patients share identifies neither
            self.person_ids[key] = person_id if self.person_ids.get(key, person_id) == person_id else ""
        self.patient_rows.append([person_id, get_text(patient, "gender"), get_text(patient, "birthDate")[:4]])

    def find_person_id(self, resource: Json, parent: Json) -> str:
        subject = get_object(resource, "subject") or get_object(parent, "subject")
        if not subject and "Patient/" in get_text(source := get_object(resource, "source"), "reference"):
            subject = source
        reference, identifier = get_text(subject, "reference"), _format_identifier(get_object(subject, "identifier"))
        if reference == "#":
            return get_text(parent, "id")
        if reference.startswith("#"):  # a contained Patient's id is local, and other patients have the same
            patient = _find_contained(parent or resource, reference)
            identifier = next(map(_format_identifier, get_objects(patient, "identifier")), identifier)
        elif "?" in reference:
            search = re.search(r"[?&]identifier=([^&]+)", reference)
            identifier = unquote(search[1]) if search else identifier
        elif reference:
            return self.person_ids.get(reference) or _parse_id(reference)
        return self.person_ids.get(identifier) or identifier.rpartition("|")[2]

    def read_answers(self, resource: Json, parent: Json) -> list[Answer]:
        if resource["resourceType"] == "Observation":
            return list(read_observation(resource))
        reference = resource.get("questionnaire")
        if isinstance(reference, str) and reference.startswith("#"):
            contained = read_questionnaire(_find_contained(parent or resource, reference))
            return list(read_response(resource, {reference: contained}))
        return list(read_response(resource, self.questionnaires))


def _find_contained(parent: Json, reference: str) -> Json:
    return next((child for child in get_objects(parent, "contained") if f"#{child.get('id')}" == reference), {})


def _get_date(resource: Json) -> str:
    period = get_object(resource, "effectivePeriod")
    dates = [get_text(resource, name) for name in ("authored", "effectiveDateTime", "effectiveInstant")]
    return next(filter(None, [*dates, get_text(period, "start"), get_text(period, "end")]), "")


@dataclass(frozen=True)
class Submission:
    """One version of one Observation or QuestionnaireResponse."""

    key: tuple[str, str, str] | None  # type, id and person, where the resource has an id and a version
    version: tuple[int, str, str]
    status: str
    person_id: str
    date: str
    is_response: bool
    answers: list[Answer]


def _read_submissions(resources: Resources, index: Index) -> Iterator[Submission]:
    for resource, _, parent in resources:
        resource_type = resource["resourceType"]
        if resource_type not in ("Observation", "QuestionnaireResponse"):
            if has_answers(resource):
                raise ElementError("a resource has answers, but is neither an Observation nor a QuestionnaireResponse")
            continue
        status, parent_status = (get_text(own, "status").lower() for own in (resource, parent))
        if parent_status in (*WITHDRAWN, *DRAFTS) and status not in WITHDRAWN:
            is_form = parent["resourceType"] == "QuestionnaireResponse"  # an Encounter can be in progress too
            status = parent_status if is_form or parent_status in WITHDRAWN else status
        answers, meta = index.read_answers(resource, parent), get_object(resource, "meta")
        number, updated = get_text(meta, "versionId"), get_text(meta, "lastUpdated")
        if not answers and status not in WITHDRAWN:
            continue
        person_id, resource_id = index.find_person_id(resource, parent), get_text(resource, "id")
        dates = [_get_date(resource), _get_date(parent), get_text(resource, "issued"), get_text(parent, "issued")]
        yield Submission(
            key=(resource_type, resource_id, person_id) if resource_id and (number or updated) and not parent else None,
            version=(len(number), number, updated) if number.isdecimal() else (0, "", updated),
            status=status,
            person_id=person_id,
            date=next(filter(None, dates), updated if status in DRAFTS else ""),
            is_response=resource_type == "QuestionnaireResponse",
            answers=answers,
        )


def _build_answer_rows(resources: Resources, index: Index) -> Iterator[Row]:
    """A replaced version is a draft, and so is a provisional value where that day has a final one."""
    submissions = list(_read_submissions(resources, index))
    latest = {own.key: own for own in sorted(submissions, key=lambda own: own.version) if own.key}
    final = {
        (own.person_id, own.date[:10], code)
        for own in submissions
        if own.status not in (*WITHDRAWN, *DRAFTS, *PROVISIONAL)
        for code, value in own.answers
        if value
    }
    for number, own in enumerate(submissions):
        current = latest[own.key] if own.key else own
        if own.status in WITHDRAWN or current.status in WITHDRAWN:
            continue
        for code, value in own.answers:
            is_replaced = own.status in PROVISIONAL and (own.person_id, own.date[:10], code) in final
            is_draft = own.status in DRAFTS or own.version < current.version or is_replaced
            score = f"{DRAFT_PREFIX}{value}" if value and is_draft else value
            yield [own.person_id, own.date, code, score, str(number) if own.is_response else None]
