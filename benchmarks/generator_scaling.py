"""How the generator's time and memory grow with rows, columns and the length of a stream.

    python benchmarks/generator_scaling.py

Each line runs in a fresh process. Tasks with one index share a graph at every size.
"""

from timing import Stopwatch, in_fresh_process, peak_megabytes

import dagzoo

# rows, columns, tasks
RUNS = [
    (1_000, 50, 40),
    (10_000, 50, 40),
    (1_000, 500, 40),
    (10_000, 500, 40),
    (128, 10, 400),
    (128, 10, 4_000),
]


def sized(rows: int, columns: int) -> dagzoo.Prior:
    task = {"train_rows": rows * 3 // 4, "test_rows": rows // 4}
    return dagzoo.Prior.model_validate({"task": task, "observation": {"features": columns}})


def measure(rows: int, columns: int, count: int) -> str:
    sum(1 for _ in dagzoo.sample_tasks(sized(64, 5), 50, seed=1))  # loads the kernels
    before, watch = peak_megabytes(), Stopwatch()
    sum(1 for _ in dagzoo.sample_tasks(sized(rows, columns), count, seed=0))
    seconds = watch.cpu / count
    figures = f"{seconds * 1e3:,.1f} | {seconds * 1e9 / (rows * columns):,.0f}"
    return f"| {rows:,} | {columns} | {count:,} | {figures} | {peak_megabytes() - before:.0f} |"


if __name__ == "__main__":
    print("| Rows | Columns | Tasks | ms a task | ns a cell | Peak extra MB |")
    print("|---" * 6 + "|")
    for run in RUNS:
        print(in_fresh_process(measure, *run))
