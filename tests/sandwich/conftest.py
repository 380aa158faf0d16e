import pytest

import dagzoo
import sandwich


@pytest.fixture(scope="session")
def small_prior():
    return dagzoo.Prior.model_validate(
        {
            "layout": {"nodes": [1, 3], "edge_bias": 2},
            "observation": {"features": [2, 8], "missing_rate": 0.1},
            "task": {
                "train_rows": [24, 64],
                "test_rows": [8, 24],
                "classes": [2, 5],
                "min_skill": 0.1,
            },
        }
    )


@pytest.fixture(scope="session")
def trained(small_prior):
    training = sandwich.Training(cells=100_000, batch_tasks=8, device="cpu")
    return sandwich.train(small_prior, sandwich.ModelConfig(heads=2), training, seed=0)


@pytest.fixture(scope="session")
def tasks(small_prior):
    return list(dagzoo.sample_tasks(small_prior, 24, seed=99))
