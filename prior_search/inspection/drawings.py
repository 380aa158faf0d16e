"""The geometry of the page's drawings, with coordinates from 0 to 1."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dagzoo import Task
from prior_search.inspection.measures import standard_scores

BINS = 20
POINTS = 250


class Histogram(NamedTuple):
    low: float
    high: float
    heights: list[float]
    tables: list[tuple[str, float, float]]  # name, value, position
    prior_median: float
    real_median: float


def histogram(prior: list[float], real: dict[str, float]) -> Histogram:
    """The prior's values as bars, and the real tables' as marks on the same axis."""
    values = np.array([*prior, *real.values()])
    low = values.min()
    high = max(values.max(), low + 0.1)
    whole = bool(np.all(values % 1 == 0)) and 1 < high - low < 2 * BINS
    start, end = (low - 0.5, high + 0.5) if whole else (low, high)
    counts, _ = np.histogram(prior, round(end - start) if whole else BINS, (start, end))
    tables = [(name, value, (value - start) / (end - start)) for name, value in real.items()]
    medians = float(np.median(prior)), float(np.median([*real.values()]))
    return Histogram(low, high, (counts / counts.max()).tolist(), tables, *medians)


class Node(NamedTuple):
    x: float
    y: float
    parents: list[int]
    columns: int
    is_target: bool
    mechanism: str  # empty if nothing observed depends on the node


def graph(task: Task) -> list[Node]:
    """Nodes from left to right by depth."""
    record = task.metadata
    depths: list[int] = []
    for parents in record["parents"]:
        depths.append(max((depths[parent] + 1 for parent in parents), default=0))
    mechanisms = {
        node["node"]: f"{node['input']} → {', '.join(node['families'])}"
        for node in record["mechanisms"]
    }
    columns, widths, nodes = Counter(record["feature_nodes"]), Counter(depths), []
    for node, depth in enumerate(depths):
        place = (depths[:node].count(depth) + 0.5) / widths[depth]
        # Lone nodes zigzag, or an edge that skips one would run through it.
        y = place + (0.2 * (-1) ** depth * (1 + depth % 3) / 2 if widths[depth] == 1 else 0)
        x, is_target = (depth + 0.5) / len(widths), node == record["target_node"]
        parents = record["parents"][node]
        nodes.append(Node(x, y, parents, columns[node], is_target, mechanisms.get(node, "")))
    return nodes


class Scatter(NamedTuple):
    axes: list[str]
    points: list[tuple[float, float, int, bool]]  # x, y, colour, whether a test row


def scatter(task: Task) -> Scatter:
    """Rows on the two columns whose means differ most between labels."""
    train, test = min(len(task.y_train), POINTS), min(len(task.y_test), POINTS // 2)
    x = np.concatenate([task.x_train[:train], task.x_test[:test]])
    y = np.concatenate([task.y_train[:train], task.y_test[:test]])
    if y.dtype.kind == "f":
        y = (y > np.median(y)).astype(int)
    z = standard_scores(x)
    spread = sum(np.square(z[y == k].sum(axis=0)) / np.sum(y == k) for k in np.unique(y))
    chosen = np.resize(np.argsort(-np.asarray(spread)), 2).tolist()
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(x)))
    first, second = (
        _to_unit(x[:, q] + (task.feature_types[q] == "cat") * shake)
        for q, shake in zip(chosen, jitter, strict=True)
    )
    shown = np.flatnonzero(np.isfinite(first + second)).tolist()
    return Scatter(
        [f"column {q} ({task.feature_types[q]})" for q in chosen],
        [(first[i], second[i], y[i], i >= train) for i in shown],
    )


def _to_unit(values: NDArray[Any]) -> NDArray[Any]:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return np.asarray((values - low) / ((high - low) or 1))
