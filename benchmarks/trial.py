"""A whole trial beside the same job assembled from peers.

    python benchmarks/trial.py

The job: generate fresh tasks of 128 + 64 rows and 3 to 24 columns, train on them until the
validation log loss is the random forest's, and score. Each side uses its own default prior. The
peers are TabICL's graph_scm, with and without its filters, and the small TabICLv2, and need the
tabicl extra.
Times are CPU seconds on one thread, after a warm-up.
"""

import argparse
from itertools import count
from statistics import fmean

from model import REFERENCE, forest, log_loss
from timing import Stopwatch, timed

import dagzoo
import sandwich
from dagzoo.core.threads import one_thread
from prior_search import load_prior

SEEDS = 5
TIMED_TASKS = 100


def trial(prior: dagzoo.TaskSource, learner: str, cells: int, seed: int) -> tuple[float, float]:
    """Its seconds, and its log loss."""
    watch, training = Stopwatch(), sandwich.Training(cells=cells, device="cpu")
    loss = log_loss(sandwich.train(prior, sandwich.ModelConfig(name=learner), training, seed).model)
    return watch.cpu, loss


def ours() -> float:
    """The seconds of the least budget that reaches the forest, in the mean over seeds."""
    trial(REFERENCE, "sandwich", 50_000, 0)
    for steps in count():
        cells = round(100_000 * 2 ** (steps / 2))
        runs = [trial(REFERENCE, "sandwich", cells, seed) for seed in range(SEEDS)]
        seconds, loss = map(fmean, zip(*runs, strict=True))
        print(f"ours, {cells:,} cells: {loss:.4f} in {seconds:.2f} s", flush=True)
        if loss <= forest("validation"):
            return seconds
    raise AssertionError


def peers(filtered: bool, seconds: float, our_seconds: float) -> None:
    """Takes the cells that the prior makes in this long, and halves them while they suffice."""
    filters = {f"options.filter_unpredictable_{kind}": filtered for kind in ("datasets", "graphs")}
    prior = load_prior("tabicl", filters).with_sizes(REFERENCE.table_sizes.given)
    trial(prior, "tabicl", 1, 0)
    sample = timed(list, dagzoo.sample_tasks(prior, TIMED_TASKS, seed=1))[0]
    cells, reached = round(TIMED_TASKS * prior.mean_cells * seconds / sample), True
    while reached:
        took, loss = trial(prior, "tabicl", cells, 0)
        reached = loss <= forest("validation")
        print(
            f"peers, {filtered = }, {cells:,} cells: {loss:.4f} in {took:.0f} s, "
            f"{took / our_seconds:.0f}× ours; {'past' if reached else 'short of'} the forest",
            flush=True,
        )
        cells //= 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=150, help="of each peer's generating")
    given = parser.parse_args()
    with one_thread():
        print(f"forest {forest('validation'):.4f}")
        our_seconds = ours()
        for filtered in (False, True):
            peers(filtered, given.seconds, our_seconds)
