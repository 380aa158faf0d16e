"""A study folder: its files, its lock, and the check that it still holds the same study."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import objectives
from dagzoo import Prior
from dagzoo.core.files import atomic_write, typed_path
from dagzoo.core.settings import Block, ConfigError, brief
from prior_search.record.confirmation import Confirmation
from prior_search.record.files import FORMAT, read_json, write_text
from prior_search.record.models import ModelStore
from prior_search.record.results import Ranking, Trial
from prior_search.settings.loading import STUDY_FILE, load_study
from prior_search.settings.study import Study
from prior_search.settings.template import to_yaml

if TYPE_CHECKING:
    import pandas as pd

    from objectives import Suite

DRAFTS = ".*.[0-9]*.part*"  # what `atomic_write` leaves when it is killed
LOCK = ".lock"
TRIALS = "trials/[0-9]*/trial.json"


class Fingerprint(Block):
    """Marks a folder as a study's, and says what its scores are of: study.yaml may be edited."""

    format: int = FORMAT
    study: Study
    suite: str
    tables: dict[str, str]


class Busy(ConfigError):
    """Another process is writing to the folder."""


class StudyFolder:
    """The files of one study, wherever they have been moved or copied."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = typed_path(path)
        self.fingerprint = self.path / "prior-search.json"
        self.best_prior = self.path / "best_prior.yaml"
        self.report = self.path / "report.html"
        self.baselines = self.path / "baselines.parquet"
        self.confirmation = self.path / "confirmation.json"
        self.judgements = self.path / "confirmation" / "judged"
        self.optuna = self.path / "optuna.db"
        self.mlflow = self.path / "mlflow.db"
        self.artifacts = self.path / "artifacts"

    @property
    def exists(self) -> bool:
        return self.fingerprint.is_file() and (self.path / STUDY_FILE).is_file()

    @property
    def _has_results(self) -> bool:
        return self.best_prior.exists() or any(self.path.glob(TRIALS))

    def trial_path(self, number: int) -> Path:
        return self.path / "trials" / f"{number:04d}"

    def read_study(self, overrides: Mapping[str, object] | None = None) -> Study:
        if not self.exists:
            raise ConfigError(
                f"{self.path} is not a study folder. `prior-search run STUDY --out DIR` makes one."
            )
        study = load_study(self.path)
        self.check(study)
        return load_study(self.path, overrides) if overrides else study

    def read_trials(self) -> StoredTrials:
        return StoredTrials(self)

    def read_confirmation(self, study: Study) -> Confirmation | None:
        """None unless it is of these trials, under this study's settings."""
        if not self.confirmation.exists():
            return None
        found = read_json(Confirmation, self.confirmation)
        current = (found.trials, found.settings) == (len(self.read_trials()), study.confirmation)
        return found if current else None

    def models(self, suite: str, budget_scale: int = 1) -> ModelStore:
        """Those that confirmation trained at this budget and scored on the suite with this hash."""
        name = suite if budget_scale == 1 else f"{suite}-{budget_scale}x"
        return ModelStore(self.path / "confirmation" / name)

    def read_ranking(self, overrides: Mapping[str, object] | None = None) -> Ranking:
        """The finished trials, under the study's objective or with `objective.` keys changed."""
        for key in overrides or {}:
            if key.partition(".")[0] != "objective":
                raise ConfigError(
                    f"{key}: only objective keys can change without training again, "
                    "as in objective.lambda_worst=1."
                )
        study, trials = self.read_study(overrides), list(self.read_trials().values())
        if len({trial.result.suite for trial in trials if trial.result}) > 1:
            raise ConfigError(f"{self.path} mixes trials that were scored on different episodes.")
        for index, trial in enumerate(trials):
            if trial.result and overrides:
                result = objectives.reweigh(trial.result, study.objective)
                trials[index] = trial.model_copy(update={"result": result})
        confirmation = self.read_confirmation(study)
        reweighed = bool(overrides) and study.objective != self.read_study().objective
        ranked = study.objective, tuple(trials), study.pareto, confirmation, reweighed
        return Ranking(self.path, study.name, *ranked)

    def choose(self, number: int | None) -> Trial:
        """The trial with this number, or else the winner."""
        ranking = self.read_ranking()
        if number is None:
            if ranking.best is None:
                raise ConfigError(f"No trial in {self.path} can win yet. Name one with --trial.")
            return ranking.best
        for trial in ranking.trials:
            if trial.number == number:
                return trial
        raise ConfigError(
            f"{self.path} has no finished trial {number}; it has {len(ranking.trials)}, from 0."
        )

    def read_prior(self, number: int) -> Prior:
        path = self.trial_path(number) / "prior.yaml"
        if not path.exists() and (trial := self.read_trials().get(number)):
            raise ConfigError(f"Trial {number} has no valid φ. {trial.reason}")
        return Prior.from_yaml(path)

    def check(self, study: Study) -> None:
        """Refuse a folder that holds something else, or results under other settings."""
        if self.fingerprint.is_file():
            stored = read_json(Fingerprint, self.fingerprint).study
            if self._has_results:
                self._refuse(list(_changes(_settings(stored), _settings(study), "")))
        elif self.path.exists() and not _is_empty(self.path):
            raise ConfigError(
                f"{self.path} exists and is not a study folder. Choose another with --out."
            )

    def check_suite(self, suite: Suite) -> None:
        """Refuse episodes other than those that the stored trials were scored on."""
        stored = read_json(Fingerprint, self.fingerprint)
        changes = [
            f"table {name}: "
            + ("added" if not was else "changed" if name in suite.table_hashes else "removed")
            for name in stored.tables | suite.table_hashes
            if (was := stored.tables.get(name)) != suite.table_hashes.get(name)
        ]
        if stored.suite != suite.hash:
            self._refuse(changes or ["the episodes: a table's role or a library's version changed"])

    def _refuse(self, changes: list[str]) -> None:
        if changes:
            raise ConfigError(
                f"{self.path} holds trials that cannot be ranked with these changes:\n  "
                + "\n  ".join(changes)
                + "\nUndo them to carry on, or start a new study in another folder with --out."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the one writer. The system lifts the lock when its process ends, however it ends."""
        from filelock import FileLock, Timeout

        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise Busy(f"Another prior-search is writing to {self.path}. Let it end.") from None
        try:
            places = ("", "trials/", "confirmation/*/", "confirmation/*/*/")
            for draft in (d for place in places for d in list(self.path.glob(place + DRAFTS))):
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise ConfigError(
                f"The disk is full under {self.path}. No finished trial is lost: make room or "
                "move the folder, and the same command carries on."
            ) from None
        finally:
            lock.release()

    def begin(self, study: Study, suite: Suite) -> None:
        """Make the folder this study's, or make sure that it is. Needs the lock."""
        self.check(study)
        fingerprint = Fingerprint(study=study, suite=suite.hash, tables=suite.table_hashes)
        if self._has_results:
            self.check_suite(suite)
        elif not self.exists or read_json(Fingerprint, self.fingerprint) != fingerprint:
            # Settings that gave no trial may be mended, and these were made under the old ones.
            for path in (self.optuna, self.mlflow, self.baselines):
                path.unlink(missing_ok=True)
            write_text(self.fingerprint, fingerprint.model_dump_json(indent=1))
        write_text(self.path / STUDY_FILE, to_yaml(study))

    def write_best(self, trial: Trial | None) -> None:
        if trial is None:
            self.best_prior.unlink(missing_ok=True)
            return
        text = (self.trial_path(trial.number) / "prior.yaml").read_bytes()
        if not self.best_prior.exists() or self.best_prior.read_bytes() != text:
            write_text(self.best_prior, self.read_prior(trial.number).to_yaml())

    def write_trial(
        self,
        trial: Trial,
        prior: Prior | None,
        scores: pd.DataFrame | None = None,
        steps: pd.DataFrame | None = None,
        traceback: str | None = None,
    ) -> None:
        """A trial's files appear together or not at all."""
        path = self.trial_path(trial.number)
        shutil.rmtree(path, ignore_errors=True)
        with atomic_write(path) as draft:
            draft.mkdir(parents=True)
            write_text(draft / "trial.json", trial.model_dump_json())
            if prior is not None:
                write_text(draft / "prior.yaml", prior.to_yaml())
            if scores is not None:
                objectives.write_scores(draft / "scores.parquet", scores)
            if steps is not None:
                with atomic_write(draft / "steps.parquet") as file:
                    file.write_bytes(steps.to_parquet(index=False))
            if traceback is not None:
                write_text(draft / "traceback.txt", traceback)


class StoredTrials(Mapping[int, Trial]):
    """A folder's finished trials in order of number, each read when it is asked for."""

    def __init__(self, folder: StudyFolder) -> None:
        self._folder = folder
        names = (path.parent.name for path in folder.path.glob(TRIALS))
        self._numbers = {int(name) for name in names if name.isdecimal()}

    def add(self, number: int) -> None:
        self._numbers.add(number)

    def __getitem__(self, number: int) -> Trial:
        if number not in self._numbers:
            raise KeyError(number)
        return read_json(Trial, self._folder.trial_path(number) / "trial.json")

    def __contains__(self, number: object) -> bool:
        return number in self._numbers

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._numbers))

    def __len__(self) -> int:
        return len(self._numbers)


def sqlite_url(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path.resolve())).render_as_string()


def is_absent(store: Path) -> bool:
    """SQLite leaves an empty file where it looked for one that had been deleted."""
    return not (store.exists() and store.stat().st_size)


def _is_empty(path: Path) -> bool:
    """But for what a kill during a study's first moments may leave."""
    return path.is_dir() and all(
        entry.name in (LOCK, ".DS_Store") or entry.match(DRAFTS) for entry in path.iterdir()
    )


def _settings(study: Study) -> dict[str, Any]:
    """All that a trial's scores depend on. Tables are compared by content, since files move."""
    free: dict[str, Any] = dict.fromkeys(
        ["name", "trials", "confirmation", "stores", "limits"], True
    )
    return study.model_dump(
        mode="json", exclude=free | {"suite": {"tables"}, "training": {"device"}}
    )


def _changes(old: object, new: object, key: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            inner = f"{key}.{name}".lstrip(".")
            yield from _changes(old.get(name, "unset"), new.get(name, "unset"), inner)
    elif old != new:
        yield f"{key}: was {brief(old)}, is now {brief(new)}"
