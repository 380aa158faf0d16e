"""A store that is given a copy of each finished trial, and the name that the copy has there."""

import hashlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Protocol

from prior_search.record.confirmation import Confirmation
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Trial
from prior_search.settings.study import Study


class Copy(Protocol):
    def catch_up(self, trials: Mapping[int, Trial], numbers: frozenset[int]) -> Iterator[None]:
        """Add those of `numbers` that the store lacks, yielding whenever it has answered."""

    def conclude(self, confirmation: Confirmation | None) -> None:
        """Bring what follows the trials up to date."""

    def forget(self) -> None:
        """Take nothing about the store as known."""

    def complaint(self, error: Exception) -> str:
        """The warning for a fault."""


def shared_names(study: Study, folder: StudyFolder, first: Trial) -> Iterator[str]:
    """Names on a shared store. The first that holds only this folder's trials is the one to use.

    The start of trial 0 tells studies apart, and the inode a folder from its copies, which may be
    running at this moment. Later names are for a folder that was restored to an earlier state.
    """
    identity = f"{first.started} {folder.path.stat().st_ino}".encode()
    name = f"{study.name}-{hashlib.sha256(identity).hexdigest()[:8]}"
    return itertools.chain([name], (f"{name}-{index}" for index in itertools.count(2)))
