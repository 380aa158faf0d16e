"""Where the Optuna study is stored."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import optuna
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.pool import NullPool

from dagzoo.config import ConfigError
from dagzoo.files import replacing
from prior_search.folder import StudyFolder, sqlite_url
from prior_search.study import Study


def _storage(path: Path) -> optuna.storages.RDBStorage:
    # With no pool, no connection outlives its transaction to hold a file that has moved.
    return optuna.storages.RDBStorage(sqlite_url(path), engine_kwargs={"poolclass": NullPool})


@contextmanager
def open_optuna(
    study: Study, folder: StudyFolder, directions: Sequence[str]
) -> Iterator[optuna.Study]:
    """The stored study, which is created if need be."""
    path = folder.optuna
    try:
        if not path.exists():
            with replacing(path) as draft:
                optuna.create_study(
                    storage=_storage(draft), study_name=study.name, directions=list(directions)
                )
        yield optuna.load_study(study_name=None, storage=_storage(path))
    except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        cause = getattr(error.__cause__, "orig", None) or error.__cause__ or error
        raise ConfigError(
            f"Cannot use {path}: {cause}. No finished trial is lost. If the file is damaged, "
            "delete it, and the same command rebuilds it."
        ) from None
