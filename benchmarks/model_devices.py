"""Tasks a second on the GPU and on one CPU thread: python benchmarks/model_devices.py

Each run trains on `filtered`, with the other cores generating ahead. The rate is that of its last
two thirds, in wall time. The waits are the host's for the GPU in a step, as torch counts them.
"""

import os
import time
import warnings

import torch
from model_priors import SIZES

import sandwich
from dagzoo import load_prior

LARGE = {"train_rows": (768, 768), "test_rows": (256, 256), "features": (16, 64)}
WIDE = {"name": "transformer", "width": 192, "heads": 4, "layers": 8}
# The model, its tables, the tasks in a step, and the steps on the GPU and on the CPU.
CASES = [
    ({"name": "sandwich"}, SIZES, 24, 96, 24),
    ({"name": "transformer"}, SIZES, 4, 300, 150),
    ({"name": "tabicl"}, SIZES, 4, 90, 30),
    ({"name": "sandwich"}, LARGE, 24, 36, 3),
    (WIDE, SIZES, 24, 48, 3),
]


def measure(model: dict, sizes: dict, tasks: int, steps: int, device: str) -> tuple[float, float]:
    """Tasks a second, and waits a step."""
    prior, marks = load_prior("filtered").with_sizes(sizes), []
    cells = round(steps * tasks * prior.mean_cells)
    training = sandwich.Training(cells=cells, batch_tasks=tasks, device=device)
    with warnings.catch_warnings(record=True, action="always") as waits:
        sandwich.train(
            prior,
            sandwich.ModelConfig(**model),
            training,
            seed=0,
            generators=os.cpu_count() - 1,
            on_step=lambda _: marks.append((time.perf_counter(), len(waits))),
        )
    (start, first), *later = marks[len(marks) // 3 :]
    return tasks * len(later) / (later[-1][0] - start), (later[-1][1] - first) / len(later)


def main() -> None:
    print(torch.cuda.get_device_name())
    torch.cuda.set_sync_debug_mode("warn")
    for model, sizes, tasks, *steps in CASES:
        weights = sandwich.build_model(sandwich.ModelConfig(**model)).parameters()
        gpu, waits = measure(model, sizes, tasks, steps[0], "cuda")
        cpu, _ = measure(model, sizes, tasks, steps[1], "cpu")
        print(
            f"{model['name']}, {sum(map(torch.numel, weights)):,} weights, up to "
            f"{sizes['train_rows'][1]} rows: {gpu:.0f} on the GPU, {cpu:.1f} on the CPU, "
            f"{gpu / cpu:.1f} times as many; {waits:.1f} waits",
            flush=True,
        )


if __name__ == "__main__":
    main()
