"""Finding and reading the study or prior that a user names, with their overrides."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import studies
from dagzoo import Prior
from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError, brief, nearest, validate
from dagzoo.core.yaml_files import MAX_DEPTH, parse_yaml, read_yaml
from objectives.tables.source import TableSource
from prior_search.settings.space import (
    ENDS,
    Choices,
    Interval,
    Point,
    by_path,
    field_of,
    flatten,
    place,
    value_at,
)
from prior_search.settings.starts import start_point
from prior_search.settings.study import MAX_STARTS, SIZE_PATHS, Study
from sandwich.training.config import require_classes

SHIPPED = {path.stem: path for path in sorted(Path(studies.__file__).parent.glob("*.yaml"))}
STUDY_FILE = "study.yaml"
TUNED = Path(studies.__file__).parent / "priors" / "tuned.yaml"


def load_prior(
    name: str | os.PathLike[str], overrides: Mapping[str, object] | None = None
) -> Prior:
    """`reference`, `tuned` or a YAML file's prior, with overrides such as {"task.classes": 2}."""
    prior, source = _find_prior(name), os.fspath(name)
    given = dict(by_path(overrides or {}, f"{source}: "))
    changed = place(given, prior, source)
    # What is not named stays unset, so that a study can still give its sizes.
    values = {field: value_at(changed, field) for field in map(field_of, given)}
    return validate(Prior, override(prior.model_dump(exclude_unset=True), values), source)


def _find_prior(name: str | os.PathLike[str]) -> Prior:
    if name == "reference":
        return Prior()
    if name == "tuned":
        return Prior.from_yaml(TUNED)
    path = typed_path(name)
    if not os.path.lexists(path):
        raise ConfigError(
            f"There is no prior {str(name)!r}: give `reference`, `tuned` or a YAML file's path."
        )
    return Prior.from_yaml(path)


def size_prior(prior: Prior, study: Study, overrides: Mapping[str, object], name: str) -> Prior:
    """A prior to train on: the study gives the sizes that it lacks, and `overrides` any."""
    asked = override({}, overrides).get("sizes") or ()
    return require_classes(study.sizes.fill(prior, name, asked), name)


def load_study(
    name: str | os.PathLike[str],
    overrides: Mapping[str, object] | None = None,
    tables: Sequence[TableSource] = (),
) -> Study:
    """A shipped study, a YAML file or a study folder, with dotted overrides and more tables."""
    path = _find(name)
    source = name if isinstance(name, str) and name in SHIPPED else str(path)
    data = _read(path, source)
    suite = data.get("suite")
    if isinstance(suite, dict) and isinstance(suite.get("tables"), list):
        for table in suite["tables"]:
            if isinstance(table, dict) and isinstance(table.get("path"), str) and table["path"]:
                table["path"] = str(path.parent / typed_path(table["path"]))
    data = override(data, overrides or {})
    starts = data.pop("starts", None) or []
    if tables and isinstance(suite := data.setdefault("suite", {}), dict):
        given = suite.get("tables", [])
        suite["tables"] = [*given, *tables] if isinstance(given, list | tuple) else given
    study = validate(Study, data, source)
    points = _read_starts(study, starts, Path() if "starts" in (overrides or {}) else path.parent)
    return study.model_copy(update={"suite": study.suite.resolved(Path.cwd()), "starts": points})


def _read_starts(study: Study, starts: object, base: Path) -> tuple[Point, ...]:
    entries = starts if isinstance(starts, list | tuple) else [starts]
    if len(entries) > MAX_STARTS:
        raise ConfigError(f"starts has {len(entries):,} priors, and the limit is {MAX_STARTS:,}.")
    points = []
    for index, entry in enumerate(entries, 1):
        source = f"Start {index}"
        if entry == "reference":
            raise ConfigError(f"{source} is the reference, which is always trial 0. Leave it out.")
        if isinstance(entry, str | os.PathLike):
            source += f" ({entry})"
            entry = load_prior(entry if entry == "tuned" else base / typed_path(entry))
        if isinstance(entry, Prior):
            # A found prior carries the table sizes of its own study, and this one has others.
            given = dict(flatten(entry.model_dump(mode="json", exclude_unset=True)))
            sizes = {path for path in SIZE_PATHS if given.pop(path, None)}
            searched = (path for path in study.space if field_of(path) in sizes)
            entry = given | {path: value_at(entry, path) for path in searched}
        if not isinstance(entry, dict):
            raise ConfigError(
                f"{source} = {brief(entry)}: give `tuned`, a prior's file, "
                "or a mapping such as {layout.edge_bias: 2}."
            )
        points.append(start_point(study, entry, source))
    return tuple(points)


def _find(name: str | os.PathLike[str]) -> Path:
    if isinstance(name, str) and name in SHIPPED:
        return SHIPPED[name]
    path = typed_path(name)
    if not path.exists():
        raise ConfigError(f"There is no study file {str(name)!r}. {_shipped_hint(name)}")
    return path / STUDY_FILE if path.is_dir() else path


def _shipped_hint(name: object) -> str:
    return f"Did you mean {nearest(name, list(SHIPPED))}? Shipped studies: {', '.join(SHIPPED)}."


def _read(path: Path, source: str) -> dict[str, Any]:
    # A block whose lines are all commented out reads as null.
    data = {
        key: value
        for key, value in read_yaml(path).items()
        if value is not None or key not in Study.model_fields
    }
    data.setdefault("name", path.stem.lstrip(".")[:100])
    base = data.pop("extends", None)
    if base is None:
        return data
    if not isinstance(base, str) or base not in SHIPPED:
        raise ConfigError(
            f"{source}: extends = {brief(base)}: not a shipped study. {_shipped_hint(base)}"
        )
    inherited = _read(SHIPPED[base], base)
    if "space" in data:
        # Merged spaces could only grow, and the usual reason to write one is to narrow it.
        del inherited["space"]
        inherited.pop("starts", None)  # they were points of that space
    return _merge(inherited, data)


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merge(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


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
    """A study's data with other values at dotted keys."""
    data = copy.deepcopy(data)
    for key, value in overrides.items():
        parts = key.split(".")
        if len(parts) > MAX_DEPTH:
            raise ConfigError(f"The key {brief(key)} is nested over {MAX_DEPTH} deep.")
        if parts[0] == "space" and len(parts) > 1:
            # A path of φ is one key of the space, dots and all.
            cut = len(parts) - (parts[-1] in {*Interval.model_fields, *Choices.model_fields})
            parts = ["space", ".".join(parts[1:cut]), *parts[cut:]]
            if isinstance(data.get("space"), dict):
                # Setting a pair whole replaces the entries for its ends.
                ends = [f"{parts[1]}.{end}" for end in ENDS]
                data["space"] = {path: x for path, x in flatten(data["space"]) if path not in ends}
        block = data
        for depth, part in enumerate(parts[:-1], 1):
            block = block.setdefault(part, {})
            if not isinstance(block, dict):
                whole = ".".join(parts[:depth])
                raise ConfigError(f"Cannot set {key}: {whole} has no keys. Set {whole} whole.")
        block[parts[-1]] = value
    return data
