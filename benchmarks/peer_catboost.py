"""CatBoost with its defaults, on one thread. It needs: pip install catboost"""

from functools import partial

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from joblib import Memory

from dagzoo import Task

QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
regressor = partial(CatBoostRegressor, **QUIET)


@Memory("runs/catboost", verbose=0).cache
def predict(task: Task) -> np.ndarray:
    """Probabilities or means. It is told which columns are categorical."""
    named = [at for at, kind in enumerate(task.feature_types) if kind == "cat"]
    train, test = (
        pd.DataFrame(x).fillna(dict.fromkeys(named, -1)).astype(dict.fromkeys(named, int))
        for x in (task.x_train, task.x_test)
    )
    if task.kind == "regression":
        return regressor().fit(train, task.y_train, cat_features=named).predict(test)
    return (
        CatBoostClassifier(**QUIET).fit(train, task.y_train, cat_features=named).predict_proba(test)
    )
