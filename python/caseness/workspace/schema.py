"""The JSON Schema of caseness.yaml, for editors. It is made from the classes that check the file."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from caseness.methods.registry import METHODS, method_named
from caseness.workspace.datasets import FORMATS, NAME_PATTERN
from caseness.workspace.settings import Settings

NAMED = {"propertyNames": {"pattern": f"^{NAME_PATTERN}$"}}


class Generator(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        """A number is taken as text, except where YAML would have changed it."""
        return super().str_schema(schema) | ({} if schema.get("strict") else {"type": ["string", "number"]})

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return super().model_schema(schema) | {"additionalProperties": False}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def settings_schema() -> str:
    options = {name: method_named(name).Options for name in METHODS}
    models: list[type[BaseModel]] = [Settings, *options.values()]
    references, schema = models_json_schema([(model, "validation") for model in models], schema_generator=Generator)
    parts = schema["$defs"]
    parts["Study"]["properties"]["method"] = {"enum": list(METHODS)}
    parts["Study"]["allOf"] = [
        {
            "if": {"properties": {"method": {"const": name}}},
            "then": {"properties": {"options": references[model, "validation"]}},
        }
        for name, model in options.items()
    ]
    _allow_shorthands(parts)
    top = parts.pop("Settings")
    for name, block in top["properties"].items():
        block |= NAMED | ({} if name in top["required"] else {"type": ["object", "null"]})
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}  # a name, which editors know without fetching it
    return json.dumps(dialect | top | {"title": "caseness.yaml", "$defs": parts}, indent=2) + "\n"


def _allow_shorthands(parts: dict[str, Any]) -> None:
    source, column = parts["Source"], parts["Column"]
    source["properties"]["format"] |= {"enum": [*FORMATS, None]}
    source["properties"]["missing"]["anyOf"] += [{"type": "array"}]
    column["properties"]["value"]["anyOf"] += [{"type": "boolean"}]
    # Keywords about properties say nothing of text, so widening the type is enough.
    source["type"], column["type"] = ["object", "string"], ["object", "string", "number"]
    del parts["Instrument"]["required"]  # a built-in instrument needs only the fields that change
