"""The `options` of a progression study."""

from typing import Literal

from pydantic import Field, model_validator

from caseness.strict import Strict


class ProgressionOptions(Strict):
    condition: str = "depression"
    target: str = "alzheimers"
    exclusion: str = "dementia"
    washout_days: int = Field(365, ge=0, le=36_500)
    landmark_days: int = Field(365, ge=0, le=36_500)
    horizon_days: int = Field(1095, ge=1, le=36_500)
    shortage_kind: Literal["any", "primary_care", "dental", "mental_health"] = "any"
    truncation: float = Field(0.01, ge=0, lt=0.5)
    blanked_share: float = Field(0.4, gt=0, lt=1)
    imputations: int = Field(5, ge=1, le=100)

    @model_validator(mode="after")
    def _check(self) -> ProgressionOptions:
        if self.condition in (self.target, self.exclusion):
            raise ValueError("`condition` must differ from `target` and `exclusion`, or nobody can be included")
        return self
