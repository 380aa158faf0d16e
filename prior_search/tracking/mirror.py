"""Keeps MLflow and the shared stores up to the result files. The search never waits on them."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache

from prior_search.record.confirmation import Confirmation
from prior_search.record.files import Damaged
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Trial
from prior_search.settings.study import Study
from prior_search.tracking.copies import Copy
from prior_search.tracking.experiments import FolderExperiment, ServerExperiment

SLICE_SECONDS = 0.5  # of the driver's time, before it looks at its workers again
RETRY_SECONDS = 30.0
PATIENCE_SECONDS = 30.0  # for a server's answer

# Without it, MLflow prints each run's address, with any password, to standard output.
NO_ADDRESSES = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}
# MLflow reads these from the environment alone, some of them as it is imported.
ENVIRONMENT = NO_ADDRESSES | {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    # A pooled connection would go on writing to a store that was moved or deleted.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
    # Its retries take minutes, and make a second run when only the answer was lost.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
}


class Mirror:
    """Needs the folder's lock. A store's faults cost one warning, and it catches up later."""

    def __init__(
        self,
        folder: StudyFolder,
        study: Study,
        warn: Callable[[str], None],
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        say = cache(say)  # a store is named once, however often it is opened
        # The folder's comes first, so that no thread has to import MLflow.
        self._followers = [_Follower(FolderExperiment(folder, study), warn)]
        if address := study.stores.address("mlflow"):
            self._followers.append(_Remote(ServerExperiment(folder, study, address, say), warn))
            if address.secrets:  # for good, since the thread may outlast an interrupted study
                os.environ.update(NO_ADDRESSES)
        if address := study.stores.address("optuna"):
            from prior_search.tracking.shared_study import SharedStudy

            self._followers.append(_Remote(SharedStudy(folder, study, address, say), warn))
        self._borrowed = [name for name in ENVIRONMENT if name not in os.environ]
        os.environ.update({name: ENVIRONMENT[name] for name in self._borrowed})

    def __enter__(self) -> Mirror:
        return self

    def __exit__(self, *error: object) -> None:
        for follower in self._followers:
            follower.stopped = True
        for name in self._borrowed:
            os.environ.pop(name, None)

    def catch_up(self, trials: Mapping[int, Trial]) -> None:
        """Log some of the trials that the stores lack. Call it often."""
        for follower in self._followers:
            follower.nudge(trials)

    def finish(self, trials: Mapping[int, Trial], confirmation: Confirmation | None = None) -> None:
        """Log all that is left, for as long as each store answers."""
        for follower in self._followers:
            follower.finish(trials, confirmation)


class _Follower:
    """Feeds a copy in the driver's own thread, a slice of time at a go."""

    def __init__(self, copy: Copy, warn: Callable[[str], None]) -> None:
        self.stopped = False
        self._copy, self._warn = copy, warn
        self._work: Iterator[None] | None = None
        self._known = -1  # how many trials the latest pass was given
        self._retry_at = 0.0
        self._warned = False
        self._heard = time.monotonic()

    def nudge(self, trials: Mapping[int, Trial]) -> None:
        if self._work is None and self._is_due(trials):
            self._work = self._pass(trials)
        self._advance(time.monotonic() + SLICE_SECONDS)

    def finish(self, trials: Mapping[int, Trial], confirmation: Confirmation | None) -> None:
        self._advance()
        self._work = self._last_pass(self._pass(trials), confirmation)
        self._advance()

    def _is_due(self, trials: Mapping[int, Trial]) -> bool:
        return len(trials) != self._known and time.monotonic() >= self._retry_at

    def _pass(self, trials: Mapping[int, Trial]) -> Iterator[None]:
        self._known = len(trials)
        return self._copy.catch_up(trials, frozenset(trials))

    def _last_pass(self, work: Iterator[None], confirmation: Confirmation | None) -> Iterator[None]:
        self._copy.forget()  # it may have been wiped since the last trial
        yield from work
        self._copy.conclude(confirmation)

    def _advance(self, until: float = float("inf")) -> None:
        try:
            for _ in self._work or ():
                self._heard = time.monotonic()
                if self.stopped or self._heard > until:
                    return
        except Exception as error:
            self._copy.forget()
            self._known, self._retry_at = -1, time.monotonic() + RETRY_SECONDS
            self._complain(error)
        self._work = None

    def _complain(self, error: Exception) -> None:
        if not self._warned and not self.stopped:
            self._warned = True
            of_folder = f"A store is behind, because {error}"
            self._warn(of_folder if isinstance(error, Damaged) else self._copy.complaint(error))


class _Remote(_Follower):
    """Feeds a server's copy from a thread, since a server may take any time to answer."""

    _thread: threading.Thread | None = None

    def nudge(self, trials: Mapping[int, Trial]) -> None:
        if not self._is_busy() and self._is_due(trials):
            self._start(self._pass(trials))

    def finish(self, trials: Mapping[int, Trial], confirmation: Confirmation | None) -> None:
        if self._wait():
            self._start(self._last_pass(self._pass(trials), confirmation))
            self._wait()

    def _start(self, work: Iterator[None]) -> None:
        self._work, self._heard = work, time.monotonic()
        self._thread = threading.Thread(target=self._advance, daemon=True)
        self._thread.start()

    def _is_busy(self) -> bool:
        busy = self._thread is not None and self._thread.is_alive()
        if busy and self._is_silent():
            self._complain(TimeoutError(f"no answer in {PATIENCE_SECONDS:g} s"))
        return busy

    def _is_silent(self) -> bool:
        return time.monotonic() - self._heard > PATIENCE_SECONDS

    def _wait(self) -> bool:
        """Whether the thread ended before the server fell silent."""
        while self._is_busy() and not self._is_silent():
            time.sleep(0.02)
        return not self._is_busy()
