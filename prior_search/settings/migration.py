"""Study files of earlier formats, brought to the present one as they are read."""

from typing import Any

from sandwich.config import from_format_1

FORMAT = 2
# What format 1 could not say, and so always meant. A dotted key is one inside a block.
FORMAT_1_MEANT: dict[str, Any] = {
    "prior": None,
    "baseline": None,
    "suite.name": "uci34",
    "suite.table_rules": 1,
}


def migrated(data: dict[str, Any]) -> dict[str, Any]:
    """A study's data in the present format. A file that names no format is in the present one."""
    version = data.get("format", FORMAT)
    if version not in (1, FORMAT):
        raise ValueError(f"format is {version!r}; this release reads formats 1 and {FORMAT}")
    if version == FORMAT:
        return data
    model = {"model": from_format_1(data["model"])} if "model" in data else {}
    return with_defaults(data | model, FORMAT_1_MEANT) | {"format": FORMAT}


def with_defaults(data: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """`data` with a value for each of these dotted keys that it leaves out."""
    for key, value in defaults.items():
        name, _, inner = key.partition(".")
        if not inner:
            data = {name: value} | data
        elif isinstance(block := data.get(name, {}), dict):
            data = data | {name: with_defaults(block, {inner: value})}
    return data
