"""How well the search spends its compute, from the trials of finished studies.

    python benchmarks/search.py record DIR...   writes their trials to search_trials.csv
    python benchmarks/search.py stopping        whether early stopping keeps the ranking
    python benchmarks/search.py samplers        each sampler, on a surrogate fitted to the trials
    python benchmarks/search.py budgets DIR     the ranking of a study's priors at 10× the budget

The studies must be studies/priors/tuned-v1.study.yaml, at any seeds.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from scipy.stats import sem, spearmanr
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

import objectives
import sandwich
from dagzoo.core.threads import one_thread
from dagzoo.sources.loading import shipped_priors
from objectives import Result
from prior_search.record.folder import StudyFolder
from prior_search.record.results import Ranking, SeedRecord, Trial
from prior_search.search.asking import Search
from prior_search.search.finalists import choose_finalists
from prior_search.search.pruner import Pruner
from prior_search.search.transform import SpaceTransform
from prior_search.settings.loading import load_study
from prior_search.settings.study import Study

TRIALS = Path(__file__).with_name("search_trials.csv")
# The recorded trials are of this study.
RECORDED = shipped_priors()["tuned-v1"].with_suffix(".study.yaml")
STANDARD = load_study(RECORDED)
ONE_SEED = STANDARD.objective.model_copy(update={"lambda_stab": 0})
UNTIMED = SeedRecord(seed=0, clipped_share=0, generate_seconds=0, train_seconds=0, score_seconds=0)


def record(paths: list[Path]) -> None:
    rows = []
    for folder in map(StudyFolder, paths):
        seed, baselines = folder.read_study().seed, objectives.read_scores(folder.baselines)
        for trial in folder.read_trials().values():
            scores = objectives.read_scores(folder.trial_path(trial.number) / "scores.parquet")
            alone = [
                objectives.evaluate(own, baselines, ONE_SEED).J for _, own in scores.groupby("seed")
            ]
            found = dict(zip(["first", "second"], alone, strict=False)) | {"J": trial.scores["J"]}
            rows.append({"seed": seed, "number": trial.number} | found | trial.params)
    pd.DataFrame(rows).to_csv(TRIALS, index=False, float_format="%.4g")


def stopping() -> None:
    """Only trials that were sure to run both seeds can show what stopping them would have lost."""
    trials = pd.read_csv(TRIALS).query("0 < number < @STANDARD.startup_trials")
    columns = ["first", "second", "J"]
    trials[columns] -= trials.groupby("seed")[columns].transform("mean")
    for other in columns[1:]:
        rho = spearmanr(trials["first"], trials[other]).statistic
        print(f"{len(trials)} trials: Spearman of the first seed with {other}: {rho:.2f}")
    for seed, own in trials.groupby("seed"):
        kept = own["first"] >= own["first"].quantile(STANDARD.early_stopping)
        ranks = sorted(own["J"].rank(ascending=False)[kept].astype(int))
        print(f"study seed {seed}: of {len(own)}, the trials kept rank {ranks} by J")


class Surrogate:
    """A Gaussian process fitted to each seed's score, and the noise that it leaves."""

    def __init__(self) -> None:
        trials, self.transform = pd.read_csv(TRIALS).query("number > 0"), SpaceTransform(STANDARD)
        seeds = pd.concat([trials.assign(y=trials[name]) for name in ("first", "second")])
        seeds = seeds.dropna(subset="y")
        x = self.transform.places(seeds.to_dict("records"))
        # Scales below the width of a range would fit the noise of so few trials.
        kernel = 1.0 * Matern(np.full(x.shape[1], 4.0), (1, 20), nu=2.5) + WhiteKernel(0.3)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # at a bound
            self.process = GaussianProcessRegressor(kernel, normalize_y=True).fit(x, seeds["y"])
        self.noise = seeds["y"].std() * self.process.kernel_.k2.noise_level**0.5

    def __call__(self, point: dict) -> float:
        return self.process.predict(self.transform.places([point]))[0]


def simulate(study: Study, surrogate: Surrogate, budgets: list[int]) -> list[float]:
    """The true score of the confirmed choice, after each number of models."""
    rng, race, found = np.random.default_rng(study.seed), Pruner(study), []
    search = Search(study, optuna.create_study(direction="maximize"), {})
    search.ask()  # the reference, which lies outside the space
    trials, spent = [], study.seeds
    for budget in budgets:
        while spent < budget:
            point = search.points[number := search.ask()]
            scores = rng.normal(surrogate(point), surrogate.noise, study.seeds)
            projected = race.projection(scores[0]) if race.may_stop(number) else None
            terms = dict.fromkeys(["perf", "cal", "stab", "worst"], 0)
            result = None if projected else Result.model_construct(J=scores.mean(), **terms)
            given = {"result": result, "projected": projected, "first_score": scores[0]}
            trials.append(
                Trial.model_construct(number=number, params=point, seeds=[UNTIMED], **given)
            )
            search.tell(trials[-1])
            race.add(trials[-1])
            spent += study.seeds if result else 1
        finalists = choose_finalists(study, Ranking(Path(), "", study.objective, tuple(trials)))
        truth = np.array([surrogate(trial.params) for trial in finalists])
        found.append(
            truth[rng.normal(truth, surrogate.noise / study.confirmation.seeds**0.5).argmax()]
        )
    return found


def samplers(repeats: int) -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    surrogate, budgets = Surrogate(), [30, 60, 120]
    print(f"a seed's noise: {surrogate.noise:.4f}; models: {budgets}")
    early = STANDARD.early_stopping
    plans = [(name, early) for name in ("additive", "tpe", "cmaes", "qmc", "random", "gp")]
    for sampler, share in [("random", 0), ("additive", 0), *plans]:
        settings = {"sampler": sampler, "early_stopping": share}
        # The GP takes longer than all the others together.
        seeds = range(repeats // 4 if sampler == "gp" else repeats)
        studies = [load_study(RECORDED, settings | {"seed": seed}) for seed in seeds]
        found = np.array([simulate(study, surrogate, budgets) for study in studies])
        cells = [f"{each.mean():.4f} ± {sem(each):.4f}" for each in found.T]
        print(
            f"{sampler}, early stopping {share}, {len(seeds)} runs:", *cells, sep="  ", flush=True
        )


def budgets(path: Path, priors: int) -> None:
    """Complete trials at even steps down the ranking, each trained on one new seed."""
    folder = StudyFolder(path)
    study, ranked = folder.read_study().scaled(10), folder.read_ranking().ranked
    ranked = [trial for trial in ranked if trial.result]
    episodes = objectives.build_suite(study.suite).validation
    baselines, pairs = objectives.read_scores(folder.baselines), []
    for at in np.linspace(0, len(ranked) - 1, priors).round().astype(int):
        trial = ranked[at]
        prior, seed = folder.read_prior(trial.number), study.fresh_seeds(trial.number)[0]
        model = sandwich.train(prior, study.model, study.training, seed).model
        scores = objectives.score(partial(sandwich.predict, model), episodes)
        pairs.append((trial.result.J, objectives.evaluate(scores, baselines, ONE_SEED).J))
        print(f"trial {trial.number}: J {pairs[-1][0]:.4f}, at 10× {pairs[-1][1]:.4f}", flush=True)
    print(f"Spearman: {spearmanr(pairs).statistic:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["record", "stopping", "samplers", "budgets"])
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--repeats", type=int, default=16)
    parser.add_argument("--priors", type=int, default=7)
    arguments = parser.parse_args()
    parts = {
        "record": lambda: record(arguments.folders),
        "stopping": stopping,
        "samplers": lambda: samplers(arguments.repeats),
        "budgets": lambda: budgets(*arguments.folders, arguments.priors),
    }
    with one_thread():
        parts[arguments.part]()


if __name__ == "__main__":
    main()
