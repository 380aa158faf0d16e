"""JSON Schemas of the files that users write, for editors and other tools."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import TupleSchema

from dagzoo import Prior
from dagzoo.core.settings import Block
from dagzoo.sources.base import FORMAT
from prior_search.settings.loading import SHIPPED
from prior_search.settings.space import describe, paths
from prior_search.settings.study import Study

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


class _Ranges(GenerateJsonSchema):
    """One number may stand for both ends of a pair."""

    def tuple_schema(self, schema: TupleSchema) -> dict[str, Any]:
        pair = super().tuple_schema(schema)
        return {"anyOf": [pair, pair["prefixItems"][0]]} if "prefixItems" in pair else pair


def _schema(block: type[Block]) -> dict[str, Any]:
    return DIALECT | block.model_json_schema(schema_generator=_Ranges)


def prior_schema() -> dict[str, Any]:
    schema: dict[str, Any] = _schema(Prior)
    schema["properties"]["format"] = {"const": FORMAT, "description": "The file format's version."}
    return schema


def study_schema() -> dict[str, Any]:
    """Lists every path of φ under `space`, so that an editor can complete them."""
    schema: dict[str, Any] = _schema(Study)
    space = schema["properties"]["space"]
    schema["$defs"]["Entry"] = space["additionalProperties"]
    space["properties"] = {
        path: {"$ref": "#/$defs/Entry", "description": describe(path)} for path in paths()
    }
    # Paths may also be nested under their blocks.
    space["additionalProperties"] = {"type": "object"}
    starts = schema["properties"]["starts"]
    starts["items"] = {"anyOf": [{"type": "string"}, starts["items"]]}
    schema["properties"]["extends"] = {
        "enum": list(SHIPPED),
        "description": "Start from this study.",
    }
    schema["anyOf"] = [{"required": schema.pop("required")}, {"required": ["extends"]}]
    return schema
