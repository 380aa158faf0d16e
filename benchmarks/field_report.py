"""The tables and the picture of field.py, from its results."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import stdtrit

from objectives import Difference

RIVAL, CHALLENGER = "filtered", "tuned"
TITLES = {"sandwich": "Sandwich", "transformer": "Transformer", "tabicl": "Small TabICLv2"}
COLOURS = ["#d55e00", "#0072b2", "#7f7f7f", "#009e73", "#cc79a7", "#e69f00"]


class Learner:
    """One learner's models, with a row for each (millions, prior, seed)."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.losses = runs.drop(columns="seconds").dropna(axis=1)
        cells = ["millions", "prior"]
        self.seconds = runs["seconds"].groupby(cells).mean()
        self.means = self.losses.mean(axis=1).groupby(cells).mean()
        # Too few seeds stand in one cell, so a seed's variance is pooled over the learner's.
        logs = np.log(self.losses.mean(axis=1)).groupby(cells)
        self.freedom = (logs.size() - 1).sum()
        self.seed_variance = (logs.var() * (logs.size() - 1)).sum() / max(self.freedom, 1)

    def budgets(self, prior: str) -> list[float]:
        return sorted(millions for millions, name in self.means.index if name == prior)

    def difference(self, ours: tuple[float, str], theirs: tuple[float, str]) -> Difference:
        """The relative one in log loss, with a 95% interval over tables and seeds."""
        pair = [self.losses.loc[cell] for cell in (ours, theirs)]
        a, b = (runs.mean() for runs in pair)
        of_tables = (a / a.mean() - b / b.mean()).sem() ** 2
        of_seeds = self.seed_variance * sum(1 / len(runs) for runs in pair)
        variance = of_tables + of_seeds
        freedom = variance**2 / (of_tables**2 / (len(a) - 1) + of_seeds**2 / max(self.freedom, 1))
        margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
        value, low, high = np.expm1(np.log(a.mean() / b.mean()) + np.array([0, -margin, margin]))
        return Difference.model_construct(value=value, low=low, high=high)

    def cell(self, millions: float, prior: str) -> str:
        text = f"{self.means[millions, prior]:.3f}"
        if prior == RIVAL or (millions, RIVAL) not in self.means:
            return text
        pair = (millions, prior), (millions, RIVAL)
        ours, theirs = (self.losses.loc[cell].mean() for cell in pair)
        return f"{text}, {_percent(self.difference(*pair))}, won {(ours < theirs).mean():.0%}"

    def savings(self) -> Iterator[str]:
        """The challenger at each budget, against the rival at each larger one."""
        for ours, theirs in product(self.budgets(CHALLENGER), self.budgets(RIVAL)):
            if ours < theirs:
                gap = self.difference((ours, CHALLENGER), (theirs, RIVAL))
                yield f"{CHALLENGER} at {ours:g}M against {RIVAL} at {theirs:g}M: {_percent(gap)}"


def _percent(gap: Difference) -> str:
    return f"{gap.value:+.1%} [{100 * gap.low:+.1f}, {100 * gap.high:+.1f}]".replace("-", "−")


def draw(learners: dict[str, Learner], priors: list[str], path: Path) -> None:
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    figure, panels = plt.subplots(1, len(TITLES), figsize=(9, 3.2), layout="constrained")
    for panel, (name, title) in zip(panels, TITLES.items(), strict=True):
        learner = learners[name]
        # A prior that fails would flatten the others, so it is marked on the upper edge.
        ceiling = 1.2 * learner.means.xs(RIVAL, level="prior").max()
        for prior, colour in zip(priors, COLOURS, strict=True):
            cells = [(millions, prior) for millions in learner.budgets(prior)]
            x, y = learner.seconds[cells].to_numpy(), learner.means[cells].to_numpy()
            shown = y <= ceiling
            panel.plot(x[shown], y[shown], "o-", color=colour, label=prior, markersize=4)
            edge = {"transform": panel.get_xaxis_transform(), "clip_on": False}
            for seconds in x[~shown]:
                panel.plot(seconds, 1, "^", color=colour, **edge)
        panel.set(title=title, xscale="log", xlabel="CPU seconds, generation included")
        panel.xaxis.set(
            major_locator=plt.LogLocator(subs=(1, 2, 5)),
            major_formatter="{x:g}",
            minor_formatter=plt.NullFormatter(),
        )
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Test log loss (▲: above the range)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def report(results: pd.DataFrame, priors: list[str], picture: Path) -> None:
    results = results.sort_index()
    learners = {name: Learner(results.loc[name]) for name in results.index.unique("learner")}
    for name, learner in learners.items():
        seeds = learner.losses.groupby(["millions", "prior"]).size()
        noise = f"a seed's deviation is {np.sqrt(learner.seed_variance):.1%}"
        print(f"\n{name}:", noise if learner.freedom else "no second seed, so only tables count")
        for cell, count in seeds.items():
            cost = f"{count} × {learner.seconds[cell]:.0f} s"
            print(f"{cell[0]:5g}M {cell[1]:10} {learner.cell(*cell):42} {cost}")
        print(*learner.savings(), sep="\n")
    draw(learners, priors, picture)
