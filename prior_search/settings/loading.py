"""Finding and reading the study that a user names, with those that it extends."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import studies
from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError, brief, nearest, validate
from dagzoo.core.yaml_files import read_yaml
from dagzoo.sources.loading import changed, shipped_priors
from dagzoo.sources.reading import Reading
from objectives.tables.source import TableSource
from prior_search.settings.learners import make_way
from prior_search.settings.migration import migrated, with_defaults
from prior_search.settings.overrides import override
from prior_search.settings.priors import NamedPrior
from prior_search.settings.starts import BestOf, read_starts
from prior_search.settings.study import Study

SHIPPED = {path.stem: path for path in sorted(Path(studies.__file__).parent.glob("*.yaml"))}
STUDY_FILE = "study.yaml"
MAX_EXTENDS = 16
PRIOR_KEYS = ("prior", "baseline")
CHOICE_KEYS = ("model", "model.name", "model.factory", "models")


def load_study(
    name: str | os.PathLike[str],
    overrides: Mapping[str, object] | None = None,
    tables: Sequence[TableSource] = (),
    *,
    defaults: Mapping[str, object] | None = None,
    best_of: BestOf = lambda _: None,
) -> Study:
    """A shipped study, a YAML file or a study folder, with dotted overrides and more tables.

    `defaults` are values for keys that none of the user's files set.
    """
    path = _find(name, Path())
    source = name if isinstance(name, str) and name in SHIPPED else str(path)
    first, later = dict(overrides or {}), {}
    for key in list(first):  # these may reach into `tables`, or into a prior that is yet to be read
        if key.startswith(("suite.tables.", "prior.", "baseline.")):
            later[key] = first.pop(key)
    data = _read(path, source, dict(defaults or {}))
    make_way(data, override({}, {key: x for key, x in first.items() if key in CHOICE_KEYS}))
    data = override(data, first)
    if tables and isinstance(suite := data.setdefault("suite", {}), dict):
        given, more = suite.get("tables", []), [t.model_dump(exclude_unset=True) for t in tables]
        suite["tables"] = [*given, *more] if isinstance(given, list | tuple) else given
    for key in PRIOR_KEYS:
        inner = [dotted for dotted in later if dotted.startswith(f"{key}.")]
        if changes := {dotted.partition(".")[2]: later.pop(dotted) for dotted in inner}:
            named = NamedPrior.read(
                data.get(key) or data.get("prior") or "reference", key, Reading()
            )
            prior = changed(named.prior, changes, key)
            data[key] = NamedPrior(name=f"{named.name} (changed)", prior=prior)
    data = override(data, later)
    entries = data.pop("starts", None) or []
    study = validate(Study, data, source)
    starts = read_starts(study, entries, best_of)
    return study.model_copy(update={"suite": study.suite.resolved(Path.cwd()), "starts": starts})


def _find(name: str | os.PathLike[str], folder: Path) -> Path:
    if isinstance(name, str) and name in SHIPPED:
        return SHIPPED[name]
    path = folder / typed_path(name)
    if not path.exists():
        raise ConfigError(
            f"There is no study file {str(name)!r}. Did you mean {nearest(name, [*SHIPPED])}? "
            f"Shipped studies: {', '.join(SHIPPED)}."
        )
    return path / STUDY_FILE if path.is_dir() else path


def _read(
    path: Path, source: str, defaults: dict[str, Any], trail: tuple[Path, ...] = ()
) -> dict[str, Any]:
    """The file's data over that of the studies that it extends."""
    # A block whose lines are all commented out reads as null.
    data = {
        k: x for k, x in read_yaml(path).items() if x is not None or k not in Study.model_fields
    }
    data.setdefault("name", path.stem.lstrip(".")[:100])
    base, trail = data.pop("extends", None), (*trail, path.resolve())
    try:
        data = _from_folder(migrated(data), path.parent)
        parent = None if base is None else _find_parent(base, trail)
    except ValueError as error:
        raise ConfigError(f"{source}: {error}") from None
    if parent is None:
        return (
            override(data, defaults) if path in SHIPPED.values() else with_defaults(data, defaults)
        )
    inherited = _read(parent, base if base in SHIPPED else str(parent), defaults, trail)
    if "space" in data:
        # Merged spaces could only grow, and the usual reason to write one is to narrow it.
        inherited.pop("space", None)
        inherited.pop("starts", None)  # they were chosen for that space
    make_way(inherited, data)
    return _merge(inherited, data)


def _find_parent(base: object, trail: tuple[Path, ...]) -> Path:
    try:
        if not isinstance(base, str):
            raise ConfigError("give one shipped study's name, or the path of a file or a folder.")
        parent = _find(base, trail[-1].parent)
        if parent.resolve() in trail:
            raise ConfigError("these studies extend each other in a circle.")
        if len(trail) > MAX_EXTENDS:
            raise ConfigError(f"studies may extend each other only {MAX_EXTENDS} deep.")
    except ConfigError as error:
        raise ConfigError(f"extends = {brief(base)}: {error}") from None
    return parent


def _from_folder(data: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The data with whatever it names by a path found from the folder of its own file."""
    suite = data.get("suite")
    if isinstance(suite, dict) and isinstance(suite.get("tables"), list):
        for table in suite["tables"]:
            if isinstance(table, dict) and isinstance(table.get("path"), str) and table["path"]:
                table["path"] = str(folder / typed_path(table["path"]))
    for key in PRIOR_KEYS:
        if data.get(key) is not None:
            data[key] = NamedPrior.read(data[key], key, Reading(folder))
    if starts := data.get("starts"):
        shipped = shipped_priors()
        data["starts"] = [
            folder / typed_path(entry) if isinstance(entry, str) and entry not in shipped else entry
            for entry in (starts if isinstance(starts, list) else [starts])
        ]
    return data


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merge(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }
