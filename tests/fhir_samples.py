"""Builds and mutates FHIR resources."""

import copy

PHQ9_CODES = ["44250-9", "44255-8", "44259-0", "44254-1", "44251-7", "44258-2", "44252-5", "44253-3", "44260-8"]
REPLACEMENTS = [None, True, 0, -1.5, 10**400, float("nan"), "", "x\ny", "\ud800", "\0", [], [1], [[]], {}, {"a": None}]
SUBJECT = {"reference": "Patient/a"}


def build_response(answers, **elements):
    """`answers` maps each linkId to an integer or a string."""
    items = [
        {"linkId": link, "answer": [{"valueString" if isinstance(value, str) else "valueInteger": value}]}
        for link, value in answers.items()
    ]
    defaults = {"status": "completed", "subject": SUBJECT, "authored": "2024-04-03T09:00:00Z", "item": items}
    return {"resourceType": "QuestionnaireResponse", **defaults, **elements}


def build_observation(code, value, **elements):
    defaults = {"status": "final", "subject": SUBJECT, "effectiveDateTime": "2024-04-03", "valueInteger": value}
    return {"resourceType": "Observation", "code": {"coding": [{"code": code}]}, **defaults, **elements}


def build_bundle(resources):
    return {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in resources]}


def list_paths(value, prefix=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    return [path for key, child in children for path in [(*prefix, key), *list_paths(child, (*prefix, key))]]


def mutate(document, rng):
    """Return a copy of `document` with one element replaced, wrapped or unwrapped, and the path to that element."""
    mutant = copy.deepcopy(document)
    *parents, key = path = rng.choice(list_paths(mutant))
    holder = mutant
    for parent in parents:
        holder = holder[parent]
    old = holder[key]
    unwrapped = old[0] if isinstance(old, list) and old else [old]
    holder[key] = rng.choice([*REPLACEMENTS, [old], unwrapped, {"value": old}])
    return mutant, path


def find_fault(rows, mutated_path, expected_counts):
    """Describe how `rows` lose answers that lie outside the mutated element, or return None.

    `expected_counts` has the number of answers in each entry of the bundle.
    """
    if len(mutated_path) == 1:  # the bundle's type or all of its entries
        return None if mutated_path == ("entry",) or len(rows) == sum(expected_counts) else "all entries were lost"
    _, index, *inner = mutated_path
    is_emptied = inner in ([], ["resource"], ["resource", "item"])
    lost_limit = expected_counts[index] if is_emptied else int(inner[1] in ("item", "code"))
    return f"{len(rows)} rows after mutating {mutated_path}" if len(rows) < sum(expected_counts) - lost_limit else None
