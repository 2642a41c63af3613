"""Reads and validates caseness.yaml."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, AliasEvent, CollectionEndEvent, CollectionStartEvent, YAMLError

from caseness.errors import UserError
from caseness.strict import OneOrMore, Strict
from caseness.workspace.datasets import Dataset, Name
from caseness.workspace.instruments import Instrument, built_in, merge_fields
from caseness.workspace.lines import locate
from caseness.workspace.paths import Workspace
from caseness.workspace.studies import Study

MAX_SETTINGS_CHARACTERS, MAX_SETTINGS_VALUES, MAX_SETTINGS_DEPTH = 1_000_000, 200_000, 20
RESERVED_COLUMNS = {
    *("dataset", "person_id", "episode_id", "start_date", "end_date", "treatment", "site"),
    *("sampling_weight", "treatment_contacts", "date", "day", "visit", "instrument", "item", "score"),
}


def _normal_code(code: str) -> str:
    normal = code.strip().upper().replace(".", "")
    if not re.fullmatch(r"[A-Z0-9]+\*?", normal):
        raise ValueError(f"`{code}` is not a code or a prefix such as G20*")
    return normal


# Strict, because YAML would turn an unquoted 332.10 into 332.1.
Code = Annotated[str, Field(strict=True), AfterValidator(_normal_code)]


class CodeSet(Strict):
    icd9: OneOrMore[Code] = []
    icd10: OneOrMore[Code] = []


class Settings(Strict):
    datasets: dict[Name, Dataset] = Field(min_length=1)
    studies: dict[Name, Study] = {}
    instruments: dict[Name, Instrument] = Field({}, validate_default=True)
    code_sets: dict[Name, CodeSet] = {}

    @field_validator("studies", "code_sets", mode="before")
    @classmethod
    def _empty_block(cls, block: Any) -> Any:
        return {} if block is None else block

    @field_validator("instruments", mode="before")
    @classmethod
    def _over_the_built_in(cls, block: Any) -> Any:
        if not isinstance(block, dict | None):
            return block
        merged: dict[str, Any] = built_in()
        for name, fields in (block or {}).items():
            if name in RESERVED_COLUMNS:
                raise ValueError(f"`{name}` is the name of a column; call the instrument something else")
            merged[name] = merge_fields(merged.get(name, {}), fields) if isinstance(fields, dict) else fields
        return merged


def load_settings(workspace: Workspace) -> Settings:
    try:
        text = workspace.settings.read_text(encoding="utf-8-sig")
    except FileNotFoundError, NotADirectoryError:
        raise UserError(
            f"There is no caseness.yaml in {workspace.root}. Pass the folder that has one with "
            "--workspace, or see an example with `caseness demo DIR`."
        ) from None
    except (OSError, UnicodeError) as error:
        raise UserError(f"caseness.yaml cannot be read as UTF-8 text: {error}") from None
    try:
        _refuse_excess(text)
        return Settings.model_validate(YAML(typ="safe", pure=True).load(text) or {})
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem, text) for problem in error.errors())
        raise UserError("\n".join(problems)) from None
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        raise UserError(
            f"caseness.yaml{place}: this is not valid YAML: {getattr(error, 'problem', None) or error}. "
            "Check the indentation, and quote values that hold a colon or start with % or *."
        ) from None


def _refuse_excess(text: str) -> None:
    """Counts values as they are parsed, with each alias as all that it stands for, so the refusal is quick."""
    if len(text) > MAX_SETTINGS_CHARACTERS:
        raise UserError(f"caseness.yaml is longer than the limit of {MAX_SETTINGS_CHARACTERS:,} characters.")
    count, sizes, opened = 0, {}, []
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = MAX_SETTINGS_VALUES  # until it is closed, an alias of it would never end
        elif isinstance(event, CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        count += sizes.get(event.anchor, 1) if isinstance(event, AliasEvent) else 1
        if len(opened) > MAX_SETTINGS_DEPTH or count > MAX_SETTINGS_VALUES:
            raise UserError(
                f"caseness.yaml, line {event.start_mark.line + 1}: the settings may nest {MAX_SETTINGS_DEPTH} deep "
                f"and hold {MAX_SETTINGS_VALUES:,} values, with aliases written out. Check the brackets and aliases."
            )


def _describe(problem: ErrorDetails, text: str) -> str:
    path = [step for step in problem["loc"] if "[" not in str(step)]  # the rest name union branches
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "unknown_key":
        path.append(problem["ctx"]["key"])
    elif problem["type"] == "missing":
        message = "this key is required"
    elif problem["type"] in ("model_type", "dict_type"):
        message = "expected a mapping of keys to values"
    elif problem["type"] == "string_type":
        message = "expected text; put it in quotes"
    line, keys = locate(text, path)
    return f"caseness.yaml, line {line}: {'.'.join(keys) or 'top level'}: {message}"
