"""Questionnaires: the built-in seeds, with a workspace's additions and overrides."""

from typing import Any, Literal

from pydantic import Field, model_validator

from caseness.strict import OneOrMore, Strict
from caseness.workspace.seeds import seed


class Instrument(Strict):
    min: float
    max: float
    items: int | None = Field(None, ge=1, le=500)
    item_min: float | None = None
    item_max: float | None = None
    item_maxima: list[float] = Field([], description="Each item's highest answer, where some are below `item_max`.")
    not_assessed_codes: dict[int, float] = Field({}, description="By item, a code that is scored as `item_min`.")
    reversed: OneOrMore[int] = []
    max_missing_items: int = Field(0, ge=0)
    self_harm_item: int | None = Field(None, ge=1, le=500)
    higher_is: Literal["worse", "better"] = "worse"
    caseness: float | None = None
    remission: float | None = None
    reliable_change: float | None = Field(None, gt=0)
    severity_cuts: OneOrMore[float] = []

    @property
    def item_numbers(self) -> list[int]:
        """The items that are read. Where the total is not a sum of `items`, that is the self-harm item alone."""
        if self.items:
            return list(range(1, self.items + 1))
        return [self.self_harm_item] if self.self_harm_item else []

    @property
    def last_item(self) -> int:
        return self.items or self.self_harm_item or 0

    @property
    def has_short_scale(self) -> bool:
        return (self.item_max or 0) - (self.item_min or 0) < 10

    @model_validator(mode="after")
    def _check(self) -> Instrument:
        if self.min >= self.max:
            raise ValueError("`min` must be below `max`")
        if self.last_item:
            if self.item_min is None or self.item_max is None or self.item_min >= self.item_max:
                raise ValueError("an instrument with `items` or `self_harm_item` needs `item_min` below `item_max`")
            if not all(self.item_min < maximum <= self.item_max for maximum in self.item_maxima):
                raise ValueError("each of `item_maxima` must be above `item_min`, and at most `item_max`")
        if self.items and self.max_missing_items >= self.items:
            raise ValueError("`max_missing_items` must be below `items`")
        if self.item_maxima and len(self.item_maxima) != self.items:
            raise ValueError("`item_maxima` needs one value for each of the `items`")
        for item in [*self.reversed, *self.not_assessed_codes, self.self_harm_item]:
            if item is not None and item not in self.item_numbers:
                raise ValueError(f"there is no item {item}: set `items` to the number of questions")
        for field in ("caseness", "remission"):
            if (score := getattr(self, field)) is not None and not self.min <= score <= self.max:
                raise ValueError(f"`{field}` must lie between `min` and `max`")
        return self


def _parse_cell(field: str, text: str) -> Any:
    if field == "not_assessed_codes":
        return dict(pair.split(":") for pair in text.split("|"))
    return text.split("|") if field in ("item_maxima", "reversed", "severity_cuts") else text


def merge_fields(defaults: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Return a built-in instrument's fields under a workspace's, without those that describe items it has replaced."""
    changed = {
        field
        for field in ("items", "item_min", "item_max")
        if field in overrides and str(overrides[field]).removesuffix(".0") != defaults.get(field)
    }
    dropped = {"item_maxima", "not_assessed_codes"} if changed else set()
    if "items" in changed and "items" not in defaults:
        dropped.add("self_harm_item")
    return {field: value for field, value in defaults.items() if field not in dropped} | overrides


def built_in() -> dict[str, dict[str, Any]]:
    return {
        row["instrument"]: {
            field: _parse_cell(field, value)
            for field, value in row.items()
            if value and field in Instrument.model_fields
        }
        for row in seed("instruments")
    }


def built_in_instruments() -> dict[str, Instrument]:
    return {name: Instrument.model_validate(fields) for name, fields in built_in().items()}


def answer_words(instrument: str) -> dict[str, int]:
    return {r["answer"]: int(r["score"]) for r in seed("answer_words") if instrument in r["instruments"].split("|")}
