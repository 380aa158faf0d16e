"""Changes to a study by dotted key, as `--set` gives them."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from dagzoo.core.settings import ConfigError, brief
from dagzoo.core.yaml_files import MAX_DEPTH, parse_yaml
from dagzoo.sources.paths import ENDS, SEARCHED, flatten
from sandwich.config import ModelConfig


def parse_settings(settings: Iterable[str]) -> dict[str, object]:
    """`KEY=VALUE` texts as overrides; a value is read as YAML."""
    overrides = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals or not key.strip() or "://" in key:
            shown = setting.partition("://")[0]  # the rest of a URL may hold a password
            raise ConfigError(f"--set {shown!r} is not KEY=VALUE, as in training.cells=1e6.")
        overrides[key.strip()] = parse_yaml(text, f"--set {key}")
    return overrides


def override(data: dict[str, Any], overrides: Mapping[str, object]) -> dict[str, Any]:
    """A study's data with other values at dotted keys. A number is a place in a list, from 0."""
    data = copy.deepcopy(data)
    for key, value in overrides.items():
        parts = key.split(".")
        if len(parts) > MAX_DEPTH:
            raise ConfigError(f"The key {brief(key)} is nested over {MAX_DEPTH} deep.")
        if parts[0] == "space" and len(parts) > 1:
            # A path of the prior is one key of the space, dots and all.
            cut = next((at for at, part in enumerate(parts) if part in SEARCHED), len(parts))
            parts = ["space", ".".join(parts[1:cut]), *parts[cut:]]
            if isinstance(data.get("space"), dict):
                # Setting a pair whole replaces the entries for its ends.
                ends = [f"{parts[1]}.{end}" for end in ENDS]
                entries = flatten(data["space"], lambda _: False)
                data["space"] = {path: entry for path, entry in entries if path not in ends}
        block: Any = data
        for depth in range(len(parts) - 1):
            at = _place_in(block, parts, depth)
            if isinstance(block, dict) and block.get(at) is None:
                block[at] = [] if parts[depth + 1].isdecimal() and at != "types" else {}
            if isinstance(block[at], str) and _is_learner(parts[: depth + 1]):
                block[at] = ModelConfig.spelt_out(block[at])
            if isinstance(block[at], tuple):
                block[at] = list(block[at])
            block = block[at]
        block[_place_in(block, parts, len(parts) - 1)] = copy.deepcopy(value)
    return data


def _is_learner(keys: list[str]) -> bool:
    return keys in (["model"], ["confirmation", "model"]) or keys[:-1] == ["models"]


def _place_in(block: object, parts: list[str], depth: int) -> Any:
    part, key, whole = parts[depth], ".".join(parts), ".".join(parts[:depth])
    if isinstance(block, dict):
        return part
    if not isinstance(block, list):
        raise ConfigError(f"Cannot set {key}: {whole} has no keys. Set {whole} whole.")
    if part.isdecimal() and int(part) < len(block):
        return int(part)
    raise ConfigError(
        f"Cannot set {key}: {whole} is a list of {len(block)}, numbered from 0. "
        f"Name one of them by its number, or set {whole} whole."
    )
