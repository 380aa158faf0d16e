"""JSON Schemas of the files that users write, for editors and other tools."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import TupleSchema

from dagzoo import Prior
from dagzoo.core.settings import Block
from dagzoo.sources.base import FORMAT
from dagzoo.sources.loading import SOURCES
from dagzoo.sources.paths import Paths
from prior_search.settings.loading import SHIPPED
from prior_search.settings.study import Study
from sandwich.config import ModelConfig
from sandwich.training.config import Training

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


class _Ranges(GenerateJsonSchema):
    """One number may stand for both ends of a pair."""

    def tuple_schema(self, schema: TupleSchema) -> dict[str, Any]:
        pair = super().tuple_schema(schema)
        return {"anyOf": [pair, pair["prefixItems"][0]]} if "prefixItems" in pair else pair


def _schema(block: type[Block]) -> dict[str, Any]:
    schema: dict[str, Any] = DIALECT | block.model_json_schema(schema_generator=_Ranges)
    for name in schema.setdefault("$defs", {}).keys() & {"TaskSource", "NamedPrior"}:
        schema["$defs"][name] = {"type": ["string", "object"]}
    return schema


def prior_schema() -> dict[str, Any]:
    """One object with the keys of every kind of prior."""
    schema = _schema(Prior)
    for other in map(_schema, SOURCES.values()):
        schema["properties"] |= other["properties"]
        schema["$defs"] |= other["$defs"]
    schema["$defs"]["Part"]["additionalProperties"] = True
    schema["properties"]["format"] = {"const": FORMAT, "description": "The file format's version."}
    return schema | {"patternProperties": {r"\.": {}}}  # dotted keys


def study_schema() -> dict[str, Any]:
    """Lists every path of φ under `space`, so that an editor can complete them."""
    schema, known = _schema(Study), Paths(Prior(), model=ModelConfig(), training=Training())
    for name in ("ModelConfig", "ModelEntry"):
        schema["$defs"][name]["type"] = ["object", "string"]  # a name may stand alone
    space = schema["properties"]["space"]
    schema["$defs"]["Entry"] = space["additionalProperties"]
    space["properties"] = {
        path: {"$ref": "#/$defs/Entry", "description": known[path][0].description} for path in known
    }
    space["additionalProperties"] = True  # nested paths, and those of other kinds of prior
    schema["properties"]["extends"] = {
        "type": "string",
        "examples": list(SHIPPED),
        "description": "Start from this study: a shipped one, a file or a study folder.",
    }
    schema["properties"]["format"] |= {"enum": [1, schema["properties"]["format"].pop("const")]}
    del schema["required"]
    return schema | {"anyOf": [{"required": ["space"]}, {"required": ["extends"]}]}
