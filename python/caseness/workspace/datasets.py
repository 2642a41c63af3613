"""The `datasets` block of caseness.yaml."""

import codecs
import datetime
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from caseness.errors import suggestion
from caseness.strict import OneOrMore, Strict

INPUTS = ("episodes", "assessments", "interactions", "claims", "enrollment", "counties", "icd_mappings")
NAME_PATTERN = "[a-z][a-z0-9_]*"
# Each known layout, with the inputs that it can give.
FORMATS = {
    "cms_lds": ("claims", "enrollment"),
    "cms_synpuf": ("claims", "enrollment"),
    **dict.fromkeys(("brighten", "fhir", "nda", "qualtrics", "redcap"), ("episodes", "assessments")),
}


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(f"`{name}` cannot be a name: use a-z, 0-9 and _, starting with a letter")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


def known_codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"`{name}` is not a text encoding: try cp1252, latin-1 or utf-16") from None
    return codecs.lookup(name).name


class Column(Strict):
    """Where one of our columns comes from."""

    column: str | None = None
    value: str | None = None
    sql: str | None = None
    type: Literal["category", "number"] | None = None
    occurrence: int | None = Field(default=None, ge=1, description="Which of the columns with that name, from 1.")

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"column": data}
        if isinstance(data, int | float):
            return {"value": data}
        if isinstance(data, dict) and isinstance(data.get("value"), datetime.date | bool):
            return {**data, "value": str(data["value"]).lower()}
        return data

    @model_validator(mode="after")
    def _check(self) -> Column:
        if [self.column, self.value, self.sql].count(None) != 2:
            raise ValueError("give exactly one of `column`, `value` and `sql`")
        if self.occurrence and self.column is None:
            raise ValueError("`occurrence` goes with `column`")
        return self


class Source(Strict):
    files: dict[Name, OneOrMore[str]] | OneOrMore[str] = Field(
        description="A path, a glob or a list of them. With `query`, a mapping of table name to path."
    )
    columns: dict[Name, Column] | None = Field(
        default=None, description="Our name, and the file's column or a rule for it."
    )
    where: str | None = Field(default=None, description="A SQL condition on the file's columns, which are all text.")
    query: str | None = Field(default=None, description="A SELECT that returns our columns.")
    format: str | None = Field(default=None, description="A known layout, to which `columns` adds.")
    latest_only: bool = Field(default=False, description="Read only the last file by name.")
    date_format: str | None = Field(default=None, description='A strptime pattern, such as "%d/%m/%Y".')
    encoding: Annotated[str, AfterValidator(known_codec)] = Field(
        default="utf-8", description="A codec, such as cp1252."
    )
    delimiter: Literal[",", ";", "\t", "|"] | None = Field(default=None, description="The character between cells.")
    quote: Literal['"', "'", "none"] | None = Field(
        default=None, description="The character that encloses cells, or `none` if quotes are ordinary text."
    )
    escape: Literal["\\"] | None = Field(default=None, description="The character that escapes a quote, as in MySQL.")
    sheet: str | None = Field(default=None, description="The worksheet to read.")
    missing: OneOrMore[str] = Field(default=[], description="Further codes that mean no answer.")
    not_missing: OneOrMore[float] = Field(
        default=[], description="Numbers such as 999 that are real values, although far outside the rest of a column."
    )
    item_offset: int = Field(default=0, description="How much higher the file's item codes are than the instrument's.")
    already_reversed: bool = Field(default=False, description="The file's reverse-keyed items are already reversed.")

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("missing"), list):
            # YAML reads an unquoted NULL as nothing, and an unquoted 9999-12-31 as a date.
            return {**data, "missing": ["NULL" if code is None else str(code) for code in data["missing"]]}
        return {"files": data} if isinstance(data, str) else data

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        if name is not None and name not in FORMATS:
            raise ValueError(f"there is no format `{name}`. {suggestion(name, FORMATS)}")
        return name

    @model_validator(mode="after")
    def _check(self) -> Source:
        if not self.files:
            raise ValueError("`files` is empty")
        if isinstance(self.files, dict) != (self.query is not None):
            raise ValueError("`query` goes with `files` as a mapping of table name to path; give both or neither")
        return self


class Dataset(Strict):
    episodes: OneOrMore[Source] = []
    assessments: OneOrMore[Source] = []
    interactions: OneOrMore[Source] = []
    claims: OneOrMore[Source] = []
    enrollment: OneOrMore[Source] = []
    counties: OneOrMore[Source] = []
    icd_mappings: OneOrMore[Source] = []
    as_of: datetime.date | None = None
    simulated: bool = False
    idle_days: int = Field(56, ge=1, le=36_500)
    baseline_days: int = Field(14, ge=0, le=36_500)

    @field_validator(*INPUTS)
    @classmethod
    def _format_fits(cls, sources: list[Source], info: ValidationInfo) -> list[Source]:
        for source in sources:
            if source.format and info.field_name not in FORMATS[source.format]:
                raise ValueError(f"`format: {source.format}` is for {' and '.join(FORMATS[source.format])}")
        return sources

    @field_validator("as_of", mode="before")
    @classmethod
    def _written_as_a_date(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            raise ValueError("write the date as YYYY-MM-DD")
        return value

    @model_validator(mode="after")
    def _check(self) -> Dataset:
        if not any(getattr(self, name) for name in INPUTS):
            raise ValueError(f"a dataset needs at least one of {', '.join(INPUTS)}")
        return self
