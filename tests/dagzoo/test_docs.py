"""The manual keeps to the code. Run this file to write the table of fields in docs/prior.md."""

import importlib
import json
import re
from operator import attrgetter
from pathlib import Path

from dagzoo import Prior
from dagzoo.core.settings import field_paths
from dagzoo.core.yaml_files import parse_yaml

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA = Prior.model_json_schema()
HEADING = "\n## layout\n"


def resolve(schema):
    return SCHEMA["$defs"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema


def admitted(schema):
    if "enum" in schema:
        return ", ".join(f"`{choice}`" for choice in schema["enum"])
    if "prefixItems" in schema:
        return f"range in {admitted(schema['prefixItems'][0])}"
    if "additionalProperties" in schema:
        return "paths, each with a value"
    if "anyOf" in schema:
        return f"{admitted(schema['anyOf'][0])}, or `null`"
    low = f"{schema['minimum']:g}" if "minimum" in schema else f"over {schema['exclusiveMinimum']}"
    return f"{low} to {schema['maximum']:,.10g}"


def field_tables():
    lines = []
    for name, field in Prior.model_fields.items():
        lines += ["", f"## {name}", "", field.annotation.__doc__, ""]
        lines += ["| Field | Default | Values | Meaning |", "|---|---|---|---|"]
        for path in field_paths(field.annotation):
            schema = SCHEMA["properties"][name]
            for key in path.split("."):
                schema = resolve(schema)["properties"][key]
            default = json.dumps(attrgetter(f"{name}.{path}")(Prior())).strip('"')
            lines.append(
                f"| `{path}` | `{default}` | {admitted(schema)} | {schema['description']} |"
            )
    return "\n".join(lines) + "\n"


def prior_page():
    return (DOCS / "prior.md").read_text("utf-8").partition(HEADING)[0] + field_tables()


def test_the_page_of_fields_is_current():
    assert (DOCS / "prior.md").read_text("utf-8") == prior_page(), f"run python {__file__}"


def test_the_example_prior_is_valid():
    [example] = re.findall(r"```yaml\n(.*?)```", (DOCS / "prior.md").read_text("utf-8"), re.S)
    assert Prior.model_validate(parse_yaml(example)) != Prior()


def test_the_map_of_the_specification_names_real_functions():
    page = (DOCS / "generator.md").read_text("utf-8")
    section = page.partition("## From the specification to the code")[2].partition("\n## ")[0]
    names = re.findall(r"`(\w+\.\w+)\.([\w.]+)`", section)
    assert len(names) > 25
    for module, name in names:
        attrgetter(name)(importlib.import_module(f"dagzoo.{module}"))


if __name__ == "__main__":
    (DOCS / "prior.md").write_text(prior_page(), "utf-8")
