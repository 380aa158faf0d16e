"""SandwichClassifier's time and peak memory on large tables, beside a default random forest.

python benchmarks/model_memory.py
"""

from timing import in_fresh_process, peak_megabytes, timed

# Training rows, columns, classes, rows to predict.
SIZES = [
    (100, 10, 2, 100),
    (1_000, 100, 4, 10_000),
    (10_000, 100, 4, 100_000),
    (100_000, 100, 4, 100_000),
]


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
    fit, _ = timed(model.fit, x[:rows], y[:rows])
    predict, probabilities = timed(model.predict_proba, x[rows:])
    loss = log_loss(y[rows:], probabilities)
    peak = peak_megabytes() / 1000
    return f"fit {fit:.2f} s, predict {predict:.2f} s, {peak:.2f} GB, {loss = :.3f}"


if __name__ == "__main__":
    for size in SIZES:
        for name in ("sandwich", "forest"):
            print(size, name, in_fresh_process(measure, name, *size), flush=True)
