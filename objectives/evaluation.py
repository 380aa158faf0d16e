"""Scores by episode → each family's terms → J."""

import numpy as np
import pandas as pd

from dagzoo.config import ConfigError
from objectives.config import Objective
from objectives.result import FamilyResult, Result, combine
from objectives.table import Floats, digest

METRICS = ["skill", "table_ece", "log_loss", "brier", "roc_auc", "accuracy"]


def evaluate(scores: pd.DataFrame, baselines: pd.DataFrame, objective: Objective) -> Result:
    """J of one prior, from its scores on every seed and budget and the baselines' scores."""
    names, others = _stack(baselines, "baseline")
    # One order for every frame, so that the order of rows and pieces never changes a sum.
    episodes = baselines[baselines["baseline"] == names[0]].sort_values("episode")
    for (seed, budget), run in scores.groupby(["seed", "budget"]):
        if sorted(run["episode"]) != list(episodes["episode"]):
            raise ConfigError(
                f"The scores of seed {seed} at budget {budget:g} are not of the same episodes as "
                "the baselines. Scores from different suites cannot be combined."
            )
    seeds, whole = _stack(scores[scores["budget"] == 1], "seed")
    half_seeds, half = _stack(scores[scores["budget"] == 0.5], "seed")
    if not seeds:
        raise ConfigError("There are no scores at the whole budget (budget = 1).")
    family_of, table_of = episodes["family"].to_numpy(), episodes["table"].to_numpy()
    families = {}
    for family in baselines["family"].unique():
        member = family_of == family
        tables = pd.factorize(table_of[member])[0]
        by_table = _by_table(whole[:, member], tables)  # (metrics, seeds, tables)
        stab = None
        if len(seeds) > 1 and half_seeds == seeds:
            lost = (_by_table(half[:, member], tables)[0] - by_table[0]).mean(axis=0)
            stab = np.mean(by_table[0].std(axis=0, ddof=1) + np.maximum(lost, 0))
        skill, cal, log_loss, brier, roc_auc, accuracy = by_table.mean(axis=2)
        other_skill, _, other_log_loss, *_ = _by_table(others[:, member], tables).mean(axis=2)
        families[family] = FamilyResult(
            perf=skill.mean(),
            cal=cal.mean(),
            stab=stab,
            regret=other_skill.max() - skill.mean(),
            log_loss=log_loss.mean(),
            brier=brier.mean(),
            roc_auc=roc_auc.mean(),
            accuracy=accuracy.mean(),
            perf_by_seed=skill.tolist(),
            cal_by_seed=cal.tolist(),
            baseline_skill=dict(zip(names, other_skill, strict=True)),
            baseline_log_loss=dict(zip(names, other_log_loss, strict=True)),
        )
    return combine(families, digest(*episodes["episode"]), objective)


def _stack(frame: pd.DataFrame, key: str) -> tuple[list[str], Floats]:
    """The values of `key`, and the metrics as (values, episodes, metrics)."""
    runs = {
        str(name): run.sort_values("episode")[METRICS].to_numpy(float)
        for name, run in frame.groupby(key)
    }
    if len({len(run) for run in runs.values()}) > 1:
        raise ConfigError(f"Each {key} must be scored on the same episodes.")
    return list(runs), np.array(list(runs.values()))


def _by_table(values: Floats, tables: Floats) -> Floats:
    """(runs, episodes, metrics) → (metrics, runs, tables)."""
    means = [values[:, tables == table].mean(axis=1) for table in np.unique(tables)]
    return np.array(means).T
