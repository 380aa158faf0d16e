"""A study's MLflow experiment, in its folder or on a tracking server: flat runs, one a trial."""

from __future__ import annotations

import hashlib
import logging
import shutil
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from dagzoo.core.files import atomic_write
from prior_search.record.confirmation import Confirmation
from prior_search.record.folder import StudyFolder, is_absent, sqlite_url
from prior_search.record.results import Trial
from prior_search.settings.addresses import Address, first_line
from prior_search.settings.study import Study
from prior_search.settings.template import flow
from prior_search.tracking.copies import shared_names
from prior_search.tracking.runs import (
    Run,
    confirmation_run,
    experiment_tags,
    report_run,
    start_of,
    trial_run,
)

if TYPE_CHECKING:
    from mlflow import MlflowClient

EXPERIMENT = "1"  # the first that a new store is given; MLflow's own empty one is 0
# Every trial below this tag has its run, so a resume reads only the later ones.
MIRRORED = "prior-search.mirrored"
PAGE = 100


class _Experiment(ABC):
    def __init__(self, folder: StudyFolder, study: Study) -> None:
        self._folder, self._study = folder, study
        self._client: MlflowClient
        self._experiment: Any = None
        self._logged: set[int] = set()
        self._unfinished: dict[int, str] = {}
        self._mirrored = 0

    @abstractmethod
    def _open(self, trials: Mapping[int, Trial], numbers: frozenset[int]) -> Iterator[None]:
        """Find or make the experiment and `_read` it, unless the known one is still there."""

    @abstractmethod
    def _attach(self, run_id: str, path: Path) -> None: ...

    def forget(self) -> None:
        self._experiment = None

    def catch_up(self, trials: Mapping[int, Trial], numbers: frozenset[int]) -> Iterator[None]:
        yield from self._open(trials, numbers)
        if self._experiment is None:
            return
        for number in sorted(numbers - self._logged):
            run = trial_run(trials[number], self._study, self._folder)
            self._log(run, self._unfinished.pop(number, None))
            self._logged.add(number)
            while self._mirrored in self._logged:
                self._mirrored += 1
            self._client.set_experiment_tag(self._id, MIRRORED, str(self._mirrored))
            yield

    def conclude(self, confirmation: Confirmation | None) -> None:
        if self._experiment is None:
            return
        said = confirmation.model_dump_json() if confirmation else f"{len(self._logged)} trials"
        digest, current = hashlib.sha256(said.encode()).hexdigest()[:16], None
        for found in list(self._search("tags.confirmation != 'replaced'")):
            if found.data.tags["confirmation"] == digest:
                current = found
            elif found.info.lifecycle_stage == "active":
                self._client.set_terminated(found.info.run_id, "FINISHED", found.info.start_time)
                self._client.set_tag(found.info.run_id, "confirmation", "replaced")
        for found in list(self._search("tags.confirmation = 'replaced'")):
            if found.info.lifecycle_stage == "active":
                self._client.delete_run(found.info.run_id)
        if (confirmation or self._folder.report.exists()) and (
            current is None or current.info.lifecycle_stage == "active"
        ):
            now = current.info.start_time if current else int(time.time() * 1000)
            folder = self._folder
            run = (
                confirmation_run(confirmation, folder, now)
                if confirmation
                else report_run(folder, now)
            )
            run.tags = {**run.tags, "confirmation": digest}
            self._log(run, current.info.run_id if current else None)

    @property
    def _id(self) -> str:
        return str(self._experiment.experiment_id)

    def _read(self, experiment: Any) -> Generator[None, None, dict[int, int]]:
        """Learn which trials it holds. Returns when the latest of them started."""
        if experiment.lifecycle_stage == "deleted":
            self._client.restore_experiment(experiment.experiment_id)
        self._experiment, starts = experiment, {}
        mirrored = experiment.tags.get(MIRRORED, "")
        self._mirrored = int(mirrored) if mirrored.isdecimal() and len(mirrored) < 7 else 0
        self._logged, self._unfinished = set(range(self._mirrored)), {}
        later = f"metrics.trial >= {self._mirrored - 1}" if self._mirrored else ""
        for run in chain(self._search(later), self._search("attributes.status = 'RUNNING'")):
            if (tag := run.data.tags.get("trial", "")).isdecimal():
                number = int(tag)
                starts[number] = run.info.start_time
                self._logged.add(number)
                if (run.info.status, run.info.lifecycle_stage) == ("RUNNING", "active"):
                    self._unfinished[number] = run.info.run_id
            yield
        self._logged -= self._unfinished.keys()
        return starts

    def _search(self, condition: str) -> Iterator[Any]:
        from mlflow.entities import ViewType

        page = None
        while page is None or page.token:
            token = page.token if page else None
            page = self._client.search_runs([self._id], condition, ViewType.ALL, PAGE, None, token)
            yield from page

    def _log(self, run: Run, run_id: str | None) -> None:
        """With the run's own time on them, metrics that are logged twice are stored once."""
        from mlflow.entities import Metric, Param

        if run_id is None:
            tags = {name: value for name, value in run.tags.items() if value}
            run_id = self._client.create_run(self._id, run.start, tags, run.name).info.run_id
        metrics = [Metric(key, x, run.end, 0) for key, x in run.metrics.items() if x is not None]
        metrics += [Metric(key, x, run.end, step) for key, step, x in run.curves]
        params = [Param(key, flow(x)) for key, x in run.params.items()]
        self._client.log_batch(run_id, metrics, params, synchronous=True)
        for path in run.files:
            if path.is_file() and not path.is_symlink():  # a stranger's link may lead to our files
                self._attach(run_id, path)
        self._client.set_terminated(run_id, run.status, run.end)


class FolderExperiment(_Experiment):
    """In mlflow.db. Needs the folder's lock."""

    def complaint(self, error: Exception) -> str:
        return (
            f"MLflow is behind: {first_line(str(error))}. No result is lost. "
            f"If {self._folder.mlflow} is damaged, delete it and it is rebuilt."
        )

    def _open(self, trials: Mapping[int, Trial], numbers: frozenset[int]) -> Iterator[None]:
        absent = is_absent(self._folder.mlflow)
        if self._experiment:
            if not absent:
                return
            raise FileNotFoundError("its store was deleted, and will be rebuilt")
        from mlflow import MlflowClient

        logging.getLogger("mlflow.store.db.utils").setLevel(logging.WARNING)
        if absent:
            # A kill among the first migrations would leave a store that never opens again.
            with (
                atomic_write(self._folder.mlflow) as draft,
                # MLflow makes its tables once for each path in a process, so this one is new.
                TemporaryDirectory(prefix=draft.name, dir=draft.parent) as scratch,
            ):
                fresh = Path(scratch, "mlflow.db")
                MlflowClient(sqlite_url(fresh)).create_experiment(
                    self._study.name.replace("Default", "default"),
                    tags=experiment_tags(self._study),
                )
                fresh.replace(draft)
        self._relocate()
        self._client = MlflowClient(sqlite_url(self._folder.mlflow))
        yield from self._read(self._client.get_experiment(EXPERIMENT))

    def _relocate(self) -> None:
        """MLflow stores its artifacts' absolute paths, and has no call that changes them."""
        root = self._folder.artifacts.resolve().as_uri()
        uri = "?1 || '/' || run_uuid || '/artifacts'"
        with closing(sqlite3.connect(self._folder.mlflow)) as store, store:
            store.execute("UPDATE experiments SET artifact_location = ?", [root])
            store.execute(
                f"UPDATE runs SET artifact_uri = {uri} WHERE artifact_uri != {uri}", [root]
            )

    def _attach(self, run_id: str, path: Path) -> None:
        # log_artifact would send it wherever the store says, and the store may be someone else's.
        home = self._folder.artifacts / run_id / "artifacts"
        home.mkdir(parents=True, exist_ok=True)
        (home / path.name).unlink(missing_ok=True)
        shutil.copyfile(path, home / path.name)


class ServerExperiment(_Experiment):
    """On a tracking server, which others may use too."""

    def __init__(
        self, folder: StudyFolder, study: Study, address: Address, say: Callable[[str], None]
    ) -> None:
        super().__init__(folder, study)
        self._address, self._say = address, say
        self._takes_files = True

    def complaint(self, error: Exception) -> str:
        refused = getattr(error, "error_code", "") in ("UNAUTHENTICATED", "PERMISSION_DENIED")
        return (
            f"MLflow at {self._address.public} is behind: {self._address.explain(error)}. "
            + "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD. " * refused
            + "No result is lost, and it catches up in this run or the next."
        )

    def _open(self, trials: Mapping[int, Trial], numbers: frozenset[int]) -> Iterator[None]:
        from mlflow import MlflowClient

        if known := self._experiment:
            # A server that was wiped gives its old ids to other people's experiments.
            now = self._client.get_experiment_by_name(known.name)
            if now and (now.creation_time, now.lifecycle_stage) == (known.creation_time, "active"):
                return
            raise LookupError("its experiment was deleted, and will be rebuilt")
        if 0 not in numbers:
            return
        self._client = MlflowClient(self._address.private)
        for name in shared_names(self._study, self._folder, trials[0]):
            if self._client.get_experiment_by_name(name) is None:
                self._client.create_experiment(name, tags=experiment_tags(self._study))
            starts = yield from self._read(self._client.get_experiment_by_name(name))
            if all(n in numbers and start == start_of(trials[n]) for n, start in starts.items()):
                self._say(f"MLflow at {self._address.public} has this study as {name}.")
                return

    def _attach(self, run_id: str, path: Path) -> None:
        try:
            if self._takes_files:
                self._client.log_artifact(run_id, str(path))
        except Exception as error:
            # If the server still answers, its artifact store is one that we cannot write to.
            self._client.get_run(run_id)
            self._takes_files = False
            cause = self._address.explain(error)
            self._say(f"MLflow at {self._address.public} gets runs without files: {cause}.")
