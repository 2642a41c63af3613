"""The codes and values in one Observation or QuestionnaireResponse."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from caseness.sources.answers import FREE_TEXT
from caseness.sources.coding import instrument_codes
from caseness.sources.formats.fhir_json import ElementError, Json, get_object, get_objects, get_text, walk_items
from caseness.sources.names import squashed
from caseness.workspace.seeds import seed

CODE = re.compile(r"(?<!\d)(?:\d+-\d|\d{6,})(?!\d)")
NUMBERED_LINK = re.compile(r"/?([a-z]+[-_]?\d)[-_./](?:q|item)?[-_]?(\d{1,2})", re.IGNORECASE)
SELF_HARM_CODE, SELF_HARM_TEXT = "44260-8", "thoughtsthatyouwouldbebetteroffdead"
SCORE_EXTENSIONS = ("/ordinalValue", "/itemWeight")
Answer = tuple[str, str | None]  # a code, or the name under which a caution counts it; and the value


def read_observation(resource: Json) -> Iterator[Answer]:
    """Of the unknown codes, only a survey's are worth a caution: the rest are laboratory results and the like."""
    categories = [code for category in get_objects(resource, "category") for code in _get_codes(category, "coding")]
    for part in [resource, *get_objects(resource, "component")]:
        codes = _get_codes(get_object(part, "code"), "coding")
        if known := [code for code in codes if code in instrument_codes()]:
            yield known[0], _get_value(part)
        elif "survey" in categories and (value := _get_value(part)) is not None:
            yield (codes[0], value) if codes else ("an Observation without a code", None)


def read_response(resource: Json, questionnaires: dict[str, dict[str, str]]) -> Iterator[Answer]:
    """`questionnaires` has, by reference, the known code for each `linkId`. Other items' answers are never read."""
    if "group" in resource:
        raise ElementError("a QuestionnaireResponse has `group`, which FHIR dropped after DSTU2")
    holder, name = resource, "questionnaire"
    if isinstance(resource.get(name), dict):  # STU3 has a Reference
        holder, name = resource[name], "reference"
    reference = get_text(holder, name).partition("|")[0]
    defined = questionnaires.get(reference, {})
    items = list(walk_items(resource))
    defined = _match_numbered_links([get_text(item, "linkId") for item in items]) | defined
    answered = [(item, _find_code(item, defined)) for item in items if get_objects(item, "answer")]
    # A follow-up question's link may extend its item's, as 44260-8-comment does.
    exact = {code for item, code in answered if code and get_text(item, "linkId").endswith(code)}
    for item, code in answered:
        if code and (code not in exact or get_text(item, "linkId").endswith(code)):
            values = dict.fromkeys(filter(None, map(_get_value, item["answer"])))
            yield code, " and ".join(values) or None
        else:
            yield f"{reference or 'a questionnaire'} (items whose linkId has no known code)", None


def read_questionnaire(resource: Json) -> dict[str, str]:
    """Return the known code of each item, by `linkId`."""
    codes = ((get_text(item, "linkId"), code) for item in walk_items(resource) for code in _get_codes(item, "code"))
    return {link: code for link, code in codes if code in instrument_codes()}


def has_answers(resource: Json) -> bool:
    """Return whether a resource of any type is shaped like a response, or like an Observation with a known code."""
    items, code = resource.get("item"), resource.get("code")
    if isinstance(items, list) and any(isinstance(item, dict) and "linkId" in item for item in items):
        return any("answer" in item for item in walk_items(resource))
    has_value = isinstance(code, dict) and any(name.startswith("value") for name in resource)
    return has_value and not instrument_codes().keys().isdisjoint(_get_codes(resource["code"], "coding"))


def _find_code(item: Json, defined: dict[str, str]) -> str | None:
    link = get_text(item, "linkId")
    if link in defined:
        return defined[link]
    if code := _parse_code(get_text(item, "definition")) or _parse_code(link):
        return code
    return SELF_HARM_CODE if SELF_HARM_TEXT in squashed(get_text(item, "text")) else None


@lru_cache(maxsize=4096)
def _parse_code(path: str) -> str | None:
    """A nested link names its panel first, and the panel's code says nothing about a local item below it."""
    known = [match for match in CODE.finditer(path) if match[0] in instrument_codes()]
    if known and (instrument_codes()[known[-1][0]][1] or not path[known[-1].end() :].strip("/")):
        return known[-1][0]
    return None


def _match_numbered_links(links: list[str]) -> dict[str, str]:
    """Return the code for each link such as `phq9-3`, unless the numbers start from 0."""
    keys = {
        link: (squashed(match[1]), str(int(match[2]))) for link in links if (match := NUMBERED_LINK.fullmatch(link))
    }
    codes = {key: code for code, key in instrument_codes().items()}
    return {link: codes[key] for link, key in keys.items() if key in codes and (key[0], "0") not in keys.values()}


def _get_codes(parent: Json, name: str) -> list[str]:
    return [code for coding in get_objects(parent, name) if (code := get_text(coding, "code"))]


@cache
def _get_answer_words() -> frozenset[str]:
    return frozenset(row["answer"] for row in seed("answer_words"))


def _get_value(holder: Json) -> str | None:
    """Return the text of `value[x]`. A type that cannot be a score gives FREE_TEXT, which is then set aside."""
    name = next((name for name, value in holder.items() if name.startswith("value") and value is not None), None)
    if name is None:
        return None
    value = holder[name]
    if not isinstance(value, dict):
        return value if isinstance(value, str) else FREE_TEXT
    if name == "valueQuantity":
        return get_text(value, "comparator") + get_text(value, "value") or None
    if name not in ("valueCoding", "valueCodeableConcept"):
        return FREE_TEXT
    codings = get_objects(value, "coding") or [value]
    codes, words = ([get_text(coding, key) for coding in codings] for key in ("code", "display"))
    words.append(get_text(value, "text"))
    for text in [*codes, *words]:
        if text.lower() in _get_answer_words() and not text[0].isdigit():
            return text
    weights = [
        get_text(extension, "valueDecimal")
        for parent in [holder, *codings]
        for extension in get_objects(parent, "extension")
        if get_text(extension, "url").endswith(SCORE_EXTENSIONS)
    ]
    # A local code is not a score, so its words come first.
    return next(filter(None, [*weights, *(code for code in codes if code.startswith("LA")), *words, *codes]), None)
