"""A study folder: its files, its lock, and the check that it still holds the same study."""

from __future__ import annotations

import errno
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import objectives
from dagzoo import TaskSource
from dagzoo.core.files import typed_path
from dagzoo.core.settings import ConfigError
from prior_search.record import trials as trial_files
from prior_search.record.confirmation import Confirmation
from prior_search.record.files import Damaged, read_json, write_text
from prior_search.record.fingerprint import Fingerprint, input_changes, setting_changes
from prior_search.record.marks import checksum, is_ours, marked, place_for, unused_name
from prior_search.record.models import ModelStore
from prior_search.record.results import Ranking, Trial, require_one_precision
from prior_search.record.trials import TRIALS, StoredTrials
from prior_search.settings.confirming import Confirming
from prior_search.settings.loading import STUDY_FILE, load_study
from prior_search.settings.migration import FORMAT_1_MEANT
from prior_search.settings.priors import NamedPrior
from prior_search.settings.study import Study
from prior_search.settings.template import to_yaml

if TYPE_CHECKING:
    import pandas as pd

    from objectives import Suite

# What `atomic_write` leaves when it is killed, and what SQLite and MLflow add to a store's draft.
DRAFT = re.compile(r"\.(.+\.\d+\.part|\w+\.db\.\d+\.part.+)")
LOCK = ".lock"
BEST_TRIALS = 3  # that another study starts from
MOST_CHANGES = 12  # that an error lists


class Busy(ConfigError):
    """Another process is writing to the folder."""


class StudyFolder:
    """The files of one study, wherever they have been moved or copied."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = typed_path(path)
        self.fingerprint = self.path / "prior-search.json"
        self.baselines = self.path / "baselines.parquet"
        self.confirmation = self.path / "confirmation.json"
        self.judgements = self.path / "confirmation" / "judged"
        self.optuna = self.path / "optuna.db"
        self.mlflow = self.path / "mlflow.db"
        self.artifacts = self.path / "artifacts"

    @property
    def best_prior(self) -> Path:
        """Where the winner's prior goes: beside best_prior.yaml if the user has changed that."""
        return place_for(self.path / "best_prior.yaml", "prior", "trials/*/prior.yaml")

    @property
    def report(self) -> Path:
        """Where the report goes: beside report.html if that is changed or another page."""
        return place_for(self.path / "report.html", "report", "artifacts/*/artifacts/report.html")

    def kept(self) -> list[str]:
        """A note on each of the user's files that stands where one of ours would go."""
        places = {"best_prior.yaml": self.best_prior, "report.html": self.report}
        return [
            f"{self.path / name} is not as prior-search wrote it, so it is left as it is. "
            f"The study's own is {path}."
            for name, path in places.items()
            if path.name != name and path.exists()
        ]

    @cached_property
    def stored_study(self) -> Study:
        """The settings that the trials ran under."""
        return read_json(Fingerprint, self.fingerprint).study

    @property
    def exists(self) -> bool:
        return self.fingerprint.is_file() and (self.path / STUDY_FILE).is_file()

    @property
    def has_results(self) -> bool:
        return self.best_prior.exists() or any(self.path.glob(TRIALS))

    def trial_path(self, number: int) -> Path:
        return trial_files.trial_path(self.path, number)

    def read_study(self, overrides: Mapping[str, object] | None = None) -> Study:
        if not self.exists:
            raise ConfigError(
                f"{self.path} is not a study folder. `prior-search run STUDY --out DIR` makes one."
            )
        study = load_study(self.path)
        self.check(study)
        return load_study(self.path, overrides) if overrides else study

    def defaults(self) -> dict[str, Any]:
        """What the keys that a study file leaves out meant when this folder was made."""
        if not (self.fingerprint.is_file() and self.has_results and self.stored_study):
            return {}
        version = json.loads(self.fingerprint.read_bytes())["study"].get("format")
        first_weights = {"model.initial_weights": self.stored_study.model.initial_weights}
        if version == 1:
            return FORMAT_1_MEANT | first_weights
        # Its tables may have chosen that task.
        return {"task": "regression"} if self.stored_study.task == "regression" else {}

    def best_priors(self) -> list[NamedPrior] | None:
        """The winner's, and then those of the next trials by J. None if this is no study."""
        if not self.exists:
            return None
        ranking = self.read_ranking()
        if ranking.best is None:
            raise ConfigError(f"No trial in {self.path} can win yet, so it gives no start.")
        others = [trial for trial in ranking.ranked if trial.merit(ranking.objective) is not None]
        numbers = [*dict.fromkeys(trial.number for trial in [ranking.best, *others])]
        return [
            NamedPrior(name=f"trial {number} of {ranking.name}", prior=self.read_prior(number))
            for number in numbers[:BEST_TRIALS]
        ]

    def read_trials(self) -> StoredTrials:
        return StoredTrials(self.path, lambda: self.stored_study)

    def read_confirmation(self, study: Study) -> Confirmation | None:
        """None unless it is of these trials, under this study's settings."""
        if not self.confirmation.exists():
            return None
        found = read_json(Confirmation, self.confirmation)
        current = (found.trials, found.settings) == (len(self.read_trials()), study.confirmation)
        return found if current else None

    def models(
        self, suite: str, plan: Confirming | None = None, scale: float | None = None
    ) -> ModelStore:
        """Confirmation's on the suite with this hash, by default at its verdict's budget."""
        plan = plan or Confirming()
        scale = scale or plan.scales[-1]
        name = suite if scale == 1 else f"{suite}-{scale:.12g}x"
        if plan.model or plan.sizes:
            name += "-" + checksum(plan.model_dump_json(include={"model", "sizes"}).encode())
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
        for path in self.path.glob("trials/*"):
            if path.name.isdecimal() and not (path / "trial.json").exists():
                raise Damaged(path / "trial.json", "it is missing")
        if len({trial.result.suite for trial in trials if trial.result}) > 1:
            raise ConfigError(f"{self.path} mixes trials that were scored on different episodes.")
        require_one_precision(trial.versions.get("precision") for trial in trials)
        for index, trial in enumerate(trials):
            if trial.result and overrides:
                result = objectives.reweigh(trial.result, study.objective)
                trials[index] = trial.model_copy(update={"result": result})
        confirmation = self.read_confirmation(study)
        reweighed = bool(overrides) and study.objective != self.read_study().objective
        ranked = study.objective, tuple(trials), study.pareto, confirmation, reweighed
        return Ranking(self.path, study.name, *ranked, baseline_name=study.baseline.title)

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

    def read_prior(self, number: int) -> TaskSource:
        self._prior_text(number)
        return TaskSource.from_yaml(self.trial_path(number) / "prior.yaml")

    def _prior_text(self, number: int) -> str:
        return trial_files.read_prior_text(self.trial_path(number), lambda: self.stored_study)

    def check(self, study: Study) -> None:
        """Refuse a folder that holds something else, or results under other settings."""
        if self.fingerprint.is_file():
            stored = read_json(Fingerprint, self.fingerprint).study
            if self.has_results:
                self._refuse(setting_changes(stored, study))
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
                + "\n  ".join(changes[:MOST_CHANGES] + ["…"] * (len(changes) > MOST_CHANGES))
                + f"\nUndo them, carry on as before with `prior-search run {self.path}`, or start "
                "a new study in another folder with --out."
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
            hidden = [path for place in places for path in self.path.glob(f"{place}.*")]
            for draft in (path for path in hidden if DRAFT.fullmatch(path.name)):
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

    def begin(self, study: Study, suite: Suite, inputs: dict[str, str]) -> list[str]:
        """Make the folder this study's, or make sure that it is. Needs the lock. Gives notes."""
        self.check(study)
        fingerprint = Fingerprint(
            study=study, suite=suite.hash, tables=suite.table_hashes, inputs=inputs
        )
        if self.has_results:
            self._refuse(input_changes(read_json(Fingerprint, self.fingerprint).inputs, inputs))
            self.check_suite(suite)
        elif not self.exists or read_json(Fingerprint, self.fingerprint) != fingerprint:
            # Settings that gave no trial may be mended, and these were made under the old ones.
            for path in (self.optuna, self.mlflow, self.baselines):
                path.unlink(missing_ok=True)
            write_text(self.fingerprint, fingerprint.model_dump_json(indent=1))
        return self._write_study(to_yaml(study))

    def _write_study(self, text: str) -> list[str]:
        """An edited study.yaml stays while it says the same, and is otherwise kept beside."""
        path, notes = self.path / STUDY_FILE, []
        if path.exists() and not is_ours(path, "study"):
            with suppress(ConfigError):
                if to_yaml(load_study(self.path)) == text:
                    return []
            copy = shutil.copyfile(path, unused_name(path))
            notes.append(f"{path} now has this run's settings. What it held is kept in {copy}.")
        write_text(path, marked(text, "study"))
        return notes

    def write_best(self, trial: Trial | None) -> None:
        path = self.best_prior
        if trial is None:
            path.unlink(missing_ok=True)
            return
        text = marked(self._prior_text(trial.number), "prior")
        if not path.exists() or path.read_text("utf-8") != text:
            write_text(path, text)

    def write_trial(
        self,
        trial: Trial,
        prior: TaskSource | None,
        scores: pd.DataFrame | None = None,
        steps: pd.DataFrame | None = None,
        traceback: str | None = None,
    ) -> None:
        path = self.trial_path(trial.number)
        trial_files.write_trial(path, trial, prior, scores, steps, traceback)


def sqlite_url(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path.resolve())).render_as_string()


def is_absent(store: Path) -> bool:
    """SQLite leaves an empty file where it looked for one that had been deleted."""
    return not (store.exists() and store.stat().st_size)


def _is_empty(path: Path) -> bool:
    """But for what a kill during a study's first moments may leave."""
    return path.is_dir() and all(
        entry.name in (LOCK, ".DS_Store") or DRAFT.fullmatch(entry.name) for entry in path.iterdir()
    )
