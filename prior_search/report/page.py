"""Reads a study folder and fills in the page."""

import shlex
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from dagzoo import TaskSource
from dagzoo.sources.paths import ENDS, Paths, differences
from objectives.scoring.words import WORDS
from prior_search.pages import write_page
from prior_search.record.agreement import correlations
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Ranking
from prior_search.report.axes import Axis, LogAxis, number
from prior_search.report.history import history
from prior_search.report.importance import importance
from prior_search.report.pair import read_pair
from prior_search.report.reliability import diagrams
from prior_search.settings.space import (
    Interval,
    contains,
    dimensions,
    to_unit,
)
from prior_search.settings.study import Study
from prior_search.settings.template import as_options


def write_report(folder: StudyFolder) -> Path:
    """Write the folder's report.html from its files alone, and return its path."""
    study, ranking = folder.read_study(), folder.read_ranking()
    pair, searched = read_pair(folder, ranking), dimensions(study.space)
    challenger = pair.number if pair else None
    prior = folder.read_prior(challenger) if challenger else None
    # A baseline of another kind has none of the winner's settings.
    alike = prior and Paths(prior).settings.keys() == Paths(study.baseline_prior).settings.keys()
    origin, unchanged = (
        (study.baseline, study.baseline_prior) if alike else (study.prior, study.base_prior)
    )
    write_page(
        folder.report,
        "report",
        "report/templates/page.html",
        Axis=Axis,
        number=number,
        words=WORDS[study.task],
        meaning=partial(_meaning, study.paths(), study.paths(prior)),
        baseline=study.baseline.title,
        origin=origin,
        study=study,
        searched=searched,
        tables=[
            f"{Path(table.path).name if table.path else table.frame or f'openml:{table.openml}'}"
            + (f" ({table.target})" if table.target else "")
            for table in study.suite.tables
        ],
        ranking=ranking,
        confirmation=ranking.confirmation,
        states=Counter(trial.state for trial in ranking.trials),
        reasons=Counter(trial.reason for trial in ranking.trials if trial.state == "FAIL"),
        history=history(ranking, challenger),
        pair=pair,
        diagrams=diagrams(pair.scores) if pair and pair.scores else None,
        importance=importance(
            searched, [t for t in ranking.trials if study.in_space(t.number, t.params)]
        ),
        changes=_changes(study, prior, unchanged) | _tuning(study, ranking, challenger)
        if prior
        else {},
        setups=study.setups(),
        LogAxis=LogAxis,
        correlations=correlations({t.number: t.result for t in ranking.trials if t.result}),
        commands=_commands(study, ranking, folder.best_prior.name),
    )
    return folder.report


def _meaning(base: Paths, own: Paths, path: str) -> str:
    found = own.find(path) or base[path]
    end = "" if found[1] is None else ("Lower end. ", "Upper end. ")[found[1]]
    return end + found[0].description.replace("`", "")


def _changes(
    study: Study, prior: TaskSource, other: TaskSource
) -> dict[str, list[tuple[Any, float | None]]]:
    """Where a prior differs: the other's value and its own, each with its place in a range."""
    own, theirs, changes = Paths(prior), Paths(other), {}
    spellings = {
        own.place_of(".".join([*each.keys, *([] if end is None else [ENDS[end]])])): path
        for path, (setting, end) in ((path, own[path]) for path in study.space if path in own)
        for each in (setting, *setting.also)
    }
    for field in differences(prior, other):
        ends = [f"{field}.{end}" for end in ENDS if f"{field}.{end}" in own]
        by_ends = any(own.place_of(end) in spellings for end in ends)
        for path in (spellings.get(own.place_of(p), p) for p in (ends if by_ends else [field])):
            old, new = (
                theirs.value(path) if field in theirs.settings else "not set",
                own.value(path),
            )
            if old != new:
                changes[path] = [(value, _place(study, path, value)) for value in (old, new)]
    return changes


def _tuning(
    study: Study, ranking: Ranking, number: int | None
) -> dict[str, list[tuple[Any, float | None]]]:
    """The same for a trial's searched settings of the learner."""
    trial, usual = next(t for t in ranking.trials if t.number == number), study.paths()
    return {
        path: [(x, _place(study, path, x)) for x in (usual.value(path), value)]
        for path, value in study.tuning(trial.number, trial.params).items()
        if value != usual.value(path)
    }


def _place(study: Study, path: str, value: Any) -> float | None:
    entry = study.space.get(path)
    return to_unit(entry, value) if isinstance(entry, Interval) and contains(entry, value) else None


def _commands(study: Study, ranking: Ranking, best_prior: str) -> dict[str, str]:
    """To run inside the folder, which may have moved since: the page holds no path."""
    commands = {"Rank the trials": ["show", "."]}
    rivals = any(
        trial.number and trial.merit(study.objective) is not None for trial in ranking.trials
    )
    unconfirmed = rivals and study.confirmation.finalists and not ranking.confirmation
    if len(ranking.trials) < study.trials or unconfirmed:
        commands["Carry on with the study"] = ["run", "."]
    if best := ranking.best:
        trial = ["--trial", str(best.number)]
        longer = ["--budget-scale", "10", "-o", "model.safetensors"]
        longer += as_options(study.tuning(best.number, best.params))
        commands |= {
            f"Get trial {best.number}'s J again": ["rerun", ".", *trial],
            "Take its prior": ["export", ".", *trial, "-o", "prior.yaml"],
            "Train on it for longer": ["train", best_prior, "--study", ".", *longer],
        }
        if best.number:
            priors = ["trials/0000/prior.yaml", best_prior]
            priors += ["--own-sizes"] * bool(study.searched_sizes)
            commands["Compare it on test"] = ["compare", *priors, "--study", "."]
    # A new folder would lack this one's copies of DataFrames.
    if not any(table.frame for table in study.suite.tables):
        again = ["run", "study.yaml", "--out", f"../{study.name}-again"]
        alone = [f"--set=stores.{name}=null" for name, address in study.stores if address]
        commands["Run it all again"] = [*again, *alone]
    return {purpose: shlex.join(["prior-search", *words]) for purpose, words in commands.items()}
