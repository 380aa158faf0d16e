"""A copy of the Optuna study in a shared database."""

from bisect import bisect
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path

from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial
from sqlalchemy import make_url

from dagzoo.core.settings import ConfigError
from prior_search.record.confirmation import Confirmation
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Trial
from prior_search.search.storage import root_cause, sqlite_storage
from prior_search.settings.addresses import Address
from prior_search.settings.study import Study
from prior_search.tracking.copies import shared_names

CONNECT_SECONDS = 10
MAX_TRIALS = 2**20
TAKE_A_TIMEOUT = ("psycopg", "psycopg2", "mysqldb", "pymysql")


class SharedStudy:
    """Finished trials are appended in order, each in one transaction, so none is ever RUNNING."""

    def __init__(
        self, folder: StudyFolder, study: Study, address: Address, say: Callable[[str], None]
    ) -> None:
        self._folder, self._study, self._address, self._say = folder, study, address, say
        self._name: str | None = None
        self._count = 0
        try:
            self._shared: RDBStorage | None = self._connect()
        except Exception as error:
            raise ConfigError(
                f"Cannot use the Optuna storage at {address.public}: "
                f"{address.explain(root_cause(error))}.\n{_advice(error)} "
                "To carry on without the storage, add --set stores.optuna=null."
            ) from None

    def complaint(self, error: Exception) -> str:
        cause = self._address.explain(root_cause(error))
        return (
            f"Optuna at {self._address.public} is behind: {cause}. "
            "No result is lost, and it catches up in this run or the next."
        )

    def forget(self) -> None:
        if self._shared:
            self._shared.engine.dispose()
        self._shared = self._name = None

    def conclude(self, confirmation: Confirmation | None) -> None:
        self.forget()  # which closes the connections

    def catch_up(self, trials: Mapping[int, Trial], numbers: frozenset[int]) -> Iterator[None]:
        if 0 not in numbers:
            return
        shared = self._shared = self._shared or self._connect()
        own = self._own
        (record,) = own.get_all_studies()

        def own_trial(number: int) -> FrozenTrial:
            return _trial(own, own.get_study_id_from_name(record.study_name), number)

        if self._name is None:
            for name in shared_names(self._study, self._folder, trials[0]):
                try:
                    study_id = shared.get_study_id_from_name(name)
                except KeyError:
                    study_id = shared.create_new_study(record.directions, name)
                # get_n_trials would load every trial.
                last = bisect(range(MAX_TRIALS), False, key=partial(_lacks, shared, study_id)) - 1
                if last < 0 or (
                    last in numbers
                    and _content(_trial(shared, study_id, last)) == _content(own_trial(last))
                ):
                    self._name, self._count = name, last + 1
                    self._say(f"Optuna at {self._address.public} has this study as {name}.")
                    break
        assert self._name
        while True:
            yield
            # By name each time: a database that was wiped gives its old ids to others.
            study_id = shared.get_study_id_from_name(self._name)
            if not _lacks(shared, study_id, self._count):
                raise RuntimeError(f"something else has written to {self._name}")
            if self._count not in numbers:
                return
            shared.create_new_trial(study_id, own_trial(self._count))
            self._count += 1

    @cached_property
    def _own(self) -> RDBStorage:
        return sqlite_storage(self._folder.optuna)

    def _connect(self) -> RDBStorage:
        url = make_url(self._address.private)
        if (
            url.get_backend_name() == "sqlite"
            and StudyFolder(Path(url.database or "").parent).exists
        ):
            raise ValueError("it lies in a study folder")
        timed = url.get_driver_name() in TAKE_A_TIMEOUT and "connect_timeout" not in url.query
        options = {"connect_timeout": CONNECT_SECONDS} if timed else {}
        # A trial may take longer than a server keeps an idle connection.
        return RDBStorage(self._address.private, {"pool_pre_ping": True, "connect_args": options})


def _advice(error: Exception) -> str:
    if isinstance(error, ImportError):
        return "Install the database's driver; for PostgreSQL, pip install 'psycopg[binary]'."
    return (
        "A study folder keeps no password: give one in PGPASSWORD or ~/.pgpass, "
        "or in the URL with the study file or --set."
    )


def _trial(storage: RDBStorage, study_id: int, number: int) -> FrozenTrial:
    return storage.get_trial(storage.get_trial_id_from_study_id_trial_number(study_id, number))


def _lacks(storage: RDBStorage, study_id: int, number: int) -> bool:
    try:
        storage.get_trial_id_from_study_id_trial_number(study_id, number)
    except KeyError:
        return True
    return False


def _content(trial: FrozenTrial) -> object:
    return trial.state, trial.values, trial.params
