"""What a study folder's scores are of, and how another study differs from that."""

from collections.abc import Iterator, Mapping
from typing import Any

from dagzoo import TaskSource
from dagzoo.core.settings import Block, brief
from dagzoo.sources.paths import Paths
from prior_search.record.files import FORMAT
from prior_search.settings.priors import NamedPrior
from prior_search.settings.study import Study

# Keys on which no trial's score depends.
FREE = ("name", "trials", "confirmation", "stores", "limits")


class Fingerprint(Block):
    """Marks a folder as a study's, and says what its scores are of: study.yaml may be edited."""

    format: int = FORMAT
    study: Study
    suite: str
    tables: dict[str, str]
    inputs: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)


def setting_changes(old: Study, new: Study) -> list[str]:
    return list(_changes(_settings(old), _settings(new), ""))


def input_changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Of the code and the stored tasks behind a study's priors. Their files may be renamed."""
    kept = {mark for marks in old.values() for mark in marks.split()}
    return [
        f"{name}: was {old.get(name, 'another')}, is now {marks}"
        for name, marks in new.items()
        if not kept.issuperset(marks.split())
    ]


def _settings(study: Study) -> dict[str, Any]:
    """All that a trial's scores depend on. What lies in files is compared by content."""
    apart: dict[str, Any] = dict.fromkeys([*FREE, "prior", "baseline", "starts"], True)
    apart |= {"suite": {"tables"}} | dict.fromkeys(["model", "models", "training"], True)
    starts = {
        str(at): _values(start.prior) if isinstance(start, NamedPrior) else start
        for at, start in enumerate(study.starts, 1)
    }
    priors = {"prior": _values(study.base_prior), "baseline": _values(study.baseline_prior)}
    learners = {
        label: {
            "model": model.resolved().model_dump(mode="json"),
            "training": training.resolved(model).model_dump(mode="json", exclude={"device"}),
        }
        for label, model, training in study.setups()
    }
    first, *more = learners.values()
    others = study.model_dump(mode="json", exclude=apart)
    return (
        others
        | ({"models": learners, "order": [*learners]} if more else first)
        | priors
        | {"starts": starts}
    )


def _values(prior: TaskSource) -> dict[str, Any]:
    return Paths(prior).values(locations=False)


def _changes(old: object, new: object, key: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            inner = f"{key}.{name}".lstrip(".")
            yield from _changes(old.get(name, "unset"), new.get(name, "unset"), inner)
    elif old != new:
        yield f"{key}: was {brief(old)}, is now {brief(new)}"
