"""The forecast's settings. The paper gives `reviews`, `specificity` and `first_review`, and is silent on `epochs`."""

from typing import Literal, get_args

from pydantic import Field, field_validator

from caseness.strict import OneOrMore, Strict

FeatureSet = Literal["totals", "items", "interactions", "totals+interactions"]
Model = Literal["trajectory", "carry_forward", "ema", "logistic", "forest", "boosting", "lstm"]


class ForecastOptions(Strict):
    reviews: int = Field(8, ge=2, le=100)
    maturity_days: int = Field(182, ge=0, le=36_500)
    features: OneOrMore[FeatureSet] = Field(["totals"], min_length=1)
    models: OneOrMore[Model] = Field(list(get_args(Model)), min_length=1)
    specificity: float = Field(0.95, gt=0, lt=1)
    off_track_below: float = Field(0.5, ge=0, le=1)
    first_review: int = Field(3, ge=1)
    epochs: int = Field(20, ge=1, le=1000)

    @field_validator("features", "models")
    @classmethod
    def _in_a_fixed_order(cls, names: list[str]) -> list[str]:
        """Simplest first, since a tie goes to the first."""
        return [name for name in (*get_args(FeatureSet), *get_args(Model)) if name in names]
