"""Scores by episode → each family's terms → J."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dagzoo.core.settings import ConfigError
from objectives.scoring.lane import Lane
from objectives.scoring.lanes import scores_lane
from objectives.scoring.objective import Objective
from objectives.scoring.result import FamilyResult, FamilyWeights, Result, Totals, combine, mean_of
from objectives.tables.table import Floats, Indices, digest

PERF, CAL, LOSS = range(3)  # where they lie among the metrics of a panel


class Terms(NamedTuple):
    """Means over episodes and then tables, for each family that has any."""

    families: list[str]
    metrics: Floats  # (metrics, seeds, families)
    baselines: Floats  # (metrics, baselines, families)
    stab: Floats | None  # (families,)

    @property
    def regret(self) -> Floats:
        regret: Floats = self.baselines[PERF].max(axis=0) - self.metrics[PERF].mean(axis=0)
        return regret

    def totals(self, objective: Objective) -> tuple[Totals, float]:
        """J with its terms, and the loss: all that a jackknife needs of a result, and sooner."""
        weighing = FamilyWeights(objective, self.families)
        perf, cal, loss = self.metrics[: LOSS + 1].mean(axis=1).tolist()
        stab = None if self.stab is None else self.stab.tolist()
        return weighing.totals(perf, cal, stab, self.regret.tolist()), weighing.mean(loss)


class Panel:
    """One prior's scores as arrays, so that the terms of any part of them come quickly."""

    def __init__(self, scores: pd.DataFrame, baselines: pd.DataFrame, lane: Lane[Any]) -> None:
        needed = [lane.perf, lane.cal, lane.loss]
        # Scores that were stored before a metric was added lack it, on some seeds or on all.
        whole_columns = scores.columns[scores.notna().all()]
        self.metrics = needed + [
            name for name in lane.metrics if name in whole_columns and name not in needed
        ]
        self.baselines, others = _stack(baselines, "baseline", needed)
        # One order for every frame, so that the order of rows and pieces never changes a sum.
        episodes = baselines[baselines["baseline"] == self.baselines[0]].sort_values("episode")
        for (seed, budget), run in scores.groupby(["seed", "budget"]):
            if sorted(run["episode"]) != list(episodes["episode"]):
                raise ConfigError(
                    f"The scores of seed {seed} at budget {budget:g} are not of the same episodes "
                    "as the baselines. Scores from different suites cannot be combined."
                )
        self.seeds, whole = _stack(scores[scores["budget"] == 1], "seed", self.metrics)
        half_seeds, half = _stack(scores[scores["budget"] == 0.5], "seed", [lane.perf])
        if not self.seeds:
            raise ConfigError("There are no scores at the whole budget (budget = 1).")
        self.suite = digest(*episodes["episode"])
        self._families = pd.Index(baselines["family"].unique())
        family = self._families.get_indexer(pd.Index(episodes["family"]))
        table = pd.factorize(episodes["table"])[0]
        order = np.lexsort((table, family))
        self.episodes = episodes.iloc[order]  # a family's together, and in it a table's
        self._family, self._cell = family[order], (family * len(table) + table)[order]
        self._whole, self._others = whole[..., order], others[..., order]
        self._half = half[0][:, order] if half_seeds == self.seeds else None

    def terms(self, without: int | None = None, kept: NDArray[np.bool_] | None = None) -> Terms:
        """Of all the scores, or `without` the seed at an index, or of the `kept` episodes."""
        at = np.arange(len(self._cell)) if kept is None else np.flatnonzero(kept)
        seeds = [index for index in range(len(self.seeds)) if index != without]
        cells = _starts(self._cell[at])
        families = _starts(self._family[at[cells]])
        by_table = _means(self._whole[..., at], cells)  # (metrics, seeds, tables of families)
        stab = None
        if len(self.seeds) > 1 and self._half is not None:
            lost = (_means(self._half[:, at], cells) - by_table[PERF])[seeds].mean(axis=0)
            # One seed has no spread, so with one of two left out it stays that of both.
            perf = by_table[PERF]
            spread = (perf[seeds] if len(seeds) > 1 else perf).std(axis=0, ddof=1)
            stab = _means(spread + np.maximum(lost, 0), families)
        return Terms(
            self._families.to_numpy()[self._family[at[cells[families]]]].tolist(),
            _means(by_table[:, seeds], families),
            _means(_means(self._others[..., at], cells), families),
            stab,
        )


def evaluate(
    scores: pd.DataFrame,
    baselines: pd.DataFrame,
    objective: Objective,
    lane: Lane[Any] | None = None,
) -> Result:
    """J of one prior, from its scores on every seed and budget and the baselines' scores.

    With several values in a column `learner`, it is the mean of theirs.
    """
    lane = lane or scores_lane(baselines)
    if len(learners := by_learner(scores)) > 1:
        models = {name: evaluate(own, baselines, objective, lane) for name, own in learners.items()}
        return mean_of(models, objective)
    panel = Panel(scores, baselines, lane)
    terms, families = panel.terms(), {}
    for at, family in enumerate(terms.families):
        by_seed, others = terms.metrics[..., at], terms.baselines[..., at]
        named = {name: row.mean() for name, row in zip(panel.metrics, by_seed, strict=True)}
        named[f"baseline_{lane.loss}"] = dict(zip(panel.baselines, others[LOSS], strict=True))
        families[family] = FamilyResult(
            perf=named.pop(lane.perf),
            cal=named.pop(lane.cal),
            stab=None if terms.stab is None else terms.stab[at],
            regret=terms.regret[at],
            perf_by_seed=by_seed[PERF].tolist(),
            cal_by_seed=by_seed[CAL].tolist(),
            baseline_skill=dict(zip(panel.baselines, others[PERF], strict=True)),
            **named,
        )
    return combine(families, panel.suite, objective, lane.loss)


def by_learner(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """In the order in which they come. A lone learner has no name, since some scores give none."""
    if "learner" not in scores or scores["learner"].nunique() < 2:
        return {"": scores}
    return {str(name): own for name, own in scores.groupby("learner", sort=False)}


def _stack(frame: pd.DataFrame, key: str, metrics: list[str]) -> tuple[list[str], Floats]:
    """The values of `key`, and the metrics as (metrics, values, episodes)."""
    runs = {
        str(name): run.sort_values("episode")[metrics].to_numpy(float)
        for name, run in frame.groupby(key)
    }
    if len({len(run) for run in runs.values()}) > 1:
        raise ConfigError(f"Each {key} must be scored on the same episodes.")
    stacked = np.array(list(runs.values()))
    return list(runs), np.moveaxis(stacked, -1, 0)


def _starts(codes: Indices) -> Indices:
    """Where each run of equal codes begins."""
    return np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))


def _means(values: Floats, starts: Indices) -> Floats:
    """Over the runs of the last axis."""
    means: Floats = np.add.reduceat(values, starts, axis=-1)
    return means / (np.append(starts[1:], values.shape[-1]) - starts)
