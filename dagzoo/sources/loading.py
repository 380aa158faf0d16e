"""From a prior's name, file or settings to its task source."""

import os
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, cast, get_args

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError, brief, nearest, validate
from dagzoo.core.yaml_files import MAX_DEPTH, read_yaml
from dagzoo.prior import SIZE_BLOCKS, Prior
from dagzoo.sources.base import Sizes, TaskSource
from dagzoo.sources.dump import Dump
from dagzoo.sources.factory import Factory
from dagzoo.sources.mixture import Mixture
from dagzoo.sources.paths import ENDS, Paths, flatten, place
from dagzoo.sources.reading import Reading
from dagzoo.sources.tabicl import TabICL
from dagzoo.task import Kind

# Each kind of source, by the key that marks its files. A file with none of them is dagzoo's φ.
SOURCES: dict[str, type[TaskSource]] = {
    "factory": Factory,
    "tabicl": TabICL,
    "dump": Dump,
    "mixture": Mixture,
}
# Whatever the kind of prior, either spelling sets a size.
SIZE_PATHS = {
    f"{block}.{name}": name for name, own in SIZE_BLOCKS.items() for block in (own, "sizes")
}


def shipped_priors() -> dict[str, Path]:
    found = sorted(Path(str(files("studies")), "priors").glob("*.yaml"))
    return {path.stem: path for path in found if len(path.suffixes) == 1}


def load_prior(
    name: str | os.PathLike[str], overrides: Mapping[str, object] | None = None
) -> TaskSource:
    """A shipped prior, a prior file, an HDF5 dump or a Parquet folder of tasks.

    `overrides` changes its settings by path, as in {"task.classes": 2, "sizes.train_rows": 96}.
    """
    return changed(find_prior(name, Reading()), overrides or {}, os.fspath(name))


def find_prior(name: str | os.PathLike[str], reading: Reading) -> TaskSource:
    shipped = shipped_priors()
    if isinstance(name, str) and name in shipped:
        return read_file(shipped[name], reading)
    path = reading.folder / typed_path(name)
    if not os.path.lexists(path):
        raise ConfigError(
            f"There is no prior {str(name)!r}. Did you mean {nearest(name, [*shipped])}? Give "
            f"{', '.join(shipped)}, or the path of a YAML file, an HDF5 dump or a folder of tasks."
        )
    return Dump.of(path) if Dump.is_at(path) else read_file(path, reading)


def read_file(path: Path, reading: Reading) -> TaskSource:
    return read_settings(read_yaml(path), str(path), reading.entering(path))


def read_settings(data: Mapping[Any, Any], source: str, reading: Reading) -> TaskSource:
    """Keys may be nested or dotted, and may name one end of a pair."""
    nested: dict[Any, Any] = {}
    ends = {}
    for keys, value in _entries(data, ()):
        path = ".".join(map(str, keys))
        if len(keys) > MAX_DEPTH:
            raise ConfigError(f"{source}: the key {brief(path)} is nested over {MAX_DEPTH} deep.")
        if keys[-1] in ENDS and len(keys) > 2 and "options" not in keys:
            ends[path] = value
            continue
        block: Any = nested
        for key in keys[:-1]:
            block = block.setdefault(key, {}) if isinstance(block, dict) else None
        if not isinstance(block, dict) or keys[-1] in block:
            raise ConfigError(f"{source}: {path} is given twice.".removeprefix(": "))
        block[keys[-1]] = value
    marks = [key for key in SOURCES if key in nested]
    if len(marks) > 1:
        raise ConfigError(f"{source}: give only one of {' and '.join(marks)}.".removeprefix(": "))
    if not marks and (strays := nested.keys() - {"format", *Prior.model_fields}):
        for stray in strays:  # a misspelt mark would be taken for a misspelt block of φ
            if (meant := nearest(stray, [*Prior.model_fields, *SOURCES])) in SOURCES:
                problem = f"{source}: {brief(stray)}: unknown key. Did you mean {meant}?"
                raise ConfigError(problem.removeprefix(": "))
    prior = validate(SOURCES[marks[0]] if marks else Prior, nested, source, reading)
    return changed(prior, ends, source)


def _entries(data: Mapping[Any, Any], above: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    """The keys down to each value. An option's value is the user's own, dots and all."""
    for key, value in data.items():
        keys = (*above, *(key.split(".") if isinstance(key, str) else [key]))
        if isinstance(value, dict) and value and "options" not in keys[:-1]:
            yield from _entries(value, keys)
        else:
            yield keys, dict(value) if isinstance(value, dict) else value


def changed(prior: TaskSource, overrides: Mapping[str, object], source: str) -> TaskSource:
    """`prior` with other values at these paths, which may be dotted or nested."""
    if (kind := overrides.get("task")) in get_args(Kind):  # as a study says it
        rest = {path: value for path, value in overrides.items() if path != "task"}
        if (prior := prior.with_kind(cast(Kind, kind))).task_kind != kind:
            raise ConfigError(f"{source} makes only {prior.task_kind} tasks.")
        return changed(prior, rest, source)
    if not overrides:
        return prior
    known, values = Paths(prior), {}
    sizes: dict[str, Any] = {}
    for path, value in flatten(overrides, lambda path: path in known and path not in SIZE_PATHS):
        whole, _, end = path.rpartition(".")
        name = SIZE_PATHS.get(whole if end in ENDS else path)
        if name is None or path in known:
            values[path] = value
        elif end in ENDS:
            held = sizes.get(name, getattr(prior.table_sizes, name))
            low, high = held if isinstance(held, list | tuple) and len(held) == 2 else [held] * 2
            sizes[name] = [value, high] if end == "min" else [low, value]
        else:
            sizes[name] = value
    resized = prior.with_sizes(validate(Sizes, sizes, source).given) if sizes else prior
    if sizes and resized is prior:
        raise ConfigError(f"{source} holds stored tasks, whose sizes cannot be changed.")
    return place(dict(known.flatten(values, f"{source}: " * bool(source))), resized, source)


def as_source(data: object, info: ValidationInfo) -> TaskSource:
    """A task source from a setting that holds one, names one, or spells one out."""
    if isinstance(data, TaskSource):
        return data
    if isinstance(data, str | os.PathLike):
        return find_prior(data, Reading.of(info))
    if isinstance(data, dict):
        return read_settings(data, "", Reading.of(info))
    raise ValueError("give a prior's name, the path of its file, or its settings")


AnySource = Annotated[SerializeAsAny[TaskSource], BeforeValidator(as_source)]
