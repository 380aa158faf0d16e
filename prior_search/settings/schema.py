"""JSON Schemas of the files that users write, for editors and other tools."""

from typing import Any

from dagzoo import Prior
from dagzoo.prior import FORMAT
from prior_search.settings.loading import SHIPPED
from prior_search.settings.space import describe, paths
from prior_search.settings.study import Study

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def prior_schema() -> dict[str, Any]:
    schema: dict[str, Any] = DIALECT | Prior.model_json_schema()
    schema["properties"]["format"] = {"const": FORMAT, "description": "The file format's version."}
    return schema


def study_schema() -> dict[str, Any]:
    """Lists every path of φ under `space`, so that an editor can complete them."""
    schema: dict[str, Any] = DIALECT | Study.model_json_schema()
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
