"""SandwichClassifier's time and peak memory on large tables, beside a default random forest.

python benchmarks/model_memory.py
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

# Training rows, columns, classes, rows to predict.
SIZES = [(100, 10, 2, 100), (1_000, 100, 4, 10_000), (10_000, 100, 4, 100_000)]


def measure(name: str, rows: int, columns: int, classes: int, test_rows: int) -> str:
    import torch
    from sklearn.datasets import make_classification
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.metrics import log_loss

    from sandwich import SandwichClassifier

    torch.set_num_threads(1)
    x, y = make_classification(
        rows + test_rows, columns, n_informative=8, n_classes=classes, random_state=0
    )
    forest = RandomForestClassifier(random_state=0)
    model = SandwichClassifier(device="cpu") if name == "sandwich" else forest
    start = time.process_time()
    model.fit(x[:rows], y[:rows])
    fitted = time.process_time()
    probabilities = model.predict_proba(x[rows:])
    done = time.process_time()
    loss = log_loss(y[rows:], probabilities)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts in kB
    return (
        f"fit {fitted - start:.2f} s, predict {done - fitted:.2f} s, {peak:.2f} GB, {loss = :.3f}"
    )


if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh:
        for size in SIZES:
            for name in ("sandwich", "forest"):
                print(size, name, fresh.submit(measure, name, *size).result(), flush=True)
