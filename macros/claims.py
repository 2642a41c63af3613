"""Matches code sets against a claim's diagnoses, which are codes joined by spaces."""

import json
from typing import Any

from sqlglot import exp
from sqlmesh import macro


def pattern_for(sets: Any, version: str) -> str:
    codes = sorted({code.replace("*", r"\w*") for codes in sets for code in codes[version]})
    return rf"'\b(?:{'|'.join(codes) or 'none'})\b'"


def by_version(sets: Any, call: str) -> str:
    """An ICD-9 code is never matched against an ICD-10 one, though both have codes that start with E or V."""
    icd9, icd10 = (call.format(pattern_for(sets, version)) for version in ("icd9", "icd10"))
    return f"CASE WHEN icd_version = 9 THEN {icd9} ELSE {icd10} END"


def all_code_sets(evaluator: Any) -> dict[str, Any]:
    return json.loads(evaluator.blueprint_var("code_sets").this)


def condition_codes(evaluator: Any) -> list[Any]:
    return [json.loads(evaluator.blueprint_var("settings").this)["condition_codes"]]


@macro()
def has_any_listed_code(evaluator: Any, codes: exp.Column) -> str:
    return by_version(list(all_code_sets(evaluator).values()), f"REGEXP_MATCHES({codes.sql()}, {{}})")


@macro()
def code_sets_of(evaluator: Any, codes: exp.Column) -> str:
    """A list with each code set's name where it matches, and NULL where it does not."""
    call = f"REGEXP_MATCHES({codes.sql()}, {{}})"
    names = [f"CASE WHEN {by_version([s], call)} THEN '{name}' END" for name, s in all_code_sets(evaluator).items()]
    return f"[{', '.join(names)}]"


@macro()
def has_condition(evaluator: Any, codes: exp.Column) -> str:
    return by_version(condition_codes(evaluator), f"REGEXP_MATCHES({codes.sql()}, {{}})")


@macro()
def without_condition(evaluator: Any, codes: exp.Column) -> str:
    return by_version(condition_codes(evaluator), f"REGEXP_REPLACE({codes.sql()}, {{}}, '', 'g')")
