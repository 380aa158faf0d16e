"""Output paths, checked before the work that fills them."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError
from prior_search.record.folder import StudyFolder
from prior_search.record.marks import is_ours


def checkpoint_path(out: Path) -> Path:
    def is_checkpoint(path: Path) -> bool:
        from sandwich.checkpoint import read_tensors

        try:
            read_tensors(path, "checkpoint")
        except ConfigError:
            return False
        return True

    return writable(out, is_checkpoint, "a checkpoint as `train` wrote it")


def inspection_path(out: Path) -> Path:
    return writable(out, lambda path: is_ours(path, "inspection"), "a page as `inspect` wrote it")


def export_path(out: Path, folder: StudyFolder) -> Path:
    def is_export(path: Path) -> bool:
        of_a_trial = path.resolve().with_name("trial.json").exists()
        return not of_a_trial and is_ours(path, "prior", folder.path.glob("trials/*/prior.yaml"))

    return writable(out, is_export, "a prior as `export` wrote it")


def writable(path: Path, replaceable: Callable[[Path], bool], kind: str) -> Path:
    """`path` with links followed and its folder made, unless writing there would lose anything."""
    path = typed_path(path)
    if path.exists() and not path.is_file():
        raise ConfigError(f"{path} is not a file. Give -o a file's name.")
    if path.exists() and path.stat().st_size and not replaceable(path):
        raise ConfigError(
            f"{path} exists and is not {kind}, so it is left as it is. "
            "Delete it, or give -o another name."
        )
    try:
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None
    return path
