"""A trial's files: written together, and checked as they are read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from math import isclose
from pathlib import Path
from typing import TYPE_CHECKING

import objectives
from dagzoo.core.files import atomic_write
from dagzoo.core.settings import ConfigError
from dagzoo.core.yaml_files import read_yaml
from dagzoo.sources.base import TaskSource
from prior_search.record.files import Damaged, read_checked, read_record, write_json, write_text
from prior_search.record.marks import unused_name
from prior_search.record.results import Trial
from prior_search.settings.study import Study

if TYPE_CHECKING:
    import pandas as pd

TRIALS = "trials/[0-9]*/trial.json"
# Release 0.1.0 wrote no checksums, so its files are held to what the study's settings imply.
Settings = Callable[[], Study]
FIELDS_OF_FIRST_RELEASE = 59


class StoredTrials(Mapping[int, Trial]):
    """A folder's finished trials in order of number, each read when it is asked for."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        names = (path.parent.name for path in folder.glob(TRIALS))
        self._numbers = {int(name) for name in names if name.isdecimal()}

    def add(self, number: int) -> None:
        self._numbers.add(number)

    def __getitem__(self, number: int) -> Trial:
        if number not in self._numbers:
            raise KeyError(number)
        return read_trial(trial_path(self._folder, number), self._settings)

    def __contains__(self, number: object) -> bool:
        return number in self._numbers

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._numbers))

    def __len__(self) -> int:
        return len(self._numbers)


def trial_path(folder: Path, number: int) -> Path:
    return folder / "trials" / f"{number:04d}"


def write_trial(
    path: Path,
    trial: Trial,
    prior: TaskSource | None,
    scores: pd.DataFrame | None,
    steps: pd.DataFrame | None,
    traceback: str | None,
) -> None:
    """A trial's files appear together or not at all."""
    if path.exists():  # without its trial.json, and perhaps with the user's notes
        path.rename(unused_name(path))
    with atomic_write(path) as draft:
        draft.mkdir(parents=True)
        if prior is not None:
            write_text(draft / "prior.yaml", prior.to_yaml())
        if scores is not None:
            objectives.write_scores(draft / "scores.parquet", scores)
        if steps is not None:
            with atomic_write(draft / "steps.parquet") as file:
                file.write_bytes(steps.to_parquet(index=False))
        if traceback is not None:
            write_text(draft / "traceback.txt", traceback)
        write_json(draft / "trial.json", trial, sorted(draft.iterdir()))


def read_trial(path: Path, settings: Settings) -> Trial:
    record = path / "trial.json"
    trial, files = read_record(Trial, record)
    if trial.number != int(path.name):
        raise Damaged(record, f"it is that of trial {trial.number}")
    if files is None and not _adds_up(trial, settings()):
        raise Damaged(record, "its scores do not add up")
    return trial


def read_prior_text(path: Path, settings: Settings) -> str:
    """The trial's prior.yaml, if it is as it was written."""
    trial, files = read_record(Trial, path / "trial.json")
    file = path / "prior.yaml"
    if not file.exists() and trial.reason and "prior.yaml" not in (files or ()):
        raise ConfigError(f"Trial {trial.number} has no valid prior. {trial.reason}")
    content = read_checked(file, (files or {}).get(file.name))
    if files is None and not (content.endswith(b"\n") and _is_its_prior(file, trial, settings())):
        raise Damaged(file, "it is not the whole prior that the trial's parameters give")
    return content.decode().replace("\r\n", "\n")


def read_steps(path: Path) -> pd.DataFrame:
    import pandas as pd
    import pyarrow as pa

    file, files = path / "steps.parquet", read_record(Trial, path / "trial.json")[1]
    try:
        return pd.read_parquet(pa.BufferReader(read_checked(file, (files or {}).get(file.name))))
    except (OSError, pa.ArrowException) as error:
        raise Damaged(file, error) from None


def _adds_up(trial: Trial, study: Study) -> bool:
    if trial.result is None:
        return trial.reason is not None or trial.projected is not None
    try:
        again = trial.model_copy(
            update={"result": objectives.reweigh(trial.result, study.objective)}
        )
    except ValueError, LookupError, ZeroDivisionError:  # a family or a seed is gone
        return False
    pairs = zip(trial.scores.values(), again.scores.values(), strict=True)
    return len(trial.seeds) == study.seeds and all(isclose(a or 0, b or 0) for a, b in pairs)


def _is_its_prior(file: Path, trial: Trial, study: Study) -> bool:
    try:
        # Counted, since fields that later releases add are rightly absent.
        fields = sum(len(block) for block in read_yaml(file).values() if isinstance(block, dict))
        expected = study.prior_of(trial.number, trial.params)
        same = TaskSource.from_yaml(file).model_dump() == expected.model_dump()
    except ConfigError:
        return False
    return same and fields == FIELDS_OF_FIRST_RELEASE
