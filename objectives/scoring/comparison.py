"""The paired difference of two priors' scores, with intervals that count seeds and tables.

Seeds and tables are crossed. Each is left out in turn (the jackknife), and so is each pair of a
seed and a table, which measures the noise that the first two have both counted.
"""

from collections.abc import Iterable, Mapping
from math import inf, log
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from dagzoo.core.settings import ConfigError
from objectives.scoring.evaluation import Panel, Terms, by_learner
from objectives.scoring.lane import Lane
from objectives.scoring.lanes import scores_lane
from objectives.scoring.objective import Objective
from objectives.scoring.result import FamilyWeights
from objectives.scoring.verdict import LEAST_TABLES, LEVEL, Comparison, Difference
from objectives.tables.table import Floats, Indices

UCI34_LEAST_TABLES = 5
FOLDS = 20
LEAST_LOSS = 1e-12
TAIL = (1 - LEVEL) / 2


def compare(
    challenger: pd.DataFrame,
    baseline: pd.DataFrame,
    baselines: pd.DataFrame,
    objective: Objective,
    rows: Mapping[str, int],
    challengers: int = 1,
    lane: Lane[Any] | None = None,
) -> Comparison:
    """How a challenger's scores differ from a baseline's on the same episodes.

    Args:
        challenger: The scores of two or more models, as `evaluate` takes them.
        baseline: Those of as many models of the other prior, trained on other seeds.
        baselines: The scores of the lane's baselines.
        objective: The weights in J.
        rows: `Suite.test_rows`. A table that is not in it has new rows in every episode.
        challengers: How many priors' models the challenger's were chosen from, on other episodes.
        lane: Names the loss and the terms of J; by default, that of the scores.
    """
    lane, families = lane or scores_lane(baselines), baselines["family"].unique()
    objective.check(families)
    counted = families[np.array(FamilyWeights(objective, families).weights) > 0]
    challenger, baseline, baselines = (
        frame[frame["family"].isin(counted)] for frame in (challenger, baseline, baselines)
    )
    ours, theirs = by_learner(challenger), by_learner(baseline)
    if ours.keys() != theirs.keys():
        raise ConfigError("Both priors must be scored on the same learners.")
    pairs = {name: (ours[name], theirs[name]) for name in ours}
    panels = {
        name: [Panel(_by_episode(one, lane), baselines, lane) for one in pair]
        for name, pair in pairs.items()
    }
    seeds, episodes = _seeds(panels.values()), next(iter(panels.values()))[0].episodes
    if len(episodes) < 2:
        raise ConfigError("A comparison needs at least two episodes.")
    table, many = _tables(episodes, rows)
    if many:
        unit, overlap = table, 1.0
    else:
        unit, overlap = np.arange(len(episodes)) % FOLDS, _overlap(episodes, rows)

    def summary(grids: Floats, pair: Iterable[pd.DataFrame]) -> Comparison:
        values = grids[0, 0, 0] - grids[1, 0, 0]
        margins = _margins(grids, _freedom(episodes, unit, objective), overlap, challengers)
        ends = np.array([values, values - margins, values + margins]).T
        score, loss, relative = (
            Difference(value=value, low=low, high=high)
            for value, low, high in [ends[0], ends[1], np.expm1(ends[2].clip(max=50))]
        )
        losses = [_table_losses(one, episodes, table, objective, lane) for one in pair]
        changes = losses[0] / losses[1] - 1
        named: dict[str, Any] = {
            lane.loss: loss,
            f"relative_{lane.loss}": relative,
            f"median_relative_{lane.loss}": np.median(changes),
        }
        return Comparison(
            J=score,
            **named,
            loss_name=lane.loss,
            seeds=seeds,
            tables=len(changes),
            unit="tables" if many else "rows",
            challengers=challengers,
            share_won=np.mean(changes < 0),
        )

    grids = {
        name: np.array([_leave_out(panel, unit, objective) for panel in pair])
        for name, pair in panels.items()
    }
    # A seed gives every learner the same tasks, so it is left out of all at once.
    whole = summary(np.mean([*grids.values()], axis=0), (challenger, baseline))
    models = {name: summary(grids[name], pairs[name]) for name in pairs if name}
    return whole.model_copy(update={"models": models})


def _seeds(panels: Iterable[list[Panel]]) -> int:
    """How many each prior has."""
    (ours, theirs), *others = ([panel.seeds for panel in pair] for pair in panels)
    if len(ours) < 2 or len(theirs) != len(ours) or {*ours} & {*theirs}:
        raise ConfigError("Each prior needs the same number of seeds, two or more, and its own.")
    if any(other != [ours, theirs] for other in others):
        raise ConfigError("Every learner needs the same seeds.")
    return len(ours)


def _tables(episodes: pd.DataFrame, rows: Mapping[str, int]) -> tuple[Indices, bool]:
    """A code for each episode's table, which related tables share; and whether they are a sample.

    A table whose other rows steered the search is no new table, and a synthetic one no real one.
    """
    names, real = episodes["table"], episodes["table"].isin(rows.keys())
    if "unit" not in episodes or episodes["unit"].isna().any():
        return pd.factorize(names)[0], names[real].nunique() >= UCI34_LEAST_TABLES
    halved = episodes["unit"] == ""
    new = episodes["unit"][real & ~halved].nunique()
    codes = pd.factorize(episodes["unit"].mask(halved, "half of " + names))[0]
    return codes, new >= LEAST_TABLES and new > names[halved].nunique()


def _table_losses(
    scores: pd.DataFrame,
    episodes: pd.DataFrame,
    table: Indices,
    objective: Objective,
    lane: Lane[Any],
) -> Floats:
    """Each table's loss over all seeds, with its episodes weighed as they are in the mean."""
    losses = scores[scores["budget"] == 1].groupby("episode")[lane.loss].mean()
    weights = _weights(episodes, objective)
    summed = np.bincount(table, weights * losses[episodes["episode"]].to_numpy())
    return np.maximum(summed / np.bincount(table, weights), LEAST_LOSS)


def _by_episode(scores: pd.DataFrame, lane: Lane[Any]) -> pd.DataFrame:
    """Let a table's pooled calibration error move when episodes are left out; its mean stays."""
    usual = scores.groupby(["family", "table", "seed", "budget"])[lane.episode_cal].transform(
        "mean"
    )
    shift = (scores[lane.episode_cal] - usual).to_numpy()
    return scores.assign(**{lane.cal: scores[lane.cal] + shift})


def _overlap(episodes: pd.DataFrame, rows: Mapping[str, int]) -> float:
    """The factor by which episodes that share rows understate the variance over new rows.

    It is Nadeau and Bengio's correction for repeated splits: 1 + rows predicted ÷ rows held back.
    """
    return 1 + max(
        float(predicted.sum() / (rows.get(str(table), inf) - predicted.max()))
        for table, predicted in episodes.groupby("table")["rows"]
    )


def _leave_out(panel: Panel, unit: Indices, objective: Objective) -> Floats:
    """The statistics as (1 + seeds, 1 + units, 3): at index 0 with all, at i without the i-th."""
    masks = [None, *(unit != code for code in range(unit.max() + 1))]
    return np.array(
        [
            [_statistics(panel.terms(seed, kept), objective) for kept in masks]
            for seed in [None, *range(len(panel.seeds))]
        ]
    )


def _statistics(terms: Terms, objective: Objective) -> tuple[float, float, float]:
    """J, the loss, and the logarithm of the loss, whose difference is the relative one."""
    totals, loss = terms.totals(objective)
    return totals.J, loss, log(max(loss, LEAST_LOSS))


def _weights(episodes: pd.DataFrame, objective: Objective) -> Floats:
    """What each episode counts for, in a mean over episodes, then tables, then families."""
    tables = episodes.groupby("family")["table"].transform("nunique").to_numpy()
    splits = episodes.groupby(["family", "table"])["rows"].transform("size").to_numpy()
    weights: Floats = np.array(FamilyWeights(objective, episodes["family"]).weights)
    return np.asarray(weights / tables / splits)


def _freedom(episodes: pd.DataFrame, unit: Indices, objective: Objective) -> float:
    """The degrees of freedom among units: fewer than their number, where a few weigh most."""
    squares = np.bincount(unit, _weights(episodes, objective)) ** 2
    return max(float(squares.sum() ** 2 / (squares**2).sum()) - 1, 1)


def _margins(grids: Floats, freedom: float, overlap: float, challengers: int) -> Floats:
    """Half the width of each interval, from (priors, 1 + seeds, 1 + units, statistics)."""
    seeds, units = grids.shape[1] - 1, grids.shape[2] - 1
    of_seeds = (seeds - 1) * grids[:, 1:, 0].var(axis=1)  # for each prior
    of_units = (units - 1) * (grids[0, 0, 1:] - grids[1, 0, 1:]).var(axis=0)
    pairs = grids[:, 1:, 1:] - grids[:, 1:, 1:].mean(axis=1, keepdims=True)
    of_both = (seeds - 1) * (units - 1) * pairs.var(axis=2).mean(axis=1).sum(axis=0)
    of_both = np.minimum(of_both, np.minimum(of_units, of_seeds.sum(axis=0)))
    # Lucky seeds help a challenger to be chosen and to pass alike, so each had a try at that luck.
    tries = stdtrit(2 * seeds - 2, TAIL / challengers) / stdtrit(2 * seeds - 2, TAIL)
    of_seeds = of_seeds * tries**2
    variance = of_seeds.sum(axis=0) + overlap * (of_units - of_both)
    # Welch and Satterthwaite: the variance is itself uncertain, by that of each of its parts.
    doubt = (of_seeds**2).sum(axis=0) / (seeds - 1) + (overlap * of_units) ** 2 / freedom
    degrees = np.divide(variance**2, doubt, out=np.ones_like(doubt), where=doubt > 0)
    margins: Floats = stdtrit(degrees.clip(min(seeds - 1, freedom)), 1 - TAIL) * np.sqrt(variance)
    return margins
