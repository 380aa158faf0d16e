"""Tasks a CPU second on one thread, beside the published dagzoo and TabICL's graph_scm.

    python benchmarks/generator.py --dagzoo PYTHON --tabicl FOLDER

PYTHON is an interpreter with dagzoo 0.20 from PyPI, and FOLDER holds tabicl 2.2
(`pip install --target`). Every generator draws each task independently from its default prior,
with no learnability filter, in a process of its own and after a warm-up.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from timing import Stopwatch


class Size(NamedTuple):
    train: int
    test: int
    low: int
    high: int
    peer_tasks: int


SIZES = {
    "128 rows, 3-16 columns": Size(96, 32, 3, 16, 192),
    "1,024 rows, 16-64 columns": Size(768, 256, 16, 64, 96),
}
OUR_TASKS_PER_PEER_TASK = 12


def ours(size: Size, count: int, seed: int) -> Iterable[Any]:
    import dagzoo

    rows = {"train_rows": size.train, "test_rows": size.test}
    settings = {"task": rows, "observation": {"features": [size.low, size.high]}}
    return dagzoo.sample_tasks(dagzoo.Prior.model_validate(settings), count, seed)


def published(size: Size, count: int, seed: int) -> Iterable[Any]:
    peer: Any = __import__("dagzoo")
    config = peer.GeneratorConfig()
    config.dataset.n_train, config.dataset.n_test = size.train, size.test
    config.dataset.n_features_min, config.dataset.n_features_max = size.low, size.high
    yield from peer.generate_batch_iter(config, num_datasets=count, seed=seed, device="cpu")


def tabicl(size: Size, count: int, seed: int) -> Iterable[Any]:
    import numpy as np
    import torch

    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)
    dataset = __import__("tabicl.prior").prior.PriorDataset(
        prior_type="graph_scm",
        batch_size=count,
        batch_size_per_gp=1,
        min_features=size.low,
        max_features=size.high,
        max_seq_len=size.train + size.test,
        min_train_size=size.train,
        max_train_size=size.train + 1,
        n_jobs=1,
    )
    yield from dataset.get_batch()[0]


GENERATORS: dict[str, Callable[[Size, int, int], Iterable[Any]]] = {
    "ours": ours,
    "dagzoo 0.20": published,
    "TabICL graph_scm": tabicl,
}


def measure(name: str, size: Size) -> float:
    scale = OUR_TASKS_PER_PEER_TASK if name == "ours" else 1
    for _ in GENERATORS[name](size, 4 * scale, 1):
        pass
    watch = Stopwatch()
    made = sum(1 for _ in GENERATORS[name](size, size.peer_tasks * scale, 0))
    return made / watch.cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dagzoo", metavar="PYTHON")
    parser.add_argument("--tabicl", metavar="FOLDER")
    parser.add_argument("--measure", choices=GENERATORS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps([measure(options.measure, size) for size in SIZES.values()]))
        return
    if not (options.dagzoo and options.tabicl):
        parser.error("give both --dagzoo and --tabicl")
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    rates = {}
    for name in GENERATORS:
        python = options.dagzoo if name == "dagzoo 0.20" else sys.executable
        path = {"PYTHONPATH": options.tabicl if name.startswith("TabICL") else ""}
        command = [python, __file__, "--measure", name]
        output = subprocess.check_output(command, env=os.environ | one_thread | path)
        rates[name] = json.loads(output.splitlines()[-1])
    print("| Tasks a second |", " | ".join(GENERATORS), "| ours ÷ faster peer |")
    print("|---" * 5 + "|")
    for size, (own, *peers) in zip(SIZES, zip(*rates.values(), strict=True), strict=True):
        figures = " | ".join(f"{rate:.1f}" for rate in (own, *peers))
        print(f"| {size} | {figures} | {own / max(peers):.1f} |")


if __name__ == "__main__":
    main()
