"""The base of every block of settings."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from caseness.errors import suggestion

T = TypeVar("T")


class _OrOne:
    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        many = handler(schema)
        return {"anyOf": [many["items"], many]}


OneOrMore = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value]), _OrOne()]


class Strict(BaseModel):
    """Refuses unknown keys, and offers the nearest known one."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        data = cls.from_shorthand(data)
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                context = {"key": key, "hint": suggestion(str(key), cls.model_fields)}
                raise PydanticCustomError("unknown_key", "unknown key. {hint}", context)
        return data

    @classmethod
    def from_shorthand(cls, data: Any) -> Any:
        """The mapping that a shorter spelling stands for."""
        return data
