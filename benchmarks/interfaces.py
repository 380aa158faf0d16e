"""Wall time and peak memory of every command and public function, on a small and a large input.

    python benchmarks/interfaces.py {commands,functions} [WORD...]

Words choose the rows whose names hold them. Needs Linux, and idle cores.
"""

import argparse
import os
import shlex
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from timing import Cost, call_cost, command_cost

BIN = Path(sys.executable).parent
# No shipped study, test or other benchmark has these sizes.
PRIOR = """
layout: {nodes: [2, 12], cluster_share: 0.2}
observation: {features: [5, 20], missing_rate: 0.05}
task: {train_rows: [%d, %d], test_rows: 50}
"""
# A small and a large form of each. `run` fills the folders that the later ones read.
COMMANDS = {
    "optuna --help": ["optuna --help"],
    "mlflow --help": ["mlflow --help"],
    "--help": ["--help"],
    "init": ["init quick", "init large"],
    "schema": ["schema prior", "schema study"],
    "error": ["run small-typo.yaml", "run large-typo.yaml"],
    "run": [
        "run smoke --set seed=7 --trials 15 --table small.csv:y -o short",
        "run smoke --set seed=7 --trials 150 --table large.csv:y -o long",
    ],
    "run again": ["run short", "run long"],
    "show": ["show short", "show long"],
    "report": ["report short", "report long"],
    "export": ["export short", "export long"],
    "ui": ["ui short --no-browser", "ui long --no-browser"],
    "rerun": ["rerun short", "rerun long"],
    "train": [
        "train small.yaml -o a.safetensors",
        "train small.yaml --budget-scale 10 -o b.safetensors",
    ],
    "compare": [f"compare small.yaml reference --study smoke --seeds {n}" for n in (3, 30)],
    "generate": [f"generate small.yaml -n {n} -o {n}" for n in (2000, 20000)],
    "generate .h5": [f"generate small.yaml -n {n} -o {n}.h5" for n in (2000, 20000)],
    "inspect": ["inspect small.yaml -o a.html", "inspect large.yaml -o b.html"],
}


def write_inputs() -> None:
    for name, scale in [("small", 1), ("large", 10)]:
        x, y = make_classification(10_000 * scale, 15, n_informative=6, random_state=scale)
        pd.DataFrame(x).round(3).add_prefix("x").assign(y=y).to_csv(f"{name}.csv", index=False)
        Path(f"{name}.yaml").write_text(PRIOR % (75 * scale, 150 * scale))
        choices = [step / 100 for step in range(30 * scale)]
        space = f"space: {{layout.edge_bias: {{choices: {choices}}}, layout.nodse: 2}}"
        Path(f"{name}-typo.yaml").write_text(space)


def command(line: str) -> Cost:
    """Until it ends, or `ui` serves."""
    words = shlex.split(line)
    words = words if words[0] in ("optuna", "mlflow") else ["prior-search", *words]
    return command_cost([BIN / words[0], *words[1:]], int("typo" in line), until="MLflow is at")


def functions(scale: int) -> Iterator[tuple[str, Callable[..., object], Callable[[], Any]]]:
    """Each function, and what makes its arguments. Commands stand for those that they call."""
    from sklearn.tree import DecisionTreeClassifier

    import dagzoo
    import objectives
    import sandwich
    from sandwich.checkpoint import PRETRAINED

    prior, count = dagzoo.Prior.from_yaml("small.yaml"), 500 * scale
    config = objectives.SuiteConfig(cells=1_000_000 * scale, seed=5, context_rows=100)
    model, sizes = (
        sandwich.load_checkpoint(PRETRAINED["classification"])[0],
        sandwich.ModelConfig(width=16 * scale),
    )
    suite = cache(partial(objectives.build_suite, config))

    def guess(tasks: list[dagzoo.Task]) -> list[Any]:
        rng = np.random.default_rng()
        return [rng.dirichlet([9] * (t.y_train.max() + 1), len(t.x_test)) for t in tasks]

    @cache
    def scores(first: int = 0) -> pd.DataFrame:
        runs = [(seed, budget) for seed in range(first, first + 3) for budget in (0.5, 1)]
        each = [objectives.score(guess, suite().test, seed=s, budget=b) for s, b in runs]
        return pd.concat(each, ignore_index=True)

    def judged() -> tuple[Any, ...]:
        one = scores().query("seed == 0 and budget == 1")
        baselines = pd.concat([one.assign(baseline=name) for name in ("forest", "logistic")])
        return scores(), baselines, objectives.Objective()

    def written(write: Callable[[str], None], name: str) -> list[str]:
        write(path := f"{scale}-{name}")
        return [path]

    @cache
    def trained() -> sandwich.Trained:
        return sandwich.train(prior, sizes, sandwich.Training(cells=1), 0)

    def drain(make: Callable[..., Any]) -> Callable[..., object]:
        return lambda *given: deque(make(*given), 0)

    sized = "large.yaml" if scale > 1 else "small.yaml"
    yield "sample_task", dagzoo.sample_task, lambda: (dagzoo.Prior.from_yaml(sized), 3, 0)
    yield "sample_tasks", drain(dagzoo.sample_tasks), lambda: (prior, count, 3)
    yield "TaskDataset", drain(dagzoo.torch.TaskDataset), lambda: (prior, 10, 3, count // 10)
    write = partial(dagzoo.write_tasks, prior, count, 3, workers=1)
    yield "read_tasks", drain(dagzoo.read_tasks), lambda: written(write, "tasks")
    yield "build_suite", objectives.build_suite, lambda: [config]
    some = lambda: suite().validation[:: len(suite().validation) // (20 * scale)]  # noqa: E731
    yield "score_baselines", objectives.score_baselines, lambda: [some()]
    tree = DecisionTreeClassifier(random_state=0)
    yield "score_classifier", objectives.score_classifier, lambda: (tree, some())
    yield "score", objectives.score, lambda: (guess, suite().test)
    yield "evaluate", objectives.evaluate, judged
    yield (
        "objectives.compare",
        objectives.compare,
        lambda: (scores(3), *judged(), suite().test_rows),
    )
    yield "write_scores", objectives.write_scores, lambda: ("scores", scores())
    store = lambda path: objectives.write_scores(path, scores())  # noqa: E731
    yield "read_scores", objectives.read_scores, lambda: written(store, "scores")
    yield "benchmark_episodes", objectives.benchmark_episodes, lambda: ("test", 100, 3 * scale)
    yield "predict", sandwich.predict, lambda: (model, [e.task for e in suite().validation])
    yield "save_checkpoint", sandwich.save_checkpoint, lambda: ("model", trained())
    save = lambda path: sandwich.save_checkpoint(path, trained())  # noqa: E731
    yield "load_checkpoint", sandwich.load_checkpoint, lambda: written(save, "model")


def function(run: Callable[..., object], arguments: Any) -> Cost:
    os.environ["PRIOR_SEARCH_CACHE"] = tempfile.mkdtemp(dir=".")  # empty
    return call_cost(run, *arguments)


def show(name: str, costs: list[Cost]) -> None:
    cells = [f"{cost.wall:.3g} s, {cost.megabytes:,.0f} MB" for cost in costs]
    print(f"| `{name}` |", " | ".join(islice([*cells, ""], 2)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["commands", "functions"])
    parser.add_argument("words", nargs="*", default=[""])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["PRIOR_SEARCH_CACHE"] = scratch
        write_inputs()
        if given.part == "commands":
            for name, lines in COMMANDS.items():
                if any(word in name for word in given.words):
                    show(name, [command(line) for line in lines])
            return
        import torch

        torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
        for small, large in zip(functions(1), functions(10), strict=True):
            name, run, arguments = small
            if any(word in name for word in given.words):
                run(*(first := arguments()))  # imports, and loads the kernels
                show(name, [function(run, first), function(large[1], large[2]())])


if __name__ == "__main__":
    main()
