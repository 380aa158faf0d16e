"""Which rows are test rows: a stratified or random split, or one under a shift."""

from collections.abc import Sequence

import numpy as np

from dagzoo.kernels.compiling import Floats, Indices, f32, kernel
from dagzoo.kernels.noise import distinct, normal
from dagzoo.kernels.primitives import standardized
from dagzoo.kernels.streams import Stream
from dagzoo.targets.labels import Labels

# At full strength, a row's features or label weigh this many times its luck.
SELECTION = 3.0


def class_quotas(counts: list[int], ideal: Sequence[float], total: int) -> list[int]:
    """Test rows for each class, by largest remainder, leaving each class on both sides."""
    quotas = [min(max(int(i), 1), n - 1) if n else 0 for i, n in zip(ideal, counts, strict=True)]
    while (short := total - sum(quotas)) != 0:
        step = 1 if short > 0 else -1
        free = [k for k, n in enumerate(counts) if 0 < quotas[k] + step < n]
        quotas[max(free, key=lambda k: step * (ideal[k] - quotas[k]))] += step
    return quotas


@kernel
def _deal(queue: Indices, strata: Indices, quotas: Indices, shuffled: Indices, train: int) -> None:
    """Make test rows of the first of each stratum in the queue, then list both sides in it."""
    is_test = np.empty(queue.size, np.uint32)
    for row in queue:
        is_test[row] = quotas[strata[row]] > 0
        quotas[strata[row]] -= 1
    next_train, next_test = 0, train
    for row in shuffled:
        if is_test[row]:
            queue[next_test] = row
            next_test += 1
        else:
            queue[next_train] = row
            next_train += 1


def split_rows(
    rng: Stream, x: Floats, y: Labels, train: int, covariate: float, label: float, stratified: bool
) -> Indices:
    """The training rows and then the test rows, each side shuffled."""
    rows, classified = len(y), y.dtype.kind == "i"
    strata = y if classified else np.zeros(rows, np.intp)
    counts = np.bincount(strata).tolist()
    shuffled, queue = distinct(rng.key(), rows, rows), distinct(rng.key(), rows, rows)
    ideal: Sequence[float] = [count * (rows - train) / rows for count in counts]
    if covariate or label:
        luck = normal(rng.key(), 1, rows, 1.0)
        by_features = standardized(normal(rng.key(), 1, len(x), 1.0).dot(standardized(x.copy())))
        effects = normal(rng.key(), 1, len(counts), 1.0)[:, strata]
        by_label = standardized((effects if classified else effects * y).astype(f32, order="C"))
        pull = luck + SELECTION * (covariate * by_features + label * by_label)
        queue = pull[0].argsort()
    if covariate or label or not stratified:
        ideal = np.bincount(strata[queue[: rows - train]], minlength=len(counts)).tolist()
    quotas = np.array(class_quotas(counts, ideal, rows - train), np.intp)
    _deal(queue, strata, quotas, shuffled, train)
    return queue
