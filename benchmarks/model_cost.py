"""What a learner's log loss costs: python benchmarks/model_cost.py tabicl:24 transformer:6 ...

Each argument is LEARNER:MILLIONS of cells of `filtered`, at a study's default sizes. Times are CPU
seconds on one thread, generation included, and log loss follows the benchmark protocol.
"""

import argparse
from functools import partial

from model_priors import SIZES
from timing import timed

import objectives
import sandwich
from dagzoo import load_prior
from dagzoo.core.threads import one_thread
from dagzoo.core.yaml_files import parse_yaml


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="+", metavar="LEARNER:MILLIONS")
    parser.add_argument("--model", type=parse_yaml, default={}, help="as in '{width: 32}'")
    parser.add_argument("--training", type=parse_yaml, default={})
    parser.add_argument("--role", choices=["validation", "test"], default="validation")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    prior, episodes = (
        load_prior("filtered").with_sizes(SIZES),
        objectives.benchmark_episodes(given.role),
    )
    for learner in given.learners:
        name, _, millions = learner.partition(":")
        train = partial(sandwich.train, prior, sandwich.ModelConfig(name=name, **given.model))
        budget = partial(sandwich.Training, device="cpu", **given.training)
        train(budget(cells=1), given.seed)  # loads the compiled generator
        seconds, trained = timed(train, budget(cells=round(float(millions) * 1e6)), given.seed)
        scores = objectives.score(partial(sandwich.predict, trained.model), episodes)
        print(
            f"{learner}: log loss {objectives.mean_log_loss(scores):.4f} in {seconds:.0f} s, "
            f"of which {trained.generate_seconds:.0f} s generating",
            flush=True,
        )


if __name__ == "__main__":
    with one_thread():
        main()
