"""Starting priors: points of a study's space where they can be, and else whole priors."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from dagzoo import TaskSource
from dagzoo.core.settings import ConfigError, brief
from dagzoo.sources.loading import shipped_priors
from dagzoo.sources.paths import ENDS, Paths, place
from dagzoo.sources.reading import Reading
from prior_search.settings.learners import is_learners
from prior_search.settings.priors import NamedPrior, is_stored
from prior_search.settings.space import Point, fixed_values
from prior_search.settings.study import MAX_STARTS, Study

Start = NamedPrior | Point
# The priors of a study folder's best trials, or None if there is no study at that path.
BestOf = Callable[[Path], Sequence[NamedPrior] | None]


def read_starts(study: Study, entries: object, best_of: BestOf) -> tuple[Start, ...]:
    """Paths among the entries start from the working directory."""
    entries = entries if isinstance(entries, list | tuple) else [entries]
    if len(entries) > MAX_STARTS:
        raise ConfigError(f"starts has {len(entries):,} priors, and the limit is {MAX_STARTS:,}.")
    starts: list[Start] = []
    for index, entry in enumerate(entries, 1):
        source, is_path = f"Start {index}", isinstance(entry, str | os.PathLike)
        if is_stored(entry):
            starts.append(NamedPrior.read(entry, source, Reading()))
        elif isinstance(entry, dict):
            starts.append(_of_values(study, entry, source))
        elif (
            is_path
            and entry not in shipped_priors()
            and (best := best_of(Path(str(entry)))) is not None
        ):
            found = (_of_prior(study, named) for named in best)
            starts += [start for start in found if start is not None and start not in starts]
        elif is_path or isinstance(entry, TaskSource):
            named = NamedPrior.read(entry, source.lower(), Reading())
            start = _of_prior(study, named.model_copy(update={"name": Path(named.name).name}))
            if start is None:
                raise ConfigError(
                    f"{source} is the baseline, which is always trial 0. Leave it out."
                )
            starts.append(start)
        else:
            raise ConfigError(
                f"{source} = {brief(entry)}: give a prior, a study folder, "
                "or a mapping such as {layout.edge_bias: 2}."
            )
    for start in starts:
        if isinstance(start, NamedPrior):
            study.require_task(start.prior, start.name)
    return tuple(starts)


def _of_values(study: Study, values: Point, source: str) -> Start:
    """Other settings are as in every trial, and other searched ones as in the study's prior."""
    given = dict(study.paths().flatten(values, f"{source}: "))
    if not given:
        raise ConfigError(f"{source} gives no value to any path of the prior.")
    tuning = {path: given.pop(path) for path in list(given) if is_learners(path)}
    prior = place(fixed_values(study.space) | given, study.base_prior, source)
    # A pair may be given whole and searched by its ends, or the other way round.
    named = {*given, *(f"{path}.{end}" for path in given for end in ENDS)}
    named |= {path.rpartition(".")[0] for path in given}
    point = {path: value for path, value in study.point_of(prior).items() if path in named}
    is_point = (point or tuning) and study.makes(point, prior)
    if tuning and not (is_point and tuning.keys() <= study.space.keys()):
        raise ConfigError(f"{source} sets {', '.join(tuning)}, so it may name only searched paths.")
    study.setups(tuning)
    return point | tuning if is_point else NamedPrior(name=source.lower(), prior=prior)


def _of_prior(study: Study, named: NamedPrior) -> Start | None:
    """None for the baseline. A prior's own table sizes count only where the space searches them."""
    own, kept = named.prior.table_sizes.given, Paths(named.prior)
    searched = {
        path: kept.value(path)
        for path in study.searched_sizes
        if path in kept and own.keys() & {*path.split(".")}
    }
    prior = place(searched, study.for_task(named.prior).with_sizes(dict(study.sizes)), named.name)
    if prior == study.baseline_prior:
        return None
    point = study.point_of(prior)
    return point if study.makes(point, prior) else NamedPrior(name=named.name, prior=prior)
