"""The Optuna study in a study folder's optuna.db."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import optuna
from optuna.storages import RDBStorage
from optuna.study import StudyDirection
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.pool import NullPool

from dagzoo.core.files import atomic_write
from dagzoo.core.settings import ConfigError
from prior_search.record.folder import StudyFolder, is_absent, sqlite_url
from prior_search.settings.study import Study


def sqlite_storage(path: Path, new: bool = False) -> RDBStorage:
    # With no pool, no connection outlives its transaction to hold a file that has moved.
    return RDBStorage(sqlite_url(path), {"poolclass": NullPool}, skip_table_creation=not new)


@contextmanager
def open_optuna(
    study: Study, folder: StudyFolder, directions: Sequence[str]
) -> Iterator[optuna.Study]:
    """The stored study, which is created if need be."""
    path = folder.optuna
    try:
        if is_absent(path):
            with atomic_write(path) as draft:
                optuna.create_study(
                    storage=sqlite_storage(draft, new=True),
                    study_name=study.name,
                    directions=[StudyDirection[way.upper()] for way in directions],
                )
        yield optuna.load_study(study_name=None, storage=sqlite_storage(path))
    except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        raise ConfigError(
            f"Cannot use {path}: {root_cause(error)}. No finished trial is lost. If the file is "
            "damaged, delete it, and the same command rebuilds it."
        ) from None


def root_cause(error: BaseException) -> BaseException:
    """The database's own words, which Optuna and SQLAlchemy each wrap."""
    return root_cause(error.__cause__) if error.__cause__ else error
