"""A fitted estimator outlives its process and its checkpoint."""

import shutil

import numpy as np
import pandas as pd
import pytest
import skops.io

from sandwich import SandwichClassifier, SandwichRegressor
from sandwich.checkpoint import PRETRAINED


@pytest.mark.parametrize(
    ("task", "estimator"),
    [("classification", SandwichClassifier), ("regression", SandwichRegressor)],
)
def test_skops_keeps_it_whole(tmp_path, task, estimator):
    size = np.random.default_rng(0).normal(size=60)
    x = pd.DataFrame(
        {"size": size, "town": [*"abc"] * 20, "day": pd.date_range("2024", periods=60)}
    )
    checkpoint = shutil.copy(PRETRAINED[task], tmp_path)
    model = estimator(checkpoint).fit(
        x, size if task == "regression" else np.where(size > 0, "a", "b")
    )
    stored = skops.io.dumps(model)
    (tmp_path / PRETRAINED[task].name).unlink()
    trusted = skops.io.get_untrusted_types(data=stored)
    assert not any(name.startswith("torch") for name in trusted)
    again = skops.io.loads(stored, trusted=trusted)
    method = "predict_quantiles" if task == "regression" else "predict_proba"
    assert (getattr(again, method)(x) == getattr(model, method)(x)).all()
