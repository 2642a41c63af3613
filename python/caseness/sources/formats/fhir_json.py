"""Parses FHIR JSON, and walks the resources in it. An element of the wrong type raises ElementError."""

import json
import re
from collections.abc import Iterator
from typing import Any

from caseness.errors import UserError
from caseness.sources.limits import MAX_JSON_DEPTH

Json = dict[str, Any]


class ElementError(Exception):
    """An element is not as FHIR R4 defines it. The message names the element, and quotes no value."""


def get_text(parent: Json, name: str) -> str:
    if (value := parent.get(name)) is None:
        return ""
    if not isinstance(value, str):
        raise ElementError(f"`{name}` is not a string")
    return value.strip()


def get_object(parent: Json, name: str) -> Json:
    if (value := parent.get(name)) is None:
        return {}
    if not isinstance(value, dict):
        raise ElementError(f"`{name}` is not an object")
    return value


def get_objects(parent: Json, name: str) -> list[Json]:
    if (values := parent.get(name)) is None:
        return []
    if not isinstance(values, list) or not {dict}.issuperset(map(type, values)):
        raise ElementError(f"`{name}` is not an array of objects")
    return values


def parse_documents(file: str, text: str) -> Iterator[Json]:
    """Yield one JSON value after another, which covers NDJSON too. Numbers stay text, as in any other file."""
    if not text.strip():
        raise UserError(f"{file} is empty. Export it again, or leave it out of the source's `files`.")
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    start, position = re.compile(r"\S"), 0
    while match := start.search(text, position):
        try:
            document, position = decoder.raw_decode(text, match.start())
        except json.JSONDecodeError as error:
            raise UserError(
                f"{file}, line {error.lineno}: this is not valid JSON ({error.msg}). It may be cut off."
            ) from None
        for resource in document if isinstance(document, list) else [document]:
            if not isinstance(resource, dict):
                raise ElementError("a top-level value is not an object")
            yield resource


def walk_resources(resource: Json, entry: Json, parent: Json, depth: int = 0) -> Iterator[tuple[Json, Json, Json]]:
    """Yield each resource, with its bundle entry and the resource that contains it. Either may be empty."""
    if depth > MAX_JSON_DEPTH:
        raise RecursionError
    if not re.fullmatch("[A-Z][A-Za-z]+", resource_type := get_text(resource, "resourceType")):
        raise ElementError("a resource has no valid `resourceType`")
    yield resource, entry, parent
    for child in get_objects(resource, "contained"):
        yield from walk_resources(child, {}, parent or resource, depth + 1)
    name = "parameter" if resource_type == "Parameters" else "entry"
    for holder in get_objects(resource, name):
        if "resourceType" in holder:
            raise ElementError(f"`{name}` lists resources, where each element should hold one under `resource`")
        if child := get_object(holder, "resource"):
            yield from walk_resources(child, holder, {}, depth + 1)


def walk_items(parent: Json, depth: int = 0) -> Iterator[Json]:
    """Yield the items of a Questionnaire or a QuestionnaireResponse, with those nested in items and answers."""
    if depth >= MAX_JSON_DEPTH:
        raise RecursionError
    for item in get_objects(parent, "item"):
        yield item
        for holder in [item, *get_objects(item, "answer")]:
            if "item" in holder:
                yield from walk_items(holder, depth + 1)
