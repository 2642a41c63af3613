"""The `studies` block of caseness.yaml."""

from typing import Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from caseness.errors import suggestion
from caseness.methods.registry import METHODS, method_named
from caseness.strict import OneOrMore, Strict
from caseness.workspace.datasets import Name


class Outcome(Strict):
    instrument: Name
    event: str
    non_response: str | None = None
    day: int | None = Field(None, ge=1, le=36_500)
    window_days: int | None = Field(None, ge=0, le=36_500)
    until_day: int | None = Field(None, ge=1, le=36_500)
    visit: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Outcome:
        if [self.day, self.until_day, self.visit].count(None) < 2:
            raise ValueError("give at most one of `day`, `until_day` and `visit`")
        if (self.day is None) != (self.window_days is None):
            raise ValueError("`day` and `window_days` go together; `window_days: 0` means that day exactly")
        return self


class Study(Strict):
    method: str
    dataset: Name
    external: OneOrMore[Name] = []
    include: OneOrMore[str] = []
    train_on: OneOrMore[str] = []
    outcome: Outcome | None = None
    predictors: dict[Name, OneOrMore[str]] | OneOrMore[str] = []
    cluster: str | None = None
    subgroups: OneOrMore[str] = []
    protocol: Literal["cross_validated", "as_published"] = "cross_validated"
    release: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,79}$")
    seed: int = Field(0, ge=0, lt=2**31)
    folds: int = Field(5, ge=2, le=100)
    options: dict[str, Any] = Field({}, validate_default=True)

    @field_validator("method")
    @classmethod
    def _known_method(cls, name: str) -> str:
        if name not in METHODS:
            raise ValueError(f"there is no method `{name}`. {suggestion(name, METHODS)}")
        return name

    @field_validator("options")
    @classmethod
    def _with_defaults(cls, options: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "method" not in info.data or "protocol" not in info.data:
            return options
        method = method_named(info.data["method"])
        published = method.published_options if info.data["protocol"] == "as_published" else {}
        return method.Options.model_validate({**published, **options}).model_dump()

    @field_validator("external", "subgroups")
    @classmethod
    def _each_once(cls, names: list[str]) -> list[str]:
        return list(dict.fromkeys(names))

    @model_validator(mode="after")
    def _check(self) -> Study:
        if self.dataset in self.external:
            raise ValueError(f"`{self.dataset}` is learned from, so it cannot also be `external`")
        if (self.outcome is None) != self.reads_claims:
            raise ValueError(f"`{self.method}` {'has no' if self.reads_claims else 'needs an'} `outcome`")
        if self.reads_claims and not self.predictors:
            self.predictors = method_named(self.method).default_predictors(self.protocol)
        has_two_outcomes = "non_response" in method_named(self.method).outcomes
        if self.outcome and (self.outcome.non_response is not None) != has_two_outcomes:
            verb = "needs" if self.outcome.non_response is None else "has no use for"
            raise ValueError(f"`{self.method}` {verb} `outcome.non_response`")
        if isinstance(self.predictors, dict) and not method_named(self.method).takes_domains:
            raise ValueError(f"`{self.method}` takes `predictors` as a list")
        if not self.predictor_names and method_named(self.method).views == "baseline":
            raise ValueError(f"`{self.method}` needs `predictors`")
        return self

    @property
    def reads_claims(self) -> bool:
        return method_named(self.method).views == "claims"

    @property
    def domains(self) -> dict[str, list[str]]:
        return self.predictors if isinstance(self.predictors, dict) else {"all": self.predictors}

    @property
    def predictor_names(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.domains.values() for name in names))

    @property
    def datasets(self) -> list[str]:
        return [self.dataset, *self.external]
