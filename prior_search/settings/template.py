"""A study as a YAML file to read and edit, with each field's description as its comment."""

import json
import math
import re
from collections.abc import Iterator

import yaml
from pydantic import BaseModel

from dagzoo.core.yaml_files import parse_yaml
from dagzoo.sources.paths import Paths
from prior_search.settings.learners import ModelEntry
from prior_search.settings.priors import NamedPrior
from prior_search.settings.space import Point, Space
from prior_search.settings.study import Study


def to_yaml(study: Study) -> str:
    """Every field, as text that reads back to an equal study."""
    return "\n".join(_block(study, "")).lstrip() + "\n"


def _block(block: BaseModel, indent: str) -> Iterator[str]:
    for name, field in type(block).model_fields.items():
        if field.exclude:
            continue
        value = getattr(block, name)
        if not indent:
            yield ""
        if field.description:
            yield f"{indent}# {field.description}"
        if isinstance(value, BaseModel) and not isinstance(value, NamedPrior):
            yield f"{indent}{name}:"
            yield from _block(value, indent + "  ")
        elif isinstance(block, Study) and name == "space":
            yield "space:"
            yield from _space(value, block.paths(block.prior.prior))
        else:
            yield f"{indent}{name}: {flow(value)}"


def _space(space: Space, known: Paths) -> Iterator[str]:
    for path, entry in space.items():
        yield f"  # {known[path][0].description}"
        yield f"  {path}: {flow(entry)}"


def as_options(values: Point) -> list[str]:
    """The words that set these keys on a command line."""
    return [word for key, value in values.items() for word in ("--set", f"{key}={flow(value)}")]


def flow(value: object) -> str:
    """A value as YAML on one line."""
    if isinstance(value, NamedPrior):
        return flow(value.written())
    if isinstance(value, ModelEntry) and not value.factory:
        return flow({"name": value.name} | value.model_dump(exclude_defaults=True))
    if isinstance(value, BaseModel):
        return flow(value.model_dump(exclude_defaults=True))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    if re.fullmatch(r"[A-Za-z][\w-]*", value) and parse_yaml(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()
