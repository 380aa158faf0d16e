"""The default search against random search with twice the trials, both with real training.

    python benchmarks/search_race.py [--seeds 6] [--out runs/race]

Each seed runs search.study.yaml once with each, on one worker: about ten minutes. A search's result
is the test J of the prior that it confirms. Finished studies are kept, and not run again.
"""

import argparse
from pathlib import Path

import pandas as pd
from scipy.stats import ttest_1samp

import prior_search

STUDY = Path(__file__).with_name("search.study.yaml")
# Trial 0 is the baseline.
SEARCHES = {"default": {"trials": 21}, "random": {"sampler": "random", "trials": 41}}


def result(search: str, seed: int, out: Path) -> dict[str, float]:
    overrides = SEARCHES[search] | {"seed": seed}
    found = prior_search.run_study(
        STUDY, out / f"{search}-{seed}", workers=1, overrides=overrides, quiet=True
    ).confirmation
    return {
        "test J": found.chosen.test.J,
        "baseline's test J": found.baseline.test.J,
        "validation J on fresh seeds": found.chosen.validation.J,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--out", type=Path, default=Path("runs/race"))
    given = parser.parse_args()
    ours, theirs = (
        pd.DataFrame([result(search, seed, given.out) for seed in range(given.seeds)])
        for search in SEARCHES
    )
    print(pd.DataFrame({"default": ours.mean(), "random": theirs.mean()}).round(4))
    for score in ("test J", "validation J on fresh seeds"):
        gaps = ours[score] - theirs[score]
        low, high = ttest_1samp(gaps, 0).confidence_interval()
        print(
            f"{score}: {gaps.mean():+.4f} [{low:+.4f}, {high:+.4f}], ahead at {sum(gaps > 0)} seeds"
        )


if __name__ == "__main__":
    main()
