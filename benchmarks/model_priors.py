"""The priors that learners are asked to rank, all at one range of table sizes."""

from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

from dagzoo import Task, TaskSource
from dagzoo.sources.factory import Factory
from dagzoo.sources.loading import changed
from prior_search import load_prior

SIZES = {"train_rows": (32, 224), "test_rows": (64, 64), "features": (3, 24)}
BINARY_SIZES = {"train_rows": (100, 100), "test_rows": (50, 50), "features": (5, 5)}
MECHANISMS = ["nn", "tree", "discretization", "gp", "linear", "quadratic", "em", "product"]
VARIANTS = {
    "blend": {
        "layout.nodes": [2, 16],
        "layout.cluster_share": 0.2,
        "layout.rule_share": 0.3,
        "task.binary_share": 0.4,
        "task.stratified_share": 0,
        "observation.categorical_share": [0, 0.6],
        "observation.cardinality": [2, 5],
    },
    "binary": {"task.classes": 2},
    "easy": {"layout.nodes": [2, 12], "layout.edge_bias": 2, "task.min_skill": 0.3},
    "imbalanced": {"task.imbalance": 1, "task.stratified_share": 0},
    "noisy": {"task.label_noise": 0.2},
    "linear": {f"mechanism.families.{name}": int(name == "linear") for name in MECHANISMS},
    "trees": {f"mechanism.families.{name}": int(name == "tree") for name in MECHANISMS},
}


def clusters(
    rng: np.random.Generator, train_rows: int, test_rows: int, features: int, most_classes: int
) -> Task:
    """scikit-learn's Gaussian clusters at the corners of a cube."""
    informative = int(rng.integers(3, features, endpoint=True))
    x, y = make_classification(
        train_rows + test_rows,
        features,
        n_informative=informative,
        n_redundant=int(rng.integers(features - informative, endpoint=True)),
        n_classes=int(rng.integers(2, min(most_classes, 2 ** (informative - 1)), endpoint=True)),
        class_sep=rng.uniform(0.5, 2),
        random_state=int(rng.integers(2**32)),
    )
    # The first row of each class comes first, so that every class has a training row.
    order = np.argsort(~np.isin(np.arange(len(y)), np.unique(y, return_index=True)[1]), stable=True)
    x, y, cut = x[order].astype(np.float32), y[order], train_rows
    return Task(x[:cut], y[:cut], x[cut:], y[cut:], ("num",) * features)


def priors(binary: bool = False) -> dict[str, TaskSource]:
    """With `binary`, those that nanoTabPFN takes. synthefy-tabular must be installed."""
    here, most = Path(__file__).parent, 2 if binary else 10
    found = {name: load_prior(name) for name in ("filtered", "reference")}
    found |= {name: load_prior("filtered", changes) for name, changes in VARIANTS.items()}
    found["rules"] = load_prior("tuned-v1", {"curriculum.start_nodes": 1})
    found["smooth"] = load_prior(here / "model_prior.yaml")
    if binary:
        del found["binary"]
        found = {name: changed(prior, {"task.classes": 2}, name) for name, prior in found.items()}
    classes = {"options.most_classes": most}
    found |= {
        "tabicl-v1": load_prior("tabicl-v1", {"classes": most}),
        "synthefy": load_prior(here / "synthefy/synthefy.yaml", classes),
        "clusters": changed(
            Factory(factory="model_priors:clusters", folder=str(here)), classes, ""
        ),
    }
    sizes = BINARY_SIZES if binary else SIZES
    return {name: prior.with_sizes(sizes) for name, prior in found.items()}
