"""A user's module, from the folder that their prior names or else from those that are installed."""

import ast
import hashlib
import sys
from functools import lru_cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from dagzoo.core.settings import ConfigError


class Imported(NamedTuple):
    module: ModuleType
    digest: str  # of its code, without comments and layout


def is_in(name: str, folder: Path) -> bool:
    path = folder.joinpath(*name.split("."))
    return Path(f"{path}.py").is_file() or (path / "__init__.py").is_file()


def import_from(name: str, folder: str | None) -> Imported:
    """A plain file in the folder is read again once it has changed."""
    file = Path(folder or "", f"{name}.py")
    stamp = (file.stat().st_mtime_ns, file.stat().st_size) if folder and file.is_file() else None
    return _import(name, folder, stamp)


@lru_cache
def _import(name: str, folder: str | None, stamp: tuple[int, int] | None) -> Imported:
    if folder and folder not in sys.path:
        sys.path.append(folder)  # last, so that its files hide no installed module
    try:
        module = _run(Path(folder or "", f"{name}.py")) if stamp else import_module(name)
    except Exception as error:
        lost = isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}.")
        raise ConfigError(
            f"there is no module {name}{f' in {folder}' * bool(folder)}. Put it beside the prior "
            "file, name its `folder` there, or install it wherever trials run."
            if lost
            else f"importing {name} raised {type(error).__name__}: {error}"
        ) from error
    file = Path(getattr(module, "__file__", None) or "")
    if folder and is_in(name, Path(folder)) and not file.is_relative_to(folder):
        raise ConfigError(f"{name} is in {folder}, but also at {file}. Rename one of them.")
    code = ast.unparse(ast.parse(file.read_bytes())) if file.suffix == ".py" else ""
    return Imported(module, hashlib.sha256(code.encode()).hexdigest()[:12])


def _run(file: Path) -> ModuleType:
    """Under a name of its own, since two priors may each have a my_prior.py."""
    alias = f"{file.stem}_{hashlib.sha256(bytes(file)).hexdigest()[:8]}"
    spec = spec_from_file_location(alias, file)
    assert spec is not None
    module = sys.modules[alias] = module_from_spec(spec)
    # Python's cache of bytecode misses an edit that is made within the same second.
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module
